#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

#include "base/text.hpp"
#include "boxwood/data/folds.hpp"
#include "importance/measures.hpp"
#include "importance/permutation_importance.hpp"
#include "learn/ctree/ctree.hpp"
#include "learn/tree/bootstrap.hpp"
#include "learn/tree/tree_builder.hpp"
#include "learn/tree/tree_training.hpp"

namespace boxwood::rank {
namespace {

constexpr std::size_t trees_per_task = 4;
constexpr std::size_t default_tree_rows = 5000;
constexpr std::size_t min_minority_rows = 1000;
/// These two constants match `cforest_unbiased` in R's party package.
constexpr std::size_t ctree_features = 5;
constexpr double ctree_row_fraction = 0.632;

/// One feature's totals over a batch of trees.
struct ImportanceTotals {
  double impurity = 0;
  double accuracy_drop = 0;
  double squared_accuracy_drop = 0;
  double ctree_accuracy_drop = 0;
};

RowIndices find_out_of_bag_rows(std::span<const double> weights) {
  RowIndices rows = make_row_indices(weights.size());
  std::erase_if(rows, [&](RowIndex row) { return weights[row] > 0; });
  return rows;
}

/// Adds each split's decrease in Gini impurity, times the node weight, to the total of its feature.
void add_impurity_decreases(const Tree& tree, std::span<const std::span<RowIndex>> leaf_rows,
                            const learn::TreeTarget& tree_target, std::span<ImportanceTotals> sums) {
  std::vector<double> counts(tree.nodes.size() * tree_target.class_count);
  std::vector<double> purity(tree.nodes.size());  // weight * (1 - impurity)
  const auto get_node_counts = [&](std::size_t node) {
    return std::span(counts).subspan(node * tree_target.class_count, tree_target.class_count);
  };
  for (std::size_t node_index = tree.nodes.size(); node_index-- > 0;) {
    const TreeNode& node = tree.nodes[node_index];
    const std::span<double> node_counts = get_node_counts(node_index);
    if (node.is_leaf()) {
      for (const RowIndex row : leaf_rows[node.slot])
        node_counts[static_cast<std::size_t>(tree_target.labels[row])] += tree_target.weights[row];
    } else {
      std::ranges::transform(get_node_counts(node.left), get_node_counts(node.right), node_counts.begin(), std::plus{});
    }
    purity[node_index] = std::inner_product(node_counts.begin(), node_counts.end(), node_counts.begin(), 0.0) /
                         std::reduce(node_counts.begin(), node_counts.end());
    if (!node.is_leaf()) sums[node.feature].impurity += purity[node.left] + purity[node.right] - purity[node_index];
  }
}

/// Grows one tree of each forest at a time, and keeps only the importance totals.
class ImportanceForests {
 public:
  ImportanceForests(const TrainingData& training, const RunContext& context)
      : training_(training),
        context_(context),
        binned_table_(learn::bin_features(training, learn::ensemble_bins, context)),
        bootstrap_(training) {}

  [[nodiscard]] std::vector<ImportanceTotals> accumulate_trees(std::size_t begin, std::size_t end,
                                                               std::size_t tree_count) const {
    std::vector<ImportanceTotals> sums(binned_table_.size());
    const auto features_per_split = static_cast<std::size_t>(std::sqrt(static_cast<double>(binned_table_.size())));
    learn::TreeBuilder builder(binned_table_, {.features_per_split = features_per_split}, context_);
    for (std::size_t index = begin; index < end; ++index) {
      Random random = Random::for_task(training_.seed, index);
      add_gini_tree(builder, "ranking by tree " + format_count(index + 1) + " of " + format_count(tree_count), random,
                    sums);
      add_ctree(random, sums);
    }
    return sums;
  }

 private:
  [[nodiscard]] std::vector<double> compute_out_of_bag_drops(const Tree& tree, std::span<const double> weights,
                                                             Random& random) const {
    context_.check_cancelled();
    return compute_accuracy_drops(tree, training_.table, training_.target.labels, find_out_of_bag_rows(weights),
                                  random);
  }

  void add_gini_tree(learn::TreeBuilder& builder, const std::string& stage, Random& random,
                     std::span<ImportanceTotals> sums) const {
    const std::vector<double> weights = bootstrap_.sample_weights(random);
    const learn::TreeTarget tree_target{training_.target.labels, weights, training_.target.outcome.classes.size()};
    const Tree tree = builder.grow(tree_target, random, stage);
    add_impurity_decreases(tree, builder.leaf_rows(), tree_target, sums);
    const std::vector<double> accuracy_drops = compute_out_of_bag_drops(tree, weights, random);
    for (std::size_t feature = 0; feature < sums.size(); ++feature) {
      sums[feature].accuracy_drop += accuracy_drops[feature];
      sums[feature].squared_accuracy_drop += accuracy_drops[feature] * accuracy_drops[feature];
    }
  }

