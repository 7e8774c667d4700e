#include "rule_learners/postprocessing.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <numeric>
#include <utility>

#include "extract/rule_model.hpp"
#include "rules/conjunction.hpp"
#include "rules/matching.hpp"

namespace boxwood {
namespace {

/// The prior weight of a rule's covered rows, in units of decided rows.
constexpr double prior_rows = 2;

void use_shorter_level_list(Condition& condition, const Feature& feature) {
  std::vector<std::uint32_t> others;
  std::ranges::set_difference(make_row_indices(feature.levels.size()), condition.levels, std::back_inserter(others));
  const bool excludes = condition.op == Op::not_in;
  if (others.empty() || others.size() >= condition.levels.size() + (excludes ? 1 : 0)) return;
  condition.op = excludes ? Op::in : Op::not_in;
  condition.levels = std::move(others);
}

void normalize_to(double total, std::vector<double>& weights) {
  const double sum = std::accumulate(weights.begin(), weights.end(), 0.0);
  for (double& weight : weights) weight *= total / sum;
}

void set_class_probabilities(RuleSet& rules, const TrainingData& training, const RunContext& context) {
  const Table rows = conform_to_rules(training.table, rules);
  const auto add = [&](Rule& rule, std::size_t row) {
    rule.class_probabilities[static_cast<std::size_t>(training.target.labels[row])] += training.weights[row];
  };
  rules.rules.push_back(std::move(rules.otherwise));
  for (Rule& rule : rules.rules) {
    context.check_cancelled();
    rule.class_probabilities.assign(rules.schema.outcome.classes.size(), 1);
    for_each_set_bit(compute_coverage(rule, rows), [&](std::size_t row) { add(rule, row); });
    normalize_to(prior_rows, rule.class_probabilities);
  }
  const std::vector<std::uint32_t> deciding = find_first_matches(rules.rules, rows, context);
  for (std::size_t row = 0; row < deciding.size(); ++row) add(rules.rules[deciding[row]], row);
  for (Rule& rule : rules.rules) {
    double& rule_probability = rule.class_probabilities[static_cast<std::size_t>(rule.prediction)];
    const double estimate = std::exchange(rule_probability, 0);
    rule_probability = std::max(estimate, 1.001 * std::ranges::max(rule.class_probabilities));
    normalize_to(1, rule.class_probabilities);
  }
  rules.otherwise = std::move(rules.rules.back());
  rules.rules.pop_back();
}

}  // namespace

ConditionSimplifier::ConditionSimplifier(const Table& table) : features_(table.features) {
  for (const Column& column : table.columns)
    has_missing_.push_back(std::ranges::any_of(column.values(), [](double value) { return std::isnan(value); }));
}

std::vector<Condition> ConditionSimplifier::simplify(std::span<const Condition> conditions) const {
  Conjunction conjunction;
  for (const Condition& condition : conditions) conjunction.add(condition, features_[condition.feature]);
  std::vector<Condition> merged = conjunction.conditions();
  for (Condition& condition : merged) {
    condition.or_missing = condition.or_missing && has_missing_[condition.feature];
    if (condition.is_level_test()) use_shorter_level_list(condition, features_[condition.feature]);
  }
  return merged;
}

ModelPtr make_rule_model(RuleSet rules, const TrainingData& training, const RunContext& context) {
  for (Rule& rule : rules.rules) {
    for (Condition& condition : rule.conditions) {
      const Feature& feature = rules.schema.features[condition.feature];
      if (feature.ordered) set_range_bounds(condition, feature.levels.size());
    }
  }
  if (rules.schema.outcome.task == Task::classification) set_class_probabilities(rules, training, context);
  return std::make_shared<RuleModel>(training.schema(), std::move(rules));
}

}  // namespace boxwood
