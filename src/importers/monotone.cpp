#include "importers/monotone.hpp"

#include <algorithm>
#include <limits>

#include "models/ensemble_validation.hpp"

namespace boxwood {
namespace {

struct DirectionFlags {
  bool may_increase = false;
  bool may_decrease = false;
};

void update_direction_flags(const Tree& tree, std::vector<DirectionFlags>& flags) {
  std::vector<std::ranges::min_max_result<double>> leaf_ranges(tree.nodes.size());
  for (std::size_t index = tree.nodes.size(); index-- > 0;) {
    const TreeNode& node = tree.nodes[index];
    if (node.is_leaf()) {
      leaf_ranges[index] = {tree.get_leaf_values(node).back(), tree.get_leaf_values(node).back()};
      continue;
    }
    const auto left = leaf_ranges[static_cast<std::size_t>(node.left)];
    const auto right = leaf_ranges[static_cast<std::size_t>(node.right)];
    leaf_ranges[index] = {std::min(left.min, right.min), std::max(left.max, right.max)};
    const bool on_levels = node.slot != TreeNode::none;
    if (!on_levels && node.threshold == std::numeric_limits<double>::infinity()) continue;  // separates only NaN
    DirectionFlags& feature_flags = flags[static_cast<std::size_t>(node.feature)];
    feature_flags.may_increase = feature_flags.may_increase || on_levels || left.min < right.max;
    feature_flags.may_decrease = feature_flags.may_decrease || on_levels || left.max > right.min;
  }
}

}  // namespace

bool has_single_score(const EnsembleBuilder& builder) {
  const OutputAggregation& aggregation = builder.aggregation;
  return aggregation.base.size() == 1 || (aggregation.base.size() == 2 && aggregation.aggregate == Aggregate::mean &&
                                          aggregation.link == Link::identity);
}

std::vector<int> infer_monotone_directions(const EnsembleBuilder& builder) {
  if (!has_single_score(builder)) return {};
  check_ensemble(builder.schema, builder.trees, builder.aggregation);
  std::vector<DirectionFlags> flags(builder.schema.features.size());
  for (const Tree& tree : builder.trees) update_direction_flags(tree, flags);
  std::vector<int> directions(flags.size());
  std::ranges::transform(flags, directions.begin(), [](const DirectionFlags& feature_flags) {
    return (feature_flags.may_increase ? 1 : 0) - (feature_flags.may_decrease ? 1 : 0);
  });
  return directions;
}

void retain_verified_directions(EnsembleBuilder& builder, std::span<const int> declared) {
  check_monotone(builder.schema, declared);
  builder.monotone = declared.empty() ? std::vector<int>{} : infer_monotone_directions(builder);
  for (std::size_t index = 0; index < builder.monotone.size(); ++index) {
    if (builder.monotone[index] != declared[index]) builder.monotone[index] = 0;
  }
}

}  // namespace boxwood
