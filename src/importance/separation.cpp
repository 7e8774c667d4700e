#include <algorithm>
#include <cmath>
#include <utility>

#include "importance/measures.hpp"

namespace boxwood::rank {
namespace {

/// The between-class and within-class sums of squares.
struct SumsOfSquares {
  double between = 0;
  double within = 0;
  double row_count = 0;
  double class_count = 0;

  /// On ranks, this is the Kruskal-Wallis H with the tie correction; 0/1 values serve as their own ranks.
  [[nodiscard]] double compute_kruskal_wallis() const {
    return class_count > 1 && between > 0 ? (row_count - 1) * between / (between + within) : 0;
  }

  [[nodiscard]] double compute_f_ratio() const {
    if (class_count < 2 || row_count == class_count || between == 0) return 0;
    if (within <= 1e-20 * between) return infinity;  // `within` is only rounding error
    return (between / (class_count - 1)) / (within / (row_count - class_count));
  }
};

/// The per-class mean of `values`, which correspond to the first rows of `column`.
std::vector<double> compute_class_means(std::span<const double> values, const SortedColumn& column,
                                        const ClassCounts& counts) {
  std::vector<double> means(counts.size());
  for (std::size_t index = 0; index < values.size(); ++index) means[column.labels[index]] += values[index];
  for (std::size_t label = 0; label < means.size(); ++label) means[label] /= std::max(counts[label], 1.0);
  return means;
}

SumsOfSquares compute_between_class_squares(std::span<const double> means, const ClassCounts& counts) {
  SumsOfSquares squares;
  double sum = 0;
  for (std::size_t label = 0; label < counts.size(); ++label) {
    squares.row_count += counts[label];
    squares.class_count += counts[label] > 0 ? 1 : 0;
    sum += counts[label] * means[label];
  }
  for (std::size_t label = 0; label < counts.size(); ++label) {
    const double deviation = means[label] - (sum / squares.row_count);
    squares.between += counts[label] * deviation * deviation;
  }
  return squares;
}

SumsOfSquares compute_sums_of_squares(std::span<const double> values, const SortedColumn& column,
                                      const ClassCounts& counts) {
  const std::vector<double> means = compute_class_means(values, column, counts);
  SumsOfSquares squares = compute_between_class_squares(means, counts);
  for (std::size_t index = 0; index < values.size(); ++index) {
    const double deviation = values[index] - means[column.labels[index]];
    squares.within += deviation * deviation;
  }
  return squares;
}

void update_max(double& score, double value) { score = std::max(score, value); }

void measure_ordered_separation(const SortedColumn& column, const EncodedLabels& labels, FeatureImportance& feature) {
  const std::size_t non_missing_count = column.values.size();
  if (non_missing_count == 0) return;
  ClassCounts counts(labels.counts.size());
  column.count_classes(0, non_missing_count, counts);
  std::vector<double> ranks;  // ties get their mean rank; centred on 0
  for (const std::size_t end : column.find_run_ends()) {
    if (end <= non_missing_count)
      ranks.resize(end, (static_cast<double>(ranks.size() + end) - static_cast<double>(non_missing_count)) / 2);
  }
  feature[Importance::kruskal_wallis] = compute_sums_of_squares(ranks, column, counts).compute_kruskal_wallis();
  feature[Importance::anova] =
      compute_sums_of_squares(scale_to_unit_range(column.values), column, counts).compute_f_ratio();

  // A class's sum of centred ranks equals its Mann-Whitney U minus half the number of pairs.
  const std::vector<double> means = compute_class_means(ranks, column, counts);
  const auto row_count = static_cast<double>(column.labels.size());
  for (std::size_t label = 0; label < counts.size(); ++label) {
    const double pairs = labels.counts[label] * (row_count - labels.counts[label]);
    update_max(feature[Importance::auc], std::abs(means[label] * counts[label]) / pairs);
  }
}

void measure_nominal_separation(const SortedColumn& column, const EncodedLabels& labels, FeatureImportance& feature) {
  const auto row_count = static_cast<double>(column.labels.size());
  ClassCounts counts(labels.counts.size());
  std::vector<double> fractions(counts.size());
  std::size_t begin = 0;
  for (const std::size_t end : column.find_run_ends()) {
    column.count_classes(begin, end, counts);
    const auto size = static_cast<double>(end - std::exchange(begin, end));
    double within = 0;
    for (std::size_t label = 0; label < counts.size(); ++label) {
      fractions[label] = counts[label] / labels.counts[label];
      within += counts[label] * (1 - fractions[label]);
      const double other_classes_fraction = (size - counts[label]) / (row_count - labels.counts[label]);
      update_max(feature[Importance::auc], std::abs(fractions[label] - other_classes_fraction) / 2);
    }
    SumsOfSquares squares = compute_between_class_squares(fractions, labels.counts);
    squares.within = within;
    update_max(feature[Importance::kruskal_wallis], squares.compute_kruskal_wallis());
    update_max(feature[Importance::anova], squares.compute_f_ratio());
  }
}

}  // namespace

void measure_separation(const SortedColumn& column, const EncodedLabels& labels, FeatureImportance& feature) {
  (column.is_nominal ? measure_nominal_separation : measure_ordered_separation)(column, labels, feature);
}

}  // namespace boxwood::rank
