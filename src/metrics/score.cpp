#include "boxwood/metrics/score.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/text.hpp"
#include "boxwood/base/error.hpp"
#include "metrics/metrics_accumulator.hpp"

namespace boxwood {
namespace {

constexpr double z_95 = 1.959963984540054;

std::vector<std::optional<Estimate>> compute_estimates(const std::vector<EstimateAccumulator>& accumulators,
                                                       Task task) {
  std::vector<std::optional<Estimate>> estimates(accumulators.size());
  std::ranges::transform(accumulators, estimates.begin(),
                         [&](const EstimateAccumulator& sums) { return sums.compute_estimate(task); });
  return estimates;
}

/// Adds to `outcome` the classes that only the reference has.
void add_classes(const ComparisonAccumulator& accumulator, const std::string& reference_name, Outcome& outcome) {
  std::vector<std::string> names;
  names.reserve(accumulator.classes.size());
  for (const auto& entry : accumulator.classes) names.push_back(entry.first);
  std::ranges::stable_sort(names, {},
                           [&](const std::string& name) { return accumulator.classes.at(name).sort_key.value; });
  const auto is_known = [&](const std::string& name) { return find_class(outcome, name).has_value(); };
  if (!names.empty() && std::ranges::none_of(names, is_known)) {
    throw InputError("the rules and " + reference_name + " have no class in common: it has " + quote(names.front()) +
                     ", and in the rules " + suggest_name("", outcome.classes));
  }
  for (const std::string& name : names) {
    if (!is_known(name)) outcome.classes.push_back(name);
  }
}

std::optional<AgreementMetrics> compute_agreement_metrics(const ComparisonAccumulator& accumulator,
                                                          const ScoreReport& score) {
  if (accumulator.by_prediction.empty()) return std::nullopt;
  const Task task = score.outcome.task;
  const std::size_t class_count = score.outcome.classes.size();
  const EstimateAccumulator overall = accumulator.sum_all_rows();
  std::vector<EstimateAccumulator> by_rules = accumulator.by_prediction;
  by_rules.resize(class_count);
  const double total = overall.weights.value();
  AgreementMetrics comparison{.overall = *overall.compute_estimate(task),
                              .on_decided = compute_estimates(accumulator.decided, task),
                              .on_covered = compute_estimates(accumulator.covered, task),
                              .confusion = std::vector(class_count, std::vector<double>(class_count)),
                              .precisions = compute_estimates(by_rules, task)};
  std::vector<EstimateAccumulator> by_reference(class_count);
  const double mean_weight = total / static_cast<double>(score.row_count);
  for (const auto& [name, class_sums] : accumulator.classes) {
    const std::size_t reference_class = find_class(score.outcome, name).value();
    merge_accumulators(by_reference[reference_class], class_sums.rows);
    for (std::size_t predicted_class = 0; predicted_class < class_sums.predicted_weights.size(); ++predicted_class)
      comparison.confusion[reference_class][predicted_class] +=
          class_sums.predicted_weights[predicted_class].value() / mean_weight;
  }
  comparison.recalls = compute_estimates(by_reference, task);
  for (const EstimateAccumulator& sums : by_reference)
    comparison.constant = std::max(comparison.constant, sums.weights.value() / total);
  if (task == Task::regression) {
    comparison.constant = std::sqrt(accumulator.regression.compute_total_sum_of_squares() / total);
    comparison.r_squared = *accumulator.regression.value(task);
  }
  return comparison;
}

}  // namespace

std::optional<Estimate> EstimateAccumulator::compute_estimate(Task task) const {
  const double total = weights.value();
  if (total == 0) return std::nullopt;
  const double count = compute_effective_row_count();
  if (task == Task::classification) return estimate_fraction(statistic.value(), total, count);
  const double mean = statistic.value() / total;
  const double margin =
      count <= 1 ? INFINITY
                 : z_95 * std::sqrt(std::max((fourth_powers.value() / total) - (mean * mean), 0.0) / (count - 1));
  return Estimate{std::sqrt(mean), std::sqrt(std::max(mean - margin, 0.0)), std::sqrt(mean + margin)};
}

std::optional<Estimate> estimate_fraction(double numerator, double denominator, std::optional<double> sample_size) {
  if (denominator == 0) return std::nullopt;
  const double fraction = numerator / denominator;
  const double correction = z_95 * z_95 / sample_size.value_or(denominator);
  const double center = (fraction + (correction / 2)) / (1 + correction);
  const double margin =
      std::sqrt((correction * fraction * (1 - fraction)) + (correction * correction / 4)) / (1 + correction);
  return Estimate{fraction, numerator == 0 ? 0 : center - margin, numerator == denominator ? 1 : center + margin};
}

double AgreementMetrics::compute_class_weight(std::size_t class_index) const {
  return std::accumulate(confusion[class_index].begin(), confusion[class_index].end(), 0.0);
}

ScoreReport make_score_report(const RuleSet& rules, const MetricsAccumulator& accumulator, const RunContext& context) {
  ScoreReport score{.row_count = accumulator.row_count,
                    .outcome = rules.schema.outcome,
                    .is_weighted = accumulator.weighted_rows > 0,
                    .decision = rules.decision};
  add_classes(accumulator.labels, "the target", score.outcome);
  add_classes(accumulator.model, "the model", score.outcome);
  log_unseen_values(rules, accumulator.unseen_values, context);
  for (const MetricsAccumulator::RuleAccumulator& rule : accumulator.rules) {
    score.covered_counts.push_back(rule.covered);
    score.decided_counts.push_back(rule.decided);
    score.decided_fractions.push_back(rule.decided_rates.weights.value() / accumulator.total_rates.weights.value());
    if (score.decision) score.rates.push_back(accumulator.compute_rates(rule.decided_rates));
  }
  score.accuracy = compute_agreement_metrics(accumulator.labels, score);
  score.fidelity = compute_agreement_metrics(accumulator.model, score);
  score.model_accuracy = accumulator.model_accuracy.value(score.outcome.task);
  return score;
}

}  // namespace boxwood
