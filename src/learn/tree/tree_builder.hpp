#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/random.hpp"
#include "learn/tree/binary_feature_bundles.hpp"
#include "learn/tree/pruning.hpp"
#include "learn/tree/split_search.hpp"
#include "learn/tree/tree_limits.hpp"
#include "models/tree.hpp"

namespace boxwood::learn {

/// Grows trees by greedy splits on Gini impurity or squared error. It reuses its scratch space between trees, so each
/// thread needs its own builder; in large nodes it distributes the features over the threads of `context`.
class TreeBuilder {
 public:
  TreeBuilder(const BinnedTable& table, const TreeLimits& limits, const RunContext& context);

  /// Grows a tree on the rows of positive weight. Its leaves hold the mean or the class probabilities. Progress
  /// messages begin with `stage`.
  Tree grow(const TreeTarget& target, Random& random, const std::string& stage);

  /// The rows in each leaf of the last tree, in the order of their slots.
  [[nodiscard]] std::span<const std::span<RowIndex>> leaf_rows() const { return leaf_rows_; }

 private:
  /// A node that is neither a leaf nor split yet.
  struct PendingNode {
    std::size_t node;
    std::size_t depth;
    std::span<RowIndex> rows;
    Split split;
    double gain = 0;
    HistogramCache histograms;

    bool operator<(const PendingNode& other) const {
      return gain != other.gain ? gain < other.gain : node > other.node;
    }
  };

  [[nodiscard]] bool may_split(const PendingNode& pending) const;
  [[nodiscard]] bool should_cache_histograms(const PendingNode& pending) const;
  void expand_node(PendingNode pending, Random& random);
  /// Queues the node that `node_` has summarised, or makes it a leaf if there is no split.
  void enqueue_or_make_leaf(PendingNode pending, const Split* split);
  void make_leaf(std::size_t node, std::span<RowIndex> rows);
  void make_split(PendingNode& pending, Random& random);
  void expand_children(PendingNode& parent, std::size_t left_rows, Random& random);
  void prune(const CostComplexityPruner& pruner);
  const Split* find_split(HistogramCache& histograms, Random& random);
  void search(HistogramCache& histograms, std::span<Split> splits);
  std::size_t partition(std::span<RowIndex> rows, const Split& split);

  const BinnedTable& table_;
  TreeLimits limits_;
  const RunContext& context_;
  std::vector<SplitSearch> searches_;  ///< one per thread
  std::vector<std::size_t> features_;
  std::vector<Split> splits_;
  std::optional<BinaryFeatureBundles> binary_bundles_;  ///< made on first use
  NodeRows node_;
  RowIndices rows_;
  RowIndices right_rows_;
  std::vector<std::uint8_t> bin_goes_left_;
  std::size_t bin_count_;  ///< of all features

  TreeTarget target_;
  bool caches_histograms_ = false;
  std::optional<CostComplexityPruner> pruner_;
  Tree tree_;
  std::vector<PendingNode> pending_nodes_;  ///< a heap if the leaves are limited, and otherwise a stack
  std::vector<std::span<RowIndex>> leaf_rows_;
};

}  // namespace boxwood::learn
