#include "metrics/compute_metrics.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "data/weights.hpp"
#include "metrics/metrics_accumulator.hpp"

namespace boxwood {
namespace {

/// The fraction of matching rows, or for regression R².
double get_agreement(const ComparisonAccumulator& comparison, Task task) {
  if (task == Task::regression) return comparison.regression.value(task).value_or(missing_value);
  const EstimateAccumulator total = comparison.sum_all_rows();
  return total.statistic.value() / total.weights.value();
}

/// The agreement of the best constant prediction. Reference classes that the rules lack are no candidates.
double get_constant_agreement(const ComparisonAccumulator& comparison, Task task) {
  if (task == Task::regression)
    return comparison.regression.min_reference.value == comparison.regression.max_reference.value ? 1 : 0;
  double max_weight = 0;
  for (const auto& entry : comparison.classes) max_weight = std::max(max_weight, entry.second.rows.weights.value());
  return max_weight / comparison.sum_all_rows().weights.value();
}

RuleMetrics make_rule_metrics(const MetricsAccumulator& accumulator, std::size_t rule_index, Task task) {
  const MetricsAccumulator::RuleAccumulator& rule = accumulator.rules[rule_index];
  const EstimateAccumulator& covered = accumulator.model.covered[rule_index];
  const EstimateAccumulator& decided = accumulator.model.decided[rule_index];
  const bool is_regression = task == Task::regression;
  CompensatedSum decided_error = decided.statistic;
  if (!is_regression) {
    decided_error = decided.statistic.multiply(-1);
    decided_error.merge(decided.weights);
  }
  return {.covered_count = rule.covered,
          .decided_count = rule.decided,
          .weight = covered.weights.value(),
          .agreeing_weight = is_regression ? 0 : covered.statistic.value(),
          .squared_error = is_regression ? covered.statistic.value() : 0,
          .rates = accumulator.compute_rates(rule.covered_rates),
          .decided_weight = decided.weights.value(),
          .decided_error = decided_error.value()};
}

}  // namespace

double compute_agreement(Task task, std::span<const double> predictions, std::span<const double> reference,
                         std::span<const double> weights) {
  AgreementAccumulator sums;
  for (std::size_t row = 0; row < predictions.size(); ++row)
    sums.add(task, predictions[row], reference[row], get_row_weight(weights, row));
  return sums.value(task).value_or(missing_value);
}

std::string format_score(double score, Task task) {
  if (task == Task::classification) return format_percent(score);
  return format_fixed(score < 1 ? std::min(score, 0.999) : score, 3);
}

RuleSetMetrics compute_metrics(const RuleSet& rules, const Table& table, std::span<const double> model_predictions,
                               std::span<const double> labels, const RunContext& context,
                               const RowAnnotations& annotations) {
  const Outcome& outcome = rules.schema.outcome;
  const Task task = outcome.task;
  const RuleEvaluator evaluator(rules, table, RequiredFeatures::ignore);
  const MetricsAccumulator accumulator =
      accumulate_metrics(evaluator, evaluator.predict(context), {labels, &outcome, labels},
                         {model_predictions, &outcome, model_predictions}, annotations, context);
  const ComparisonAccumulator& model = accumulator.model;
  RuleSetMetrics metrics{.row_count = accumulator.row_count,
                         .fidelity = get_agreement(model, task),
                         .constant_fidelity = get_constant_agreement(model, task)};
  if (!annotations.weights.empty()) metrics.effective_row_count = model.sum_all_rows().compute_effective_row_count();
  if (!labels.empty()) {
    metrics.rule_accuracy = get_agreement(accumulator.labels, task);
    metrics.model_accuracy = accumulator.model_accuracy.value(task);
    if (task == Task::classification) metrics.constant_accuracy = get_constant_agreement(accumulator.labels, task);
  }
  for (std::size_t index = 0; index < outcome.classes.size(); ++index) {
    const EstimateAccumulator& predicted = model.by_prediction[index];
    metrics.classes.push_back({.by_model = model.classes.at(outcome.classes[index]).rows.weights.value(),
                               .by_rules = predicted.weights.value(),
                               .by_both = predicted.statistic.value()});
  }
  for (std::size_t index = 0; index < accumulator.rules.size(); ++index)
    metrics.rules.push_back(make_rule_metrics(accumulator, index, task));
  return metrics;
}

}  // namespace boxwood
