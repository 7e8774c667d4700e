#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "table_io/csv/record_stream.hpp"

namespace boxwood::tables {

/// The rows of a table that aggregate other rows.
struct TotalRows {
  std::size_t trailing_count = 0;    ///< at the end of the table, with any notes below them
  std::vector<std::size_t> offsets;  ///< in the source, of the others: subtotals, or a total in the first row
};

/// Finds totals by their sums; a label such as "Total" only lowers the evidence required. A large table is scanned only
/// if its first row or one of its last is implausible beside `sample`, which holds evenly spaced rows.
TotalRows find_total_rows(RecordStream& rows, std::span<const CsvFields> sample, std::size_t window_bytes);

}  // namespace boxwood::tables
