#include "learn/ctree/ctree.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/random.hpp"
#include "base/text.hpp"
#include "learn/ctree/cut.hpp"
#include "learn/expanded_rows.hpp"
#include "learn/tree/tree_training.hpp"

namespace boxwood {
namespace {

/// Each side of a split has at least this fraction of its node.
constexpr double min_child_fraction = 0.01;
/// If the best feature has no split that is large enough, the next is tried.
constexpr std::size_t max_features_tried = 2;
/// As in partykit, p-values below this count as equal, and the larger statistic wins.
constexpr double min_p_value = 0x1p-511;

std::vector<std::size_t> list_feature_indices(const Table& table) {
  std::vector<std::size_t> features(table.features.size());
  std::iota(features.begin(), features.end(), 0);
  return features;
}

class CtreeGrower {
 public:
  CtreeGrower(const TrainingData& training, const CtreeOptions& options, const RunContext& context)
      : table_(training.table),
        target_(learn::make_tree_target(training)),
        options_(options),
        context_(context),
        random_(training.seed),
        features_(list_feature_indices(table_)),
        features_per_split_(learn::get_features_per_split(options.limits, features_.size())),
        tree_{.nodes = {TreeNode{}}, .width = std::max<std::size_t>(target_.class_count, 1)} {}

  Tree grow() {
    RowIndices rows = make_row_indices(table_.row_count);
    std::erase_if(rows, [&](RowIndex row) { return target_.weights[row] == 0; });
    std::vector<PendingNode> pending{{0, 0, rows}};
    while (!pending.empty()) {
      context_.check_cancelled();
      const PendingNode current = pending.back();
      pending.pop_back();
      const learn::Responses responses(target_, current.rows);
      TreeNode& node = tree_.nodes[current.node];
      if (current.depth == options_.limits.max_depth || !choose_split(responses, node)) {
        node.slot = static_cast<std::int32_t>(tree_.leaf_values.size() / tree_.width);
        responses.append_leaf_value(tree_.leaf_values);
        continue;
      }
      const Column& column = table_.columns[static_cast<std::size_t>(node.feature)];
      const std::span<RowIndex> right =
          std::ranges::stable_partition(current.rows, [&](RowIndex row) { return tree_.goes_left(node, column[row]); });
      const std::size_t left = tree_.nodes.size();
      node.left = static_cast<std::int32_t>(left);
      node.right = node.left + 1;
      tree_.nodes.resize(left + 2);
      pending.push_back({left + 1, current.depth + 1, right});
      pending.push_back({left, current.depth + 1, current.rows.first(current.rows.size() - right.size())});
      if (left % 128 == 127) context_.report_progress("growing a tree: " + format_count(left, "node") + " so far");
    }
    return std::move(tree_);
  }

 private:
  struct PendingNode {
    std::size_t node;
    std::size_t depth;
    std::span<RowIndex> rows;
  };

  /// The significant features, best first.
  std::vector<learn::Association> find_significant_features(const learn::Responses& responses) {
    if (features_per_split_ < features_.size()) random_.shuffle(features_);
    auto tests = learn::test_associations(table_, responses, std::span(features_).first(features_per_split_), context_);
    const double threshold = std::log1p(-options_.alpha);
    std::erase_if(tests, [&](const learn::Association& test) { return !(test.log_confidence > threshold); });
    std::ranges::stable_sort(tests, std::greater{}, [](const learn::Association& test) {
      return std::pair(std::min(test.log_confidence, -min_p_value), test.statistic);
    });
    tests.resize(std::min(tests.size(), max_features_tried));
    return tests;
  }

  /// Sets every field of `node` except its children. Returns false if there is no split.
  bool choose_split(const learn::Responses& responses, TreeNode& node) {
    const double weight = responses.weight() * (1 + 1e-12);
    if (responses.degrees_of_freedom() == 0 || weight < static_cast<double>(options_.limits.min_split)) return false;
    const double min_weight =
        std::max(static_cast<double>(options_.limits.min_leaf), std::ceil(min_child_fraction * responses.weight()));
    for (const learn::Association& test : find_significant_features(responses)) {
      const Feature& feature = table_.features[test.feature];
      std::optional<learn::FeatureCut> cut = find_cut(responses, feature, table_.columns[test.feature], min_weight);
      if (!cut) continue;
      node = {.feature = static_cast<std::int32_t>(test.feature),
              .threshold = cut->threshold,
              .missing_left = cut->missing_left};
      if (feature.is_nominal()) {
        node.slot = static_cast<std::int32_t>(tree_.left_levels.size());
        tree_.left_levels.push_back(std::move(cut->left_levels));
      }
      return true;
    }
    return false;
  }

  const Table& table_;
  learn::TreeTarget target_;
  const CtreeOptions& options_;
  const RunContext& context_;
  Random random_;
  std::vector<std::size_t> features_;
  std::size_t features_per_split_;
  Tree tree_;
};

}  // namespace

Tree grow_ctree(const TrainingData& training, const CtreeOptions& options, const RunContext& context) {
  return CtreeGrower(training, options, context).grow();
}

ModelPtr train_ctree(const TrainingData& training, const CtreeOptions& options, const RunContext& context) {
  return learn::make_single_tree_model(
      grow_ctree(learn::expand_rows(training, context).as_training_data(), options, context), training,
      "a conditional inference tree");
}

std::vector<learn::Association> test_root_associations(const Table& table, const Target& target,
                                                       const RunContext& context) {
  validate_training_data(table, target);
  const std::vector<double> ones(table.row_count, 1);
  const RowIndices rows = make_row_indices(table.row_count);
  return learn::test_associations(table, {learn::make_tree_target({table, target, ones, 0}), rows},
                                  list_feature_indices(table), context);
}

}  // namespace boxwood
