#include "metrics/fold_metrics.hpp"

#include <algorithm>
#include <utility>

#include "boxwood/rules/evaluator.hpp"
#include "metrics/accumulators.hpp"
#include "metrics/compute_metrics.hpp"
#include "rules/learned.hpp"

namespace boxwood {
namespace {

/// Summarizes the rules that fire on one row.
struct RowMatches {
  bool has_match = false;
  bool has_conflict = false;
  bool agrees = false;  ///< at least one predicts the model's class
};

double compute_fraction(std::ptrdiff_t numerator, std::size_t denominator) {
  return denominator == 0 ? missing_value : static_cast<double>(numerator) / static_cast<double>(denominator);
}

double compute_accuracy_when_agreeing(std::span<const double> predictions, std::span<const double> model_predictions,
                                      std::span<const double> labels) {
  FractionAccumulator accuracy;
  for (std::size_t row = 0; row < predictions.size(); ++row) {
    if (predictions[row] == model_predictions[row]) accuracy.add(1, predictions[row] == labels[row]);
  }
  return accuracy.value().value_or(missing_value);
}

void add_classification_metrics(FoldMetrics& result, const Table& rows, std::span<const double> model_predictions,
                                std::span<const double> labels, const RunContext& context) {
  const RuleEvaluator evaluator(result.rules, rows, RequiredFeatures::ignore);
  const std::vector<double> standalone = evaluator.predict(context).values;
  std::vector<RowMatches> row_matches(rows.row_count);
  for (std::size_t rule_index = 0; rule_index < result.rules.rules.size(); ++rule_index) {
    context.check_cancelled();
    const double prediction = result.rules.rules[rule_index].prediction;
    std::size_t& correct_count = result.correct_counts.emplace_back();
    for_each_set_bit(evaluator.find_covered_rows(rule_index), [&](std::size_t row) {
      RowMatches& matches = row_matches[row];
      matches.has_match = true;
      matches.has_conflict = matches.has_conflict || prediction != standalone[row];
      matches.agrees = matches.agrees || prediction == model_predictions[row];
      correct_count += prediction == labels[row] ? 1 : 0;
    });
  }
  std::vector<double> assisted(row_matches.size());
  for (std::size_t row = 0; row < row_matches.size(); ++row) {
    const RowMatches& matches = row_matches[row];
    const double unassisted = matches.has_conflict ? missing_value : standalone[row];  // NaN equals no class
    assisted[row] = !matches.has_match || matches.agrees ? model_predictions[row] : unassisted;
  }
  using enum FoldMetric;
  result.metrics[conflicting] =
      compute_fraction(std::ranges::count(row_matches, true, &RowMatches::has_conflict), row_matches.size());
  if (is_learned(result.rules)) return;
  result.metrics[rule_accuracy_when_agreeing] = compute_accuracy_when_agreeing(standalone, model_predictions, labels);
  result.metrics[assisted_fidelity] = compute_agreement(Task::classification, assisted, model_predictions);
  result.metrics[assisted_rule_accuracy] = compute_agreement(Task::classification, assisted, labels);
  result.metrics[assisted_rule_accuracy_when_agreeing] =
      compute_accuracy_when_agreeing(assisted, model_predictions, labels);
}

}  // namespace

FoldMetrics compute_fold_metrics(RuleSet rules, const Table& rows, std::span<const double> model_predictions,
                                 std::span<const double> labels, const RunContext& context) {
  FoldMetrics result{.rules = std::move(rules)};
  result.rules.provenance->path.clear();
  result.rules.provenance->report_statistics.reset();  // it has metrics for each point of the path
  const RuleSetMetrics& reported = result.rules.provenance->get_reported_metrics();
  const auto conditions = static_cast<std::ptrdiff_t>(count_conditions(result.rules.rules));
  PerFoldMetric<double>& metrics = result.metrics;
  metrics.values.fill(missing_value);
  if (!is_learned(result.rules)) {
    metrics[FoldMetric::model_accuracy] = reported.model_accuracy.value();
    metrics[FoldMetric::fidelity] = reported.fidelity;
    metrics[FoldMetric::constant_fidelity] = reported.constant_fidelity;
  }
  metrics[FoldMetric::rule_accuracy] = reported.rule_accuracy.value();
  metrics[FoldMetric::uncovered] =
      compute_fraction(static_cast<std::ptrdiff_t>(reported.rules.back().decided_count), reported.row_count);
  metrics[FoldMetric::rules] = static_cast<double>(result.rules.rules.size());
  metrics[FoldMetric::conditions] = static_cast<double>(conditions);
  metrics[FoldMetric::conditions_per_rule] = compute_fraction(conditions, result.rules.rules.size());
  if (result.rules.schema.outcome.task == Task::classification) {
    add_classification_metrics(result, rows, model_predictions, labels, context);
  }
  return result;
}

}  // namespace boxwood
