#include "boxwood/rules/evaluator.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/cpu.hpp"
#include "boxwood/base/error.hpp"
#include "rules/matching.hpp"
#include "rules/unseen_values.hpp"

namespace boxwood {

RuleEvaluator::RuleEvaluator(const RuleSet& rules, const Table& table, RequiredFeatures required)
    : rules_(rules), table_(conform_to_rules(table, rules)), required_(required) {}

std::vector<std::uint32_t> RuleEvaluator::find_deciding_rules(const RunContext& context) const {
  std::vector<std::uint32_t> deciding = find_first_matches(rules_.rules, table_, context);
  for (const RowIndex row : find_rows_without_prediction())
    deciding[row] = static_cast<std::uint32_t>(rules_.no_prediction_index());
  return deciding;
}

RulePredictions RuleEvaluator::predict(const RunContext& context) const {
  std::vector<double> rule_predictions(rules_.no_prediction_index() + 1, missing_value);
  for (std::size_t index = 0; index <= rules_.rules.size(); ++index)
    rule_predictions[index] = rules_.at(index).prediction;
  std::vector<std::uint32_t> deciding = find_deciding_rules(context);
  std::vector<double> values = gather(rule_predictions, deciding);
  return {std::move(values), std::move(deciding)};
}

std::vector<double> RuleEvaluator::predict_probabilities(const RunContext& context) const {
  if (rules_.schema.outcome.task == Task::regression) throw OptionError("regression rules have no class probabilities");
  const std::vector<std::uint32_t> deciding = find_deciding_rules(context);
  const std::size_t class_count = rules_.schema.outcome.classes.size();
  std::vector<double> probabilities(deciding.size() * class_count);
  for (std::size_t row = 0; row < deciding.size(); ++row) {
    const std::span<double> output = std::span(probabilities).subspan(row * class_count, class_count);
    if (deciding[row] == rules_.no_prediction_index()) {
      std::ranges::fill(output, missing_value);
      continue;
    }
    const Rule& rule = rules_.at(deciding[row]);
    output[static_cast<std::size_t>(rule.prediction)] = 1;
    std::ranges::copy(rule.class_probabilities, output.begin());
  }
  return probabilities;
}

RowIndices RuleEvaluator::find_rows_without_prediction() const {
  if (required_ == RequiredFeatures::ignore) return {};
  const auto is_missing = [](double value) { return std::isnan(value); };
  std::vector<bool> is_rejected;
  for (const std::size_t feature : rules_.required_features) {
    const std::span<const double> values = table_.columns[feature].values();
    if (dispatch_simd([&] { return std::ranges::count_if(values, is_missing); }) == 0) continue;
    is_rejected.resize(table_.row_count);
    for (std::size_t row = 0; row < values.size(); ++row) {
      if (is_missing(values[row])) is_rejected[row] = true;
    }
  }
  RowIndices rows;
  for (RowIndex row = 0; row < is_rejected.size(); ++row) {
    if (is_rejected[row]) rows.push_back(row);
  }
  return rows;
}

Bitset RuleEvaluator::find_covered_rows(std::size_t rule_index) const {
  return compute_coverage(rules_.rules[rule_index], table_);
}

void RuleEvaluator::for_each_coverage(const RunContext& context, const CoverageVisitor& visit) const {
  for_each_covered_block(rules_.rules, table_, context, visit);
}

void RuleEvaluator::log_unseen_values(const RunContext& context) const {
  boxwood::log_unseen_values(rules_, count_unseen_values(rules_, table_), context);
}

RulePredictions evaluate_rules(const RuleSet& rules, const Table& table, const RunContext& context) {
  const RuleEvaluator evaluator(rules, table);
  evaluator.log_unseen_values(context);
  return evaluator.predict(context);
}

}  // namespace boxwood
