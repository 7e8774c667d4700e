#include "importers/onnx_trees.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "base/text.hpp"
#include "importers/transform_folding.hpp"

namespace boxwood {
namespace {

/// Numbered as in the operator `TreeEnsemble`.
enum class NodeMode : std::uint8_t { less_equal, less, greater_equal, greater, equal, not_equal, member, leaf };

/// A node of any tree; children are indices into the list of all nodes.
struct FlatNode {
  NodeMode mode = NodeMode::leaf;
  std::int32_t feature = 0;
  std::size_t if_true = 0;
  std::size_t if_false = 0;
  bool missing_true = false;
  std::vector<double> values;  ///< the threshold or the members; in a leaf, an output and its weight for each vote
};

struct FlatTrees {
  std::vector<FlatNode> nodes;
  std::vector<std::size_t> roots;
};

std::vector<std::int32_t> get_integer_attribute(const OnnxNode& node, const std::string& key) {
  return to_integers(node[key].numbers, key);
}

/// The splits' own fields, which both generations of the operators name identically.
std::vector<FlatNode> read_split_fields(const OnnxNode& node, const std::vector<NodeMode>& modes,
                                        std::span<const double> values) {
  const std::vector<std::int32_t> features = get_integer_attribute(node, "nodes_featureids");
  const std::vector<double>& missing = node["nodes_missing_value_tracks_true"].numbers;
  check_same_length({modes.size(), features.size(), values.size(), missing.empty() ? modes.size() : missing.size()});
  std::vector<FlatNode> nodes(modes.size());
  for (std::size_t index = 0; index < nodes.size(); ++index) {
    if (modes[index] == NodeMode::leaf) continue;
    const bool missing_true = modes[index] == NodeMode::not_equal || (!missing.empty() && missing[index] != 0);
    nodes[index] = {
        .mode = modes[index], .feature = features[index], .missing_true = missing_true, .values = {values[index]}};
  }
  return nodes;
}

FlatTrees read_keyed_nodes(const OnnxNode& node, const std::string& leaf_prefix) {
  constexpr std::array<std::string_view, 8> names{"BRANCH_LEQ", "BRANCH_LT",  "BRANCH_GTE", "BRANCH_GT",
                                                  "BRANCH_EQ",  "BRANCH_NEQ", "BRANCH_EQ",  "LEAF"};
  std::vector<NodeMode> modes;
  for (const std::string_view name : node["nodes_modes"].strings) {
    const auto* found = std::ranges::find(names, name);
    if (found == names.end()) throw UnsupportedModelError("it has nodes of the mode " + quote(name));
    modes.push_back(static_cast<NodeMode>(found - names.begin()));
  }
  FlatTrees flat{read_split_fields(node, modes, node["nodes_values"].numbers)};
  const auto trees = get_integer_attribute(node, "nodes_treeids");
  const auto ids = get_integer_attribute(node, "nodes_nodeids");
  const auto if_true = get_integer_attribute(node, "nodes_truenodeids");
  const auto if_false = get_integer_attribute(node, "nodes_falsenodeids");
  check_same_length({modes.size(), trees.size(), ids.size(), if_true.size(), if_false.size()});

  const auto make_key = [](std::uint32_t tree, std::uint32_t id) { return std::uint64_t{tree} << 32U | id; };
  std::unordered_map<std::uint64_t, std::size_t> node_indices(modes.size());
  std::unordered_set<std::int32_t> seen_trees;
  for (std::size_t index = 0; index < modes.size(); ++index) {
    if (!node_indices.emplace(make_key(trees[index], ids[index]), index).second)
      throw InputError("two nodes have the same id");
    if (seen_trees.insert(trees[index]).second) flat.roots.push_back(index);
  }
  const auto find_node = [&](std::int32_t tree, std::int32_t id) {
    const auto found = node_indices.find(make_key(tree, id));
    if (found != node_indices.end()) return found->second;
    throw InputError("in tree " + std::to_string(tree) + ", node " + std::to_string(id) + " is out of range");
  };
  for (std::size_t index = 0; index < modes.size(); ++index) {
    if (modes[index] == NodeMode::leaf) continue;
    flat.nodes[index].if_true = find_node(trees[index], if_true[index]);
    flat.nodes[index].if_false = find_node(trees[index], if_false[index]);
  }

  const auto vote_trees = get_integer_attribute(node, leaf_prefix + "_treeids");
  const auto vote_nodes = get_integer_attribute(node, leaf_prefix + "_nodeids");
  const auto outputs = get_integer_attribute(node, leaf_prefix + "_ids");
  const std::vector<double>& weights = node[leaf_prefix + "_weights"].numbers;
  check_same_length({vote_trees.size(), vote_nodes.size(), outputs.size(), weights.size()});
  for (std::size_t index = 0; index < weights.size(); ++index) {
    FlatNode& leaf = flat.nodes[find_node(vote_trees[index], vote_nodes[index])];
    if (leaf.mode == NodeMode::leaf)
      leaf.values.insert(leaf.values.end(), {static_cast<double>(outputs[index]), weights[index]});
  }
  return flat;
}

FlatTrees read_indexed_nodes(const OnnxNode& node) {
  std::vector<NodeMode> modes;
  for (const std::int32_t code : get_integer_attribute(node, "nodes_modes")) {
    if (code < 0 || code > static_cast<int>(NodeMode::member))
      throw UnsupportedModelError("it has nodes of an unknown mode");
    modes.push_back(static_cast<NodeMode>(code));
  }
  FlatTrees flat{read_split_fields(node, modes, node["nodes_splits"].numbers)};
  const auto outputs = get_integer_attribute(node, "leaf_targetids");
  const std::vector<double>& weights = node["leaf_weights"].numbers;
  check_same_length({outputs.size(), weights.size()});
  const auto check_index = [](std::int32_t index, std::size_t count) {
    if (static_cast<std::size_t>(index) >= count) throw InputError("a child or a root is out of range");
    return static_cast<std::size_t>(index);
  };
  for (const auto& [side, child] : {std::pair("true", &FlatNode::if_true), std::pair("false", &FlatNode::if_false)}) {
    const auto ids = get_integer_attribute(node, "nodes_" + std::string(side) + "nodeids");
    const auto is_leaf = get_integer_attribute(node, "nodes_" + std::string(side) + "leafs");
    check_same_length({modes.size(), ids.size(), is_leaf.size()});
    for (std::size_t node_index = 0; node_index < modes.size(); ++node_index) {
      const std::size_t index = check_index(ids[node_index], is_leaf[node_index] != 0 ? weights.size() : modes.size());
      flat.nodes[node_index].*child = is_leaf[node_index] != 0 ? flat.nodes.size() : index;
      if (is_leaf[node_index] != 0)
        flat.nodes.push_back({.values = {static_cast<double>(outputs[index]), weights[index]}});
    }
  }
  const std::vector<double>& members = node["membership_values"].numbers;
  auto next = members.begin();
  for (FlatNode& split : flat.nodes) {
    if (split.mode != NodeMode::member) continue;
    if (next == members.end()) throw InputError("a node lacks its set of members");
    const auto end = std::find_if(next, members.end(), [](double value) { return std::isnan(value); });
    split.values.assign(next, end);
    next = end == members.end() ? end : end + 1;
  }
  for (const std::int32_t root : get_integer_attribute(node, "tree_roots"))
    flat.roots.push_back(check_index(root, modes.size()));
  return flat;
}

/// The split at `index` has its true child on the left. It becomes a test of `values`, in one node or in several.
void set_split_condition(Tree& tree, std::size_t index, NodeMode mode, std::vector<double> values) {
  TreeNode& split = tree.nodes[index];
  if (mode == NodeMode::greater_equal || mode == NodeMode::greater || mode == NodeMode::equal ||
      mode == NodeMode::member)
    swap_children(split);
  if (mode == NodeMode::less_equal || mode == NodeMode::greater) {
    split.threshold = values[0];
  } else if (mode == NodeMode::less || mode == NodeMode::greater_equal) {
    set_strict_threshold(split, values[0]);
  } else {
    if (!std::ranges::all_of(values, [](double value) { return std::isfinite(value); })) {
      throw UnsupportedModelError("it tests for equality with infinity or NaN");
    }
    std::ranges::sort(values);
    values.erase(std::unique(values.begin(), values.end()), values.end());
    std::vector<double> cuts;
    for (const double value : values) {
      cuts.insert(cuts.end(), {std::nextafter(value, -std::numeric_limits<double>::infinity()), value});
    }
    make_alternating_splits(tree, index, cuts);
  }
}

/// Extracts the trees from the list of all nodes.
class OnnxTreeReader {
 public:
  OnnxTreeReader(FlatTrees flat, std::size_t outputs)
      : flat_(std::move(flat)),
        output_count_(outputs),
        node_trees_(flat_.nodes.size(), none),
        local_indices_(flat_.nodes.size()) {}

