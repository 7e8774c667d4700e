#include "metrics/streaming_scorer.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "base/text.hpp"
#include "boxwood/base/error.hpp"
#include "boxwood/rules/evaluator.hpp"
#include "data/chunk_validation.hpp"
#include "data/weights.hpp"
#include "models/decision_threshold.hpp"
#include "rules/privacy.hpp"

namespace boxwood {

void StreamingScorer::Accumulator::merge(const Accumulator& next_chunk) {
  merge_members(*this, next_chunk);
  check_class_count(label_classes.size(), target);
}

StreamingScorer::StreamingScorer(RuleSet rules, const Model* model, DecisionOptions decision, std::string period,
                                 const RunContext& context)
    : rules_(std::move(rules)), model_(model), grouping_(std::move(period)) {
  if (decision.has_any_option() && model != nullptr) {
    if (!decision.positive && rules_.decision) decision.positive = rules_.decision->positive;
    check_decision_options(decision, *model);
    const Outcome& outcome = model->schema().outcome;
    is_positive_class_ambiguous_ = is_positive_class_ambiguous(outcome, decision.positive);
    if (is_positive_class_ambiguous_) decision.positive = outcome.classes[1];
    const std::optional<double> flag_rate = std::exchange(decision.flag_rate, std::nullopt);
    if (flag_rate) decision.positive = outcome.classes[resolve_positive_class(*model, decision.positive, {}, context)];
    rules_.decision = choose_decision(*model, decision, {}, {}, context);
    rules_.decision->flag_rate = flag_rate;
    if (flag_rate && model->has_scores()) threshold_search_.emplace();
  } else if (decision.threshold || decision.flag_rate || !decision.bands.empty()) {
    throw OptionError("threshold, flag_rate and bands apply to a model's score; pass the model too");
  } else if (!decision.band_names.empty()) {
    throw OptionError("band_names requires bands and a model; omit it");
  } else if (decision.positive) {
    rules_.decision = DecisionPolicy{decision.positive};
  }
  if (rules_.decision) rules_.decision->validate(rules_.schema.outcome);
}

void StreamingScorer::accumulate_weights(Dataset& chunk, Accumulator& accumulator) const {
  std::vector<double> weights = std::exchange(chunk.weights, {});
  chunk.validate();
  check_chunk_weights(weights, chunk.rows);
  if (weights.empty()) accumulator.weights.add(static_cast<double>(accumulator.row_count));
  for (double& weight : weights) {
    if (weight_exponent_) weight = std::ldexp(weight, -*weight_exponent_);
    accumulator.weights.add(weight);
    accumulator.max_weight.merge({weight});
  }
  chunk.weights = std::move(weights);
}

void StreamingScorer::collect_classes(Dataset& chunk, Accumulator& accumulator) const {
  if (!chunk.target) return;
  Outcome& outcome = chunk.target->outcome;
  accumulator.target = outcome.name;
  for (const std::string& name : outcome.classes)
    accumulator.label_classes[name] = {outcome.label_type == LabelType::text ? 0 : parse_number(name).value_or(0)};
  // Whether the target ever holds the positive class can only be checked over all chunks.
  const std::optional<DecisionPolicy>& decision = rules_.decision;
  if (decision && decision->positive && outcome.task == Task::classification &&
      !find_class(outcome, *decision->positive))
    outcome.classes.push_back(*decision->positive);
}

void StreamingScorer::remove_rows_without_prediction(Dataset& chunk, Accumulator& accumulator,
                                                     const RunContext& context) const {
  if (rules_.required_features.empty()) return;
  const RowIndices rejected = RuleEvaluator(rules_, chunk.rows).find_rows_without_prediction();
  if (rejected.empty()) return;
  RowIndices retained;
  std::ranges::set_difference(make_row_indices(chunk.rows.row_count), rejected, std::back_inserter(retained));
  chunk = chunk.take(retained, context);
  accumulator.rows_without_prediction = rejected.size();
}

StreamingScorer::Accumulator StreamingScorer::accumulate(Dataset chunk, const RunContext& context) const {
  Accumulator accumulator{.row_count = chunk.rows.row_count};
  accumulate_weights(chunk, accumulator);
  collect_classes(chunk, accumulator);
  remove_rows_without_prediction(chunk, accumulator, context);
  if (accumulator.rows_without_prediction == accumulator.row_count) return accumulator;
  if (is_positive_class_ambiguous_) {
    const std::vector<double> model_predictions = model_->predict(chunk.rows, context);
    for (const double prediction : {0.0, 1.0})
      accumulator.model_class_counts.push_back(
          static_cast<std::size_t>(std::ranges::count(model_predictions, prediction)));
  }
  if (threshold_search_) {
    std::vector<double> scores =
        ThresholdedModel(*model_, {rules_.decision->positive, {1.0}}).predict_with_scores(chunk.rows, context).scores;
    std::ranges::transform(scores, scores.begin(), std::negate{});
    accumulator.scores = threshold_search_->compute_histogram(scores, chunk.weights);
    return accumulator;
  }
  accumulator.groups = grouping_.count_values(chunk.groups);
  if (grouping_.needs_another_pass(accumulator.groups)) return accumulator;
  std::vector<double> weights = std::exchange(chunk.weights, {});
  EvaluationDataset dataset =
      make_evaluation_dataset(std::move(chunk), model_, rules_.decision, rules_.schema.outcome, context);
  dataset.annotations.weights = std::move(weights);
  accumulator.score = accumulate_score(
      rules_, dataset.rows, {std::move(dataset.labels), std::move(dataset.predictions), std::move(dataset.annotations)},
      [&](const SegmentPredictions& predictions) {
        grouping_.accumulate(rules_, predictions, dataset.groups, accumulator.groups);
      },
      context);
  return accumulator;
}

void StreamingScorer::validate(const Accumulator& total) const {
  if (total.row_count == 0) throw InputError("the data has no rows");
  if (total.rows_without_prediction == total.row_count) {
    std::string feature_names;
    for (const std::size_t feature : rules_.required_features)
      feature_names += (feature_names.empty() ? "" : ", ") + quote(rules_.schema.features[feature].name);
    throw InputError("no row has a prediction, because each lacks a value that the rules require: " + feature_names);
  }
  check_weights(std::array{total.weights.value()}, {.row_count = 1});
  if (is_positive_class_ambiguous_ && total.model_class_counts.at(1) > total.model_class_counts.at(0))
    throw_ambiguous_positive_class(model_->schema().outcome);
  if (!rules_.decision || total.label_classes.empty()) return;
  Target labels{.outcome = {.name = total.target}};
  for (const auto& entry : total.label_classes) labels.outcome.classes.push_back(entry.first);
  std::ranges::stable_sort(labels.outcome.classes, {},
                           [&](const std::string& name) { return total.label_classes.at(name).value; });
  std::ignore = rules_.decision->get_observed_values(labels);  // throws if the positive class is not among the labels
}

void StreamingScorer::refine_threshold(const ValueHistogram& scores) {
  const double rate = *rules_.decision->flag_rate;
  if (!flag_budget_) flag_budget_ = compute_flag_budget(rate, scores.total_weight());
  threshold_search_->narrow_range(scores, *flag_budget_);
  if (!threshold_search_->is_done()) return;
  std::optional<double> next = threshold_search_->previous();
  if (next) next = -*next;
  rules_.decision->cuts = {choose_threshold_above(0 - threshold_search_->value(), next, rate)};
  threshold_search_.reset();
}

std::optional<ScoreReport> StreamingScorer::finalize(const Accumulator& total, const RunContext& context) {
  validate(total);
  is_positive_class_ambiguous_ = false;
  constexpr int safe_exponent = 100;
  if (total.max_weight.value > 0 && std::abs(std::ilogb(total.max_weight.value)) > safe_exponent) {
    weight_exponent_ = weight_exponent_.value_or(0) + std::ilogb(total.max_weight.value);
  } else if (threshold_search_) {
    refine_threshold(total.scores);
  } else if (grouping_.needs_another_pass(total.groups)) {
    grouping_.refine(total.groups);
  } else {
    ScoreReport score = make_score_report(rules_, total.score, context);
    score.rows_without_prediction = total.rows_without_prediction;
    score.segments = make_segments(total.groups, score.outcome.task);
    const std::size_t omitted_count = std::erase_if(
        score.segments, [](const Segment& segment) { return segment.row_count < min_disclosed_row_count; });
    if (omitted_count > 0) {
      context.log_notice("omitting " + format_count(omitted_count, "group") + " with fewer than " +
                         format_count(min_disclosed_row_count, "row"));
    }
    return score;
  }
  return std::nullopt;
}

ScoreReport score_rules(RuleSet rules, const Dataset& dataset, const Model* model, const DecisionOptions& decision,
                        const std::string& period, const RunContext& context) {
  for (StreamingScorer scorer(std::move(rules), model, decision, period, context);;) {
    if (std::optional<ScoreReport> score = scorer.finalize(scorer.accumulate(dataset, context), context))
      return std::move(*score);
  }
}

}  // namespace boxwood
