#pragma once

// The common representation of rules and trees from which all code and SQL is generated.

#include <cstddef>
#include <cstdint>
#include <vector>

#include "boxwood/rules/rule_set.hpp"
#include "models/tree.hpp"

namespace boxwood::exports {

/// A single condition, or a conjunction or disjunction of predicates. An empty conjunction is true.
struct Predicate {
  enum class Kind : std::uint8_t { all, any, single };
  Kind kind = Kind::all;
  Condition condition;
  std::vector<Predicate> operands;

  [[nodiscard]] Predicate negate() const;
  /// The approximate number of comparisons.
  [[nodiscard]] std::size_t size() const;
};

/// A leaf, or a branch: if `predicate` then `true_child`, else `false_child`.
struct BranchNode {
  Predicate predicate;
  std::size_t true_child = 0;  ///< 0 in a leaf
  std::size_t false_child = 0;
  std::size_t leaf = 0;  ///< a rule's position, or a leaf's slot in its tree

  [[nodiscard]] bool is_leaf() const { return true_child == 0; }
};

/// The root comes first, and each node after its parent. Code nests only at `true_child`, and branches are
/// inverted so that the nesting depth is logarithmic in the node count, however deep the tree is.
using BranchTree = std::vector<BranchNode>;

/// A row that lacks a required feature reaches a leaf whose position `is_no_prediction`.
BranchTree make_branch_tree(const RuleSet& rules);
inline bool is_no_prediction(const RuleSet& rules, std::size_t position) {
  return position == rules.no_prediction_index();
}

/// The conjunction of the conditions of `rule`.
Predicate make_rule_predicate(const Rule& rule);

/// Whether any of `RuleSet::required_features` is missing.
Predicate make_required_predicate(const RuleSet& rules);

/// A subtree no higher than `max_ordered_height` keeps its left side as `true_child`, which reads best. Throws an
/// `InputError` if the tree shares so many nodes that expanding it exceeds the path limit.
BranchTree make_branch_tree(const Tree& tree, std::size_t max_ordered_height);

/// Per node, whether it is the root of a separate function, so that none holds much more than `max_size` comparisons.
/// The first node always is.
std::vector<bool> find_function_roots(const BranchTree& branches, std::size_t leaf_size, std::size_t max_size);

}  // namespace boxwood::exports
