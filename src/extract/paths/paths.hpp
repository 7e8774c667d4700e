#pragma once

#include <optional>
#include <vector>

#include "boxwood/rules/rule_set.hpp"
#include "models/tree_ensemble.hpp"

namespace boxwood {

/// Splits may share children, so a small tree can have any number of paths. A tree with more is rejected.
inline constexpr std::size_t max_path_count = 2'000'000;

/// The model as one tree. Throws an `OptionError` that names `purpose` if it is anything else.
const TreeEnsemble& require_single_tree(const Model& model, const std::string& purpose);

/// For each leaf of a single tree, by its slot: the prediction and the class probabilities, as a rule without
/// conditions.
std::vector<Rule> get_leaf_predictions(const TreeEnsemble& model);

/// The condition under which a row goes left, with a finite threshold. There is none if all rows go one way.
std::optional<Condition> make_left_condition(const Tree& tree, const TreeNode& split);

/// The condition that holds exactly where this one fails.
Condition negate_condition(Condition condition);

/// The method `paths`: one rule for each leaf that a row can reach, with the bounds on a feature merged. They never
/// overlap and give the tree's prediction on every row, so `otherwise` is never reached.
///
/// `rows` are the model's columns as the user names them, from `select_model_columns`. Rules that cover more of them
/// come first, and ties keep the order of a left-first traversal.
RuleSet extract_paths(const Model& model, const Schema& columns, const Table& rows, const RunContext& context);

}  // namespace boxwood
