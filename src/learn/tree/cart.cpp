#include "learn/tree/cart.hpp"

#include "learn/expanded_rows.hpp"
#include "learn/tree/tree_builder.hpp"
#include "learn/tree/tree_training.hpp"

namespace boxwood {

ModelPtr train_tree(const TrainingData& training, const TreeLimits& limits, const RunContext& context) {
  const learn::BinnedTable table = learn::bin_features(training, learn::max_bins, context);
  Random random(training.seed);
  Tree tree =
      learn::TreeBuilder(table, limits, context).grow(learn::make_tree_target(training), random, "growing a tree");
  return learn::make_single_tree_model(std::move(tree), training, limits.complexity ? "a pruned tree" : "a tree");
}

ModelPtr train_cart(const TrainingData& training, const CartOptions& options, const RunContext& context) {
  TreeLimits limits = options.limits;
  limits.prefers_first_feature = true;
  limits.max_unpenalized_levels = 64;  // rpart has no limit, and so would split on a column of names
  limits.max_exhaustive_levels = training.target.outcome.classes.size() > 2 ? 14 : 0;
  return train_tree(learn::expand_rows(training, context).as_training_data(), limits, context);
}

}  // namespace boxwood
