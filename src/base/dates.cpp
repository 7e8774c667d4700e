#include "base/dates.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>

#include "base/text.hpp"

namespace boxwood {
namespace {

constexpr std::int64_t seconds_per_day = 86'400;
constexpr double start_of_year_0 = -62'167'219'200.0;
constexpr double start_of_year_10000 = 253'402'300'800.0;

std::string format_zero_padded(std::int64_t value, std::size_t width) {
  const std::string digits = std::to_string(value);
  return std::string(width - std::min(width, digits.size()), '0') + digits;
}

/// Returns the fractional digits of 1 - 0.`decimals`. The last digit of `decimals` must not be 0.
std::string complement_decimals(std::string decimals) {
  for (char& digit : decimals) digit = static_cast<char>('0' + ('9' - digit));
  ++decimals.back();
  return decimals;
}

/// Returns the shortest fractional digits that round-trip `seconds`, relative to `floor(seconds)`.
std::string format_fractional_seconds(double seconds) {
  constexpr int max_decimals = 350;
  std::string text;
  for (int count = 1; count <= max_decimals && parse_number(text) != seconds; ++count) {
    text = format_fixed(seconds, count);
  }
  const std::string decimals = text.substr(text.find('.') + 1);
  return seconds < 0 ? complement_decimals(decimals) : decimals;
}

/// Returns `seconds` + 0.`decimals`. The sum is parsed from a string so that it is rounded only once.
std::optional<double> add_fractional_seconds(std::int64_t seconds, std::string_view decimals) {
  decimals = decimals.substr(0, decimals.find_last_not_of('0') + 1);
  if (decimals.empty()) return static_cast<double>(seconds);
  if (seconds >= 0) return parse_number(std::to_string(seconds).append(".").append(decimals));
  const auto magnitude =
      parse_number(std::to_string(-seconds - 1).append(".").append(complement_decimals(std::string(decimals))));
  return magnitude ? std::optional(-*magnitude) : std::nullopt;
}

bool consume_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

/// Consumes `min_digits` to `max_digits` digits from the front of `text` and returns their value, or -1 if too few.
int consume_digits(std::string_view& text, std::size_t min_digits, std::size_t max_digits) {
  int value = 0;
  std::size_t count = 0;
  for (; count < std::min(max_digits, text.size()) && text[count] >= '0' && text[count] <= '9'; ++count) {
    value = (10 * value) + (text[count] - '0');
  }
  text.remove_prefix(count);
  return count < min_digits ? -1 : value;
}

/// Returns the UTC offset in seconds.
std::optional<int> parse_utc_offset(std::string_view text) {
  if (text.empty() || text == "Z" || text == "UTC" || text == "GMT") return 0;
  const bool is_negative = consume_prefix(text, "-");
  if (!is_negative && !consume_prefix(text, "+")) return std::nullopt;
  const int hours = consume_digits(text, 2, 2);
  consume_prefix(text, ":");
  const int minutes = text.empty() ? 0 : consume_digits(text, 2, 2);
  if (hours < 0 || hours > 23 || minutes < 0 || minutes > 59 || !text.empty()) return std::nullopt;
  return (is_negative ? -60 : 60) * ((60 * hours) + minutes);
}

}  // namespace

std::string format_date(double seconds) {
  if (!(seconds >= start_of_year_0 && seconds < start_of_year_10000)) return format_round_trip(seconds);
  const auto integer_seconds = static_cast<std::int64_t>(std::floor(seconds));
  const auto days =
      std::chrono::floor<std::chrono::days>(std::chrono::sys_seconds(std::chrono::seconds(integer_seconds)));
  const std::chrono::year_month_day date(days);
  std::string text = format_zero_padded(static_cast<int>(date.year()), 4) + "-" +
                     format_zero_padded(static_cast<unsigned>(date.month()), 2) + "-" +
                     format_zero_padded(static_cast<unsigned>(date.day()), 2);
  const std::int64_t time = integer_seconds - (days.time_since_epoch().count() * seconds_per_day);
  const bool has_fraction = seconds != static_cast<double>(integer_seconds);
  if (time == 0 && !has_fraction) return text;
  text += "T" + format_zero_padded(time / 3600, 2) + ":" + format_zero_padded(time / 60 % 60, 2) + ":" +
          format_zero_padded(time % 60, 2);
  return has_fraction ? text + "." + format_fractional_seconds(seconds) : text;
}

std::optional<std::int64_t> compute_midnight(int year, int month, int day) {
  if (year < 0 || year > 9999 || month < 1 || month > 12 || day < 1 || day > 31) return std::nullopt;
  const auto date = std::chrono::year(year) / month / day;
  if (!date.ok()) return std::nullopt;
  return std::chrono::sys_days(date).time_since_epoch().count() * seconds_per_day;
}

std::optional<double> parse_time_of_day(std::int64_t midnight, std::string_view text) {
  int hour = consume_digits(text, 1, 2);
  const int minute = consume_prefix(text, ":") ? consume_digits(text, 2, 2) : -1;
  const int second = consume_prefix(text, ":") ? consume_digits(text, 2, 2) : 0;
  std::string_view decimals;
  if (consume_prefix(text, ".") || consume_prefix(text, ",")) {
    decimals = text.substr(0, text.find_first_not_of("0123456789"));
    text.remove_prefix(decimals.size());
  }
  if (!consume_prefix(text, " ")) consume_prefix(text, "\u202F");
  const bool is_pm = consume_prefix(text, "PM") || consume_prefix(text, "pm");
  if (is_pm || consume_prefix(text, "AM") || consume_prefix(text, "am")) {
    hour = hour < 0 || hour > 12 ? -1 : (hour % 12) + (is_pm ? 12 : 0);
    consume_prefix(text, " ");
  }
  const auto zone = parse_utc_offset(text);
  if (!zone || hour < 0 || hour > 23 || minute < 0 || minute > 59 || second < 0 || second > 60) return std::nullopt;
  const int time = (3600 * hour) + (60 * minute) + second - *zone;
  return add_fractional_seconds(midnight + time, decimals);
}

std::optional<double> parse_iso_date(std::string_view text) {
  const int year = consume_digits(text, 4, 4);
  const int month = consume_prefix(text, "-") ? consume_digits(text, 2, 2) : -1;
  const int day = consume_prefix(text, "-") ? consume_digits(text, 2, 2) : -1;
  const auto midnight = compute_midnight(year, month, day);
  if (!midnight) return std::nullopt;
  if (text.empty()) return static_cast<double>(*midnight);
  return consume_prefix(text, "T") || consume_prefix(text, " ") ? parse_time_of_day(*midnight, text) : std::nullopt;
}

}  // namespace boxwood
