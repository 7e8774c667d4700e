#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "table_io/csv/layout.hpp"
#include "table_io/csv/value_formats.hpp"

namespace boxwood::tables {

/// The intermediate state of one column during parsing.
struct ScannedColumn {
  /// An `identifier` is only hashed, to verify that it is nearly unique; interning its texts would double the time.
  enum class Mode : std::uint8_t { skip, numbers, iso_dates, texts, identifier };

  /// Where "12.500" may be 12500, `numbers` are read directly only while all have the same form.
  enum class NumberForm : std::uint8_t { any, integer, three_decimals };

  Mode mode = Mode::skip;
  NumberForm form = NumberForm::any;
  std::span<double> values;             ///< one per row; for `texts`, only after `recode`
  std::vector<std::string_view> texts;  ///< the distinct fields, in order of first occurrence
  std::vector<std::size_t> counts;      ///< the row count of each

  /// Each block of rows interns its own texts. This maps its codes to indices into `texts`.
  std::vector<std::vector<std::uint32_t>> block_codes;
  std::size_t block_rows = 0;

  /// Replaces each row's code with the value of its text.
  void recode(std::span<const double> value_by_text) const;
};

/// Fills `columns`, one per name of `layout`, from a window of its rows. A column whose cells do not match its mode
/// falls back to `texts`.
void scan_columns(const Layout& layout, const RecordWindow& window, const ValueFormats& formats,
                  std::span<ScannedColumn> columns, const RunContext& context);

}  // namespace boxwood::tables
