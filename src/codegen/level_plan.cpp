#include "codegen/level_plan.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/text.hpp"
#include "data/convert.hpp"

namespace boxwood::exports {
namespace {

/// The codes of the levels that parse to each value, the best match first. Integers that a double may round stay text.
std::map<double, std::vector<std::uint32_t>> group_by_value(const std::vector<std::string>& levels) {
  constexpr double max_magnitude = 1e15;
  std::map<double, std::vector<std::uint32_t>> groups;
  for (std::uint32_t code = 0; code < levels.size(); ++code) {
    const auto value = parse_level_value(levels[code]);
    if (!value || !std::isfinite(*value)) continue;
    if (std::abs(*value) < max_magnitude || levels[code].find('e') != std::string::npos) groups[*value].push_back(code);
  }
  for (auto& [value, codes] : groups) {
    const std::string name = format_round_trip(value);
    std::ranges::stable_sort(codes, {}, [&](std::uint32_t code) {
      return std::pair(levels[code] != name, is_digit_identifier(levels[code]));
    });
  }
  return groups;
}

std::vector<Spelling> list_value_spellings(double value, const Feature& feature, std::uint32_t code,
                                           const LevelMatcher& matcher, bool is_normalized) {
  const std::string& level = feature.levels[code];
  if (is_digit_identifier(level)) return {};
  std::vector<std::string> texts{format_round_trip(value)};
  if (texts[0].find_first_of(".e") == std::string::npos) texts.push_back(texts[0] + ".0");
  if ((value == 0 || value == 1) && (feature.levels.size() <= 2 || parse_boolean(level))) {
    texts.emplace_back(value == 1 ? "true" : "false");
    if (!is_normalized) texts.insert(texts.end(), {value == 1 ? "True" : "False", value == 1 ? "TRUE" : "FALSE"});
  }
  std::vector<Spelling> spellings;
  for (std::string& text : texts) {
    const bool is_case_variant = !is_normalized && text != level && matcher.find_level(text) == code;
    if (is_case_variant || !matcher.is_known(text)) spellings.push_back({std::move(text), !is_normalized});
  }
  return spellings;
}

}  // namespace

LevelPlan make_level_plan(const Feature& feature, const std::set<std::uint32_t>& tested_codes, LevelMatching matching) {
  LevelPlan plan;
  if (!feature.indicators.empty()) {  // the exported code itself produces the names of a one-hot group's levels
    for (const std::uint32_t code : tested_codes) plan.tested[code].spellings = {{feature.levels[code]}};
    return plan;
  }
  plan.is_normalized = matching == LevelMatching::normalized;
  const LevelMatcher matcher(feature.levels);
  for (const std::uint32_t code : tested_codes) {
    const std::string& level = feature.levels[code];
    std::vector<Spelling>& spellings = plan.tested[code].spellings;
    if (!plan.is_normalized) {
      spellings.push_back({level});
      for (std::string& text : list_date_spellings(level)) {
        if (text != level && matcher.find_level(text) == code) spellings.push_back({std::move(text)});
      }
      continue;
    }
    if (!matcher.find_level(level)) {
      spellings.push_back({level});
      plan.ambiguous_keys.insert(make_level_key(level));
    }
    for (std::string& text : matcher.list_spellings(code)) spellings.push_back({std::move(text), false});
  }

  for (const auto& [value, codes] : group_by_value(feature.levels)) {
    plan.has_numeric_levels = true;
    if (std::ranges::none_of(codes, [&](std::uint32_t code) { return tested_codes.contains(code); })) continue;
    for (const std::uint32_t code : codes) {
      if (codes.size() > 1) plan.numeric_duplicates.push_back(feature.levels[code]);
    }
    if (const auto level = plan.tested.find(codes[0]); level != plan.tested.end()) {
      level->second.value = value;
      level->second.value_spellings = list_value_spellings(value, feature, codes[0], matcher, plan.is_normalized);
    }
  }

  for (const std::string_view word : missing_category_words) {
    if (!matcher.is_missing(word)) continue;
    plan.file_missing_words.emplace_back(word);
    const bool is_nan = plan.has_numeric_levels && parse_number(word);
    if (matching == LevelMatching::normalized || is_nan) plan.missing_words.emplace_back(word);
  }
  return plan;
}

}  // namespace boxwood::exports