  /// Finds the nodes and the width of the next tree.
  Tree make_tree_skeleton(std::size_t index) { return make_empty_tree(members_.emplace_back(collect_nodes(index))); }

  Tree fill_tree(std::size_t index, Tree tree) {
    const std::vector<std::size_t>& members = members_[index];
    std::vector<double> values(tree.width);
    for (const std::size_t member : members) {
      const FlatNode& node = flat_.nodes[member];
      if (node.mode != NodeMode::leaf) {
        tree.nodes.push_back(
            make_split(node.feature, local_indices_[node.if_true], local_indices_[node.if_false], node.missing_true));
        continue;
      }
      std::ranges::fill(values, 0);
      for (std::size_t position = 0; position < node.values.size(); position += 2) {
        values[get_output_index(node.values[position]) - tree.first_output] += node.values[position + 1];
      }
      tree.nodes.push_back(add_leaf(tree, values));
    }
    for (std::size_t position = 0; position < members.size(); ++position) {
      const FlatNode& node = flat_.nodes[members[position]];
      if (node.mode != NodeMode::leaf) set_split_condition(tree, position, node.mode, node.values);
    }
    sort_nodes_topologically(tree, 0, true);
    return tree;
  }

 private:
  static constexpr std::size_t none = SIZE_MAX;

