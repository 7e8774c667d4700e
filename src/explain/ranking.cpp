#include "explain/ranking.hpp"

#include <algorithm>
#include <utility>

#include "rules/matching.hpp"

namespace boxwood::local {

void rank_features(LocalRule& local, const std::function<double(std::size_t)>& precision_without) {
  std::vector<std::pair<double, std::size_t>> ranked;
  for (const std::size_t feature : get_tested_features(local.rule.conditions))
    ranked.emplace_back(precision_without(feature), feature);
  std::ranges::stable_sort(ranked, {}, [](const auto& entry) { return entry.first; });
  std::ranges::stable_sort(local.rule.conditions, {}, [&](const Condition& condition) {
    const auto rank = std::ranges::find(ranked, condition.feature, [](const auto& entry) { return entry.second; });
    return std::pair{rank - ranked.begin(), condition.op <= Op::less_equal};
  });
  local.precision_without.clear();
  for (const auto& entry : ranked) local.precision_without.push_back(entry.first);
}

void rank_features(LocalRule& local, const Claim& claim, const Table& rows, std::span<const double> predictions) {
  rank_features(local, [&](std::size_t feature) {
    Rule reduced_rule = local.rule;
    std::erase_if(reduced_rule.conditions, [&](const Condition& condition) { return condition.feature == feature; });
    const RuleSupport support = compute_support(reduced_rule, claim, rows, predictions);
    return support.covered == 0 ? 1 : static_cast<double>(support.agreeing) / static_cast<double>(support.covered);
  });
}

void convert_bounds_to_levels(Rule& rule, const std::vector<Feature>& features) {
  std::vector<Condition> converted;
  for (const Condition& condition : rule.conditions) {
    const std::size_t level_count = features[condition.feature].levels.size();
    if (!condition.is_comparison() || level_count == 0) {
      converted.push_back(condition);
      continue;
    }
    auto range = std::ranges::find_if(
        converted, [&](const Condition& other) { return other.feature == condition.feature && other.op == Op::in; });
    if (range == converted.end())
      range = converted.insert(range, {condition.feature, Op::in, 0, make_row_indices(level_count)});
    std::erase_if(range->levels, [&](std::uint32_t level) { return !condition.holds(level); });
    set_range_bounds(*range, level_count);
  }
  rule.conditions = std::move(converted);
}

RuleSupport compute_support(const Rule& rule, const Claim& claim, const Table& rows,
                            std::span<const double> predictions) {
  RuleSupport support{rows.row_count};
  for_each_set_bit(compute_coverage(rule, rows), [&](std::size_t row) {
    ++support.covered;
    support.agreeing += claim.accepts(predictions[row]) ? 1 : 0;
  });
  return support;
}

}  // namespace boxwood::local
