#pragma once

#include <cstddef>

#include "boxwood/data/table.hpp"

namespace boxwood {

/// Whether a column only identifies rows: a row counter, nearly unique text, or nearly unique integers that are named
/// like an identifier. In an unnamed table, a first column of increasing serial numbers also qualifies.
bool is_identifier(const Table& table, std::size_t position);

/// Whether a column has distinct integers, in any order, that fill half of their range, and is not named like a time or
/// a rank. `table` may be a sample of `total_row_count` rows.
bool is_row_counter(const Table& table, std::size_t position, std::size_t total_row_count);

}  // namespace boxwood
