#include "importance/permutation_importance.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <utility>

namespace boxwood::rank {
namespace {

/// An incremental Fisher-Yates shuffle. It is lazy because few rows reach a split on any given feature.
struct LazyShuffle {
  RowIndices rows;
  std::size_t sampled_count = 0;

  RowIndex next_row(const RowIndices& all_candidates, Random& random) {
    if (sampled_count == 0) rows = all_candidates;
    std::swap(rows[sampled_count], rows[sampled_count + random.next_index(rows.size() - sampled_count)]);
    return rows[sampled_count++];
  }
};

/// The traversal state of `row`, with the value of `feature` read from the row `donor`.
struct PermutedTraversal {
  std::int32_t node;
  std::int32_t feature;
  RowIndex row;
  RowIndex donor;
};

/// A flattened tree for traversals in which one feature is read from another row.
class TreeTraverser {
 public:
  struct FlatNode {
    const double* column = nullptr;  ///< null in a leaf
    double value = 0;                ///< a threshold, NaN in a split on levels, or a leaf's class
    std::uint64_t left_levels = 0;   ///< a bit per level, unless `has_many_levels`
    std::array<std::int32_t, 2> children{};
    std::int32_t feature = TreeNode::none;
    bool missing_left = false;
    bool has_many_levels = false;
  };

  TreeTraverser(const Tree& tree, const Table& table) : tree_(tree) {
    flat_nodes_.reserve(tree.nodes.size());
    for (const TreeNode& node : tree.nodes) {
      FlatNode& flat_node = flat_nodes_.emplace_back(FlatNode{.value = node.threshold,
                                                              .children = {node.right, node.left},
                                                              .feature = node.feature,
                                                              .missing_left = node.missing_left});
      if (node.is_leaf()) {
        const std::span<const double> probabilities = tree.get_leaf_values(node);
        flat_node.value = static_cast<double>(std::ranges::max_element(probabilities) - probabilities.begin());
        continue;
      }
      flat_node.column = table.columns[node.feature].values().data();
      if (node.slot == TreeNode::none) continue;
      flat_node.value = missing_value;
      flat_node.has_many_levels = table.features[node.feature].levels.size() > last_level_bit;
      if (flat_node.has_many_levels) continue;
      for (const std::uint32_t level : tree.left_levels[node.slot]) flat_node.left_levels |= 1ULL << level;
    }
  }

  [[nodiscard]] const FlatNode& get_node(std::int32_t node) const { return flat_nodes_[node]; }

  /// Branchless in the value, so that the processor can pipeline the traversals of several rows.
  [[nodiscard]] std::int32_t get_child(std::int32_t node, RowIndex row) const {
    const FlatNode& flat_node = flat_nodes_[node];
    const double value = flat_node.column[row];
    if (flat_node.has_many_levels) return flat_node.children[tree_.goes_left(tree_.nodes[node], value) ? 1 : 0];
    // Missing values map to the last bit, which is never set.
    const double capped = value < last_level_bit ? value : last_level_bit;
    const auto level = static_cast<std::uint32_t>(capped > 0 ? capped : 0);
    return flat_node
        .children[(flat_node.left_levels >> level & 1U) | static_cast<std::uint64_t>(value <= flat_node.value) |
                  static_cast<std::uint64_t>(std::isnan(value) & flat_node.missing_left)];
  }

  /// Advances all traversals to their leaves, interleaved one level at a time.
  void advance_to_leaves(std::span<PermutedTraversal> traversals) const {
    RowIndices active;
    for (RowIndex index = 0; index < traversals.size(); ++index) {
      if (flat_nodes_[traversals[index].node].column != nullptr) active.push_back(index);
    }
    while (!active.empty()) {
      std::size_t active_count = 0;
      for (const RowIndex index : active) {
        PermutedTraversal& traversal = traversals[index];
        const std::array rows{traversal.row, traversal.donor};
        traversal.node =
            get_child(traversal.node, rows[flat_nodes_[traversal.node].feature == traversal.feature ? 1 : 0]);
        active[active_count] = index;
        active_count += static_cast<std::size_t>(flat_nodes_[traversal.node].column != nullptr);
      }
      active.resize(active_count);
    }
  }

 private:
  static constexpr std::uint32_t last_level_bit = 63;

  const Tree& tree_;
  std::vector<FlatNode> flat_nodes_;
};

/// The permutation of one feature, and its effect on the current row.
struct FeaturePermutation {
  LazyShuffle shuffle;
  std::size_t row_number = 0;  ///< of the last row that reached a split on the feature
  RowIndex donor = 0;
  bool has_diverged = false;
};

}  // namespace

std::vector<double> compute_accuracy_drops(const Tree& tree, const Table& table, std::span<const double> labels,
                                           const RowIndices& rows, Random& random) {
  const TreeTraverser traverser(tree, table);
  std::vector<double> drops(table.columns.size());
  std::vector<FeaturePermutation> permutations(drops.size());
  constexpr std::size_t traversal_batch_size = 256;
  std::vector<std::int32_t> path;
  std::vector<PermutedTraversal> traversals;
  std::size_t row_number = 0;
  for (const RowIndex row : rows) {
    ++row_number;
    path.assign(1, 0);
    while (traverser.get_node(path.back()).column != nullptr) path.push_back(traverser.get_child(path.back(), row));
    const double was_correct = traverser.get_node(path.back()).value == labels[row] ? 1 : 0;
    // The prediction can change only from the first split at which the donor's value leaves the row's own path.
    for (std::size_t depth = 0; depth + 1 < path.size(); ++depth) {
      const std::int32_t feature = traverser.get_node(path[depth]).feature;
      FeaturePermutation& permutation = permutations[feature];
      if (std::exchange(permutation.row_number, row_number) != row_number) {
        permutation.donor = permutation.shuffle.next_row(rows, random);
        permutation.has_diverged = false;
      }
      if (permutation.has_diverged) continue;
      const std::int32_t next = traverser.get_child(path[depth], permutation.donor);
      permutation.has_diverged = next != path[depth + 1];
      if (!permutation.has_diverged) continue;
      drops[feature] += was_correct;
      traversals.push_back({next, feature, row, permutation.donor});
    }
    if (traversals.size() < traversal_batch_size && row_number < rows.size()) continue;
    traverser.advance_to_leaves(traversals);
    for (const PermutedTraversal& traversal : traversals)
      drops[traversal.feature] -= traverser.get_node(traversal.node).value == labels[traversal.row] ? 1 : 0;
    traversals.clear();
  }
  for (double& drop : drops) drop /= static_cast<double>(std::max<std::size_t>(rows.size(), 1));
  return drops;
}

}  // namespace boxwood::rank
