#pragma once

// The four families of importance measures. Each function writes only its own scores.

#include <cstdint>
#include <span>

#include "importance/ranking.hpp"
#include "importance/sorted_column.hpp"

namespace boxwood::rank {

/// Chi2, IG, GainR, SU and OneR. Numeric features are discretised by Fayyad and Irani's MDL criterion. Missing values
/// form a separate level.
void measure_information(const SortedColumn& column, const EncodedLabels& labels, FeatureImportance& feature);

/// KT, ANOVA and AUC; for a nominal feature, the maximum over its one-hot columns. The tests exclude missing numeric
/// values, and AUC counts a pair with a missing value as a tie.
void measure_separation(const SortedColumn& column, const EncodedLabels& labels, FeatureImportance& feature);

/// ReliefF on at most 1,000 rows, with neighbours from all rows. A missing value is at distance 1 from any other value
/// that is not missing.
void measure_relief(const Table& table, const EncodedLabels& labels, std::uint64_t seed, const RunContext& context,
                    std::span<FeatureImportance> features);

/// Rimp, Rper and RFi from one random forest, and PCF from a forest of Ctrees.
void measure_forest_importance(const Table& table, const Target& target, const RankOptions& options,
                               const RunContext& context, std::span<FeatureImportance> features);

}  // namespace boxwood::rank
