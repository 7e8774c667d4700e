#include "models/model_hash.hpp"

#include <array>

#include "base/hash.hpp"
#include "models/dimlp_ensemble.hpp"
#include "models/level_pruning.hpp"
#include "models/tree_ensemble.hpp"

namespace boxwood {
namespace {

void add_all(Hash& hash, const auto& values) {
  for (const auto& value : values) hash.add(value);
}

/// Hashes bottom-up, so the result is independent of the storage order of nodes. Levels omitted on saving are ignored.
std::uint64_t compute_tree_hash(const Tree& tree, const std::vector<Feature>& features, const LevelMasks& masks) {
  std::vector<std::uint64_t> hashes(tree.nodes.size());
  for (std::size_t node_index = hashes.size(); node_index-- > 0;) {
    const TreeNode& node = tree.nodes[node_index];
    Hash hash;
    if (node.is_leaf()) {
      if (node.slot != TreeNode::none) add_all(hash, tree.get_leaf_values(node));
    } else {
      add_all(hash, std::array{node.feature, node.missing_left ? 1 : 0});
      for (const std::int32_t child : {node.left, node.right}) hash.add(hashes[static_cast<std::size_t>(child)]);
      if (node.slot == TreeNode::none) {
        hash.add(node.threshold);
      } else {
        const auto feature = static_cast<std::size_t>(node.feature);
        for (const std::uint32_t level : tree.left_levels[static_cast<std::size_t>(node.slot)]) {
          if (masks[feature][level]) hash.add(features[feature].levels[level]);
        }
      }
    }
    hashes[node_index] = hash.value();
  }
  return hashes.front();
}

void add_trees(Hash& hash, const TreeEnsemble& ensemble) {
  const LevelMasks masks = find_distinguished_levels(ensemble);
  for (const Tree& tree : ensemble.trees()) {
    hash.add(compute_tree_hash(tree, ensemble.schema().features, masks) + tree.first_output);
  }
  const OutputAggregation& combination = ensemble.aggregation();
  add_all(hash, combination.base);
  add_all(hash, combination.weights);
  add_all(hash, std::array{combination.scale, combination.boundary});
  add_all(hash, std::array{static_cast<int>(combination.aggregate), static_cast<int>(combination.link)});
}

void add_networks(Hash& hash, const DimlpEnsemble& ensemble) {
  for (const dimlp::NetworkInput& input : ensemble.inputs())
    add_all(hash, std::array{input.mean, input.standard_deviation});
  for (const dimlp::Network& network : ensemble.networks()) {
    for (const dimlp::Layer* layer : {&network.diagonal, &network.hidden, &network.output}) {
      for (std::size_t source = 0; source <= layer->sources; ++source) {
        for (const float weight : std::span(layer->row(source), layer->units)) hash.add(double{weight});
      }
    }
  }
}

}  // namespace

std::string compute_model_hash(const Model& model, std::span<const double> predictions) {
  constexpr std::size_t digits = 16;
  Hash hash;
  for (const Feature& feature : model.schema().features) hash.add(feature.name);
  if (const auto* trees = dynamic_cast<const TreeEnsemble*>(&model)) {
    add_trees(hash, *trees);
  } else if (const auto* networks = dynamic_cast<const DimlpEnsemble*>(&model)) {
    add_networks(hash, *networks);
  } else {
    add_all(hash, predictions);
    return "answers-" + hash.format_hex(digits);
  }
  return hash.format_hex(digits);
}

}  // namespace boxwood
