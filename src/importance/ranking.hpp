#pragma once

// Thirteen feature importance measures for classification, and the ranking of features by their mean rank.

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "boxwood/data/target.hpp"

namespace boxwood {

/// A higher score means a more important feature, in every measure.
enum class Importance : std::uint8_t {
  cramers_v,
  information_gain,
  gain_ratio,
  symmetrical_uncertainty,
  one_rule,
  relief,
  kruskal_wallis,
  anova,
  auc,
  forest_impurity,
  forest_permutation,
  forest_scaled_permutation,
  ctree_permutation,
};

/// The abbreviations used by the paper that docs/guide/study.md cites.
inline constexpr std::array<std::string_view, 13> importance_names{"Chi2",  "IG",  "GainR", "SU",   "OneR", "Rel", "KT",
                                                                   "ANOVA", "AUC", "Rimp",  "Rper", "RFi",  "PCF"};

/// One feature's score and rank in each measure.
struct FeatureImportance {
  std::array<double, importance_names.size()> scores{};
  std::array<std::size_t, importance_names.size()> ranks{};  ///< 1-based; ties get the minimum rank
  double mean_rank = 0;
  std::vector<double> cuts;  ///< the discretisation thresholds of the first five measures

  double& operator[](Importance measure) { return scores[static_cast<std::size_t>(measure)]; }
};

struct RankOptions {
  std::size_t trees = 500;  ///< in each of the two forests
  std::uint64_t seed = 0;
  /// The sample size on large tables: each batch of trees is grown and evaluated on a new sample of this many rows. The
  /// default is 5,000, or enough to include 1,000 rows outside the majority class; if that is at least half of the
  /// table, all rows are used.
  std::optional<std::size_t> tree_rows;
};

struct Ranking {
  Schema schema;
  std::size_t row_count = 0;
  std::vector<FeatureImportance> features;  ///< in the schema's order
  std::vector<std::size_t> order;           ///< most important first; ties keep the column order
};

/// One third, two thirds and all of `feature_count`, rounded down, without zeros or duplicates.
std::vector<std::size_t> compute_subset_sizes(std::size_t feature_count);

/// Throws an `Error` unless there are at least one feature, a label for each row, at least two classes, and valid
/// `options`.
void check_ranking_inputs(const Table& table, const Target& target, const RankOptions& options);

/// Logs a notice for each column that appears to be an identifier, since most measures overrate it.
Ranking rank_features(const Table& table, const Target& target, const RankOptions& options, const RunContext& context);

}  // namespace boxwood
