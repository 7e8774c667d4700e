#include "extract/sampling.hpp"

#include "data/chunk_validation.hpp"
#include "models/decision_threshold.hpp"

namespace boxwood {
namespace {

void add_labels(Table& labels, const Outcome& outcome, std::vector<double> values) {
  labels.add(outcome.task == Task::regression ? Feature::number(outcome.name)
                                              : Feature::category(outcome.name, outcome.classes),
             Column(std::move(values)));
}

}  // namespace

Table compute_sampling_labels(const ExtractData& chunk, const Model* model, DecisionOptions decision,
                              const RunContext& context) {
  const Dataset& dataset = chunk.search;
  check_chunk_weights(dataset.weights, dataset.rows);
  if (!chunk.times.features.empty()) check_times(chunk.times);
  Table labels{.row_count = dataset.rows.row_count};
  if (dataset.target) add_labels(labels, dataset.target->outcome, dataset.target->labels);
  if (model == nullptr) return labels;
  const Outcome& outcome = model->schema().outcome;
  if (!decision.threshold && decision.bands.empty()) {
    add_labels(labels, outcome, model->predict(dataset.rows, context));
    return labels;
  }
  if (is_positive_class_ambiguous(outcome, decision.positive))
    decision.positive = outcome.classes[1];  // or `extract` throws
  const ThresholdedModel deciding(*model, *choose_decision(*model, decision, {}, {}, context));
  add_labels(labels, deciding.schema().outcome, deciding.predict(dataset.rows, context));
  return labels;
}

}  // namespace boxwood
