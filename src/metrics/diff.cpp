#include "boxwood/metrics/diff.hpp"

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "boxwood/base/error.hpp"
#include "boxwood/rules/evaluator.hpp"
#include "data/weights.hpp"
#include "rules/rule_id.hpp"

namespace boxwood {
namespace {

/// Per rule of `rules` and `otherwise`, its prediction, numbered as in `outcome`; -1 for a class that `outcome` lacks.
std::vector<double> convert_rule_predictions(const Outcome& outcome, const RuleSet& rules) {
  std::vector<double> predictions;
  for (std::size_t rule_index = 0; rule_index <= rules.rules.size(); ++rule_index) {
    double& prediction = predictions.emplace_back(rules.at(rule_index).prediction);
    if (outcome.task == Task::regression) continue;
    const std::optional<std::size_t> index = find_class(outcome, rules.schema.outcome.format_prediction(prediction));
    prediction = index ? static_cast<double>(*index) : -1;
  }
  predictions.push_back(infinity);  // no prediction
  return predictions;
}

}  // namespace

RuleSetDiff compare_rule_sets(const RuleSet& old_rules, const RuleSet& new_rules, const Table& table,
                              std::span<const double> weights, const RunContext& context) {
  if (table.row_count == 0) throw InputError(table.source + " has no rows");
  check_weights(weights, table);
  const Outcome& outcome = old_rules.schema.outcome;
  if (outcome.task != new_rules.schema.outcome.task)
    throw InputError("one rule set is for classification and the other for regression, so they cannot be compared");
  const std::vector<double> old_predictions = convert_rule_predictions(outcome, old_rules);
  const std::vector<double> new_predictions = convert_rule_predictions(outcome, new_rules);

  using Kind = RuleChange::Kind;
  RuleSetDiff result{table.row_count};
  std::vector<bool> is_matched(new_rules.rules.size());
  for (const std::optional<RuleMatch>& match : match_rules(old_rules, new_rules, table, 0.5, context)) {
    const std::size_t old_index = result.rules.size();
    RuleChange& change = result.rules.emplace_back(RuleChange{Kind::removed, old_index});
    if (!match) continue;
    const std::size_t new_index = match->rule_index;
    const bool is_identical = old_rules.rules[old_index].prediction == new_predictions[new_index] &&
                              compute_rule_id(old_rules.rules[old_index], old_rules.schema) ==
                                  compute_rule_id(new_rules.rules[new_index], new_rules.schema);
    change = {is_identical ? Kind::kept : Kind::changed, old_index, new_index, match->overlap};
    is_matched[new_index] = true;
  }
  for (std::size_t new_index = 0; new_index < is_matched.size(); ++new_index) {
    if (!is_matched[new_index]) result.rules.push_back({Kind::added, std::nullopt, new_index});
  }

  const std::vector<std::uint32_t> old_deciding = evaluate_rules(old_rules, table, context).deciding_rules.value();
  const std::vector<std::uint32_t> new_deciding = evaluate_rules(new_rules, table, context).deciding_rules.value();
  std::map<std::pair<std::size_t, std::size_t>, RowIndices> changed;
  double total = 0;
  for (RowIndex row = 0; row < table.row_count; ++row) {
    total += get_row_weight(weights, row);
    if (old_predictions[old_deciding[row]] != new_predictions[new_deciding[row]])
      changed[{old_deciding[row], new_deciding[row]}].push_back(row);
  }
  for (auto& [rule_indices, rows] : changed) {
    double weight = 0;
    for (const RowIndex row : rows) weight += get_row_weight(weights, row);
    result.prediction_changes.push_back({rule_indices.first, rule_indices.second, std::move(rows), weight / total});
  }
  std::ranges::stable_sort(result.prediction_changes, std::greater{}, &PredictionChange::fraction);
  return result;
}

}  // namespace boxwood
