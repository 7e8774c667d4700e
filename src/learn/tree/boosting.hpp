#pragma once

#include <cstddef>

#include "boxwood/learn/learner.hpp"
#include "learn/tree/tree_limits.hpp"

namespace boxwood {

struct BoostingOptions {
  std::size_t rounds = 100;
  double learning_rate = 0.1;
  double subsample = 1;  ///< the fraction of rows sampled in each round
  TreeLimits limits{.max_depth = 3};
};

inline OptionTable declare_options(BoostingOptions& options) {
  return concatenate_options({learn::declare_member_count(options.rounds, "Number of rounds"),
                              learn::declare_learning_rate(options.learning_rate),
                              {"subsample", &options.subsample, "Fraction of the rows used in each round", "FRACTION",
                               make_positive_range(1)}},
                             declare_options(options.limits));
}

/// Gradient boosting (Friedman 2001) of squared error or log loss. Each round fits a tree to the residuals, or one for
/// each of three or more classes, and takes a Newton step in every leaf.
ModelPtr train_boosting(const TrainingData& training, const BoostingOptions& options, const RunContext& context);

}  // namespace boxwood
