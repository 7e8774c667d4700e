#include "models/ensemble_validation.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <string>

#include "base/text.hpp"
#include "boxwood/base/error.hpp"

namespace boxwood {
namespace {

bool are_all_finite(std::span<const double> values) {
  return std::ranges::all_of(values, [](double value) { return std::isfinite(value); });
}

bool is_valid_index(std::int32_t index, std::size_t count) {
  return index >= 0 && static_cast<std::size_t>(index) < count;
}

/// The error message for an invalid node, or null.
const char* find_node_error(const Schema& schema, const Tree& tree, std::size_t node_index, std::size_t leaf_count) {
  const TreeNode& node = tree.nodes[node_index];
  if (node.is_leaf()) return is_valid_index(node.slot, leaf_count) ? nullptr : "is a leaf without values";
  if (!is_valid_index(node.feature, schema.features.size())) return "tests a feature that is out of range";
  for (const std::int32_t child : {node.left, node.right}) {
    if (!is_valid_index(child, tree.nodes.size())) return "has a child that is out of range";
    if (is_valid_index(child, node_index + 1)) return "has a child that precedes it, as in a cycle";
  }
  const Feature& feature = schema.features[static_cast<std::size_t>(node.feature)];
  if (node.slot == TreeNode::none) {
    if (feature.kind == FeatureKind::category) return "has a threshold on a category";
    return std::isnan(node.threshold) ? "has a threshold that is not a number" : nullptr;
  }
  if (!feature.is_nominal()) return "lists levels of a feature that has none";
  if (!is_valid_index(node.slot, tree.left_levels.size())) return "has a list of levels that is out of range";
  const std::vector<std::uint32_t>& levels = tree.left_levels[static_cast<std::size_t>(node.slot)];
  return levels.empty() || levels.back() < feature.levels.size() ? nullptr : "lists a level that is out of range";
}

void check_tree(const Schema& schema, const Tree& tree, std::size_t tree_index, std::size_t output_count) {
  const auto fail = [&](const std::string& error) { throw InputError("tree " + std::to_string(tree_index) + error); };
  if (tree.nodes.empty()) fail(" has no node");
  if (tree.width == 0 || tree.width > output_count || tree.first_output > output_count - tree.width) {
    fail(" adds to an output that is out of range");
  }
  if (!are_all_finite(tree.leaf_values)) fail(" has a leaf value that is not a finite number");
  for (const auto& levels : tree.left_levels) {
    if (!std::ranges::is_sorted(levels)) fail(" has a list of levels that is not sorted");
  }
  const std::size_t leaf_count = tree.leaf_values.size() / tree.width;
  for (std::size_t node_index = 0; node_index < tree.nodes.size(); ++node_index) {
    if (const char* error = find_node_error(schema, tree, node_index, leaf_count))
      fail(", node " + std::to_string(node_index) + " " + error);
  }
}

bool is_link_compatible(Link link, std::size_t output_count, const Outcome& outcome) {
  const bool is_regression = outcome.task == Task::regression;
  const std::size_t class_count = outcome.classes.size();
  switch (link) {
    case Link::identity:
      return output_count == (is_regression ? 1 : class_count);
    case Link::logistic:
      return output_count == 1 && (is_regression || class_count == 2);
    case Link::softmax:
      return !is_regression && output_count == class_count;
    case Link::logistic_per_class:
      return !is_regression && output_count == class_count && output_count > 1;
    case Link::step:
    case Link::probability:
      return !is_regression && output_count == 1 && class_count == 2;
    default:
      return is_regression && output_count == 1;
  }
}

}  // namespace

void check_ensemble(const Schema& schema, std::span<const Tree> trees, const OutputAggregation& combination) {
  const std::size_t output_count = combination.base.size();
  if (output_count == 0 || !is_link_compatible(combination.link, output_count, schema.outcome)) {
    throw InputError("the trees have " + format_count(output_count, "output") +
                     ", which does not match the link and classes");
  }
  if (!are_all_finite(combination.base) || !std::isfinite(combination.boundary)) {
    throw InputError("the base score or the class boundary is not a finite number");
  }
  if (!std::isfinite(combination.scale) || combination.scale <= 0) throw InputError("scale is not a finite number > 0");
  if (combination.single_precision && combination.aggregate != Aggregate::sum) {
    throw InputError("only a sum of trees can be in single precision");
  }
  if (combination.aggregate == Aggregate::weighted_median &&
      (output_count != 1 || trees.empty() || combination.weights.size() != trees.size() ||
       !are_all_finite(combination.weights))) {
    throw InputError("a weighted median needs one output, and one finite weight per tree");
  }
  for (std::size_t index = 0; index < trees.size(); ++index) check_tree(schema, trees[index], index, output_count);
}

void check_monotone(const Schema& schema, std::span<const int> directions) {
  if (directions.empty()) return;
  const auto is_direction = [](int direction) { return direction >= -1 && direction <= 1; };
  if (directions.size() != schema.features.size() || !std::ranges::all_of(directions, is_direction)) {
    throw InputError("its monotone constraints are not one of -1, 0 and 1 for each feature");
  }
}

}  // namespace boxwood
