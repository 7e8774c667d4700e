#include "vision/surrogate_metrics.hpp"

#include <utility>

#include "boxwood/rules/evaluator.hpp"
#include "metrics/compute_metrics.hpp"
#include "metrics/fold_metrics.hpp"

namespace boxwood::vision {

RuleSet extract_image_rules(const Model& model, const Table& table, const ImageDataset& dataset, const Target* target,
                            ExtractOptions options, const RunContext& context) {
  const Dataset all_images{table, target != nullptr ? std::optional(*target) : std::nullopt};
  // All inputs derive from one image. Synthetic rows combine them as no image does, so rules are pruned to real rows.
  options.trim = true;
  options.probes_model = false;
  RuleSet rules = extract(model, {all_images.take(dataset.training, context), all_images.take(dataset.test, context)},
                          options, context);
  if (!dataset.test_supplied) rules.provenance->test_split = TestSplit::holdout;
  return rules;
}

SurrogateMetrics compute_surrogate_metrics(const Model& model, const RuleSet& rules, const Table& table,
                                           const ImageDataset& dataset, std::span<const double> network_predictions,
                                           const RunContext& context) {
  const Table rows = table.take(dataset.test, context);
  const std::vector<double> predictions = model.predict(rows, context);
  const auto measures =
      compute_fold_metrics(rules, rows, predictions, gather(dataset.target.labels, dataset.test), context).metrics;
  const std::vector<double> rule_predictions = evaluate_rules(rules, rows, context).values;
  return {.rule_count = rules.rules.size(),
          .condition_count = count_conditions(rules.rules),
          .model_accuracy = measures[FoldMetric::model_accuracy],
          .model_agreement = compute_agreement(Task::classification, predictions, network_predictions),
          .fidelity = measures[FoldMetric::fidelity],
          .constant_fidelity = measures[FoldMetric::constant_fidelity],
          .rule_accuracy = measures[FoldMetric::rule_accuracy],
          .rule_agreement = compute_agreement(Task::classification, rule_predictions, network_predictions),
          .assisted_fidelity = measures[FoldMetric::assisted_fidelity],
          .assisted_rule_accuracy = measures[FoldMetric::assisted_rule_accuracy]};
}

}  // namespace boxwood::vision
