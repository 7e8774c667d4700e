#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "boxwood/metrics/dataset.hpp"
#include "extract/compact/neighbours.hpp"
#include "extract/row_domain.hpp"

namespace boxwood {

/// Generates synthetic rows that substitute for new rows when a model has memorized the real ones.
///
/// Each value comes from a base row or from one of its 11 partners, so no real row dominates a synthetic one. Partners
/// are matchings of near neighbours: every row is a partner equally often, which preserves each column's distribution,
/// tails included.
class RowRecombiner {
 public:
  /// Uses a random sample of at most `max_row_count` rows of `real`. `features` are its columns with one-hot groups
  /// merged. Each group of `linked` columns is taken from one row, and the columns of `real.groups` from the base row.
  RowRecombiner(const Dataset& real, const std::vector<Feature>& features,
                const std::vector<std::vector<std::string>>& linked, std::size_t max_row_count, std::uint64_t seed,
                const RunContext& context);

  /// For a black box: from now on, rows stay in the `RowDomain` of the base rows.
  void restrict_to_domain() { domain_ = RowDomain(grouped_); }

  [[nodiscard]] const Dataset& base_rows() const { return base_rows_; }
  [[nodiscard]] const compact::Neighbours& neighbours() const { return neighbours_; }

  /// At least `min_row_count` rows, memory permitting, with the columns of the real ones and no target. Row `i` has the
  /// base row `i % base_rows().rows.row_count`, and its weight and groups. Each `stream` gives different rows.
  [[nodiscard]] Dataset generate(std::size_t min_row_count, std::uint64_t stream, const RunContext& context) const;

 private:
  Dataset base_rows_;
  Table grouped_;
  RowDomain domain_;
  compact::Neighbours neighbours_;
  std::vector<RowIndices> donors_;            // the identity, then the matchings
  std::vector<std::size_t> representatives_;  // as `link_columns` returns them
  std::vector<bool> is_pinned_;               // per representative column
  std::uint64_t seed_;
};

}  // namespace boxwood
