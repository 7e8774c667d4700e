#include "explain/trace.hpp"

#include <algorithm>
#include <utility>

namespace boxwood::local {

RuleTrace trace_rules(const RuleSet& rules, const Table& table, std::size_t row, std::size_t deciding_rule) {
  constexpr std::size_t max_near_rules = 3;
  RuleTrace trace;
  std::vector<std::pair<std::size_t, RuleTrace::NearMissRule>> near_misses;
  for (std::size_t position = 0; position < rules.rules.size(); ++position) {
    const Rule& rule = rules.rules[position];
    const auto is_unsatisfied = [&](const Condition& condition) {
      return !condition.holds(table.columns[condition.feature][row]);
    };
    if (std::ranges::none_of(rule.conditions, is_unsatisfied)) trace.firing.push_back(position);
    if (!trace.firing.empty() || rule.prediction == rules.otherwise.prediction) continue;
    RuleTrace::NearMissRule near_miss{position};
    std::ranges::copy_if(rule.conditions, std::back_inserter(near_miss.failed), is_unsatisfied);
    near_misses.emplace_back(get_tested_features(near_miss.failed).size(), std::move(near_miss));
  }
  trace.reason = trace.deciding = deciding_rule;
  if (!trace.firing.empty()) return trace;
  std::ranges::stable_sort(near_misses, {}, [](const auto& entry) { return entry.first; });
  near_misses.resize(std::min(near_misses.size(), max_near_rules));
  for (auto& entry : near_misses) trace.nearest.push_back(std::move(entry.second));
  return trace;
}

void keep_agreeing_reason(RuleTrace& trace, RuleForm form, std::span<const double> predictions, const Claim& claim) {
  const auto agrees = [&](std::size_t position) { return claim.accepts(predictions[position]); };
  if (agrees(trace.deciding)) return;
  trace.reason.reset();
  // In a list, a later rule does not apply to the rows that an earlier one matches.
  const auto other = std::ranges::find_if(trace.firing, agrees);
  if (form == RuleForm::set && other != trace.firing.end()) trace.reason = *other;
}

}  // namespace boxwood::local
