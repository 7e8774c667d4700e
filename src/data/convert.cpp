#include "data/convert.hpp"

#include <algorithm>
#include <cmath>
#include <span>
#include <unordered_map>
#include <vector>

#include "base/cpu.hpp"
#include "base/dates.hpp"
#include "base/text.hpp"
#include "boxwood/base/error.hpp"
#include "data/level_matcher.hpp"
#include "data/row_error.hpp"

namespace boxwood {
namespace {

bool is_missing(double value) { return std::isnan(value); }

std::optional<double> parse_number_or_boolean(std::string_view text) {
  if (const auto boolean = parse_boolean(text)) return *boolean ? 1 : 0;
  return parse_number(text);
}

std::optional<double> parse_boolean_word(std::string_view text) {
  const std::string word = to_lower_case(text);
  if (word == "yes" || word == "y" || word == "t") return 1;
  if (word == "no" || word == "n" || word == "f") return 0;
  const auto number = parse_number_or_boolean(text);
  return number == 0 || number == 1 ? number : std::nullopt;
}

/// Parses a level name as a value of `kind`.
std::optional<double> parse_value_as(std::string_view text, FeatureKind kind) {
  if (kind == FeatureKind::date) return parse_iso_date(text);
  return kind == FeatureKind::boolean ? parse_boolean_word(text) : parse_number_or_boolean(text);
}

[[noreturn]] void throw_conversion_error(const Table& table, std::size_t position, std::size_t row,
                                         FeatureKind expected_kind) {
  const Feature& found = table.features[position];
  const double value = table.columns[position][row];
  std::string text = found.kind == FeatureKind::date ? format_date(value) : format_round_trip(value);
  if (found.is_nominal()) text = found.levels[static_cast<std::size_t>(value)];
  const char* expected = expected_kind == FeatureKind::date ? "a date such as 2024-01-31" : "a number";
  if (expected_kind == FeatureKind::boolean) expected = "true or false";
  throw RowError("column " + quote(found.name) + " of " + table.source + " has " + quote(text) + " in row ", row,
                 std::string(", where ") + expected + " is expected; correct it or leave it empty");
}

Column map_codes(const Column& codes, const std::vector<double>& value_by_code) {
  bool unchanged = true;
  for (std::size_t code = 0; code < value_by_code.size(); ++code)
    unchanged &= value_by_code[code] == static_cast<double>(code);
  if (unchanged) return codes;
  std::vector<double> values(codes.size());
  std::ranges::transform(codes.values(), values.begin(), [&](double code) {
    return is_missing(code) ? missing_value : value_by_code[static_cast<std::uint32_t>(code)];
  });
  return Column(std::move(values));
}

/// What `LevelFinder` tries for text that is neither the name nor the value of a level.
struct TextFallbacks {
  bool spelling = false;
  bool missing_words = false;
};

/// Looks up the levels of a category by name or by parsed value, and appends unknown ones.
class LevelFinder {
 public:
  /// Levels are compared as values of `source_kind`. Unless that is a number, "007" is not 7.
  LevelFinder(Feature& expected, FeatureKind source_kind, TextFallbacks fallbacks)
      : expected_(expected), source_kind_(source_kind), fallbacks_(fallbacks) {
    code_by_name_.reserve(expected.levels.size());
    for (std::size_t code = 0; code < expected.levels.size(); ++code)
      code_by_name_.emplace(expected.levels[code], code);
    known_count_ = expected.levels.size();
  }

  double find_or_add_code(const std::string& name) {
    if (const auto found = code_by_name_.find(name); found != code_by_name_.end()) return found->second;
    if (const auto code = find_code_by_value(name)) return *code;
    if (const auto code = match_text(name)) return *code;
    // A level without a 0/1 column of its own sets none of them.
    const auto none = std::ranges::find(expected_.indicators, "");
    if (none != expected_.indicators.end()) return static_cast<double>(none - expected_.indicators.begin());
    if (!expected_.indicators.empty()) expected_.indicators.emplace_back();
    expected_.levels.push_back(name);
    return code_by_name_.emplace(name, expected_.levels.size() - 1).first->second;
  }

 private:
  [[nodiscard]] std::optional<double> parse_level(const std::string& name) const {
    if (source_kind_ == FeatureKind::category && is_digit_identifier(name)) return std::nullopt;
    const auto value = parse_value_as(name, source_kind_);
    if (source_kind_ == FeatureKind::category && value && std::abs(*value) >= 0x1p53) return std::nullopt;  // rounded
    return value && !is_missing(*value) ? value : std::nullopt;
  }

  std::optional<double> find_code_by_value(const std::string& name) {
    const auto value = parse_level(name);
    if (!value) return std::nullopt;
    for (; indexed_count_ < known_count_; ++indexed_count_) {
      const auto level_value = parse_level(expected_.levels[indexed_count_]);
      if (level_value && !code_by_value_.emplace(*level_value, indexed_count_).second &&
          std::abs(*level_value) >= 0x1p53)
        ambiguous_values_.push_back(*level_value);
    }
    if (std::ranges::count(ambiguous_values_, *value) > 0) {
      throw InputError(
          "column " + quote(expected_.name) + " has the number " + name +
          ", which float64 cannot distinguish from several of its levels; pass the column as text or as a category");
    }
    const auto found = code_by_value_.find(*value);
    return found == code_by_value_.end() ? std::nullopt : std::optional(found->second);
  }

