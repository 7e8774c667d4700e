#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "boxwood/data/target.hpp"

namespace boxwood::rank {

/// Row counts per class, as doubles because they are used directly in formulas.
using ClassCounts = std::vector<double>;

/// The label of each row, renumbered to skip empty classes.
struct EncodedLabels {
  explicit EncodedLabels(const Target& target);

  std::vector<std::uint32_t> by_row;
  ClassCounts counts;
};

/// The labels of a column's rows, sorted by value, with missing values last.
struct SortedColumn {
  SortedColumn(const Feature& feature, std::span<const double> column, const EncodedLabels& row_labels);

  /// Writes the row count of each class in the index range [begin, end) to `counts`.
  void count_classes(std::size_t begin, std::size_t end, ClassCounts& counts) const;
  /// The end index of each run of equal values. The missing values are the last run.
  [[nodiscard]] std::vector<std::size_t> find_run_ends() const;

  bool is_nominal;
  std::vector<double> values;  ///< excludes missing values
  std::vector<std::uint32_t> labels;
};

/// Min-max scales `values` to [0, 1]. Infinities are clamped to the finite range, and NaN is preserved.
std::vector<double> scale_to_unit_range(std::span<const double> values);

}  // namespace boxwood::rank
