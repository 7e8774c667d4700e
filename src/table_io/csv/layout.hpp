#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "boxwood/table_io/table_reader.hpp"
#include "table_io/csv/record_stream.hpp"
#include "table_io/csv/text_format.hpp"

namespace boxwood::tables {

/// The location and shape of the table in a text.
struct Layout {
  RecordStream rows;  ///< without titles, header, totals and notes
  std::vector<std::string> names;
  bool named = true;
  /// Lines other than the header were skipped automatically, so a row index does not determine the line number.
  bool has_omitted_lines = false;
  std::size_t first_field = 0;  ///< the fields before it, and those after the columns, are empty
  std::size_t width = 0;        ///< the field count of a row
  /// Per column, its trimmed cells in evenly spaced sample rows.
  std::vector<std::vector<std::string_view>> samples;

  /// Throws an `InputError` if `row` of `window` has the wrong field count or an unclosed quote.
  void check_row(const RecordWindow& window, std::size_t row) const;
};

/// A source that is not in memory is read `window_bytes` at a time. Throws an `InputError` if it has no rows.
Layout find_layout(const ByteSource& source, const TextFormat& format, const ReadOptions& options,
                   const TableRequest& request, std::size_t window_bytes, const RunContext& context);

}  // namespace boxwood::tables