  /// A code, or NaN for a word that means a missing value.
  std::optional<double> match_text(const std::string& name) {
    if (!fallbacks_.spelling || source_kind_ != FeatureKind::category) return std::nullopt;
    if (!matcher_) {
      known_levels_ = expected_.levels;  // unseen levels are appended to the original
      matcher_.emplace(std::span(known_levels_).first(known_count_));
    }
    if (const auto code = matcher_->find_level(name)) return static_cast<double>(*code);
    if (fallbacks_.missing_words && matcher_->is_missing(name)) return missing_value;
    const std::string stripped = strip_padding(name);
    return stripped.size() < name.size() ? find_code_by_value(stripped) : std::nullopt;
  }

  Feature& expected_;
  FeatureKind source_kind_;
  TextFallbacks fallbacks_;
  std::vector<std::string> known_levels_;
  std::optional<LevelMatcher> matcher_;
  std::size_t known_count_ = 0;
  std::size_t indexed_count_ = 0;
  std::unordered_map<std::string, double> code_by_name_;
  std::unordered_map<double, double> code_by_value_;
  std::vector<double> ambiguous_values_;  // to which several levels round
};

Column convert_to_category(const Feature& found, const Column& column, Feature& expected, TextFallbacks fallbacks) {
  LevelFinder finder(expected, found.kind, fallbacks);
  if (found.is_nominal()) {
    std::vector<double> codes;
    codes.reserve(found.levels.size());
    for (const std::string& level : found.levels) codes.push_back(finder.find_or_add_code(level));
    return map_codes(column, codes);
  }
  const auto find_code = [&](double value) {
    return finder.find_or_add_code(found.kind == FeatureKind::date ? format_date(value) : format_round_trip(value));
  };
  std::vector<double> small_codes(std::min<std::size_t>(column.size(), 4096), -1);
  std::unordered_map<double, double> other_codes;
  std::vector<double> codes(column.size());
  std::ranges::transform(column.values(), codes.begin(), [&](double value) {
    if (is_missing(value)) return value;
    const bool small =
        value >= 0 && value < static_cast<double>(small_codes.size()) && value == static_cast<int>(value);
    double& code = small ? small_codes[static_cast<int>(value)] : other_codes.try_emplace(value, -1).first->second;
    if (code < 0) code = find_code(value);
    return code;
  });
  return Column(std::move(codes));
}

Column convert_from_category(const Table& table, std::size_t position, FeatureKind kind) {
  std::vector<double> values;
  std::vector<bool> unreadable;
  for (const std::string& level : table.features[position].levels) {
    const std::string text = strip_padding(level);
    const bool is_missing_word = std::ranges::find(missing_category_words, text) != missing_category_words.end();
    const auto value = is_missing_word ? missing_value : parse_value_as(text, kind);
    values.push_back(value.value_or(missing_value));
    unreadable.push_back(!value);
  }
  const Column& codes = table.columns[position];
  for (std::size_t row = 0; row < codes.size(); ++row) {
    if (!is_missing(codes[row]) && unreadable[static_cast<std::size_t>(codes[row])])
      throw_conversion_error(table, position, row, kind);
  }
  return map_codes(codes, values);
}

}  // namespace

Column convert_column(const Table& table, std::size_t position, Feature& expected) {
  return convert_column(table, position, expected, LevelMatching::exact);
}

Column convert_column(const Table& table, std::size_t position, Feature& expected, LevelMatching matching) {
  const Feature& found = table.features[position];
  const Column& column = table.columns[position];
  if (found.kind == expected.kind && found.levels == expected.levels) return column;
  if (expected.kind == FeatureKind::category) {
    const bool is_normalized = matching == LevelMatching::normalized;
    const bool is_file = table.is_from_file;
    return convert_to_category(found, column, expected,
                               {.spelling = is_normalized || is_file, .missing_words = is_normalized && !is_file});
  }
  if (found.kind == FeatureKind::category) return convert_from_category(table, position, expected.kind);
  const bool has_date_mismatch = (found.kind == FeatureKind::date) != (expected.kind == FeatureKind::date);
  if (!has_date_mismatch && expected.kind != FeatureKind::boolean) return column;
  // Zeros and ones alternate unpredictably, so valid columns are recognized without a branch.
  const auto is_not_flag = [](double value) { return std::abs(value * (value - 1)) > 0; };
  if (!has_date_mismatch && dispatch_simd([&] { return std::ranges::count_if(column.values(), is_not_flag); }) == 0)
    return column;
  for (std::size_t row = 0; row < column.size(); ++row) {
    const bool is_valid = !has_date_mismatch && (column[row] == 0 || column[row] == 1);
    if (!is_valid && !is_missing(column[row])) throw_conversion_error(table, position, row, expected.kind);
  }
  return column;
}

std::optional<bool> parse_boolean(std::string_view text) {
  if (text.size() != 4 && text.size() != 5) return std::nullopt;
  const std::string word = to_lower_case(text);
  if (word == "true" || word == "false") return word == "true";
  return std::nullopt;
}

bool is_digit_identifier(std::string_view text) {
  constexpr std::size_t max_exact_digits = 16;
  if (text.size() < 2 || (text.front() != '0' && text.size() <= max_exact_digits)) return false;
  return std::ranges::all_of(text, [](char character) { return character >= '0' && character <= '9'; });
}

std::string to_lower_case(std::string_view text) {
  std::string lower(text);
  for (char& character : lower) {
    if (character >= 'A' && character <= 'Z') character = static_cast<char>(character - 'A' + 'a');
  }
  return lower;
}

}  // namespace boxwood
