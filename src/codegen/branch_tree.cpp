#include "codegen/branch_tree.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "boxwood/base/error.hpp"
#include "extract/paths/paths.hpp"

namespace boxwood::exports {
namespace {

Predicate join_predicates(Predicate::Kind kind, Predicate lhs, Predicate rhs) {
  if (lhs.kind != kind) lhs = {.kind = kind, .operands = {std::move(lhs)}};
  lhs.operands.push_back(std::move(rhs));
  return lhs;
}

/// The tree's nodes as branches, which may still share children.
std::vector<BranchNode> make_branch_nodes(const Tree& tree) {
  std::vector<BranchNode> nodes(tree.nodes.size());
  const std::vector<bool> is_reachable = tree.find_reachable_nodes();
  for (std::size_t index = 0; index < nodes.size(); ++index) {
    const TreeNode& node = tree.nodes[index];
    if (!is_reachable[index]) continue;
    if (node.is_leaf()) {
      nodes[index].leaf = static_cast<std::size_t>(node.slot);
      continue;
    }
    nodes[index] = {.true_child = static_cast<std::size_t>(node.left),
                    .false_child = static_cast<std::size_t>(node.right)};
    if (std::optional<Condition> left = make_left_condition(tree, node)) {
      nodes[index].predicate = {Predicate::Kind::single, std::move(*left)};
    } else {
      nodes[index].true_child = nodes[index].false_child =
          node.missing_left ? nodes[index].true_child : nodes[index].false_child;
    }
  }
  return nodes;
}

void invert_branch(BranchNode& node) {
  node.predicate = node.predicate.negate();
  std::swap(node.true_child, node.false_child);
}

/// If a node and its false child share a successor, merges them into one disjunction.
bool merge_false_child(BranchNode& node, const std::vector<BranchNode>& nodes) {
  const BranchNode& child_node = nodes[node.false_child];
  if (node.true_child == node.false_child || child_node.is_leaf() ||
      (child_node.true_child != node.true_child && child_node.false_child != node.true_child))
    return false;
  constexpr std::size_t max_predicate_size = 1000;
  if (node.predicate.size() + child_node.predicate.size() > max_predicate_size) return false;
  node.predicate =
      join_predicates(Predicate::Kind::any, std::move(node.predicate),
                      child_node.true_child == node.true_child ? child_node.predicate : child_node.predicate.negate());
  node.false_child = child_node.true_child == node.true_child ? child_node.false_child : child_node.true_child;
  return true;
}

bool merge_true_child(BranchNode& node, const std::vector<BranchNode>& nodes) {
  const BranchNode& child_node = nodes[node.true_child];
  if (child_node.is_leaf() || (child_node.true_child != node.false_child && child_node.false_child != node.false_child))
    return false;
  invert_branch(node);
  const bool is_merged = merge_false_child(node, nodes);
  invert_branch(node);
  return is_merged;
}

/// Merges the splits into which an importer expanded one predicate, and makes the less nested side the true child.
void simplify_branches(std::vector<BranchNode>& nodes, std::size_t max_ordered_height) {
  std::vector<std::size_t> heights(nodes.size());
  std::vector<std::size_t> nesting_depths(nodes.size());
  for (std::size_t index = nodes.size(); index-- > 0;) {
    BranchNode& node = nodes[index];
    if (node.is_leaf()) continue;
    while (merge_false_child(node, nodes) || merge_true_child(node, nodes)) {
    }
    if (node.true_child == node.false_child) {
      heights[index] = heights[node.true_child];
      nesting_depths[index] = nesting_depths[node.true_child];
      node = BranchNode(nodes[node.true_child]);
      continue;
    }
    heights[index] = 1 + std::max(heights[node.true_child], heights[node.false_child]);
    if (heights[index] > max_ordered_height && nesting_depths[node.true_child] > nesting_depths[node.false_child])
      invert_branch(node);
    nesting_depths[index] = std::max(nesting_depths[node.true_child] + 1, nesting_depths[node.false_child]);
  }
}

}  // namespace

Predicate Predicate::negate() const {
  if (kind == Kind::single) return {kind, negate_condition(condition)};
  Predicate predicate{kind == Kind::all ? Kind::any : Kind::all};
  for (const Predicate& operand : operands) predicate.operands.push_back(operand.negate());
  return predicate;
}

std::size_t Predicate::size() const {
  std::size_t total = kind == Kind::single ? 1 + condition.levels.size() + (condition.or_missing ? 1 : 0) : 0;
  for (const Predicate& operand : operands) total += operand.size();
  return total;
}

Predicate make_rule_predicate(const Rule& rule) {
  Predicate predicate{Predicate::Kind::all};
  for (const Condition& condition : rule.conditions) predicate.operands.push_back({Predicate::Kind::single, condition});
  return predicate;
}

Predicate make_required_predicate(const RuleSet& rules) {
  Predicate predicate{Predicate::Kind::any};
  for (const std::size_t feature : rules.required_features)
    predicate.operands.push_back({Predicate::Kind::single, {feature, Op::is_missing}});
  return predicate;
}

BranchTree make_branch_tree(const RuleSet& rules) {
  BranchTree branches;
  if (!rules.required_features.empty())
    branches = {{.predicate = make_required_predicate(rules), .true_child = 1, .false_child = 2},
                {.leaf = rules.no_prediction_index()}};
  std::size_t position = 0;
  for (; !rules.at(position).conditions.empty(); ++position) {
    branches.push_back({make_rule_predicate(rules.rules[position]), branches.size() + 1, branches.size() + 2});
    branches.push_back({.leaf = position});
  }
  branches.push_back({.leaf = position});
  return branches;
}

BranchTree make_branch_tree(const Tree& tree, std::size_t max_ordered_height) {
  std::vector<BranchNode> shared_nodes = make_branch_nodes(tree);
  simplify_branches(shared_nodes, max_ordered_height);
  BranchTree branches{shared_nodes[0]};
  for (std::size_t index = 0; index < branches.size(); ++index) {
    if (branches[index].is_leaf()) continue;
    if (branches.size() > max_path_count + shared_nodes.size())
      throw InputError("cannot export a tree that expands to more than " + format_count(max_path_count) + " nodes");
    branches.push_back(shared_nodes[std::exchange(branches[index].true_child, branches.size())]);
    branches.push_back(shared_nodes[std::exchange(branches[index].false_child, branches.size())]);
  }
  return branches;
}

std::vector<bool> find_function_roots(const BranchTree& branches, std::size_t leaf_size, std::size_t max_size) {
  std::vector<bool> is_root(branches.size());
  std::vector<std::size_t> sizes(branches.size(), leaf_size);
  for (std::size_t index = branches.size(); index-- > 0;) {
    const BranchNode& node = branches[index];
    if (node.is_leaf()) continue;
    const std::size_t predicate_size = node.predicate.size();
    const bool is_true_child_larger = sizes[node.true_child] > sizes[node.false_child];
    for (const std::size_t child : {is_true_child_larger ? node.true_child : node.false_child,
                                    is_true_child_larger ? node.false_child : node.true_child}) {
      if (predicate_size + sizes[node.true_child] + sizes[node.false_child] <= max_size || branches[child].is_leaf())
        continue;
      is_root[child] = true;
      sizes[child] = 1;
    }
    sizes[index] = predicate_size + sizes[node.true_child] + sizes[node.false_child];
  }
  is_root[0] = true;
  return is_root;
}

}  // namespace boxwood::exports
