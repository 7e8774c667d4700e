#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "boxwood/table_io/table_reader.hpp"
#include "table_io/csv/layout.hpp"

namespace boxwood::tables {

/// Which of two formats a file uses, for the columns that are ambiguous. The primary format is the decimal point, or
/// day-first dates.
struct FormatChoice {
  std::optional<bool> is_primary;
  bool is_specified = false;  ///< by the user, so it applies to every column
};

/// The formats of a file's values.
struct ValueFormats {
  FormatChoice decimal_point;
  FormatChoice day_first;
  bool uses_semicolons = false;  ///< common in locales where "1.234" means 1234
  bool na_is_missing = false;
  bool none_is_missing = false;
  std::vector<std::string> missing;                      ///< as in `ReadOptions`
  std::optional<std::size_t> two_digit_year_start;       ///< as in `ReadOptions`
  std::set<std::string, std::less<>> ambiguous_numbers;  ///< as in `TextFormat`

  /// For a trimmed cell of a numeric or date column.
  [[nodiscard]] bool is_missing(std::string_view cell) const;
};

/// Infers the formats from `options` and from the sampled columns that parse in only one format.
ValueFormats infer_value_formats(const Layout& layout, const TextFormat& format, const ReadOptions& options);

/// "point" or "comma" if some of `cells` are numbers only with that decimal separator and none only with the other;
/// otherwise empty.
std::string infer_decimal_separator(const std::vector<std::string>& cells);

}  // namespace boxwood::tables
