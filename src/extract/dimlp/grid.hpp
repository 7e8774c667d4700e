#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "boxwood/models/model.hpp"

namespace boxwood::dimlp {

/// The model's class for each row.
struct Labels {
  std::vector<std::uint32_t> by_row;
  std::size_t class_count = 0;
};

/// The rows' values of one feature, grouped into cells whose values the model does not distinguish.
struct FeatureCells {
  std::size_t column = 0;         ///< in the rows
  std::size_t model_feature = 0;  ///< in the model's schema
  bool nominal = false;
  /// One value from each cell, in ascending order; then NaN, if any value is missing.
  std::vector<double> values;
  /// For an ordered feature, the model's hyperplane between each cell and the next.
  std::vector<double> cuts;
  /// For an ordered feature, the cell that holds the mean. Cuts count missing values as lying there.
  std::uint32_t mean_cell = 0;
  std::vector<std::uint32_t> by_row;

  [[nodiscard]] bool has_missing() const;
  /// The number of cells of non-missing values, which is also the index of the missing-value cell.
  [[nodiscard]] std::uint32_t present_count() const {
    return static_cast<std::uint32_t>(values.size()) - (has_missing() ? 1 : 0);
  }
};

/// The features that the model reads and that have several cells. Of several hyperplanes between two adjacent values,
/// the middle one is kept.
std::vector<FeatureCells> find_cells(const Model& model, const Table& rows, const RunContext& context);

/// A sequence of parallel hyperplanes with bins between them. An ordered axis has bins of a feature's values. An
/// indicator axis has the two bins "not this cell" and "this cell", for a level or for missing values.
struct Axis {
  const FeatureCells* cells = nullptr;
  std::optional<std::uint32_t> indicator_cell;  ///< set for an indicator axis
  std::vector<std::uint32_t> bin_of_cell;       ///< for an ordered axis
  std::vector<double> cuts;                     ///< for an ordered axis
  std::uint32_t first_hyperplane = 0;           ///< the index of the hyperplane between bins 0 and 1

  [[nodiscard]] std::uint32_t hyperplane_count() const {
    return indicator_cell ? 1 : static_cast<std::uint32_t>(cuts.size());
  }
  [[nodiscard]] std::uint32_t get_cell_bin(std::uint32_t cell) const {
    return indicator_cell ? static_cast<std::uint32_t>(cell == *indicator_cell) : bin_of_cell[cell];
  }
  [[nodiscard]] std::uint32_t get_row_bin(std::size_t row) const { return get_cell_bin(cells->by_row[row]); }
};

/// The candidate hyperplanes, indexed axis by axis. `features` must outlive the grid.
class Grid {
 public:
  explicit Grid(const std::vector<FeatureCells>& features);

  [[nodiscard]] const std::vector<FeatureCells>& features() const { return features_; }
  [[nodiscard]] const std::vector<Axis>& axes() const { return axes_; }
  [[nodiscard]] std::size_t hyperplane_count() const { return axis_indices_.size(); }
  [[nodiscard]] std::uint32_t get_axis_index(std::uint32_t hyperplane) const { return axis_indices_[hyperplane]; }
  [[nodiscard]] const Axis& get_axis(std::uint32_t hyperplane) const { return axes_[axis_indices_[hyperplane]]; }

  /// Drops the unmarked hyperplanes and renumbers the rest in the same order.
  void retain_hyperplanes(const std::vector<bool>& hyperplanes);

 private:
  void renumber_hyperplanes();

  const std::vector<FeatureCells>& features_;
  std::vector<Axis> axes_;
  std::vector<std::uint32_t> axis_indices_;
};

/// One side of a hyperplane.
struct Antecedent {
  std::uint32_t hyperplane = 0;
  bool above = false;
};

}  // namespace boxwood::dimlp
