#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "boxwood/data/table.hpp"
#include "data/quantile_search.hpp"

namespace boxwood {

/// The rows that share a level, a period or a range of one column.
struct RowGroup {
  std::optional<std::string> value;  ///< nullopt for the group of missing values
  double sort_key = 0;               ///< groups are ordered by this, then by `value`
  RowIndices rows;
};

/// "year", "quarter", "month" and "day".
std::vector<std::string> list_period_names();

/// Determines whether a numeric column has enough distinct values (more than 24) to be split into quintiles, and finds
/// their boundaries.
class QuintileSearch {
 public:
  /// Computes the current pass's histograms for one chunk of rows.
  [[nodiscard]] std::vector<ValueHistogram> compute_histograms(const Table& table, std::size_t column) const;
  [[nodiscard]] bool needs_pass(const std::vector<ValueHistogram>& histograms) const;
  void narrow_range(const std::vector<ValueHistogram>& histograms);
  /// Returns the lower bounds of all quintiles but the first; empty if the column is not split into quintiles.
  [[nodiscard]] std::vector<double> get_boundaries() const;

 private:
  std::vector<QuantileSearch> searches_;
  std::size_t value_count_ = 0;
};

/// Returns non-empty groups. Dates are grouped by `period`, and numbers by the quintile `boundaries` if there are any.
std::vector<RowGroup> group_rows(const Table& table, std::size_t column, const std::string& period,
                                 const std::vector<double>& boundaries);

/// Throws an `InputError` for more than 1,000 groups, not counting the group of missing values.
void check_group_count(std::size_t count, const std::string& column);

}  // namespace boxwood
