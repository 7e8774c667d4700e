#pragma once

// The options and results of a study, which finds the fewest features and the smallest model that a table needs.

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "importance/ranking.hpp"
#include "metrics/classifier_metrics.hpp"
#include "metrics/intervals.hpp"
#include "study/distributions.hpp"
#include "study/tree_summary.hpp"

namespace boxwood {

struct StudyOptions {
  std::size_t folds = 4;
  std::optional<std::size_t> repeats;  ///< by default 10, and fewer above 1,000 rows
  std::optional<std::size_t> splits;   ///< for the depth curves; by default 100, and fewer above 1,000 rows
  std::size_t max_depth = 6;
  std::string metric = "auc";           ///< the model selection criterion
  std::optional<std::string> positive;  ///< default for two classes: the rarer string, or the larger number
  /// If set, ranking is skipped: every fold uses these features first, then the rest in table order.
  std::vector<std::string> order;
  RankOptions ranking;  ///< its seed applies to the whole study
};

/// The test fraction of each random split for the depth curves.
inline constexpr double split_test_fraction = 0.3;

/// The distribution of a metric over the repeats, folds or splits.
struct MetricDistribution {
  SampleSummary summary;
  MeanInterval interval;              ///< of the mean; covers split variance, not sampling variance
  std::array<double, 5> quartiles{};  ///< minimum, the three quartiles, maximum
};

/// The metrics of one classifier on one feature subset.
struct ClassifierResult {
  std::string classifier;
  std::optional<std::size_t> max_depth;  ///< only for a tree on a depth curve
  std::size_t feature_count = 0;
  std::optional<double> mean_leaf_count;  ///< only for a single tree
  PerClassifierMetric<MetricDistribution> metrics;
};

/// The per-fold difference between the best result and another one, in the study's metric.
struct MetricGap {
  double mean = 0;
  MeanInterval interval;  ///< corrected for overlapping training sets

  [[nodiscard]] bool is_significant() const { return interval.low > 0; }
};

/// Indices refer to `Study::comparison`.
struct ModelSelection {
  std::size_t best = 0;
  /// Among the results not significantly worse than the best: the tree with the fewest leaves or, if there is no tree,
  /// the classifier with the fewest features.
  std::size_t smallest = 0;
  MetricGap gap;
};

/// A tree trained on all rows.
struct FinalTree {
  ClassifierResult result;
  ModelPtr model;
  std::vector<BranchSummary> branches;
};

struct Study {
  StudyOptions options;  ///< with the defaults of `repeats`, `splits` and `positive` resolved
  ClassifierMetric metric = ClassifierMetric::auc;
  Ranking ranking;                        ///< on all rows; it chooses only the features of the final trees
  std::vector<std::size_t> order;         ///< the ranking's, unless the options fix another
  std::vector<std::size_t> subset_sizes;  ///< ascending
  /// Per feature and subset, the fraction of training folds in which the subset included the feature.
  std::vector<std::vector<double>> inclusion_rates;
  Distributions distributions;

  /// Cross-validation results: the classifiers, then the trees of each depth. Subsets vary fastest.
  std::vector<ClassifierResult> comparison;
  /// The trees of each depth, on the splits.
  std::vector<ClassifierResult> curves;
  std::vector<std::string> failures;  ///< a message for each excluded classifier

  ModelSelection selection;
  ModelSelection tree_selection;          ///< among single trees alone
  FinalTree tree;                         ///< the smallest of `selection` if it is a tree, else of `tree_selection`
  std::vector<FinalTree> best_per_curve;  ///< the highest AUC on each depth curve

  /// Whether the distributions in `comparison` are over repeat means. With too few repeats, they are over folds.
  [[nodiscard]] bool uses_repeat_means() const { return options.repeats >= 5U; }
};

}  // namespace boxwood
