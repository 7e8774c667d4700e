#pragma once

#include <vector>

#include "boxwood/learn/learner.hpp"
#include "learn/ctree/association.hpp"
#include "learn/tree/tree_limits.hpp"
#include "models/tree.hpp"

namespace boxwood {

/// The defaults are those of R's partykit.
struct CtreeOptions {
  double alpha = 0.05;  ///< a node is split only on a feature whose adjusted p-value is below it
  /// Only `max_depth`, `features_per_split`, `min_leaf` and `min_split` apply. Sizes are sums of weights.
  TreeLimits limits{.min_leaf = 7, .min_split = 20};
};

inline OptionTable declare_options(CtreeOptions& options) {
  return concatenate_options({learn::declare_alpha(options.alpha)}, declare_node_options(options.limits));
}

/// A conditional inference tree (Hothorn, Hornik and Zeileis 2006): a significance test selects each node's feature or
/// makes the node a leaf.
ModelPtr train_ctree(const TrainingData& training, const CtreeOptions& options, const RunContext& context);

/// The tree alone, on the rows of positive weight, each counted as often as its weight says.
Tree grow_ctree(const TrainingData& training, const CtreeOptions& options, const RunContext& context);

/// The tests at the root of `train_ctree`'s tree, in the order of the features.
std::vector<learn::Association> test_root_associations(const Table& table, const Target& target,
                                                       const RunContext& context);

}  // namespace boxwood
