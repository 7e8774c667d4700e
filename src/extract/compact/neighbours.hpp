#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "boxwood/base/run_context.hpp"
#include "boxwood/data/table.hpp"

namespace boxwood::compact {

struct Neighbours {
  std::size_t count = 0;  ///< per row; 0 only in a table of one row
  RowIndices indices;
  RowIndices order;  ///< every row once, with similar rows close together

  [[nodiscard]] std::span<const RowIndex> get_neighbours(std::size_t row) const {
    return std::span(indices).subspan(row * count, count);
  }
};

/// The rows nearest to each row, by the ranks of ordered features and the equality of nominal ones, over the features
/// marked in `used`. Exact on small tables. A large one is first cut into groups of similar rows, so that time grows
/// with the rows and not with their square; `max_comparisons` of cells sets the size of the groups.
Neighbours find_neighbours(const Table& table, const std::vector<bool>& used, std::size_t count, std::uint64_t seed,
                           const RunContext& context, std::size_t max_comparisons = 600'000'000);

}  // namespace boxwood::compact
