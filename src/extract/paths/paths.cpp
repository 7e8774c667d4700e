#include "extract/paths/paths.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <map>
#include <numeric>
#include <utility>

#include "base/text.hpp"
#include "boxwood/base/error.hpp"
#include "rules/conjunction.hpp"

namespace boxwood {
namespace {

constexpr double max_finite_value = std::numeric_limits<double>::max();

using Levels = std::vector<std::uint32_t>;

/// A path from the root, with the rows that follow it.
struct TreePath {
  std::size_t node = 0;
  Conjunction conjunction;
  RowIndices rows;
};

struct LeafRule {
  Rule rule;
  std::size_t support = 0;
};

std::vector<LeafRule> collect_leaf_rules(const TreeEnsemble& model, const Schema& columns, const Table& rows,
                                         const RunContext& context) {
  const Tree& tree = model.trees()[0];
  const std::vector<Rule> predictions = get_leaf_predictions(model);
  const auto positions = match_columns({.features = columns.features, .named = columns.named}, model.schema());
  std::vector<LeafRule> leaves;
  std::vector<TreePath> pending{{.rows = make_row_indices(rows.row_count)}};
  while (!pending.empty()) {
    context.check_cancelled();
    TreePath left = std::move(pending.back());
    pending.pop_back();
    const TreeNode& node = tree.nodes[left.node];
    if (node.is_leaf()) {
      if (leaves.size() == max_path_count)
        throw InputError("the tree has more than " + format_count(max_path_count, "path"));
      LeafRule& leaf =
          leaves.emplace_back(LeafRule{predictions[static_cast<std::size_t>(node.slot)], left.rows.size()});
      leaf.rule.conditions = left.conjunction.conditions();
      continue;
    }
    std::optional<Condition> condition = make_left_condition(tree, node);
    left.node = static_cast<std::size_t>(condition || node.missing_left ? node.left : node.right);
    if (condition) {
      condition->feature = positions[condition->feature].value();
      const Column& column = rows.columns[condition->feature];
      const auto failing =
          std::ranges::partition(left.rows, [&](RowIndex row) { return condition->holds(column[row]); });
      TreePath right{static_cast<std::size_t>(node.right), left.conjunction, {failing.begin(), failing.end()}};
      left.rows.erase(failing.begin(), failing.end());
      const Feature& feature = columns.features[condition->feature];
      if (right.conjunction.add(negate_condition(*condition), feature)) pending.push_back(std::move(right));
      if (!left.conjunction.add(*condition, feature)) continue;
    }
    pending.push_back(std::move(left));
  }
  return leaves;
}

/// The most frequent class, or the mean.
double compute_default_prediction(const std::vector<LeafRule>& leaves, Task task) {
  std::map<double, double> row_counts;
  for (const LeafRule& leaf : leaves) row_counts[leaf.rule.prediction] += static_cast<double>(leaf.support);
  if (task == Task::classification)
    return std::ranges::max_element(row_counts, {}, [](const auto& entry) { return entry.second; })->first;
  double total = 0;
  double rows = 0;
  for (const auto& [prediction, count] : row_counts) {
    total += prediction * count;
    rows += count;
  }
  return round_to_digits(total / std::max(rows, 1.0), 4);
}

}  // namespace

const TreeEnsemble& require_single_tree(const Model& model, const std::string& purpose) {
  const auto* ensemble = dynamic_cast<const TreeEnsemble*>(&model);
  if (ensemble != nullptr && ensemble->trees().size() == 1) return *ensemble;
  throw OptionError(purpose + " needs a single tree, such as the learner cart trains, but the model is " +
                    model.description());
}

std::vector<Rule> get_leaf_predictions(const TreeEnsemble& model) {
  // Predicts with the ensemble itself, on a copy of its tree in which feature 0 selects the leaf by its slot.
  Tree selector = model.trees()[0];
  const std::size_t count = selector.leaf_values.size() / selector.width;
  selector.nodes.clear();
  selector.left_levels.clear();
  std::vector<std::pair<std::size_t, std::size_t>> ranges{{0, count}};
  for (std::size_t index = 0; index < ranges.size(); ++index) {
    const auto [begin, end] = ranges[index];
    const auto child = static_cast<std::int32_t>(ranges.size());
    const std::size_t middle = std::midpoint(begin, end);
    if (end - begin == 1) {
      selector.nodes.push_back({.slot = static_cast<std::int32_t>(begin)});
    } else {
      selector.nodes.push_back(
          {.feature = 0, .left = child, .right = child + 1, .threshold = static_cast<double>(middle - 1)});
      ranges.insert(ranges.end(), {{begin, middle}, {middle, end}});
    }
  }
  std::vector<double> slots(count);
  std::iota(slots.begin(), slots.end(), 0.0);
  Table table;
  table.add(Feature::number("slot"), Column(std::move(slots)));
  const TreeEnsemble by_slot({table.features, model.schema().outcome}, {std::move(selector)}, model.aggregation(), "");
  const RunContext context(1);
  const Scores scores = by_slot.compute_scores(table, context);
  std::vector<Rule> leaves;
  for (const double prediction : by_slot.predict(table, context)) {
    const auto probabilities = std::span(scores.values).subspan(leaves.size() * scores.width, scores.width);
    leaves.push_back({.prediction = prediction});
    if (model.schema().outcome.task == Task::classification)
      leaves.back().class_probabilities.assign(probabilities.begin(), probabilities.end());
  }
  return leaves;
}

std::optional<Condition> make_left_condition(const Tree& tree, const TreeNode& split) {
  const auto feature = static_cast<std::size_t>(split.feature);
  if (split.slot != TreeNode::none) {
    const Levels& levels = tree.left_levels[static_cast<std::size_t>(split.slot)];
    if (!levels.empty()) return Condition{feature, Op::in, 0, levels, split.missing_left};
    return split.missing_left ? std::optional(Condition{feature, Op::is_missing}) : std::nullopt;
  }
  if (split.threshold == infinity)
    return split.missing_left ? std::nullopt : std::optional(Condition{feature, Op::is_not_missing});
  if (split.threshold == -infinity) return Condition{feature, Op::less, -max_finite_value, {}, split.missing_left};
  return Condition{feature, Op::less_equal, split.threshold, {}, split.missing_left};
}

Condition negate_condition(Condition condition) {
  constexpr std::array opposites{Op::greater_equal, Op::greater, Op::less_equal,     Op::less,
                                 Op::not_in,        Op::in,      Op::is_not_missing, Op::is_missing};
  condition.op = opposites.at(static_cast<std::size_t>(condition.op));
  condition.or_missing = !condition.or_missing && (condition.is_comparison() || condition.is_level_test());
  return condition;
}

RuleSet extract_paths(const Model& model, const Schema& columns, const Table& rows, const RunContext& context) {
  std::vector<LeafRule> leaves =
      collect_leaf_rules(require_single_tree(model, "the method paths"), columns, conform(rows, columns), context);
  std::ranges::stable_sort(leaves, std::greater{}, &LeafRule::support);
  RuleSet rules{.schema = columns,
                .otherwise = {.prediction = compute_default_prediction(leaves, columns.outcome.task)},
                .provenance = Provenance{}};
  for (LeafRule& leaf : leaves) rules.rules.push_back(std::move(leaf.rule));
  return rules;
}

}  // namespace boxwood
