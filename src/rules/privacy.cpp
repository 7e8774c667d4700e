#include "rules/privacy.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <utility>
#include <vector>

#include "boxwood/data/conform.hpp"
#include "data/level_matcher.hpp"

namespace boxwood {
namespace {

LevelFlags make_level_flags(const Schema& schema) {
  LevelFlags flags;
  flags.reserve(schema.features.size());
  for (const Feature& feature : schema.features)
    flags.emplace_back(feature.levels.size(), feature.kind == FeatureKind::boolean);
  return flags;
}

bool is_below_disclosure_limit(double row_count) { return row_count < static_cast<double>(min_disclosed_row_count); }

/// Calls `visit` for each condition of the rules and of the other rule sets on their path.
template <class Visit>
void for_each_condition(RuleSet& rules, const Visit& visit) {
  const auto visit_all = [&](std::vector<Rule>& list) {
    for (Rule& rule : list) std::ranges::for_each(rule.conditions, visit);
  };
  visit_all(rules.rules);
  if (!rules.provenance) return;
  for (PathPoint& point : rules.provenance->path) visit_all(point.rules);
}

/// The other rule sets on the path are only shown, so one that names a rare level is removed.
void remove_disclosing_path_points(RuleSet& rules, const LevelFlags& is_common) {
  const auto names_rare_level = [&](const Condition& condition) {
    return !rules.schema.features[condition.feature].ordered &&
           !std::ranges::all_of(condition.levels, [&](auto level) { return is_common[condition.feature][level]; });
  };
  const auto is_disclosing = [&](const Rule& rule) { return std::ranges::any_of(rule.conditions, names_rare_level); };
  Provenance& record = *rules.provenance;
  for (std::ptrdiff_t index = std::ssize(record.path); index-- > 0;) {
    const auto point = record.path.begin() + index;
    if (point->is_chosen) point->rules.clear();
    if (std::ranges::none_of(point->rules, is_disclosing)) continue;
    record.path.erase(point);
    if (record.report_statistics)
      record.report_statistics->path_metrics.erase(record.report_statistics->path_metrics.begin() + index);
  }
}

/// The levels that the rules need, and the common levels of the features that they test.
LevelFlags find_retained_levels(RuleSet& rules, const LevelFlags& is_common) {
  const std::vector<Feature>& features = rules.schema.features;
  LevelFlags is_retained = make_level_flags(rules.schema);
  std::vector<bool> is_tested(features.size());
  for_each_condition(rules, [&](const Condition& condition) {
    std::vector<bool>& flags = is_retained[condition.feature];
    if (!is_tested[condition.feature]) flags = is_common[condition.feature];
    is_tested[condition.feature] = true;
    const Feature& feature = features[condition.feature];
    for (const std::uint32_t level : condition.levels) {
      flags[level] = true;
      // The level of the rows that set no one-hot column can be recognized only by reading all the columns.
      if (!feature.indicators.empty() && feature.indicators[level].empty()) flags.assign(flags.size(), true);
    }
  });
  for (const Substitute& substitute : rules.substitutes) {
    if (features[substitute.feature].is_nominal())
      is_retained[substitute.feature][static_cast<std::size_t>(substitute.value)] = true;
  }
  for (std::size_t index = 0; index < features.size(); ++index) {
    const std::vector<std::string>& indicators = features[index].indicators;
    std::vector<bool>& flags = is_retained[index];
    const bool is_positional = !indicators.empty() && (!rules.schema.named || parse_positional_name(indicators[0]));
    const bool is_unreadable = !indicators.empty() && is_tested[index] && std::ranges::count(flags, true) == 0;
    if (is_positional || is_unreadable) flags.assign(flags.size(), true);
    if (is_tested[index] && indicators.empty() && features[index].kind == FeatureKind::category)
      mark_confusable_levels(features[index], flags);
  }
  return is_retained;
}

/// Moves the rows of the levels that are not retained to the bin of all other levels.
void merge_level_bins(FeatureProfile& profile, const std::vector<bool>& is_retained) {
  for (std::ptrdiff_t bin = std::ssize(profile.levels); bin-- > 0;) {
    const auto index = static_cast<std::size_t>(bin);
    if (is_retained[profile.levels[index]]) continue;
    const std::size_t other_bin = profile.levels.size();
    profile.training_rows[other_bin] += profile.training_rows[index];
    profile.reported[other_bin].row_weight += profile.reported[index].row_weight;
    profile.reported[other_bin].error += profile.reported[index].error;
    profile.levels.erase(profile.levels.begin() + bin);
    profile.training_rows.erase(profile.training_rows.begin() + bin);
    profile.reported.erase(profile.reported.begin() + bin);
  }
}

void remove_levels(RuleSet& rules, const LevelFlags& is_retained) {
  std::vector<RowIndices> new_codes;
  for (Feature& feature : rules.schema.features) {
    const std::vector<bool>& flags = is_retained[new_codes.size()];
    RowIndices& codes = new_codes.emplace_back();
    RowIndices retained;
    for (std::uint32_t level = 0; level < flags.size(); ++level) {
      codes.push_back(static_cast<std::uint32_t>(retained.size()));
      if (flags[level]) retained.push_back(level);
    }
    if (retained.size() == flags.size()) continue;
    feature.has_omitted_levels = true;
    feature.ordered = feature.ordered && !retained.empty();
    feature.levels = gather(feature.levels, retained);
    if (!feature.indicators.empty()) feature.indicators = gather(feature.indicators, retained);
  }
  for_each_condition(rules, [&](Condition& condition) {
    condition.levels = gather(new_codes[condition.feature], condition.levels);
    const Feature& feature = rules.schema.features[condition.feature];
    if (feature.ordered) set_range_bounds(condition, feature.levels.size());
  });
  for (auto& [feature, value] : rules.substitutes) {
    if (rules.schema.features[feature].is_nominal()) value = new_codes[feature][static_cast<std::size_t>(value)];
  }
  if (!rules.provenance || !rules.provenance->report_statistics) return;
  for (FeatureProfile& profile : rules.provenance->report_statistics->features) {
    merge_level_bins(profile, is_retained[profile.feature]);
    profile.levels = gather(new_codes[profile.feature], profile.levels);
  }
}

void remove_small_counts(Provenance& record) {
  std::erase_if(record.groups, [](const Segment& group) { return group.row_count < min_disclosed_row_count; });
  if (!record.report_statistics) return;
  std::erase_if(record.report_statistics->confusions,
                [](const Confusion& confusion) { return is_below_disclosure_limit(confusion.row_weight); });
  for (FeatureProfile& profile : record.report_statistics->features) {
    std::ranges::replace_if(profile.training_rows, is_below_disclosure_limit, 0.0);
    std::ranges::replace_if(profile.reported, is_below_disclosure_limit, ErrorTotals{}, &ErrorTotals::row_weight);
  }
}

void screen_rules(RuleSet& rules, const LevelFlags& is_common) {
  remove_levels(rules, find_retained_levels(rules, is_common));
  if (!rules.provenance) return;
  remove_small_counts(*rules.provenance);
  rules.provenance->is_screened = true;
}

}  // namespace

LevelFlags find_common_levels(const Table& table) {
  LevelFlags is_common = make_level_flags({.features = table.features});
  for (std::size_t index = 0; index < is_common.size(); ++index) {
    if (table.features[index].kind != FeatureKind::category) continue;
    std::vector<std::size_t> row_counts(is_common[index].size());
    for (const double code : table.columns[index].values()) {
      if (std::isnan(code)) continue;
      const auto level = static_cast<std::size_t>(code);
      if (++row_counts[level] == min_disclosed_row_count) is_common[index][level] = true;
    }
  }
  return is_common;
}

void remove_private_values(RuleSet& rules, const Table& training_rows) {
  LevelFlags is_common = find_common_levels(training_rows);
  for (std::size_t index = 0; index < is_common.size(); ++index)
    is_common[index].resize(rules.schema.features[index].levels.size());
  screen_rules(rules, is_common);
}

RuleSet copy_without_private_values(RuleSet rules) {
  if (rules.provenance && rules.provenance->is_screened) return rules;
  LevelFlags is_common = make_level_flags(rules.schema);
  if (rules.provenance && rules.provenance->report_statistics) {
    for (const FeatureProfile& profile : rules.provenance->report_statistics->features) {
      for (std::size_t bin = 0; bin < profile.levels.size(); ++bin) {
        if (!is_below_disclosure_limit(profile.training_rows[bin]))
          is_common[profile.feature][profile.levels[bin]] = true;
      }
    }
  }
  if (rules.provenance) remove_disclosing_path_points(rules, is_common);
  // Without row counts, an order or a one-hot group is taken as declared: edited rules may refer to any of its levels.
  for (std::size_t index = 0; index < is_common.size() && !rules.provenance; ++index) {
    const Feature& feature = rules.schema.features[index];
    if (feature.ordered || !feature.indicators.empty()) is_common[index].assign(feature.levels.size(), true);
  }
  screen_rules(rules, is_common);
  return rules;
}

}  // namespace boxwood
