#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace boxwood {

/// Returns the shortest string that parses to exactly `value`; with an exponent only if it is very large or small.
std::string format_round_trip(double value);

/// Formats `value` with a fixed number of decimals, for display.
std::string format_fixed(double value, int decimals);

/// Rounds `value` to `digits` significant digits.
double round_to_digits(double value, int digits);

/// Formats a fraction as "97.5%". Only 1 gives "100.0%", and only 0 gives "0.0%".
std::string format_percent(double fraction);

/// "1,234".
std::string format_count(std::size_t count);

/// "1 rule", "1,234 rules".
std::string format_count(std::size_t count, std::string_view noun);

/// Parses all of `text` as a number, in the C locale.
std::optional<double> parse_number(std::string_view text);

/// Wraps user-supplied text in single quotes for a message, truncating it if it is long.
std::string quote(std::string_view text);

/// Returns the hint for an unknown name: "did you mean 'age'?", or else the first few of `names`.
std::string suggest_name(std::string_view unknown, std::span<const std::string> names);

/// Concatenates `texts` with `separator` between them.
std::string join(std::span<const std::string> texts, std::string_view separator = ", ");

/// Formats a weighted row count, rounded to an integer.
std::string format_rounded_count(double rows);

/// Returns `text` with every occurrence of `from` replaced by `to`.
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);

}  // namespace boxwood
