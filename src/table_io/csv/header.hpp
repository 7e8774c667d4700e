#pragma once

#include <cstddef>
#include <optional>

#include "boxwood/table_io/table_reader.hpp"
#include "table_io/csv/records.hpp"

namespace boxwood::tables {

/// The maximum number of records that `detect_header` inspects.
inline constexpr std::size_t max_header_records = 200;

/// The records that precede the data rows.
struct HeaderInfo {
  std::size_t title_count = 0;
  bool has_header = false;
  bool has_units = false;  ///< in the record below the header
  std::size_t width = 0;   ///< the most common field count
};

/// Distinguishes titles, column names and values by the rows below them and by the requested column names. Throws an
/// `InputError` if that is ambiguous. `records` must not be empty.
HeaderInfo detect_header(const RecordWindow& records, const ReadOptions& options, const TableRequest& request);

}  // namespace boxwood::tables
