#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "boxwood/data/table.hpp"

namespace boxwood {

/// Per-row data other than labels and predictions. Each vector is empty, or has one value per row.
struct RowAnnotations {
  std::vector<double> weights;   ///< with a mean of 1
  std::vector<double> scores;    ///< the model's, as a `Decision` reads them
  std::vector<double> observed;  ///< as `Decision::get_observed_values` gives them

  [[nodiscard]] RowAnnotations take(std::span<const RowIndex> rows) const;
};

/// Weighted means over some rows. Each is absent if it is not known.
struct Rates {
  std::optional<double> mean_score;
  std::optional<double> observed;
  /// `observed` over that of all rows; without labels, the same ratio of `mean_score`.
  std::optional<double> lift;

  bool operator==(const Rates&) const = default;
};

/// `values` at `rows`, or an empty vector if `values` is empty.
inline std::vector<double> gather_if_present(const std::vector<double>& values, std::span<const RowIndex> rows) {
  return values.empty() ? values : gather(values, rows);
}

}  // namespace boxwood
