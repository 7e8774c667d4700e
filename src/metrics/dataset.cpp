#include "boxwood/metrics/dataset.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/dates.hpp"
#include "base/text.hpp"
#include "boxwood/base/error.hpp"
#include "data/chunk_validation.hpp"
#include "data/weights.hpp"

namespace boxwood {
namespace {

std::optional<Target> take_if_present(const std::optional<Target>& target, const RowIndices& indices) {
  return target ? std::optional(target->take(indices)) : std::nullopt;
}

}  // namespace

Dataset Dataset::take(const RowIndices& indices, const RunContext& context) const {
  return {rows.take(indices, context), take_if_present(target, indices), gather_if_present(weights, indices),
          groups.take(indices, context)};
}

EvaluationDataset EvaluationDataset::take(const RowIndices& indices, const RunContext& context) const {
  return {rows.take(indices, context), take_if_present(predictions, indices), take_if_present(labels, indices),
          annotations.take(indices), groups.take(indices, context)};
}

void Dataset::validate() const {
  if (rows.row_count == 0) throw InputError(rows.source + " has no rows");
  const auto validate_length = [&](const std::string& prefix, std::size_t length) {
    if (length == rows.row_count) return;
    throw InputError(prefix + format_count(length, "row") + ", but " + rows.source + " has " +
                     format_count(rows.row_count));
  };
  if (target) validate_length("the target has ", target->labels.size());
  if (!groups.features.empty()) validate_length("the groups have ", groups.row_count);
  check_weights(weights, rows);
}

LatestSplit split_latest(const Table& times, double test_fraction) {
  const Feature& feature = times.features.at(0);
  const std::span<const double> values = times.columns[0].values();
  check_times(times);
  if (test_fraction == 0) throw OptionError("test_share is 0; test_latest requires a test_share above 0");
  std::vector<double> sorted(values.begin(), values.end());
  std::ranges::sort(sorted);
  const auto test_row_count =
      std::max<std::ptrdiff_t>(std::llround(test_fraction * static_cast<double>(sorted.size())), 1);
  auto first = sorted.end() - test_row_count;
  if (*first == sorted.front()) first = std::ranges::upper_bound(sorted, *first);
  if (first == sorted.end())
    throw InputError("test_latest cannot split the rows, because " + quote(feature.name) +
                     " has the same value in every row");
  LatestSplit latest{.period = feature.name + " from " +
                               (feature.kind == FeatureKind::date ? format_date(*first) : format_round_trip(*first)) +
                               " on"};
  for (RowIndex row = 0; row < values.size(); ++row)
    (values[row] < *first ? latest.split.train : latest.split.test).push_back(row);
  return latest;
}

EvaluationDataset make_evaluation_dataset(Dataset dataset, const Model* model,
                                          const std::optional<DecisionPolicy>& decision,
                                          const Outcome& decision_outcome, const RunContext& context) {
  EvaluationDataset result{.rows = std::move(dataset.rows),
                           .annotations = {normalize_to_unit_mean(std::move(dataset.weights))},
                           .groups = std::move(dataset.groups)};
  if (!decision) {
    result.labels = std::move(dataset.target);
    if (model != nullptr) result.predictions = {model->schema().outcome, model->predict(result.rows, context)};
    return result;
  }
  if (dataset.target) {
    result.labels = decision->convert_labels(*dataset.target, decision_outcome);
    result.annotations.observed = decision->get_observed_values(*dataset.target);
  }
  if (model == nullptr) return result;
  const ThresholdedModel thresholded(*model, *decision);
  auto [predictions, scores] = thresholded.predict_with_scores(result.rows, context);
  result.predictions = {thresholded.schema().outcome, std::move(predictions)};
  result.annotations.scores = std::move(scores);
  return result;
}

}  // namespace boxwood
