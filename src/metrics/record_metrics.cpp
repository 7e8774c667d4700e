#include "metrics/record_metrics.hpp"

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "boxwood/data/conform.hpp"
#include "boxwood/rules/evaluator.hpp"
#include "metrics/compute_metrics.hpp"
#include "metrics/report_statistics.hpp"
#include "metrics/segments.hpp"
#include "rules/privacy.hpp"

namespace boxwood {
namespace {

std::vector<double> get_labels(const EvaluationDataset& dataset, const RuleSet& rules) {
  return dataset.labels ? align_labels(*dataset.labels, rules.schema.outcome) : std::vector<double>{};
}

/// The validation rows that ended the search are few, so their fidelity can exceed that of the test rows.
void record_unmet_fidelity(Provenance& provenance, std::optional<double> target_fidelity, Task task) {
  if (!target_fidelity || !provenance.unmet_targets.empty() || !provenance.test_metrics ||
      provenance.test_metrics->fidelity >= *target_fidelity)
    return;
  provenance.unmet_targets.push_back(
      "The target fidelity, " + format_score(*target_fidelity, task) +
      ", was reached on the validation rows, but the " +
      format_count(provenance.test_metrics->row_count, provenance.memorized_rows ? "synthetic row" : "test row") +
      " show " + format_score(provenance.test_metrics->fidelity, task) + ".");
}

RuleSetMetrics compute_dataset_metrics(const RuleSet& rules, const EvaluationDataset& rows, const RunContext& context) {
  return compute_metrics(rules, rows.rows, rows.predictions->labels, get_labels(rows, rules), context,
                         rows.annotations);
}

std::vector<Segment> compute_group_metrics(const RuleSet& rules, const EvaluationDataset& rows,
                                           const RunContext& context) {
  if (rows.groups.features.empty()) return {};
  const RulePredictions by_rules = RuleEvaluator(rules, rows.rows, RequiredFeatures::ignore).predict(context);
  const std::span<const double> predictions = rows.predictions ? rows.predictions->labels : std::span<const double>{};
  return compute_segments(rules, {by_rules, predictions, get_labels(rows, rules), rows.annotations}, rows.groups,
                          "month");
}

/// Metrics that involve the model come from the synthetic rows, and those that involve the target from the real ones.
void record_synthetic_metrics(RuleSet& rules, const SyntheticTestRows& synthetic_test, const RunContext& context) {
  Provenance& provenance = *rules.provenance;
  const RuleSetMetrics real = provenance.get_reported_metrics();
  provenance.memorized_rows = {real.row_count, provenance.test_metrics.has_value(), real.fidelity, real.model_accuracy};
  provenance.test_split = TestSplit::synthetic;
  RuleSetMetrics& metrics =
      provenance.test_metrics.emplace(compute_dataset_metrics(rules, synthetic_test.synthetic, context));
  metrics.rule_accuracy = real.rule_accuracy;
  metrics.constant_accuracy = real.constant_accuracy;
  for (std::size_t rule_index = 0; rule_index < metrics.rules.size(); ++rule_index) {
    const Rates& rates = real.rules[rule_index].rates;
    if (rates.observed)
      metrics.rules[rule_index].rates = {metrics.rules[rule_index].rates.mean_score, rates.observed, rates.lift};
  }

  provenance.groups = compute_group_metrics(rules, synthetic_test.bases, context);
  for (const Segment& synthetic : compute_group_metrics(rules, synthetic_test.synthetic, context)) {
    const auto group = std::ranges::find_if(provenance.groups, [&](const Segment& segment) {
      return segment.column == synthetic.column && segment.value == synthetic.value;
    });
    if (group == provenance.groups.end()) continue;
    group->fidelity = synthetic.fidelity;
    group->model_flag_rate = synthetic.model_flag_rate;
    group->rules_flag_rate = synthetic.rules_flag_rate;
    group->model_flag_recall = synthetic.model_flag_recall;
  }
}

/// Sets the fidelity of each point of the path, and the per-rule metrics of all but the chosen one.
void record_path_metrics(RuleSet& rules, const PredictedRows& reported, const RunContext& context) {
  RuleSet candidate{.schema = rules.schema};
  for (PathPoint& point : rules.provenance->path) {
    candidate.rules.assign(point.rules.begin(), point.rules.end() - 1);
    candidate.otherwise = point.rules.back();
    std::vector<RuleMetrics>& rule_metrics = rules.provenance->report_statistics->path_metrics.emplace_back();
    if (point.is_chosen) {
      point.fidelity =
          compute_agreement(rules.schema.outcome.task, RuleEvaluator(candidate, reported.rows).predict(context).values,
                            reported.model_predictions, reported.annotations.weights);
      continue;
    }
    RuleSetMetrics metrics =
        compute_metrics(candidate, reported.rows, reported.model_predictions, {}, context, reported.annotations);
    point.fidelity = metrics.fidelity;
    rule_metrics = std::move(metrics.rules);
  }
}

}  // namespace

void record_metrics(RuleSet& rules, const EvaluationDataset& training, const EvaluationDataset* test,
                    std::optional<double> target_fidelity, const RunContext& context,
                    const SyntheticTestRows* synthetic_test) {
  Provenance& provenance = *rules.provenance;
  provenance.training_metrics = compute_dataset_metrics(rules, training, context);
  if (test != nullptr) provenance.test_metrics = compute_dataset_metrics(rules, *test, context);
  const EvaluationDataset& real = test != nullptr ? *test : training;
  const EvaluationDataset& reported = synthetic_test != nullptr ? synthetic_test->synthetic : real;
  if (synthetic_test != nullptr) {
    record_synthetic_metrics(rules, *synthetic_test, context);
  } else {
    provenance.groups = compute_group_metrics(rules, real, context);
  }

  const Table training_table = conform(training.rows, rules.schema);
  const Table rows = &reported == &training ? training_table : conform(reported.rows, rules.schema);
  const std::vector<double>& predictions = reported.predictions->labels;
  provenance.report_statistics =
      compute_report_statistics(rules, {training_table, training.predictions->labels, training.annotations},
                                {rows, predictions, reported.annotations}, context);
  record_path_metrics(rules, {rows, predictions, reported.annotations}, context);
  for (const Column& column : training_table.columns)
    rules.had_missing.push_back(std::ranges::any_of(column.values(), [](double value) { return std::isnan(value); }));
  record_unmet_fidelity(provenance, target_fidelity, rules.schema.outcome.task);
  remove_private_values(rules, training_table);
}

}  // namespace boxwood
