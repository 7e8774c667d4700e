#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

namespace boxwood::tables {

/// Strips leading and trailing spaces, tabs, line ends and no-break spaces.
std::string_view trim(std::string_view text);

/// Replaces the doubled quotes in a field with single ones.
std::string unescape_quotes(std::string_view text);

/// Returns a key that is equal for names that differ only in case and whitespace.
std::string make_name_key(std::string_view name);

inline constexpr std::array<std::string_view, 19> missing_number_words{
    "na",   "nan",  "n/a",     "null", "none", "?",      "#n/a",   "<na>", "nat",   "\\n",
    "-nan", "n.a.", "missing", "-",    "--",   "\u2013", "\u2014", ".",    "#null!"};

/// Whether `text` is empty or a default missing-value marker of numeric and date columns.
bool is_missing_word(std::string_view text);

/// Parses a formatted number with `decimal_separator`: thousands may be grouped, a currency symbol is dropped, "45%" is
/// 0.45, and "(3)" and "3-" are negative.
std::optional<double> parse_written_number(std::string_view text, char decimal_separator);

/// Parses a date with an optional time: ISO, "2024/01/31", "31.01.2024", "1/31/24", "31 Jan 2024" or "Friday, May 31,
/// 2024". `day_first` matters only if day and month are both numbers before the year.
std::optional<double> parse_written_date(std::string_view text, bool day_first);

/// The start of the 100-year window for two-digit years in POSIX, and in `parse_written_date`.
inline constexpr int posix_start_year = 1969;

/// Like `parse_written_date`, with two-digit years in [start_year, start_year + 99].
std::optional<double> parse_date_from_year(std::string_view text, bool day_first, int start_year);

/// 1 for "Jan" or "January"; -1 if `name` is no English month.
int parse_month_name(std::string_view name);

/// Whether `text` is one number with a decimal point and another with a decimal comma, as "12.500" is.
bool is_ambiguous_number(std::string_view text);

/// Whether `text` is a number, a date or a boolean, in any format.
bool is_value(std::string_view text);

/// Parses digits with an optional "-", `decimal_separator` and exponent. Rejects an identifier such as "007".
std::optional<double> parse_plain_number(std::string_view text, char decimal_separator);

}  // namespace boxwood::tables
