#include "data/level_matcher.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/dates.hpp"
#include "base/text.hpp"
#include "data/convert.hpp"
#include "data/unicode.hpp"

namespace boxwood {
namespace {

bool is_missing_category_word(std::string_view value) {
  return std::ranges::find(missing_category_words, strip_padding(value)) != missing_category_words.end();
}

std::optional<bool> parse_yes_no(std::string_view level) {
  const std::string key = make_level_key(level);
  if (key == "yes" || key == "y" || key == "t") return true;
  if (key == "no" || key == "n" || key == "f") return false;
  return std::nullopt;
}

}  // namespace

std::string strip_padding(std::string_view text) {
  constexpr std::string_view no_break_space = "\u00A0";
  constexpr std::string_view padding = " \t\r\n";
  std::string stripped;
  for (std::size_t offset = 0; (offset = text.find(no_break_space)) != std::string_view::npos;) {
    stripped.append(text.substr(0, offset)).push_back(' ');
    text.remove_prefix(offset + no_break_space.size());
  }
  stripped.append(text);
  stripped.erase(stripped.find_last_not_of(padding) + 1);
  stripped.erase(0, stripped.find_first_not_of(padding));
  return stripped;
}

std::string make_level_key(std::string_view text) { return to_lower_case(strip_padding(text)); }

std::optional<double> parse_level_value(std::string_view level) {
  if (const auto boolean = parse_boolean(level)) return *boolean ? 1 : 0;
  const auto number = parse_number(level);
  return number && !std::isnan(*number) ? number : std::nullopt;
}

std::vector<std::string> list_date_spellings(std::string_view level) {
  constexpr std::size_t date_length = 10;
  const auto seconds = parse_iso_date(level);
  if (!seconds) return {};
  const std::string iso = format_date(*seconds);
  if (iso.size() <= date_length) return {iso, iso + " 00:00:00"};
  return {iso, std::string(iso).replace(date_length, 1, 1, ' ')};
}

LevelMatcher::LevelMatcher(std::span<const std::string> levels)
    : levels_(levels),
      // "F" alone is more often a sex or a grade than a truth value.
      is_yes_no_(levels.size() == 2 && parse_yes_no(levels[0]) && parse_yes_no(levels[1])) {
  code_by_key_.reserve(levels.size());
  for (std::size_t code = 0; code < levels.size(); ++code) {
    for (const std::string& candidate : list_candidates(code)) {
      std::size_t& match = code_by_key_.emplace(to_lower_case(candidate), code).first->second;
      if (match != code) match = ambiguous;
    }
  }
}

std::vector<std::string> LevelMatcher::list_candidates(std::size_t code) const {
  std::string level = strip_padding(levels_[code]);
  if (std::ranges::any_of(level, [](unsigned char byte) { return byte >= 0x80; })) return unicode::list_variants(level);
  std::vector<std::string> candidates = list_date_spellings(level);
  if (is_yes_no_) candidates.emplace_back(parse_yes_no(level) == true ? "true" : "false");
  candidates.insert(candidates.begin(), std::move(level));
  return candidates;
}

std::optional<std::size_t> LevelMatcher::find_level(std::string_view value) const {
  const auto found = code_by_key_.find(make_level_key(value));
  if (found == code_by_key_.end() || found->second == ambiguous) return std::nullopt;
  return found->second;
}

bool LevelMatcher::is_missing(std::string_view value) const {
  return is_missing_category_word(value) && !is_known(value);
}

std::vector<std::string> LevelMatcher::list_spellings(std::size_t code) const {
  std::vector<std::string> spellings;
  std::vector<std::string> keys;
  for (std::string& candidate : list_candidates(code)) {
    std::string key = to_lower_case(candidate);
    if (code_by_key_.at(key) != code || std::ranges::find(keys, key) != keys.end()) continue;
    keys.push_back(std::move(key));
    spellings.push_back(std::move(candidate));
  }
  return spellings;
}

Column mask_missing_words(const Feature& found, const Column& codes, const Feature& expected) {
  if (found.kind != FeatureKind::category || expected.levels.empty()) return codes;
  if (std::ranges::none_of(found.levels, is_missing_category_word)) return codes;
  const LevelMatcher matcher(expected.levels);
  std::vector<bool> is_masked;
  is_masked.reserve(found.levels.size());
  for (const std::string& level : found.levels) is_masked.push_back(matcher.is_missing(level));
  std::vector<double> masked(codes.size());
  std::ranges::transform(codes.values(), masked.begin(), [&](double code) {
    return std::isnan(code) || is_masked[static_cast<std::size_t>(code)] ? missing_value : code;
  });
  return Column(std::move(masked));
}

void mark_confusable_levels(const Feature& feature, std::vector<bool>& is_retained) {
  if (is_retained.size() == 2 && parse_yes_no(feature.levels[0]) && parse_yes_no(feature.levels[1]))
    is_retained.assign(2, true);  // they accept "true" and "false" only as a pair
  Feature retained = Feature::category(feature.name, {});
  for (std::size_t level = 0; level < is_retained.size(); ++level) {
    if (is_retained[level]) retained.levels.push_back(feature.levels[level]);
  }
  const auto retained_count = static_cast<double>(retained.levels.size());
  const RowIndices levels = make_row_indices(is_retained.size());
  const Table table{{feature}, {Column(std::vector<double>(levels.begin(), levels.end()))}, levels.size()};
  const Column codes = convert_column(table, 0, retained, LevelMatching::normalized);
  for (std::size_t level = 0; level < is_retained.size(); ++level) {
    if (std::isnan(codes[level]) || codes[level] < retained_count) is_retained[level] = true;
  }
}

}  // namespace boxwood
