#include "boxwood/models/decision.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/text.hpp"
#include "boxwood/base/error.hpp"
#include "boxwood/data/folds.hpp"
#include "data/weights.hpp"
#include "models/decision_threshold.hpp"

namespace boxwood {
namespace {

std::vector<double> compute_class_scores(const Model& model, std::size_t class_index, const Table& table,
                                         const RunContext& context) {
  const Scores all_scores = model.compute_scores(table, context);
  std::vector<double> scores(table.row_count);
  for (std::size_t row = 0; row < scores.size(); ++row)
    scores[row] = all_scores.values[(row * all_scores.width) + class_index];
  return scores;
}

/// The threshold with the fewest digits among those that flag the most rows within `rate`.
double find_flag_rate_threshold(double rate, std::span<const double> scores, std::span<const double> weights) {
  RowIndices order = make_row_indices(scores.size());
  std::ranges::sort(order, std::greater{}, [&](RowIndex row) { return std::pair{scores[row], row}; });
  double total = 0;
  for (const RowIndex row : order) total += get_row_weight(weights, row);
  double flagged_weight = 0;
  const auto first_over_budget = std::ranges::find_if(order, [&](RowIndex row) {
    return (flagged_weight += get_row_weight(weights, row)) > compute_flag_budget(rate, total);
  });
  const double max_unflagged_score = scores[first_over_budget == order.end() ? order.back() : *first_over_budget];
  const auto first_unflagged = std::ranges::find(order, max_unflagged_score, [&](RowIndex row) { return scores[row]; });
  return choose_threshold_above(
      max_unflagged_score,
      first_unflagged == order.begin() ? std::nullopt : std::optional(scores[*(first_unflagged - 1)]), rate);
}

std::vector<std::string> make_band_names(const std::vector<double>& cuts) {
  std::vector<std::string> names{"below " + format_round_trip(cuts.front())};
  for (std::size_t index = 1; index < cuts.size(); ++index)
    names.push_back(format_round_trip(cuts[index - 1]) + " to " + format_round_trip(cuts[index]));
  names.push_back(format_round_trip(cuts.back()) + " or more");
  return names;
}

}  // namespace

std::size_t resolve_positive_class(const Model& model, const std::optional<std::string>& class_name, const Table& rows,
                                   const RunContext& context) {
  const Outcome& outcome = model.schema().outcome;
  if (class_name) {
    if (const std::optional<std::size_t> index = find_class(outcome, *class_name)) return *index;
    throw OptionError("positive is " + quote(*class_name) + ", which is not a class of the model; " +
                      suggest_name(*class_name, outcome.classes));
  }
  if (outcome.classes.size() == 2) {
    if (!is_positive_class_ambiguous(outcome, class_name)) return 1;
    const std::vector<double> predictions =
        model.predict(rows.take(sample_rows(rows.row_count, 2000, 0), context), context);
    if (std::ranges::count(predictions, 1.0) <= std::ranges::count(predictions, 0.0)) return 1;
  }
  throw_ambiguous_positive_class(outcome);
}

std::optional<DecisionPolicy> choose_decision(const Model& model, const DecisionOptions& options, const Table& rows,
                                              std::span<const double> weights, const RunContext& context) {
  if (!options.has_any_option()) return std::nullopt;
  check_decision_options(options, model);
  const Outcome& outcome = model.schema().outcome;
  DecisionPolicy decision{.cuts = options.bands, .bands = options.band_names, .flag_rate = options.flag_rate};
  if (!options.bands.empty() && decision.bands.empty()) decision.bands = make_band_names(options.bands);
  if (options.threshold) decision.cuts = {*options.threshold};
  if (outcome.task == Task::classification) {
    const std::size_t positive = resolve_positive_class(model, options.positive, rows, context);
    decision.positive = outcome.classes[positive];
    if (options.flag_rate && model.has_scores())
      decision.cuts = {
          find_flag_rate_threshold(*options.flag_rate, compute_class_scores(model, positive, rows, context), weights)};
  }
  decision.validate(decision.make_outcome(outcome));
  return decision;
}

ThresholdedModel::ThresholdedModel(const Model& model, DecisionPolicy decision)
    : Model({model.schema().features, decision.make_outcome(model.schema().outcome), model.schema().named}),
      model_(model),
      decision_(std::move(decision)) {
  if (decision_.get_model_task() != model.schema().outcome.task) {
    throw OptionError(decision_.positive ? "the decision is on a class's score, but the model is a regression model"
                                         : "the decision is on a regression value, but the model is a classifier");
  }
  if (!model.has_scores() && (!decision_.cuts.empty() || decision_.flag_rate)) {
    throw OptionError("a threshold requires probabilities, but " + model.description() +
                      " returns only labels; pass a model with predict_proba, or a function that returns them");
  }
  if (decision_.positive) score_index_ = resolve_positive_class(model, decision_.positive, {}, RunContext(1));
}

ThresholdedModel::ScoredPredictions ThresholdedModel::predict_with_scores(const Table& table,
                                                                          const RunContext& context) const {
  ScoredPredictions result;
  if (model_.has_scores()) result.scores = compute_class_scores(model_, score_index_, table, context);
  if (decision_.cuts.empty()) {
    result.predictions = predict(table, context);
    return result;
  }
  const bool flag_is_first = decision_.is_flag() && decision_.get_flagged_class(schema().outcome) == 0;
  result.predictions.reserve(table.row_count);
  for (const double score : result.scores) {
    const std::size_t band = decision_.find_band(score);
    result.predictions.push_back(static_cast<double>(flag_is_first ? 1 - band : band));
  }
  return result;
}

std::vector<int> ThresholdedModel::get_monotone_constraints() const {
  if (model_.schema().outcome.classes.size() > 2) return {};
  std::vector<int> directions = model_.get_monotone_constraints();
  if (decision_.positive && score_index_ == 0 && !decision_.is_flag())
    std::ranges::transform(directions, directions.begin(), std::negate{});
  return directions;
}

std::vector<double> ThresholdedModel::predict_rows(const Table& table, const RunContext& context) const {
  if (!decision_.cuts.empty()) return predict_with_scores(table, context).predictions;
  std::vector<double> predictions = model_.predict(table, context);
  if (model_.schema().outcome.classes.size() == 2) return predictions;
  for (double& prediction : predictions) prediction = prediction == static_cast<double>(score_index_) ? 1 : 0;
  return predictions;
}

Scores ThresholdedModel::predict_scores(const Table& table, const RunContext& context) const {
  return make_one_hot_scores(predict_rows(table, context), schema().outcome.classes.size());
}

}  // namespace boxwood
