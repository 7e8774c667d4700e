#include "learn/tree/tree_training.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "models/tree_ensemble.hpp"

namespace boxwood::learn {

BinnedTable bin_features(const TrainingData& training, std::size_t bins, const RunContext& context) {
  constexpr std::size_t max_cells = 1U << 21U;
  return bin_table(training.table, std::min(bins, max_cells / (make_tree_target(training).class_count + 1)), context);
}

ModelPtr make_averaging_model(std::vector<Tree> trees, const TrainingData& training, std::string description) {
  OutputAggregation combination{.aggregate = Aggregate::mean, .base = std::vector<double>(trees.front().width)};
  return std::make_shared<TreeEnsemble>(training.schema(), std::move(trees), std::move(combination),
                                        std::move(description));
}

ModelPtr make_single_tree_model(Tree tree, const TrainingData& training, const std::string& kind) {
  const std::size_t leaves = tree.leaf_values.size() / tree.width;
  std::vector<Tree> trees;
  trees.push_back(std::move(tree));
  return make_averaging_model(std::move(trees), training,
                              kind + " of " + format_count(leaves) + (leaves == 1 ? " leaf" : " leaves"));
}

}  // namespace boxwood::learn
