#include "learn/tree/forest.hpp"

#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include "base/text.hpp"
#include "learn/tree/bootstrap.hpp"
#include "learn/tree/tree_builder.hpp"
#include "learn/tree/tree_training.hpp"

namespace boxwood {

ModelPtr train_forest(const TrainingData& training, const ForestOptions& options, const RunContext& context) {
  const learn::BinnedTable table = learn::bin_features(training, learn::ensemble_bins, context);
  const std::size_t classes = training.target.outcome.classes.size();
  const learn::Bootstrap bootstrap(training);
  TreeLimits limits = options.limits;
  if (!limits.features_per_split && classes > 0) {
    limits.features_per_split = static_cast<std::size_t>(std::sqrt(static_cast<double>(table.size())));
  }
  std::vector<Tree> trees(options.trees);
  context.parallel_for(trees.size(), [&](std::size_t index) {
    const std::string stage = "growing tree " + format_count(index + 1) + " of " + format_count(trees.size());
    Random random = Random::for_task(training.seed, index);
    const std::vector<double> weights = bootstrap.sample_weights(random);
    trees[index] =
        learn::TreeBuilder(table, limits, context).grow({training.target.labels, weights, classes}, random, stage);
  });
  return learn::make_averaging_model(std::move(trees), training,
                                     "a random forest of " + format_count(options.trees, "tree"));
}

}  // namespace boxwood
