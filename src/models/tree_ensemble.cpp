#include "models/tree_ensemble.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "models/ensemble_validation.hpp"
#include "models/packed_trees.hpp"

namespace boxwood {
namespace {

/// `sorted_leaves` is scratch space.
double compute_weighted_median(std::span<const double> values, std::span<const double> weights,
                               std::vector<std::pair<double, double>>& sorted_leaves) {
  sorted_leaves.resize(values.size());
  for (std::size_t index = 0; index < values.size(); ++index) sorted_leaves[index] = {values[index], weights[index]};
  std::ranges::sort(sorted_leaves);
  double total = 0;
  for (auto& [value, weight] : sorted_leaves) weight = total += weight;
  for (const auto& [value, cumulative_weight] : sorted_leaves) {
    if (cumulative_weight >= 0.5 * total) return value;
  }
  return sorted_leaves.back().first;
}

}  // namespace

TreeEnsemble::TreeEnsemble(Schema schema, std::vector<Tree> trees, OutputAggregation aggregation,
                           std::string description, std::vector<int> monotone, InputPolicy policy)
    : Model(std::move(schema)),
      trees_(std::move(trees)),
      aggregation_(std::move(aggregation)),
      description_(std::move(description)),
      monotone_(std::move(monotone)),
      policy_(std::move(policy)),
      tree_counts_(aggregation_.base.size()),
      used_features_(this->schema().features.size()) {
  check_ensemble(this->schema(), trees_, aggregation_);
  check_monotone(this->schema(), monotone_);
  check_input_policy(this->schema(), policy_);
  if (std::ranges::count(monotone_, 0) == std::ssize(monotone_)) monotone_.clear();
  for (const Tree& tree : trees_) {
    for (std::size_t index = 0; index < tree.width; ++index) ++tree_counts_[tree.first_output + index];
    for (const TreeNode& node : tree.nodes) {
      if (!node.is_leaf()) used_features_[static_cast<std::size_t>(node.feature)] = true;
    }
  }
}

std::optional<std::vector<FeatureUsage>> TreeEnsemble::get_feature_usage() const {
  std::vector<FeatureUsage> uses(schema().features.size());
  for (const Tree& tree : trees_) {
    const std::vector<bool> reachable = tree.find_reachable_nodes();
    for (std::size_t index = 0; index < tree.nodes.size(); ++index) {
      const TreeNode& node = tree.nodes[index];
      if (node.is_leaf() || !reachable[index]) continue;
      FeatureUsage& use = uses[static_cast<std::size_t>(node.feature)];
      use.used = true;
      if (node.slot == TreeNode::none && std::isfinite(node.threshold)) use.cuts.push_back(node.threshold);
    }
  }
  for (FeatureUsage& use : uses) std::ranges::sort(use.cuts);
  return uses;
}

std::vector<double> TreeEnsemble::compute_row_outputs(const Table& table, std::size_t row) const {
  const bool is_median = aggregation_.aggregate == Aggregate::weighted_median;
  const auto round_to_precision = [&](double value) {
    return aggregation_.single_precision ? static_cast<float>(value) : value;
  };
  std::vector<double> sums(is_median ? trees_.size() : aggregation_.base.size());
  if (aggregation_.aggregate == Aggregate::sum)
    std::ranges::transform(aggregation_.base, sums.begin(), round_to_precision);
  for (std::size_t index = 0; index < trees_.size(); ++index) {
    const Tree& tree = trees_[index];
    std::size_t output = is_median ? index : tree.first_output;
    for (const double value : tree.get_leaf_values(tree.find_leaf(table, row))) {
      sums[output] = round_to_precision(sums[output] + round_to_precision(value));
      ++output;
    }
  }
  finalize_outputs(sums);
  return sums;
}

void TreeEnsemble::finalize_outputs(std::vector<double>& sums) const {
  const std::vector<double>& base = aggregation_.base;
  if (aggregation_.aggregate == Aggregate::mean) {
    for (std::size_t first = 0; first < sums.size(); first += base.size()) {
      for (std::size_t index = 0; index < base.size(); ++index) {
        sums[first + index] = base[index] + (sums[first + index] / std::max(tree_counts_[index], 1.0));
      }
    }
  } else if (aggregation_.aggregate == Aggregate::weighted_median) {
    std::vector<std::pair<double, double>> sorted_leaves;
    const std::size_t rows = sums.size() / trees_.size();
    for (std::size_t row = 0; row < rows; ++row) {
      const auto leaves = std::span(sums).subspan(row * trees_.size(), trees_.size());
      sums[row] = base[0] + compute_weighted_median(leaves, aggregation_.weights, sorted_leaves);
    }
    sums.resize(rows);
  }
}

std::shared_ptr<const PackedTrees> TreeEnsemble::get_packed_trees(const RunContext& context) const {
  if (packed_is_set_) return packed_;
  std::shared_ptr<const PackedTrees> packed_trees;
  if (auto codes = SplitCodes::create(schema(), trees_, context)) {
    packed_trees = std::make_shared<const PackedTrees>(trees_, aggregation_, std::move(*codes), context);
  }
  if (!packed_is_claimed_.exchange(true)) {  // threads that race all pack, and the first one's is kept
    packed_ = packed_trees;
    packed_is_set_ = true;
  }
  return packed_trees;
}

void TreeEnsemble::compute_outputs(const Table& table, bool class_only, const RunContext& context,
                                   const OutputSink& sink) const {
  constexpr std::size_t min_packed_rows = 12;
  constexpr std::size_t row_granularity = 256;
  const std::size_t rows = table.row_count;
  const std::shared_ptr<const PackedTrees> packed_trees = rows >= min_packed_rows ? get_packed_trees(context) : nullptr;
  if (packed_trees == nullptr) {
    context.parallel_blocks(rows, 64, [&](std::size_t begin, std::size_t end) {
      for (std::size_t row = begin; row < end; ++row) sink(row, compute_row_outputs(table, row));
    });
    return;
  }
  // No row's result depends on its block, so a short table can be split evenly among the threads.
  const std::size_t per_thread = (1 + ((rows - 1) / (context.threads() * row_granularity))) * row_granularity;
  context.parallel_blocks(rows, std::min(per_thread, packed_trees->block_rows()),
                          [&](std::size_t begin, std::size_t end) {
                            std::vector<double> sums = packed_trees->compute_sums(table, begin, end, class_only);
                            finalize_outputs(sums);
                            sink(begin, sums);
                          });
}

Scores TreeEnsemble::predict_scores(const Table& table, const RunContext& context) const {
  const Outcome& outcome = schema().outcome;
  const std::size_t width = outcome.task == Task::regression ? 1 : outcome.classes.size();
  const std::size_t output_count = aggregation_.base.size();
  Scores scores{width, std::vector<double>(table.row_count * width)};
  compute_outputs(table, false, context, [&](std::size_t row, std::span<const double> outputs) {
    for (std::size_t first = 0; first < outputs.size(); first += output_count, ++row) {
      aggregation_.apply_link(outputs.subspan(first, output_count),
                              std::span(scores.values).subspan(row * width, width));
    }
  });
  return scores;
}

std::vector<double> TreeEnsemble::predict_rows(const Table& table, const RunContext& context) const {
  if (schema().outcome.task == Task::regression) return predict_scores(table, context).values;
  const std::size_t output_count = aggregation_.base.size();
  std::vector<double> predictions(table.row_count);
  compute_outputs(table, true, context, [&](std::size_t row, std::span<const double> outputs) {
    for (std::size_t first = 0; first < outputs.size(); first += output_count, ++row) {
      predictions[row] = aggregation_.select_class(outputs.subspan(first, output_count));
    }
  });
  return predictions;
}

}  // namespace boxwood
