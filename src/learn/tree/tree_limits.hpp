#pragma once

#include <cstddef>
#include <limits>
#include <optional>

#include "learn/shared_options.hpp"

namespace boxwood {

/// How far a tree may grow. With the defaults, it grows until its leaves are pure or cannot be split.
struct TreeLimits {
  static constexpr std::size_t unlimited = std::numeric_limits<std::size_t>::max();

  std::size_t max_depth = unlimited;
  std::size_t max_leaves = unlimited;  ///< the splits that gain most are made first
  std::size_t min_leaf = 1;            ///< in rows, whatever their weights
  std::size_t min_split = 2;
  /// The number of candidate features sampled at each node. If none of them can split it, more are sampled.
  std::optional<std::size_t> features_per_split;
  /// If set, the tree is pruned: a split must lower the risk by more than this fraction of the root's risk.
  std::optional<double> complexity;

  bool prefers_first_feature = false;  ///< a tie goes to the first feature instead of a random one
  /// The gain of a feature with more levels than this is discounted by its expected gain on random labels.
  std::size_t max_unpenalized_levels = 10;
  /// With at most this many levels in a node, every subset is tried. Otherwise prefixes of the sorted levels are tried.
  std::size_t max_exhaustive_levels = 0;
};

/// The limits that apply to each node.
inline OptionTable declare_node_options(TreeLimits& limits) {
  return {
      learn::declare_max_depth(limits.max_depth),
      {"min_samples_leaf", &limits.min_leaf, "Minimum rows in a leaf", "N", {.min = 1}, "--min-leaf"},
      {"min_samples_split", &limits.min_split, "Minimum rows in a node that is split", "N", {.min = 2}, "--min-split"},
      {"max_features",
       &limits.features_per_split,
       "Candidate features per split (default: all; their square root in a classification forest)",
       "N",
       {.min = 1},
       "--features-per-split"}};
}

inline OptionTable declare_options(TreeLimits& limits) {
  return concatenate_options(
      declare_node_options(limits),
      {{"max_leaf_nodes", &limits.max_leaves, "Maximum leaves in a tree", "N", {.min = 2}, "--max-leaves"}});
}

namespace learn {

/// The number of candidate features per split. Throws `OptionError` if `limits` asks for more than `feature_count`.
std::size_t get_features_per_split(const TreeLimits& limits, std::size_t feature_count);

}  // namespace learn
}  // namespace boxwood
