#include "table_io/csv/cells.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <initializer_list>

#include "base/dates.hpp"
#include "base/text.hpp"
#include "data/convert.hpp"

namespace boxwood::tables {
namespace {

using Words = std::initializer_list<std::string_view>;

bool is_digit(char character) { return character >= '0' && character <= '9'; }
bool is_alpha(char character) {
  return (character >= 'a' && character <= 'z') || (character >= 'A' && character <= 'Z');
}

/// Consumes and returns the first of `words` that is a prefix of `text`; empty if there is none.
std::string_view consume_prefix(std::string_view& text, Words words) {
  for (const std::string_view word : words) {
    if (!text.starts_with(word)) continue;
    text.remove_prefix(word.size());
    return word;
  }
  return {};
}

bool consume_suffix(std::string_view& text, Words words) {
  for (const std::string_view word : words) {
    if (!text.ends_with(word)) continue;
    text.remove_suffix(word.size());
    return true;
  }
  return false;
}

std::string_view consume_while(std::string_view& text, bool (*predicate)(char)) {
  const std::string_view prefix(text.begin(), std::ranges::find_if_not(text, predicate));
  text.remove_prefix(prefix.size());
  return prefix;
}

/// Strips the sign and the currency symbol from a number, and returns whether it is negative.
bool consume_sign(std::string_view& text) {
  const Words currencies{"$", "€", "£", "¥", "₹"};
  const Words minuses{"-", "\u2212"};
  const auto consume_currency = [&] {
    if (!consume_prefix(text, currencies).empty() || consume_suffix(text, currencies)) text = trim(text);
  };
  consume_currency();
  bool negative = text.starts_with('(') && text.ends_with(')');
  if (negative) text = text.substr(1, text.size() - 2);
  negative = negative || !consume_prefix(text, minuses).empty() || consume_suffix(text, minuses);
  if (!negative) consume_prefix(text, {"+"});
  consume_currency();
  return negative;
}

/// Consumes the digits before the decimal separator. Groups have three digits, or two before the last (Indian style).
std::optional<std::string> consume_integer_part(std::string_view& text, char decimal_separator) {
  std::string digits(consume_while(text, is_digit));
  const std::string_view delimiter =
      consume_prefix(text, {decimal_separator == '.' ? "," : ".", " ", "\u00A0", "\u202F", "'", "\u2019"});
  if (delimiter.empty()) return digits;
  if (digits.empty() || digits.size() > 3 || digits.front() == '0') return std::nullopt;
  for (;;) {
    const std::string_view group = consume_while(text, is_digit);
    digits.append(group);
    const bool last = consume_prefix(text, {delimiter}).empty();
    if (group.size() != 3 && (last || group.size() != 2 || delimiter != ",")) return std::nullopt;
    if (last) return digits;
  }
}

int parse_digits(std::string_view digits, std::size_t max_digits) {
  if (digits.empty() || digits.size() > max_digits || !is_digit(digits.front())) return -1;
  int value = 0;
  for (const char digit : digits) value = (10 * value) + (digit - '0');
  return value;
}

int parse_year(std::string_view digits, int start_year) {
  const int year = parse_digits(digits, 4);
  if (year < 0 || digits.size() == 4) return year;
  return digits.size() == 2 ? start_year + ((year + 100 - (start_year % 100)) % 100) : -1;
}

void consume_weekday(std::string_view& text) {
  constexpr std::array<std::string_view, 7> days{"monday", "tuesday",  "wednesday", "thursday",
                                                 "friday", "saturday", "sunday"};
  std::string_view rest = text;
  const std::string name = to_lower_case(consume_while(rest, is_alpha));
  const auto is_named = [&](std::string_view day) { return day.starts_with(name); };
  if (name.size() >= 3 && std::ranges::any_of(days, is_named) && !consume_prefix(rest, {", ", " "}).empty())
    text = rest;
}

std::optional<std::int64_t> consume_date(std::string_view& text, bool day_first, int start_year) {
  std::array<std::string_view, 3> parts;
  std::array<std::string_view, 2> delimiters;
  for (std::size_t index = 0; index < parts.size(); ++index) {
    if (index > 0) delimiters[index - 1] = consume_prefix(text, {", ", ". ", "/", "-", ".", " "});
    parts[index] = consume_while(text, !text.empty() && is_digit(text.front()) ? is_digit : is_alpha);
    if (parts[index].empty()) return std::nullopt;
  }
  auto [day, month, year] = parts;
  if (day.size() == 4 && is_digit(day.front())) {
    std::swap(day, year);
  } else if (is_alpha(day.front()) || (is_digit(month.front()) && !day_first)) {
    std::swap(day, month);
  }
  if (is_alpha(month.front()))
    return compute_midnight(parse_year(year, start_year), parse_month_name(month), parse_digits(day, 2));
  // "1.2.10" is a version, and "10-11-12" could be in any order.
  const bool allows_short_year = delimiters[0] == "/" || (delimiters[0] == "." && day.size() + month.size() == 4);
  if (delimiters[0] != delimiters[1] || delimiters[0].size() != 1 || delimiters[0] == " " ||
      (year.size() < 4 && !allows_short_year)) {
    return std::nullopt;
  }
  return compute_midnight(parse_year(year, start_year), parse_digits(month, 2), parse_digits(day, 2));
}

}  // namespace

std::string_view trim(std::string_view text) {
  const auto is_visible = [](char character) { return character > ' ' && character <= '~'; };
  if (text.empty() || (is_visible(text.front()) && is_visible(text.back()))) return text;
  const Words whitespace{" ", "\t", "\r", "\n", "\u00A0"};
  while (!consume_prefix(text, whitespace).empty() || consume_suffix(text, whitespace)) {
  }
  return text;
}

std::string unescape_quotes(std::string_view text) {
  if (text.find('"') == std::string_view::npos) return std::string(text);
  std::string result;
  for (std::size_t index = 0; index < text.size(); ++index) {
    result += text[index];
    if (text.substr(index, 2) == "\"\"") ++index;
  }
  return result;
}

std::string make_name_key(std::string_view name) {
  std::string key;
  for (name = trim(name); !name.empty();) {
    if (consume_prefix(name, {" ", "\t", "\r", "\n", "\u00A0"}).empty()) {
      key += name.front();
      name.remove_prefix(1);
    } else if (!key.ends_with(' ')) {
      key += ' ';
    }
  }
  return to_lower_case(key);
}

bool is_missing_word(std::string_view text) {
  if (text.empty()) return true;
  return text.size() <= 7 && !is_digit(text.back()) &&
         std::ranges::count(missing_number_words, to_lower_case(text)) > 0;
}

std::optional<double> parse_plain_number(std::string_view text, char decimal_separator) {
  if (text.empty() || !is_digit(text.back()) || is_digit_identifier(text)) return std::nullopt;
  if (decimal_separator == '.') return parse_number(text);
  if (text.find('.') != std::string_view::npos) return std::nullopt;
  std::string normalized(text);
  std::ranges::replace(normalized, decimal_separator, '.');
  return parse_number(normalized);
}

std::optional<double> parse_written_number(std::string_view text, char decimal_separator) {
  if (text.empty() || (is_alpha(text.front()) && text.front() != 'i' && text.front() != 'I')) return std::nullopt;
  const double sign = consume_sign(text) ? -1 : 1;
  if (!text.empty() && is_alpha(text.front())) {
    return std::isinf(parse_number(text).value_or(0)) ? std::optional(sign * HUGE_VAL) : std::nullopt;
  }
  const bool percent = consume_suffix(text, {"%"});
  text = trim(text);
  auto normalized = consume_integer_part(text, decimal_separator);
  if (!normalized) return std::nullopt;
  if (!consume_prefix(text, {decimal_separator == '.' ? "." : ","}).empty())
    normalized->append(".").append(consume_while(text, is_digit));
  if (!text.empty() && text.front() != 'e' && text.front() != 'E') return std::nullopt;
  const auto magnitude = parse_number(normalized->append(text).append(percent ? "e-2" : ""));
  return magnitude && !is_alpha(normalized->front()) ? std::optional(sign * *magnitude) : std::nullopt;
}

int parse_month_name(std::string_view name) {
  constexpr std::array<std::string_view, 12> months{"january",   "february", "march",    "april",
                                                    "may",       "june",     "july",     "august",
                                                    "september", "october",  "november", "december"};
  const std::string lower = to_lower_case(name);
  const auto found = std::ranges::find_if(months, [&](std::string_view month) { return month.starts_with(lower); });
  return name.size() < 3 || found == months.end() ? -1 : static_cast<int>(found - months.begin()) + 1;
}

bool is_ambiguous_number(std::string_view text) {
  const auto with_point = parse_written_number(text, '.');
  const auto with_comma = parse_written_number(text, ',');
  return with_point && with_comma && with_point != with_comma;
}

std::optional<double> parse_written_date(std::string_view text, bool day_first) {
  return parse_date_from_year(text, day_first, posix_start_year);
}

std::optional<double> parse_date_from_year(std::string_view text, bool day_first, int start_year) {
  if (text.size() < 6) return std::nullopt;
  if (is_alpha(text.front())) consume_weekday(text);
  const auto midnight = consume_date(text, day_first, start_year);
  if (!midnight) return std::nullopt;
  if (text.empty()) return static_cast<double>(*midnight);
  return consume_prefix(text, {"T", ", ", " "}).empty() ? std::nullopt : parse_time_of_day(*midnight, trim(text));
}

bool is_value(std::string_view text) {
  return parse_written_number(text, '.') || parse_written_number(text, ',') || parse_boolean(text) ||
         parse_written_date(text, true) || parse_written_date(text, false);
}

}  // namespace boxwood::tables
