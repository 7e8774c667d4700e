#pragma once

// Preprocessing and model construction shared by the tree learners.

#include <cstddef>
#include <string>
#include <vector>

#include "boxwood/learn/learner.hpp"
#include "learn/tree/binned_table.hpp"
#include "learn/tree/node_rows.hpp"
#include "models/tree.hpp"

namespace boxwood::learn {

/// An ensemble averages over its trees' thresholds, so finer bins only cost time.
inline constexpr std::size_t ensemble_bins = 4095;

inline TreeTarget make_tree_target(const TrainingData& training) {
  return {training.target.labels, training.weights, training.target.outcome.classes.size()};
}

/// Uses at most `bins` bins per ordered feature, and fewer if many classes would make the histograms too large.
BinnedTable bin_features(const TrainingData& training, std::size_t bins, const RunContext& context);

ModelPtr make_averaging_model(std::vector<Tree> trees, const TrainingData& training, std::string description);

/// Its description is `kind`, such as "a pruned tree", and the number of leaves.
ModelPtr make_single_tree_model(Tree tree, const TrainingData& training, const std::string& kind);

}  // namespace boxwood::learn
