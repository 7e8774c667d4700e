#include <array>
#include <charconv>
#include <cmath>

#include "codegen/sql/dialect.hpp"
#include "codegen/syntax.hpp"

namespace boxwood::exports {
namespace {

/// SQLite rounds twice when it reads a number, so digits that lie almost halfway between two doubles may give the wrong
/// one. With up to four decimals they cannot, and 17 digits never lie there.
std::string format_sqlite_double(double value) {
  std::string shortest = format_double_literal(value);
  if (shortest.find('e') == std::string::npos && shortest.size() - shortest.find('.') <= 5) return shortest;
  long double extended = 0;
  std::from_chars(shortest.data(), shortest.data() + shortest.size(), extended);
  const double ulp = std::abs(value) - std::nextafter(std::abs(value), 0.0);
  if (std::abs(extended - value) < 0.45L * ulp) return shortest;
  std::array<char, 32> digits{};
  return {digits.data(), std::to_chars(digits.begin(), digits.end(), value, std::chars_format::scientific, 16).ptr};
}

constexpr std::string_view sqlite_seconds = R"(coalesce(
      strftime('%s', substr($x, 1, 19) || ltrim(substr($x, 20), '.0123456789'))
        + CASE substr($x, 20, 1) WHEN '.' THEN CAST(substr($x, 20) AS REAL) ELSE 0 END,
      CASE WHEN lower(trim($x)) NOT IN ($missing) THEN $error END
    ))";

}  // namespace

const SqlDialect sqlite_dialect{
    .name = "sqlite",
    .display_name = "SQLite",
    .format_double = format_sqlite_double,
    .unit_weight = "1.0",
    .to_text = "CAST($x AS TEXT)",
    .to_float = "$x",  // there is no float32
    .float_to_double = "CAST($x AS REAL)",
    .greatest = "max($x)",
    .raise_error = "json_extract('{}', $x)",  // the error for an invalid JSON path quotes it
    .is_int64 = "typeof($x) = 'integer'",
    .number_branch = "WHEN $x = CAST($x AS NUMERIC) THEN CAST($x AS REAL)$divisor",
    .infinity_cases = " WHEN 'inf' THEN 9e999 WHEN '-inf' THEN -9e999",
    .epoch_seconds = sqlite_seconds,
    .utc_date_text = "coalesce(CASE WHEN $text LIKE '____-__-__%' THEN date($x) END, $text)",
    .number_or_null = "CASE WHEN $x = CAST($x AS NUMERIC) THEN CAST($x AS REAL) END",
    .has_numeric_type = "typeof($x) <> 'text'",
    .integer_branch =
        "WHEN $x = CAST($x AS INTEGER) AND (CAST($x AS INTEGER) = 0 OR $text NOT LIKE '0%')\n"
        "        THEN CAST(CAST($x AS INTEGER) AS TEXT)",
    .strip_padding = "trim(replace($text, char(160), ' '), char(32, 9, 10, 13))",
    .ascii_lower = "lower($x)",
    .imports_missing_as_text = true,
    .pack_row = "boxwood_row.*",  // of two columns with one name, SQLite takes the first
    .unpack_row = "*",
    .inputs_barrier = "\n  LIMIT -1 OFFSET 0",
    .stage_barrier = "\n  LIMIT -1 OFFSET 0",
};

}  // namespace boxwood::exports
