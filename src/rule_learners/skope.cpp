#include "rule_learners/skope.hpp"

#include <algorithm>
#include <atomic>
#include <map>
#include <tuple>
#include <utility>
#include <vector>

#include "base/text.hpp"
#include "boxwood/base/error.hpp"
#include "boxwood/data/folds.hpp"
#include "extract/paths/paths.hpp"
#include "learn/expanded_rows.hpp"
#include "learn/tree/tree_builder.hpp"
#include "learn/tree/tree_training.hpp"
#include "rule_learners/postprocessing.hpp"

namespace boxwood {
namespace {

/// A rule, with sums over the trees that found it.
struct SkopeCandidate {
  std::vector<Condition> conditions;
  double precision = 0;
  double recall = 0;
  double tree_count = 1;

  [[nodiscard]] double f1() const { return 2 * precision * recall / (precision + recall) / tree_count; }
};

double choose_positive_class(const TrainingData& training, const std::optional<std::string>& name) {
  const Outcome& outcome = training.target.outcome;
  if (outcome.task == Task::regression || outcome.classes.size() > 2) {
    throw InputError(
        "Only binary classification is supported. Skope-Rules describes one of two classes, but " +
        quote(outcome.name) +
        (outcome.classes.empty() ? " is a regression target" : " has " + format_count(outcome.classes.size())) +
        "; binarize the target, or use ruleset");
  }
  if (name) {
    if (const auto found = find_class(outcome, *name)) return static_cast<double>(*found);
    throw OptionError("positive is " + quote(*name) + ", which is not a class of " + quote(outcome.name) + "; " +
                      suggest_name(*name, outcome.classes));
  }
  double weight_difference = 0;
  for (std::size_t row = 0; row < training.weights.size(); ++row)
    weight_difference += training.target.labels[row] == 0 ? training.weights[row] : -training.weights[row];
  return weight_difference >= 0 ? 1 : 0;
}

std::vector<Condition> get_path_conditions(const Tree& tree, std::int32_t node) {
  std::vector<Condition> path;
  for (std::int32_t node_index = node; node_index-- > 0;) {
    const TreeNode& split = tree.nodes[static_cast<std::size_t>(node_index)];
    if (split.left != node && split.right != node) continue;
    if (const auto left = make_left_condition(tree, split))
      path.push_back(split.left == node ? *left : negate_condition(*left));
    node = node_index;
  }
  std::ranges::reverse(path);
  return path;
}

/// The leaves that reach `min_precision` and `min_recall` on the rows whose weight in `bag` is 0.
std::vector<SkopeCandidate> select_leaves(const Tree& tree, const TrainingData& training, std::span<const double> bag,
                                          double positive, const SkopeOptions& options) {
  struct LeafCounts {
    std::size_t rows = 0;
    double weight = 0;
    double positive_weight = 0;
  };
  std::vector<LeafCounts> leaf_counts(tree.nodes.size());
  double positives = 0;
  for (std::size_t row = 0; row < bag.size(); ++row) {
    if (bag[row] > 0) continue;
    LeafCounts& leaf = leaf_counts[static_cast<std::size_t>(&tree.find_leaf(training.table, row) - tree.nodes.data())];
    const double row_positive_weight = training.target.labels[row] == positive ? training.weights[row] : 0;
    leaf = {leaf.rows + 1, leaf.weight + training.weights[row], leaf.positive_weight + row_positive_weight};
    positives += row_positive_weight;
  }
  std::vector<SkopeCandidate> leaves;
  for (std::size_t node = 0; node < leaf_counts.size(); ++node) {
    const auto [rows, weight, positive_weight] = leaf_counts[node];
    if (rows < 2 || positive_weight / weight < options.min_precision ||
        positive_weight / positives < options.min_recall)
      continue;
    leaves.push_back({get_path_conditions(tree, static_cast<std::int32_t>(node)), positive_weight / weight,
                      positive_weight / positives});
  }
  return leaves;
}

/// Rules with the same conditions, in any order, become one.
std::vector<SkopeCandidate> merge_duplicates(std::vector<std::vector<SkopeCandidate>> per_tree, const Table& table) {
  using ConditionKey = std::tuple<std::size_t, Op, double, std::vector<std::uint32_t>, bool>;
  const ConditionSimplifier simplifier(table);
  std::map<std::vector<ConditionKey>, std::size_t> indices;
  std::vector<SkopeCandidate> merged;
  for (std::vector<SkopeCandidate>& leaves : per_tree) {
    for (SkopeCandidate& leaf : leaves) {
      leaf.conditions = simplifier.simplify(leaf.conditions);
      std::vector<ConditionKey> keys;
      keys.reserve(leaf.conditions.size());
      for (const Condition& condition : leaf.conditions)
        keys.emplace_back(condition.feature, condition.op, condition.threshold, condition.levels, condition.or_missing);
      std::ranges::sort(keys);
      const auto [entry, is_new] = indices.emplace(std::move(keys), merged.size());
      if (is_new) {
        merged.push_back(std::move(leaf));
        continue;
      }
      SkopeCandidate& earlier = merged[entry->second];
      earlier.precision += leaf.precision;
      earlier.recall += leaf.recall;
      ++earlier.tree_count;
    }
  }
  return merged;
}

std::vector<SkopeCandidate> collect_candidates(const TrainingData& training, double positive,
                                               const SkopeOptions& options, const RunContext& context) {
  const learn::BinnedTable table = learn::bin_features(training, learn::ensemble_bins, context);
  const std::size_t rows = training.table.row_count;
  std::vector<std::vector<SkopeCandidate>> per_tree(2 * options.tree_pairs);
  std::atomic<std::size_t> next = 0;
  context.parallel_for(std::min(context.threads(), per_tree.size()), [&](std::size_t /*worker*/) {
    learn::TreeBuilder builder(table, {.max_depth = options.depth}, context);
    std::vector<double> bag;
    for (std::size_t index = next++; index < per_tree.size(); index = next++) {
      context.check_cancelled();
      Random random = Random::for_task(training.seed, index);
      bag.assign(rows, 0);
      for (const RowIndex row : sample_rows(rows, std::max<std::size_t>(rows * 4 / 5, 1), random.next()))
        bag[row] = training.weights[row];
      const std::string stage = "growing tree " + format_count(index + 1) + " of " + format_count(per_tree.size());
      const Tree tree = builder.grow({training.target.labels, bag, 2}, random, stage);
      per_tree[index] = select_leaves(tree, training, bag, positive, options);
    }
  });
  std::vector<SkopeCandidate> candidates = merge_duplicates(std::move(per_tree), training.table);
  std::ranges::stable_sort(candidates, std::greater{}, &SkopeCandidate::f1);
  return candidates;
}

}  // namespace

ModelPtr train_skope(const TrainingData& training, const SkopeOptions& options, const RunContext& context) {
  const double positive = choose_positive_class(training, options.positive);
  const learn::ExpandedRows expanded = learn::expand_and_sort_rows(training, context);
  const std::vector<std::string>& classes = training.target.outcome.classes;
  Provenance provenance{.method = "skope",
                        .model = "Skope-Rules on " + format_count(2 * options.tree_pairs, "tree"),
                        .options = {{"trees", std::to_string(options.tree_pairs)},
                                    {"max_depth", std::to_string(options.depth)},
                                    {"min_precision", format_round_trip(options.min_precision)},
                                    {"min_recall", format_round_trip(options.min_recall)}}};
  RuleSet rules{.schema = training.schema()};
  if (classes.size() == 2) {
    rules.otherwise.prediction = 1 - positive;
    for (SkopeCandidate& candidate : collect_candidates(expanded.as_training_data(), positive, options, context))
      rules.rules.push_back({std::move(candidate.conditions), positive});
    if (rules.rules.empty()) {
      provenance.unmet_targets.push_back("No rule for " + quote(classes[static_cast<std::size_t>(positive)]) +
                                         " reached a precision of " + format_percent(options.min_precision) +
                                         " with a recall of " + format_percent(options.min_recall) +
                                         "; lower one of them.");
    }
  }
  rules.provenance = std::move(provenance);
  return make_rule_model(std::move(rules), expanded.as_training_data(), context);
}

}  // namespace boxwood
