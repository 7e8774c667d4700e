#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "learn/tree/node_rows.hpp"
#include "models/tree.hpp"

namespace boxwood::learn {

/// Cost-complexity pruning (Breiman and others 1984, chapter 3) of a tree as it grows. The risk of a node is the weight
/// that it misclassifies, or its squared error. Each split has a penalty: `complexity` times the risk of the root.
class CostComplexityPruner {
 public:
  CostComplexityPruner(const TreeTarget& target, std::span<RowIndex> root_rows, double complexity);

  /// Nodes are added in the order of their numbers in the tree.
  void add_child(std::size_t parent, std::span<RowIndex> rows);
  [[nodiscard]] std::span<RowIndex> get_rows(std::size_t node) const { return nodes_[node].rows; }

  /// False if a split of this node would be pruned whatever grew below it.
  [[nodiscard]] bool could_keep_split(std::size_t node) const { return nodes_[node].risk_budget > split_penalty_; }

  /// Per node, whether it is still a split, if reached, in the smallest subtree that minimizes risk plus penalty.
  [[nodiscard]] std::vector<bool> find_kept_splits(const Tree& grown) const;

 private:
  struct Node {
    std::span<RowIndex> rows;
    double risk;
    /// The minimum, over this node and its ancestors, of their risk minus the penalties of the splits down to here.
    double risk_budget;
  };

  [[nodiscard]] double compute_risk(std::span<const RowIndex> rows) const;

  TreeTarget target_;
  double unit_ = 0;  ///< the scale of a regression target, so that its squares neither overflow nor underflow
  double split_penalty_ = 0;
  std::vector<Node> nodes_;
};

}  // namespace boxwood::learn
