#include "extract/rule_model.hpp"

#include <utility>

#include "boxwood/base/error.hpp"
#include "boxwood/rules/evaluator.hpp"
#include "metrics/record_metrics.hpp"

namespace boxwood {
namespace {

EvaluationDataset make_labelled_dataset(Dataset dataset, const Outcome& outcome, const RunContext& context) {
  if (!dataset.target)
    throw InputError("learned rules are evaluated against labels, but " + dataset.rows.source + " has none");
  if (!dataset.groups.features.empty())
    throw OptionError("groups compare rules with a model; for learned rules, save them and use score");
  EvaluationDataset evaluation = make_evaluation_dataset(std::move(dataset), nullptr, std::nullopt, outcome, context);
  evaluation.predictions = {outcome, align_labels(evaluation.labels.value(), outcome)};
  return evaluation;
}

}  // namespace

RuleSet RuleModel::evaluate_rules(Dataset training, std::optional<Dataset> test, Provenance provenance,
                                  const RunContext& context) const {
  RuleSet rules = rules_;
  const Provenance& learned_provenance = rules_.provenance.value();
  provenance.method = learned_provenance.method;
  provenance.model = learned_provenance.model;
  provenance.options = learned_provenance.options;
  provenance.source = RuleSource::learned;
  provenance.unmet_targets = learned_provenance.unmet_targets;
  provenance.may_overlap_model_training = false;
  Provenance& stored_provenance = rules.provenance.emplace(std::move(provenance));

  std::optional<EvaluationDataset> held_out;
  if (test) held_out = make_labelled_dataset(std::move(*test), schema().outcome, context);
  record_metrics(rules, make_labelled_dataset(std::move(training), schema().outcome, context),
                 held_out ? &*held_out : nullptr, std::nullopt, context);
  stored_provenance.training_metrics.model_accuracy.reset();
  if (stored_provenance.test_metrics) stored_provenance.test_metrics->model_accuracy.reset();
  return rules;
}

std::vector<double> RuleModel::predict_rows(const Table& table, const RunContext& context) const {
  return RuleEvaluator(rules_, table, RequiredFeatures::ignore).predict(context).values;
}

Scores RuleModel::predict_scores(const Table& table, const RunContext& context) const {
  if (schema().outcome.task == Task::regression) return {1, predict_rows(table, context)};
  return {schema().outcome.classes.size(),
          RuleEvaluator(rules_, table, RequiredFeatures::ignore).predict_probabilities(context)};
}

}  // namespace boxwood
