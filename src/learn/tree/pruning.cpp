#include "learn/tree/pruning.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

namespace boxwood::learn {

CostComplexityPruner::CostComplexityPruner(const TreeTarget& target, std::span<RowIndex> root_rows, double complexity)
    : target_(target), unit_(std::numeric_limits<double>::min()) {
  for (const RowIndex row : root_rows) unit_ = std::max(unit_, std::abs(target.labels[row]));
  const double risk = compute_risk(root_rows);
  constexpr double rounding = 1e-12;  // a split that exactly breaks even is pruned on every platform
  split_penalty_ = (complexity + rounding) * risk;
  nodes_.push_back({root_rows, risk, risk});
}

void CostComplexityPruner::add_child(std::size_t parent, std::span<RowIndex> rows) {
  const double risk = compute_risk(rows);
  nodes_.push_back({rows, risk, std::min(risk, nodes_[parent].risk_budget - split_penalty_)});
}

double CostComplexityPruner::compute_risk(std::span<const RowIndex> rows) const {
  if (target_.class_count > 0) {
    std::vector<double> weights(target_.class_count);
    for (const RowIndex row : rows) weights[static_cast<std::size_t>(target_.labels[row])] += target_.weights[row];
    *std::ranges::max_element(weights) = 0;
    return std::accumulate(weights.begin(), weights.end(), 0.0);
  }
  double weight = 0;
  double sum = 0;
  for (const RowIndex row : rows) {
    weight += target_.weights[row];
    sum += target_.weights[row] * (target_.labels[row] / unit_);
  }
  double squares = 0;
  for (const RowIndex row : rows) {
    const double residual = (target_.labels[row] / unit_) - (sum / weight);
    squares += target_.weights[row] * residual * residual;
  }
  return squares;
}

std::vector<bool> CostComplexityPruner::find_kept_splits(const Tree& grown) const {
  std::vector<bool> kept(nodes_.size());
  std::vector<double> costs(nodes_.size());
  for (std::size_t index = nodes_.size(); index-- > 0;) {
    const TreeNode& node = grown.nodes[index];
    costs[index] = nodes_[index].risk;
    if (node.is_leaf()) continue;
    const double subtree_cost =
        split_penalty_ + costs[static_cast<std::size_t>(node.left)] + costs[static_cast<std::size_t>(node.right)];
    kept[index] = subtree_cost < costs[index];
    costs[index] = std::min(costs[index], subtree_cost);
  }
  return kept;
}

}  // namespace boxwood::learn
