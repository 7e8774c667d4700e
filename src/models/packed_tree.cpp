#include "models/packed_tree.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <ranges>

namespace boxwood {
namespace {

/// The reachable splits, parents first. The top nodes, which root the largest subtrees, precede all others.
struct SplitOrder {
  std::vector<std::uint32_t> splits;
  std::size_t top_split_count = 0;
};

SplitOrder order_splits(const Tree& tree, bool is_wide) {
  // A top node costs about 1/40 of a scalar traversal step, or twice that with 16-bit codes.
  const std::size_t max_splits_all_top = is_wide ? 100 : 127;
  const std::size_t max_top_splits = is_wide ? 31 : 63;

  SplitOrder order;
  const std::vector<bool> reachable = tree.find_reachable_nodes();
  for (std::uint32_t node_index = 0; node_index < tree.nodes.size(); ++node_index) {
    if (reachable[node_index] && !tree.nodes[node_index].is_leaf()) order.splits.push_back(node_index);
  }
  order.top_split_count = order.splits.size();
  if (order.splits.size() <= max_splits_all_top) return order;

  std::vector<double> subtree_sizes(tree.nodes.size());
  for (const auto node_index : std::views::reverse(order.splits)) {
    const TreeNode& split = tree.nodes[node_index];
    subtree_sizes[node_index] =
        1 + subtree_sizes[static_cast<std::size_t>(split.left)] + subtree_sizes[static_cast<std::size_t>(split.right)];
  }
  std::vector<double> sizes = gather(subtree_sizes, order.splits);
  const auto first_outside = sizes.begin() + static_cast<std::ptrdiff_t>(max_top_splits);
  std::ranges::nth_element(sizes, first_outside, std::greater{});
  const auto lower_splits = std::ranges::stable_partition(
      order.splits, [&](auto node_index) { return subtree_sizes[node_index] > *first_outside; });
  order.top_split_count = order.splits.size() - lower_splits.size();
  return order;
}

SparseLeaf make_sparse_leaf(const TreeNode& leaf, std::span<const double> values) {
  if (std::ranges::count(values, 0.0) + 1 != std::ssize(values)) return {.slot = leaf.slot};
  const auto found = std::ranges::find_if(values, [](double value) { return value != 0; });
  return {*found, static_cast<std::uint32_t>(found - values.begin())};
}

}  // namespace

PackedTree::PackedTree(const Tree& tree, std::size_t tree_index, const SplitCodes& codes, std::size_t stride) {
  const SplitOrder order = order_splits(tree, codes.is_wide());
  has_only_top_nodes = order.top_split_count == order.splits.size();

  // The two children of a split are adjacent. A child with several parents gets a node under each.
  std::vector<std::uint32_t> source{0};
  source.reserve((2 * order.splits.size()) + 1);
  std::vector<std::uint32_t> first_child(tree.nodes.size());
  for (const std::uint32_t node_index : order.splits) {
    first_child[node_index] = static_cast<std::uint32_t>(source.size());
    source.push_back(static_cast<std::uint32_t>(tree.nodes[node_index].left));
    source.push_back(static_cast<std::uint32_t>(tree.nodes[node_index].right));
  }

  nodes.resize(source.size());
  const bool is_dense = tree.width <= max_dense_width;
  values.resize(is_dense ? source.size() * tree.width : 0);
  sparse_leaves.resize(is_dense ? 0 : source.size());
  for (std::uint32_t node_index = 0; node_index < source.size(); ++node_index) {
    const TreeNode& node = tree.nodes[source[node_index]];
    if (!node.is_leaf()) {
      const CodePredicate test = codes.get_predicate(tree_index, source[node_index], node.missing_left);
      nodes[node_index] = {static_cast<std::uint32_t>(test.column * stride), first_child[source[node_index]], test.mask,
                           test.limit};
      if (nodes[node_index].child < 2 * order.top_split_count)
        top_nodes.push_back(static_cast<std::uint8_t>(node_index));
      continue;
    }
    nodes[node_index].child = node_index;
    std::span<const double> leaf = tree.get_leaf_values(node);
    if (is_dense) {
      std::ranges::copy(leaf, &values[node_index * tree.width]);
    } else {
      sparse_leaves[node_index] = make_sparse_leaf(node, leaf);
    }
    const auto [low, high] = is_dense || sparse_leaves[node_index].slot != SparseLeaf::single_output
                                 ? std::ranges::minmax(leaf)
                                 : std::ranges::minmax({0.0, sparse_leaves[node_index].value});
    max_margin_change = std::max(max_margin_change, high - low);
    max_magnitude = std::max({max_magnitude, -low, high});
  }
}

}  // namespace boxwood
