#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "boxwood/base/bitset.hpp"
#include "boxwood/models/model.hpp"
#include "boxwood/prove/scope.hpp"
#include "boxwood/rules/rule.hpp"

namespace boxwood::proof {

/// Values of one feature that neither the model nor any rule distinguishes. Cells are numbered across all features.
using Cell = std::uint32_t;
/// One bit per cell. It contains the inputs whose values all lie in its cells.
using Region = Bitset;
/// One cell of each feature.
using Point = std::vector<Cell>;

/// The cells of one feature: those of its values, and then one for a missing value.
struct Axis {
  Cell first = 0;
  Cell missing = 0;
  /// For an ordered feature, cell `first + i` holds (cuts[i - 1], cuts[i]]. A nominal one has a cell per level and, if
  /// other levels can occur, one more for those.
  std::vector<double> cuts;
  bool is_read = false;  ///< by the model

  // Statistics of the data, if there is any.
  double min_value = std::numeric_limits<double>::lowest();
  double max_value = std::numeric_limits<double>::max();
  double typical_value = missing_value;
  bool is_integer = false;

  [[nodiscard]] Cell end() const { return missing + 1; }
  /// The minimum and the maximum finite value in a cell of an ordered feature.
  [[nodiscard]] double get_cell_min(Cell cell) const;
  [[nodiscard]] double get_cell_max(Cell cell) const;
};

/// The user's features, and what the user calls each feature of the model: one of them, or an indicator of one.
struct FeatureLayout {
  Schema schema;
  std::vector<std::string> columns;
};

/// Every input of a model, partitioned into cells.
class InputSpace {
 public:
  /// `cuts` are those of rules, per feature or none at all. The tables of `data` conform to the layout's schema.
  InputSpace(const Model& model, FeatureLayout layout, std::vector<std::vector<double>> cuts,
             std::span<const Table> data, const RunContext& context);

  [[nodiscard]] const Schema& schema() const { return layout_.schema; }
  [[nodiscard]] const std::vector<Axis>& axes() const { return axes_; }
  [[nodiscard]] Cell cell_count() const { return static_cast<Cell>(cell_axes_.size()); }
  [[nodiscard]] std::size_t get_axis(Cell cell) const { return cell_axes_[cell]; }
  [[nodiscard]] bool is_nominal(std::size_t axis) const { return schema().features[axis].is_nominal(); }

  [[nodiscard]] Region make_domain(Scope scope) const;
  /// The data's range; without data, all but missing values, unseen levels and magnitudes above 1e30.
  [[nodiscard]] const Region& typical_region() const { return typical_region_; }
  [[nodiscard]] std::vector<Cell> get_cells(const Region& region, std::size_t axis) const;
  [[nodiscard]] bool is_empty(const Region& region) const;

  [[nodiscard]] Cell find_cell(std::size_t axis, double value) const;
  [[nodiscard]] Point find_point(const Table& table, std::size_t row) const;
  /// An arbitrary value in the cell, which is fast; and a value with few digits, for display.
  [[nodiscard]] double get_cell_value(Cell cell) const;
  [[nodiscard]] double choose_example_value(Cell cell) const;

  /// The source axis of a feature of the model, and the value that the model reads there for a value of the axis.
  [[nodiscard]] std::size_t get_source_axis(std::size_t column) const { return sources_[column].axis; }
  [[nodiscard]] double to_column_value(std::size_t column, double value) const;

  /// The points as the model takes them, with `get_cell_value` or `choose_example_value` each cell.
  [[nodiscard]] Table make_model_rows(std::span<const Point> points, bool use_examples) const;
  /// One example row: on the user's features, and on the user's columns, where one-hot groups are expanded.
  [[nodiscard]] Table make_feature_row(const Point& point) const;
  [[nodiscard]] Table make_column_row(const Point& point) const;

  /// Conditions that hold, inside `domain`, on the region and nowhere else. The region's cells of an ordered feature
  /// have no gap in the domain.
  [[nodiscard]] std::vector<Condition> to_conditions(const Region& region, Scope scope, const Region& domain) const;

 private:
  struct ColumnSource {
    std::size_t axis = 0;
    std::optional<std::uint32_t> level;  ///< for an indicator
    Column codes;                        ///< for a category: the model's code for each level of the axis
  };

  void find_sources();
  void mark_typical_cells(std::size_t axis, std::span<const Table> data);
  [[nodiscard]] Feature make_feature_with_unseen_level(std::size_t axis) const;

  FeatureLayout layout_;
  Schema model_schema_;  // its own levels, and then the others of the axes
  std::vector<ColumnSource> sources_;
  std::vector<Axis> axes_;
  std::vector<std::uint32_t> cell_axes_;
  Region typical_region_;
};

inline void set_cell(Region& region, Cell cell, bool present) {
  if (has_bit(region, cell) != present) flip_bit(region, cell);
}

/// Removes the cells [begin, end).
inline void remove_cells(Region& region, Cell begin, Cell end) {
  for (std::size_t cell = begin; cell < end; cell += word_bits - (cell % word_bits)) {
    const Word mask = end - cell >= word_bits ? ~Word{0} : (Word{1} << (end - cell)) - 1;
    region[cell / word_bits] &= ~(mask << (cell % word_bits));
  }
}

inline Region intersect_regions(Region lhs, const Region& rhs) {
  for (std::size_t index = 0; index < lhs.size(); ++index) lhs[index] &= rhs[index];
  return lhs;
}

inline bool contains(const Region& region, const Point& point) {
  return std::ranges::all_of(point, [&](Cell cell) { return has_bit(region, cell); });
}

/// The region with these cells, and no others, on one axis.
inline Region replace_axis_cells(Region region, const Axis& axis, std::span<const Cell> cells) {
  remove_cells(region, axis.first, axis.end());
  for (const Cell cell : cells) set_bit(region, cell);
  return region;
}

}  // namespace boxwood::proof