  std::vector<std::size_t> collect_nodes(std::size_t index) {
    std::vector<std::size_t> members;
    const auto visit_node = [&](std::size_t node) {
      if (node_trees_[node] == index) return;
      if (node_trees_[node] != none) throw InputError("it shares a node with another tree");
      node_trees_[node] = index;
      local_indices_[node] = static_cast<std::int32_t>(members.size());
      members.push_back(node);
    };
    visit_node(flat_.roots[index]);
    for (std::size_t done = 0; done < members.size();) {
      const FlatNode& node = flat_.nodes[members[done++]];
      if (node.mode == NodeMode::leaf) continue;
      visit_node(node.if_true);
      visit_node(node.if_false);
    }
    return members;
  }

  [[nodiscard]] std::size_t get_output_index(double id) const {
    if (id < 0 || id >= static_cast<double>(std::max<std::size_t>(output_count_, 2))) {
      throw InputError("a leaf's output is out of range");
    }
    return output_count_ == 1 ? 0 : static_cast<std::size_t>(id);
  }

  /// A tree that only ever votes for one output has leaves of one value.
  Tree make_empty_tree(const std::vector<std::size_t>& members) {
    std::size_t lowest = output_count_ - 1;
    std::size_t highest = 0;
    for (const std::size_t member : members) {
      const FlatNode& node = flat_.nodes[member];
      for (std::size_t index = 0; node.mode == NodeMode::leaf && index < node.values.size(); index += 2) {
        lowest = std::min(lowest, get_output_index(node.values[index]));
        highest = std::max(highest, get_output_index(node.values[index]));
      }
    }
    Tree tree = lowest == highest ? Tree{.first_output = lowest} : Tree{.width = output_count_};
    leaf_value_count_ += (members.size() + 1) / 2 * tree.width;
    check_leaf_values(leaf_value_count_);
    return tree;
  }

  FlatTrees flat_;
  std::size_t output_count_;
  std::vector<std::size_t> node_trees_;
  std::vector<std::int32_t> local_indices_;
  std::vector<std::vector<std::size_t>> members_;  ///< per tree
  std::size_t leaf_value_count_ = 0;
};

}  // namespace

void read_onnx_trees(const OnnxNode& node, std::size_t outputs, EnsembleBuilder& builder) {
  FlatTrees flat = node.operation == "TreeEnsemble"
                       ? read_indexed_nodes(node)
                       : read_keyed_nodes(node, node.operation == "TreeEnsembleClassifier" ? "class" : "target");
  const std::size_t count = flat.roots.size();
  if (count == 0) throw InputError("it has no trees");
  OnnxTreeReader reader(std::move(flat), outputs);
  EnsembleBuilder skeletons;
  read_trees(skeletons, count, [&](std::size_t index) { return reader.make_tree_skeleton(index); });
  read_trees(builder, count, [&](std::size_t index) { return reader.fill_tree(index, skeletons.trees[index]); });
}

}  // namespace boxwood
