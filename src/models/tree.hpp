#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "boxwood/data/table.hpp"

namespace boxwood {

/// A split or a leaf. Splits are on the user's columns and compare in float64: the code that builds a tree has already
/// moved each threshold to the last double that goes left.
struct TreeNode {
  static constexpr std::int32_t none = -1;

  std::int32_t feature = none;  ///< `none` in a leaf
  std::int32_t left = none;     ///< children are stored after their parent
  std::int32_t right = none;
  /// In a leaf, its index among the tree's leaves; in a split on a nominal feature, its index in `left_levels`.
  std::int32_t slot = none;
  double threshold = 0;  ///< on an ordered feature, `x <= threshold` goes left
  bool missing_left = false;

  [[nodiscard]] bool is_leaf() const { return feature == none; }
};

/// Node 0 is the root. Splits may share a child: an importer does that where one test of the source takes several
/// here ("zero goes left"), so a traversal of all paths can visit a node more than once.
struct Tree {
  std::vector<TreeNode> nodes;
  /// Sorted level codes that go left. Every other level goes right, an unseen one too.
  std::vector<std::vector<std::uint32_t>> left_levels;
  /// A leaf adds its `width` values to the ensemble's outputs from `first_output` on.
  std::vector<double> leaf_values;
  std::size_t width = 1;
  std::size_t first_output = 0;
  /// For a single tree from a library that rounds its inputs: per node, the threshold as that library prints it.
  std::vector<double> printed_thresholds;

  [[nodiscard]] bool goes_left(const TreeNode& split, double value) const {
    if (std::isnan(value)) return split.missing_left;
    if (split.slot == TreeNode::none) return value <= split.threshold;
    return std::ranges::binary_search(left_levels[static_cast<std::size_t>(split.slot)],
                                      static_cast<std::uint32_t>(value));
  }

  /// For each node, whether a path from the root leads to it.
  [[nodiscard]] std::vector<bool> find_reachable_nodes() const {
    std::vector<bool> reached(nodes.size());
    reached[0] = true;
    for (std::size_t index = 0; index < nodes.size(); ++index) {
      if (!reached[index] || nodes[index].is_leaf()) continue;
      reached[static_cast<std::size_t>(nodes[index].left)] = true;
      reached[static_cast<std::size_t>(nodes[index].right)] = true;
    }
    return reached;
  }

  [[nodiscard]] std::span<const double> get_leaf_values(const TreeNode& leaf) const {
    return std::span(leaf_values).subspan(static_cast<std::size_t>(leaf.slot) * width, width);
  }

  /// The reference traversal, for a table that conforms to the ensemble's schema.
  [[nodiscard]] const TreeNode& find_leaf(const Table& table, std::size_t row) const {
    const TreeNode* node = nodes.data();
    while (!node->is_leaf()) {
      const double value = table.columns[static_cast<std::size_t>(node->feature)][row];
      node = &nodes[static_cast<std::size_t>(goes_left(*node, value) ? node->left : node->right)];
    }
    return *node;
  }
};

}  // namespace boxwood
