#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "models/split_codes.hpp"

namespace boxwood {

/// A row at this node moves to `child + ((code & mask) > limit)`. A leaf has no mask, and is its own child.
struct PackedNode {
  std::uint32_t offset = 0;  ///< of the node's column within a block of codes
  std::uint32_t child = 0;
  std::int16_t mask = 0;
  std::int16_t limit = 0;
};

/// A leaf of a tree with many outputs. Most leaves of a forest have one non-zero output, which takes a single addition.
struct SparseLeaf {
  static constexpr std::int32_t single_output = -1;

  double value = 0;
  std::uint32_t output = 0;
  std::int32_t slot = single_output;  ///< otherwise, the leaf's slot in the source tree
};

/// One tree, laid out for blocks of coded rows.
///
/// The top nodes, the splits nearest the root, are applied to all rows of a block with vector instructions; a small
/// tree has only top nodes. Each row then continues its traversal from the node where it exits them.
struct PackedTree {
  static constexpr std::size_t max_dense_width = 2;

  std::vector<PackedNode> nodes;
  std::vector<std::uint8_t> top_nodes;  ///< nodes, parents first; their children are below 256 too
  bool has_only_top_nodes = false;
  std::vector<double> values;             ///< the source's `width` per node, up to a width of `max_dense_width`
  std::vector<SparseLeaf> sparse_leaves;  ///< one per node, past that width
  double max_margin_change = 0;           ///< the maximum difference between two outputs of one leaf
  double max_magnitude = 0;               ///< the maximum absolute leaf value

  /// `tree_index` is the tree's index among those that `codes` was built from.
  PackedTree(const Tree& tree, std::size_t tree_index, const SplitCodes& codes, std::size_t stride);
  PackedTree() = default;
};

}  // namespace boxwood
