#pragma once

#include "boxwood/learn/learner.hpp"
#include "learn/tree/tree_limits.hpp"

namespace boxwood {

/// One tree, grown as a forest's are and not pruned.
ModelPtr train_tree(const TrainingData& training, const TreeLimits& limits, const RunContext& context);

/// The defaults are those of R's rpart.
struct CartOptions {
  TreeLimits limits{.max_depth = 30, .min_leaf = 7, .min_split = 20, .complexity = 0.01};
};

inline OptionTable declare_options(CartOptions& options) {
  return concatenate_options({{"cp",
                               &options.limits.complexity,
                               "Fraction of the root's risk that a split must remove",
                               "FRACTION",
                               {.min = 0, .max = 1}}},
                             declare_options(options.limits));
}

/// One tree, pruned by cost and complexity (Breiman and others 1984), with splits chosen as rpart chooses them. It has
/// no surrogate splits: missing values go where they gain most.
ModelPtr train_cart(const TrainingData& training, const CartOptions& options, const RunContext& context);

}  // namespace boxwood
