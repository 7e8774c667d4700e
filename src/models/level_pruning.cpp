#include "models/level_pruning.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "data/level_matcher.hpp"

namespace boxwood {
namespace {

/// Booleans have fixed levels, and those of a one-hot group are column names.
bool has_data_levels(const Feature& feature) {
  return feature.kind == FeatureKind::category && feature.indicators.empty();
}

LevelMasks make_level_masks(const Schema& schema) {
  LevelMasks masks;
  masks.reserve(schema.features.size());
  for (const Feature& feature : schema.features) masks.emplace_back(feature.levels.size(), !has_data_levels(feature));
  return masks;
}

bool has_equal_leaves(const Tree& tree, const TreeNode& split) {
  const TreeNode& left = tree.nodes[static_cast<std::size_t>(split.left)];
  const TreeNode& right = tree.nodes[static_cast<std::size_t>(split.right)];
  return left.is_leaf() && right.is_leaf() &&
         std::ranges::equal(tree.get_leaf_values(left), tree.get_leaf_values(right));
}

/// A level can first diverge from an unseen one only at a split that an unseen level reaches.
void mark_listed_levels(const Tree& tree, std::int32_t feature, std::vector<bool>& mask) {
  std::vector<bool> is_reached(tree.nodes.size());
  is_reached[0] = true;
  for (std::size_t index = 0; index < tree.nodes.size(); ++index) {
    const TreeNode& node = tree.nodes[index];
    if (!is_reached[index] || node.is_leaf()) continue;
    is_reached[static_cast<std::size_t>(node.right)] = true;
    if (node.feature != feature) {
      is_reached[static_cast<std::size_t>(node.left)] = true;
    } else if (!has_equal_leaves(tree, node)) {
      for (const std::uint32_t level : tree.left_levels[static_cast<std::size_t>(node.slot)]) mask[level] = true;
    }
  }
}

template <class Value>
void filter_by_mask(std::vector<Value>& values, const std::vector<bool>& mask) {
  std::vector<Value> retained;
  for (std::size_t index = 0; index < values.size(); ++index) {
    if (mask[index]) retained.push_back(std::move(values[index]));
  }
  values = std::move(retained);
}

/// A schema without the masked-out levels, and the new index of each retained level.
struct PrunedSchema {
  PrunedSchema(Schema source, LevelMasks source_masks, const std::vector<bool>& is_read)
      : schema(std::move(source)), masks(std::move(source_masks)), new_levels(masks.size()) {
    for (std::size_t index = 0; index < masks.size(); ++index) {
      Feature& feature = schema.features[index];
      std::vector<bool>& mask = masks[index];
      const auto omits_levels = [&] { return std::find(mask.begin(), mask.end(), false) != mask.end(); };
      if (is_read[index] && omits_levels()) mark_confusable_levels(feature, mask);
      std::uint32_t count = 0;
      for (const bool is_retained : mask) new_levels[index].push_back(is_retained ? count++ : count);
      if (!omits_levels()) continue;
      filter_by_mask(feature.levels, mask);
      feature.ordered = false;
      feature.has_omitted_levels = is_changed = true;
    }
  }

  Schema schema;
  LevelMasks masks;
  std::vector<std::vector<std::uint32_t>> new_levels;
  bool is_changed = false;
};

void renumber_levels(Tree& tree, const PrunedSchema& pruned) {
  const auto old_lists = std::exchange(tree.left_levels, {});
  for (TreeNode& node : tree.nodes) {
    if (node.is_leaf() || node.slot == TreeNode::none) continue;
    const auto feature = static_cast<std::size_t>(node.feature);
    std::vector<std::uint32_t>& levels = tree.left_levels.emplace_back();
    for (const std::uint32_t level : old_lists[static_cast<std::size_t>(node.slot)]) {
      if (pruned.masks[feature][level]) levels.push_back(pruned.new_levels[feature][level]);
    }
    node.slot = static_cast<std::int32_t>(tree.left_levels.size() - 1);
  }
}

}  // namespace

LevelMasks find_distinguished_levels(const TreeEnsemble& ensemble) {
  const std::vector<Feature>& features = ensemble.schema().features;
  LevelMasks masks = make_level_masks(ensemble.schema());
  for (const CategoryCoding& coding : ensemble.input_policy().codings) {
    if (!coding.has_labels()) masks[coding.feature].assign(masks[coding.feature].size(), true);  // "0", "1", ...
  }
  std::vector<bool> is_complete(masks.size());
  for (const Tree& tree : ensemble.trees()) {
    std::set<std::size_t> tested;
    for (const TreeNode& node : tree.nodes) {
      const auto feature = static_cast<std::size_t>(node.feature);
      if (!node.is_leaf() && !is_complete[feature] && has_data_levels(features[feature])) tested.insert(feature);
    }
    for (const std::size_t feature : tested) {
      std::vector<bool>& mask = masks[feature];
      mark_listed_levels(tree, static_cast<std::int32_t>(feature), mask);
      is_complete[feature] = std::find(mask.begin(), mask.end(), false) == mask.end();
    }
  }
  return masks;
}

std::shared_ptr<const TreeEnsemble> prune_levels(const TreeEnsemble& ensemble) {
  PrunedSchema pruned(ensemble.schema(), find_distinguished_levels(ensemble), ensemble.get_used_features());
  if (!pruned.is_changed) return nullptr;
  std::vector<Tree> trees = ensemble.trees();
  for (Tree& tree : trees) renumber_levels(tree, pruned);
  InputPolicy policy = ensemble.input_policy();
  for (CategoryCoding& coding : policy.codings) filter_by_mask(coding.codes, pruned.masks[coding.feature]);
  return std::make_shared<TreeEnsemble>(std::move(pruned.schema), std::move(trees), ensemble.aggregation(),
                                        ensemble.description(), ensemble.get_monotone_constraints(), std::move(policy));
}

std::shared_ptr<const DimlpEnsemble> prune_levels(const DimlpEnsemble& ensemble) {
  LevelMasks masks = make_level_masks(ensemble.schema());
  std::vector<bool> is_read(masks.size());
  std::vector<dimlp::NetworkInput> inputs = ensemble.inputs();
  for (const dimlp::NetworkInput& input : inputs) {
    is_read[input.feature] = true;
    if (input.encoding == dimlp::NetworkInput::Encoding::level) masks[input.feature][input.level] = true;
  }
  PrunedSchema pruned(ensemble.schema(), std::move(masks), is_read);
  if (!pruned.is_changed) return nullptr;
  for (dimlp::NetworkInput& input : inputs) {
    if (input.encoding == dimlp::NetworkInput::Encoding::level)
      input.level = pruned.new_levels[input.feature][input.level];
  }
  return std::make_shared<DimlpEnsemble>(std::move(pruned.schema), std::move(inputs), ensemble.networks(),
                                         ensemble.description());
}

}  // namespace boxwood
