#include "metrics/classifier_metrics.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace boxwood {
namespace {

double divide_or_zero(double numerator, double denominator) { return denominator > 0 ? numerator / denominator : 0; }

/// The probability that a row of the class scores higher than a row of another class; a tie counts as half.
double compute_auc(const Scores& scores, std::span<const double> labels, std::size_t label) {
  std::vector<double> positive_scores;
  std::vector<double> negative_scores;
  for (std::size_t row = 0; row < labels.size(); ++row)
    (labels[row] == static_cast<double>(label) ? positive_scores : negative_scores)
        .push_back(scores.values[(row * scores.width) + label]);
  std::ranges::sort(positive_scores);
  double wins = 0;
  for (const double score : negative_scores) {
    const auto tied = std::ranges::equal_range(positive_scores, score);
    wins += static_cast<double>(positive_scores.end() - tied.end()) + (static_cast<double>(tied.size()) / 2);
  }
  return divide_or_zero(wins,
                        static_cast<double>(positive_scores.size()) * static_cast<double>(negative_scores.size()));
}

struct ConfusionCounts {
  double actual = 0;
  double predicted = 0;
  double correct = 0;
};

}  // namespace

PerClassifierMetric<double> compute_classifier_metrics(const ClassifierOutput& output, std::span<const double> labels,
                                                       std::optional<std::size_t> positive) {
  std::vector<ConfusionCounts> class_counts(output.scores.width);
  for (std::size_t row = 0; row < labels.size(); ++row) {
    ++class_counts[static_cast<std::size_t>(labels[row])].actual;
    ConfusionCounts& predicted_counts = class_counts[static_cast<std::size_t>(output.predictions[row])];
    ++predicted_counts.predicted;
    predicted_counts.correct += output.predictions[row] == labels[row] ? 1 : 0;
  }
  const auto row_count = static_cast<double>(labels.size());
  PerClassifierMetric<double> metrics;
  double correct = 0;
  double chance_pairs = 0;  // like the next two, a number of pairs of rows
  double actual_pairs = row_count * row_count;
  double predicted_pairs = row_count * row_count;
  for (std::size_t label = 0; label < class_counts.size(); ++label) {
    const ConfusionCounts& counts = class_counts[label];
    correct += counts.correct;
    chance_pairs += counts.actual * counts.predicted;
    actual_pairs -= counts.actual * counts.actual;
    predicted_pairs -= counts.predicted * counts.predicted;
    if (positive && label != *positive) continue;
    const double negative_count = row_count - counts.actual;
    metrics[ClassifierMetric::precision] += divide_or_zero(counts.correct, counts.predicted);
    metrics[ClassifierMetric::sensitivity] += divide_or_zero(counts.correct, counts.actual);
    metrics[ClassifierMetric::specificity] +=
        divide_or_zero(negative_count - (counts.predicted - counts.correct), negative_count);
    metrics[ClassifierMetric::auc] += compute_auc(output.scores, labels, label);
  }
  for (double& sum : metrics.values) sum /= positive ? 1 : static_cast<double>(class_counts.size());
  metrics[ClassifierMetric::accuracy] = correct / row_count;
  metrics[ClassifierMetric::mcc] =
      divide_or_zero((correct * row_count) - chance_pairs, std::sqrt(actual_pairs * predicted_pairs));
  metrics[ClassifierMetric::kappa] =
      divide_or_zero((correct * row_count) - chance_pairs, (row_count * row_count) - chance_pairs);
  return metrics;
}

}  // namespace boxwood
