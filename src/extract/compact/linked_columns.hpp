#pragma once

#include <cstddef>
#include <vector>

#include "boxwood/data/table.hpp"

namespace boxwood::compact {

/// For each column, the index of the first column of its linked group; its own index if it is not linked. Columns are
/// linked if they share one of `specified_groups`, or if a low-cardinality column determines the other on all `sampled`
/// rows, as a degree determines the years of education.
std::vector<std::size_t> link_columns(const Table& table, const RowIndices& sampled,
                                      const std::vector<std::vector<std::size_t>>& specified_groups);

}  // namespace boxwood::compact
