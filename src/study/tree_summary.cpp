#include "study/tree_summary.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "extract/paths/paths.hpp"

namespace boxwood {
namespace {

/// A side with more levels than this, and more than its sibling, is written as `not in` the sibling's levels.
constexpr std::size_t max_listed_levels = 3;

std::vector<std::uint32_t> collect_levels(const Column& column, const RowIndices& rows) {
  std::set<std::uint32_t> levels;
  for (const RowIndex row : rows) {
    if (!std::isnan(column[row])) levels.insert(static_cast<std::uint32_t>(column[row]));
  }
  return {levels.begin(), levels.end()};
}

Condition restrict_to_observed_values(Condition condition, const Column& column, const RowIndices& branch_rows,
                                      const RowIndices& sibling_rows) {
  condition.or_missing =
      condition.or_missing && std::ranges::any_of(branch_rows, [&](RowIndex row) { return std::isnan(column[row]); });
  if (!condition.is_level_test()) return condition;
  const std::vector<std::uint32_t> inside = collect_levels(column, branch_rows);
  const std::vector<std::uint32_t> outside = collect_levels(column, sibling_rows);
  if (inside.empty()) return {condition.feature, Op::is_missing};
  if (outside.empty()) return {condition.feature, Op::is_not_missing};
  const bool lists_inside = inside.size() <= std::max(max_listed_levels, outside.size());
  condition.op = lists_inside ? Op::in : Op::not_in;
  condition.levels = lists_inside ? inside : outside;
  return condition;
}

/// Removes the levels with fewer than `min_level_rows` rows in `column`, and returns their count.
std::size_t omit_rare_levels(Condition& condition, const Column& column) {
  constexpr std::ptrdiff_t min_level_rows = 5;
  return std::erase_if(condition.levels, [&](std::uint32_t level) {
    return std::ranges::count(column.values(), static_cast<double>(level)) < min_level_rows;
  });
}

struct PendingBranch {
  const TreeNode* node;
  RowIndices rows;
  BranchSummary branch;
};

}  // namespace

std::vector<BranchSummary> summarise_tree(const Tree& tree, const Table& table, const Target& target) {
  std::vector<BranchSummary> branches;
  std::vector<PendingBranch> pending{{tree.nodes.data(), make_row_indices(table.row_count), {}}};
  while (!pending.empty()) {
    auto [node, rows, branch] = std::move(pending.back());
    pending.pop_back();
    branch.row_count = rows.size();
    if (branch.condition)
      branch.omitted_level_count = omit_rare_levels(*branch.condition, table.columns[branch.condition->feature]);
    if (node->is_leaf()) {
      const std::span<const double> probabilities = tree.get_leaf_values(*node);
      branch.prediction = std::ranges::max_element(probabilities) - probabilities.begin();
      branch.correct_count = std::ranges::count(gather(target.labels, rows), static_cast<double>(*branch.prediction));
    }
    if (node->is_leaf() || branch.condition) branches.push_back(branch);
    if (node->is_leaf()) continue;

    const Column& column = table.columns[node->feature];
    RowIndices left;
    RowIndices right;
    for (const RowIndex row : rows) (tree.goes_left(*node, column[row]) ? left : right).push_back(row);
    const Condition condition = make_left_condition(tree, *node).value();
    const std::size_t depth = branch.condition ? branch.depth + 1 : 0;
    pending.push_back({&tree.nodes[node->right],
                       right,
                       {depth, restrict_to_observed_values(negate_condition(condition), column, right, left)}});
    pending.push_back(
        {&tree.nodes[node->left], left, {depth, restrict_to_observed_values(condition, column, left, right)}});
  }
  return branches;
}

}  // namespace boxwood
