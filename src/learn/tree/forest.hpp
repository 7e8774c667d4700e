#pragma once

#include <cstddef>

#include "boxwood/learn/learner.hpp"
#include "learn/tree/tree_limits.hpp"

namespace boxwood {

struct ForestOptions {
  std::size_t trees = 100;
  /// By default, `features_per_split` is the square root of the feature count for classification, and all features for
  /// regression.
  TreeLimits limits;
};

inline OptionTable declare_options(ForestOptions& options) {
  return concatenate_options({learn::declare_member_count(options.trees, "Number of trees")},
                             declare_options(options.limits));
}

/// A random forest (Breiman 2001): the mean of trees grown on bootstrap samples.
ModelPtr train_forest(const TrainingData& training, const ForestOptions& options, const RunContext& context);

}  // namespace boxwood
