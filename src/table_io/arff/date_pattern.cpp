#include "table_io/arff/date_pattern.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "data/convert.hpp"
#include "table_io/csv/cells.hpp"

namespace boxwood::tables {
namespace {

constexpr std::string_view ascii_digits = "0123456789";
constexpr std::string_view ascii_alphabet = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

std::string_view consume_prefix(std::string_view& text, std::string_view characters, std::size_t max_size) {
  const std::string_view prefix = text.substr(0, std::min(text.find_first_not_of(characters), max_size));
  text.remove_prefix(prefix.size());
  return prefix;
}

std::string format_padded(int value, std::size_t width) {
  const std::string digits = std::to_string(value);
  return std::string(width - std::min(width, digits.size()), '0') + digits;
}

/// The fields of a date. Those that a pattern lacks keep Java's defaults.
struct DateFields {
  std::string year = "1970";
  int month = 1;
  int day = 1;
  int hour = 0;
  int minute = 0;
  int second = 0;
  std::string fraction;
  bool is_afternoon = false;
  bool has_12_hour_clock = false;
  std::string zone;

  /// Returns false if `digits` is no value of the field `symbol`.
  bool set_number(char symbol, std::size_t width, std::string_view digits) {
    int value = 0;
    if (std::from_chars(digits.data(), digits.data() + digits.size(), value).ec != std::errc()) return false;
    switch (symbol) {
      case 'y':
        year = digits;
        return digits.size() == 4 || (digits.size() == 2 && width <= 2);
      case 'M':
        month = value;
        return true;
      case 'd':
        day = value;
        return true;
      case 'm':
        minute = value;
        return true;
      case 's':
        second = value;
        return true;
      // Java counts milliseconds; more than three digits can only be meant as a fraction.
      case 'S':
        fraction = format_padded(value, std::max<std::size_t>(3, digits.size()));
        return true;
      case 'H':
        hour = value;
        return true;
      case 'k':
        hour = value % 24;
        return value <= 24;
      default:
        hour = value % 12;
        has_12_hour_clock = true;
        return value <= 12;
    }
  }

  /// Takes the text field `symbol` from the front of `text`. Returns false if there is none.
  bool consume_text_field(char symbol, std::string_view& text) {
    if (symbol == 'M') return (month = parse_month_name(consume_prefix(text, ascii_alphabet, text.size()))) > 0;
    if (symbol == 'E') return !consume_prefix(text, ascii_alphabet, text.size()).empty();
    if (symbol == 'a') {
      const std::string marker = to_lower_case(consume_prefix(text, ascii_alphabet, 2));
      is_afternoon = marker == "pm";
      return is_afternoon || marker == "am";
    }
    const std::string_view name = consume_prefix(text, ascii_alphabet, text.size());
    zone = consume_prefix(text, "+-:0123456789", 6);
    return name == "Z" || name == "UTC" || name == "GMT" || (name.empty() && !zone.empty());
  }

  [[nodiscard]] std::optional<std::string> format() const {
    constexpr std::array month_names{"Jan", "Feb", "Mar", "Apr", "May", "Jun",
                                     "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"};
    if (month < 1 || month > 12) return std::nullopt;
    std::string text =
        year.size() == 4 ? year + "-" + format_padded(month, 2) + "-" + format_padded(day, 2)
                         : format_padded(day, 2) + " " + month_names[static_cast<std::size_t>(month - 1)] + " " + year;
    const int hour_of_day = hour + (has_12_hour_clock && is_afternoon ? 12 : 0);
    const std::string time = " " + format_padded(hour_of_day, 2) + ":" + format_padded(minute, 2) + ":" +
                             format_padded(second, 2) + (fraction.empty() ? "" : "." + fraction) + zone;
    if (time != " 00:00:00") text += time;
    if (!parse_written_date(text, true)) return std::nullopt;
    return text;
  }
};

}  // namespace

std::optional<DatePattern> DatePattern::parse(std::string_view pattern) {
  DatePattern parsed;
  parsed.text_ = pattern;
  bool is_quoted = false;
  while (!pattern.empty()) {
    const char symbol = pattern.front();
    if (!is_quoted && ascii_alphabet.find(symbol) != std::string_view::npos) {
      if (std::string_view("yMdHkhKmsSaEZXz").find(symbol) == std::string_view::npos) return std::nullopt;
      parsed.tokens_.push_back({symbol, consume_prefix(pattern, {&symbol, 1}, pattern.size()).size()});
      continue;
    }
    const bool is_escaped_quote = pattern.starts_with("''");
    if (symbol == '\'' && !is_escaped_quote) {
      is_quoted = !is_quoted;
    } else {
      parsed.tokens_.push_back({symbol, 0});
    }
    pattern.remove_prefix(is_escaped_quote ? 2 : 1);
  }
  return parsed;
}

std::optional<std::string> DatePattern::normalize_date(std::string_view date) const {
  const auto is_numeric = [](const Token& token) {
    return token.width > 0 &&
           (token.symbol == 'M' ? token.width < 3
                                : std::string_view("aEZXz").find(token.symbol) == std::string_view::npos);
  };
  DateFields fields;
  for (std::size_t index = 0; index < tokens_.size(); ++index) {
    const Token& token = tokens_[index];
    bool matches = false;
    if (token.width == 0) {
      matches = !consume_prefix(date, {&token.symbol, 1}, 1).empty();
    } else if (is_numeric(token)) {
      // The width matters only where no literal separates two numbers.
      const bool is_adjacent = index + 1 < tokens_.size() && is_numeric(tokens_[index + 1]);
      const std::string_view digits = consume_prefix(date, ascii_digits, is_adjacent ? token.width : date.size());
      matches = fields.set_number(token.symbol, token.width, digits);
    } else {
      matches = fields.consume_text_field(token.symbol, date);
    }
    if (!matches) return std::nullopt;
  }
  return date.empty() ? fields.format() : std::nullopt;
}

}  // namespace boxwood::tables
