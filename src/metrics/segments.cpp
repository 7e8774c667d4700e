#include "metrics/segments.hpp"

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "boxwood/base/error.hpp"
#include "data/weights.hpp"

namespace boxwood {
namespace {

void accumulate_flags(SegmentAccumulator& accumulator, bool by_rules, std::optional<bool> by_model,
                      std::optional<bool> is_positive, double weight) {
  const double positive_weight = is_positive == true ? weight : 0;
  if (is_positive) accumulator.observed_rate.add(weight, *is_positive);
  accumulator.rules_rate.add(weight, by_rules);
  accumulator.rules_recall.add(positive_weight, by_rules);
  if (!by_model) return;
  accumulator.model_rate.add(weight, *by_model);
  accumulator.model_recall.add(positive_weight, *by_model);
  accumulator.model_flag_recall.add(*by_model ? weight : 0, by_rules);
}

SegmentAccumulator accumulate_segment(const RuleSet& rules, const SegmentPredictions& predictions,
                                      const RowGroup& group) {
  const Task task = rules.schema.outcome.task;
  const std::optional<double> flagged_class = find_flagged_class(rules);
  const bool has_labels = !predictions.labels.empty();
  const bool has_positive_labels = flagged_class && (has_labels || !predictions.annotations.observed.empty());
  SegmentAccumulator accumulator{.sort_key = {group.sort_key},
                                 .row_count = group.rows.size(),
                                 .hits = std::vector<FractionAccumulator>(rules.rules.size() + 1)};
  if (has_positive_labels || (has_labels && task == Task::classification))
    accumulator.rows_with_hits = accumulator.row_count;
  for (const RowIndex row : group.rows) {
    const double weight = get_row_weight(predictions.annotations.weights, row);
    const double prediction = predictions.rules.values[row];
    std::optional<bool> is_positive;
    if (has_positive_labels)
      is_positive = has_labels ? predictions.labels[row] == flagged_class : predictions.annotations.observed[row] == 1;
    if (const auto& deciding = predictions.rules.deciding_rules)
      accumulator.hits[(*deciding)[row]].add(weight,
                                             is_positive.value_or(has_labels && predictions.labels[row] == prediction));
    if (has_labels) accumulator.accuracy.add(task, prediction, predictions.labels[row], weight);
    std::optional<bool> by_model;
    if (!predictions.model.empty()) {
      accumulator.fidelity.add(task, prediction, predictions.model[row], weight);
      by_model = predictions.model[row] == flagged_class;
    }
    if (flagged_class) accumulate_flags(accumulator, prediction == flagged_class, by_model, is_positive, weight);
  }
  return accumulator;
}

Segment make_segment(const std::string& column, const std::string& value, const SegmentAccumulator& accumulator,
                     Task task) {
  Segment segment{.column = column,
                  .value = value,
                  .row_count = accumulator.row_count,
                  .fidelity = accumulator.fidelity.value(task),
                  .accuracy = accumulator.accuracy.value(task),
                  .observed_rate = accumulator.observed_rate.value(),
                  .model_flag_rate = accumulator.model_rate.value(),
                  .rules_flag_rate = accumulator.rules_rate.value(),
                  .model_recall = accumulator.model_recall.value(),
                  .rules_recall = accumulator.rules_recall.value(),
                  .model_flag_recall = accumulator.model_flag_recall.value()};
  CompensatedSum total;
  for (const FractionAccumulator& hits : accumulator.hits) total.merge(hits.denominator);
  for (const FractionAccumulator& hits : accumulator.hits) {
    segment.decided_fractions.push_back(total.value() > 0 ? hits.denominator.value() / total.value() : 0);
    segment.hit_rates.push_back(accumulator.rows_with_hits > 0 ? hits.value() : std::nullopt);
  }
  return segment;
}

/// A chunk in which a column has only missing values does not determine that column's kind.
bool may_have_dates(const Table& groups) {
  for (std::size_t index = 0; index < groups.features.size(); ++index) {
    if (groups.features[index].kind == FeatureKind::date ||
        std::ranges::all_of(groups.columns[index].values(), [](double value) { return std::isnan(value); }))
      return true;
  }
  return groups.features.empty();
}

}  // namespace

std::optional<std::size_t> find_flagged_class(const RuleSet& rules) {
  if (rules.decision) return rules.decision->get_flagged_class(rules.schema.outcome);
  if (rules.schema.outcome.classes.size() != 2) return std::nullopt;
  return rules.otherwise.prediction == 0 ? 1 : 0;
}

void GroupAccumulator::merge(const GroupAccumulator& next_chunk) {
  merge_members(*this, next_chunk);
  if (QuintileSearch().needs_pass(values)) segments.clear();
  check_group_count(segments.size(), column);
}

GroupAccumulators Segmenter::count_values(const Table& groups) const {
  GroupAccumulators accumulators;
  for (std::size_t index = 0; index < groups.features.size(); ++index)
    accumulators.push_back({groups.features[index].name, get_search(index).compute_histograms(groups, index)});
  return accumulators;
}

bool Segmenter::needs_another_pass(const GroupAccumulators& accumulators) const {
  for (std::size_t index = 0; index < accumulators.size(); ++index) {
    if (get_search(index).needs_pass(accumulators[index].values)) return true;
  }
  return false;
}

void Segmenter::refine(const GroupAccumulators& totals) {
  searches_.resize(totals.size());
  for (std::size_t index = 0; index < totals.size(); ++index) {
    if (searches_[index].needs_pass(totals[index].values)) searches_[index].narrow_range(totals[index].values);
  }
}

void Segmenter::accumulate(const RuleSet& rules, const SegmentPredictions& predictions, const Table& groups,
                           GroupAccumulators& accumulators) const {
  for (std::size_t index = 0; index < groups.features.size(); ++index) {
    for (const RowGroup& group : group_rows(groups, index, period_, get_search(index).get_boundaries()))
      (group.value ? accumulators[index].segments[*group.value] : accumulators[index].missing) =
          accumulate_segment(rules, predictions, group);
  }
  if (period_ != "month" && !may_have_dates(groups)) {
    throw OptionError("period groups dates, but " + quote(groups.features.front().name) +
                      " does not hold dates; convert it, or omit period");
  }
}

std::vector<Segment> make_segments(const GroupAccumulators& accumulators, Task task) {
  std::vector<Segment> segments;
  for (const GroupAccumulator& group : accumulators) {
    const auto first = std::ssize(segments);
    for (const auto& [value, accumulator] : group.segments)
      segments.push_back(make_segment(group.column, value, accumulator, task));
    std::ranges::stable_sort(segments.begin() + first, segments.end(), {},
                             [&](const Segment& segment) { return group.segments.at(segment.value).sort_key.value; });
    if (group.missing.row_count > 0) segments.push_back(make_segment(group.column, "(missing)", group.missing, task));
  }
  return segments;
}

std::vector<Segment> compute_segments(const RuleSet& rules, const SegmentPredictions& predictions, const Table& groups,
                                      const std::string& period) {
  Segmenter segmenter(period);
  GroupAccumulators accumulators = segmenter.count_values(groups);
  for (; segmenter.needs_another_pass(accumulators); accumulators = segmenter.count_values(groups))
    segmenter.refine(accumulators);
  segmenter.accumulate(rules, predictions, groups, accumulators);
  return make_segments(accumulators, rules.schema.outcome.task);
}

}  // namespace boxwood