  void add_ctree(Random& random, std::span<ImportanceTotals> sums) const {
    std::vector<double> weights(training_.table.row_count);
    const auto count = static_cast<std::size_t>(std::ceil(ctree_row_fraction * static_cast<double>(weights.size())));
    for (const RowIndex row : sample_rows(weights.size(), count, random.next())) weights[row] = 1;
    CtreeOptions options{.alpha = 1};
    options.limits.features_per_split = std::min(ctree_features, sums.size());
    const Tree tree = grow_ctree({training_.table, training_.target, weights, random.next()}, options, context_);
    const std::vector<double> accuracy_drops = compute_out_of_bag_drops(tree, weights, random);
    for (std::size_t feature = 0; feature < sums.size(); ++feature)
      sums[feature].ctree_accuracy_drop += accuracy_drops[feature];
  }

  const TrainingData& training_;
  const RunContext& context_;
  learn::BinnedTable binned_table_;
  learn::Bootstrap bootstrap_;
};

std::size_t choose_rows_per_tree(const Target& target, const RankOptions& options, const RunContext& context) {
  const std::size_t rows = target.labels.size();
  if (options.tree_rows) return std::min(rows, *options.tree_rows);
  std::vector<std::size_t> sizes(target.outcome.classes.size());
  for (const double label : target.labels) ++sizes[static_cast<std::size_t>(label)];
  const std::size_t sample_size =
      std::max(default_tree_rows, min_minority_rows * rows / (rows - std::ranges::max(sizes)));
  if (2 * sample_size >= rows) return rows;
  context.log_notice("each tree of the ranking's forests has a sample of " + format_count(sample_size) + " of the " +
                     format_count(rows, "row"));
  return sample_size;
}

/// Returns the totals of each batch of `trees_per_task` trees.
std::vector<std::vector<ImportanceTotals>> grow_forests(const Table& table, const Target& target,
                                                        const RankOptions& options, const RunContext& context) {
  const std::vector<double> unit_weights(choose_rows_per_tree(target, options, context), 1);
  const TrainingData training{table, target, unit_weights, options.seed};
  std::optional<ImportanceForests> shared_forests;
  if (unit_weights.size() == table.row_count) shared_forests.emplace(training, context);
  const auto accumulate_on_sample = [&](std::size_t begin, std::size_t end) {
    const RowIndices rows =
        sample_rows(table.row_count, unit_weights.size(), Random::for_task(~options.seed, begin).next());
    const Table sample = table.take(rows, context);
    const Target sample_target = target.take(rows);
    const TrainingData sample_training{sample, sample_target, unit_weights, options.seed};
    return ImportanceForests(sample_training, context).accumulate_trees(begin, end, options.trees);
  };
  std::vector<std::vector<ImportanceTotals>> batches((options.trees + trees_per_task - 1) / trees_per_task);
  context.parallel_blocks(options.trees, trees_per_task, [&](std::size_t begin, std::size_t end) {
    batches[begin / trees_per_task] =
        shared_forests ? shared_forests->accumulate_trees(begin, end, options.trees) : accumulate_on_sample(begin, end);
  });
  return batches;
}

}  // namespace

void measure_forest_importance(const Table& table, const Target& target, const RankOptions& options,
                               const RunContext& context, std::span<FeatureImportance> features) {
  const std::vector<std::vector<ImportanceTotals>> batches = grow_forests(table, target, options, context);
  const auto tree_count = static_cast<double>(options.trees);
  for (std::size_t feature = 0; feature < features.size(); ++feature) {
    const auto compute_mean = [&](double ImportanceTotals::* sum) {
      double total = 0;
      for (const std::vector<ImportanceTotals>& batch : batches) total += batch[feature].*sum;
      return total / tree_count;
    };
    const double accuracy_drop = compute_mean(&ImportanceTotals::accuracy_drop);
    const double variance = compute_mean(&ImportanceTotals::squared_accuracy_drop) - (accuracy_drop * accuracy_drop);
    features[feature][Importance::forest_impurity] = compute_mean(&ImportanceTotals::impurity);
    features[feature][Importance::forest_permutation] = accuracy_drop;
    features[feature][Importance::forest_scaled_permutation] =
        variance > 0 ? accuracy_drop / std::sqrt(variance / tree_count) : accuracy_drop;
    features[feature][Importance::ctree_permutation] = compute_mean(&ImportanceTotals::ctree_accuracy_drop);
  }
}

}  // namespace boxwood::rank
