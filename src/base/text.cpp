#include "base/text.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <numeric>
#include <vector>

#include "base/utf8.hpp"

namespace boxwood {
namespace {

template <class... Format>
std::string format_with_to_chars(double value, Format... format) {
  std::array<char, 400> buffer{};  // the largest double has 309 digits
  return {buffer.data(), std::to_chars(buffer.data(), buffer.data() + buffer.size(), value, format...).ptr};
}

/// Case-insensitive Levenshtein distance.
std::size_t compute_edit_distance(std::string_view from, std::string_view to) {
  const auto lower = [](char character) { return std::tolower(static_cast<unsigned char>(character)); };
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char character : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t index = 1; index <= to.size(); ++index) {
      const std::size_t substitution_cost = diagonal + (lower(character) == lower(to[index - 1]) ? 0 : 1);
      diagonal = row[index];
      row[index] = std::min({substitution_cost, row[index] + 1, row[index - 1] + 1});
    }
  }
  return row.back();
}

constexpr std::size_t max_quoted_length = 80;

}  // namespace

std::string format_round_trip(double value) {
  if (value == 0) return "0";
  const bool is_fixed = std::abs(value) >= 1e-5 && std::abs(value) < 1e16;
  return format_with_to_chars(value, is_fixed ? std::chars_format::fixed : std::chars_format::scientific);
}

std::string format_fixed(double value, int decimals) {
  return format_with_to_chars(value, std::chars_format::fixed, decimals);
}

double round_to_digits(double value, int digits) {
  return parse_number(format_with_to_chars(value, std::chars_format::scientific, digits - 1)).value_or(value);
}

std::string format_percent(double fraction) {
  if (fraction > 0 && fraction < 0.0005) return "<0.1%";
  return format_fixed(fraction < 1 ? std::min(100 * fraction, 99.9) : 100 * fraction, 1) + "%";
}

std::string format_count(std::size_t count) {
  std::string text = std::to_string(count);
  for (std::size_t end = text.size(); end > 3; end -= 3) text.insert(end - 3, ",");
  return text;
}

std::string format_count(std::size_t count, std::string_view noun) {
  return format_count(count) + " " + std::string(noun) + (count == 1 ? "" : "s");
}

std::optional<double> parse_number(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  double value = 0;
  const auto [parse_end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || parse_end != text.data() + text.size()) return std::nullopt;
  return value;
}

std::string quote(std::string_view text) {
  std::size_t end = std::min(text.size(), max_quoted_length);
  while (end > 0 && end < text.size() && is_continuation_byte(text[end])) --end;
  std::string quoted(1, '\'');
  return quoted.append(text.substr(0, end)).append(end < text.size() ? "...'" : "'");
}

std::string suggest_name(std::string_view unknown, std::span<const std::string> names) {
  unknown = unknown.substr(0, max_quoted_length);
  const std::string* nearest = nullptr;
  std::size_t min_distance = 2 + (unknown.size() / 3);
  for (const std::string& name : names) {
    const std::size_t distance = compute_edit_distance(unknown, std::string_view(name).substr(0, max_quoted_length));
    if (distance < min_distance && distance < unknown.size() + 1) {
      min_distance = distance;
      nearest = &name;
    }
  }
  if (nearest != nullptr) return "did you mean " + quote(*nearest) + "?";

  constexpr std::size_t max_listed = 15;
  std::string text = names.empty() ? "there are none" : "there are ";
  for (std::size_t index = 0; index < std::min(names.size(), max_listed); ++index)
    text += (index > 0 ? ", " : "") + quote(names[index]);
  if (names.size() > max_listed) text += " and " + format_count(names.size() - max_listed) + " more";
  return text;
}

std::string join(std::span<const std::string> texts, std::string_view separator) {
  std::string text;
  for (std::size_t index = 0; index < texts.size(); ++index)
    text.append(index > 0 ? separator : "").append(texts[index]);
  return text;
}

std::string format_rounded_count(double rows) { return format_count(static_cast<std::size_t>(std::llround(rows))); }

std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  for (std::size_t index = text.find(from); index != std::string_view::npos; index = text.find(from)) {
    result.append(text.substr(0, index)).append(to);
    text.remove_prefix(index + from.size());
  }
  return result.append(text);
}

}  // namespace boxwood
