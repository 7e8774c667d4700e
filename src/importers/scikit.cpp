#include "importers/scikit.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

#include "base/text.hpp"
#include "importers/allow_list.hpp"

namespace boxwood {
namespace {

using Family = ScikitModel::Family;
constexpr std::size_t words_per_split = 8;

/// Whether a split of the kind `hash` sends a code left: the lowest bit of the hash "lowbias32" of `seed ^ code`.
bool hashes_left(std::uint32_t seed, std::uint32_t code) {
  std::uint32_t bits = seed ^ code;
  bits = (bits ^ (bits >> 16U)) * 0x7feb352dU;
  bits = (bits ^ (bits >> 15U)) * 0x846ca68bU;
  return ((bits ^ (bits >> 16U)) & 1U) != 0;
}

OutputAggregation make_boosting_aggregation(const ScikitModel& model) {
  check_known("loss", model.loss, "log_loss exponential squared_error absolute_error huber quantile poisson gamma");
  OutputAggregation aggregation{.base = model.initial_scores};
  if (model.schema.outcome.task == Task::regression) {
    if (model.loss == "poisson" || model.loss == "gamma") aggregation.link = Link::exponential;
    return aggregation;
  }
  aggregation.link = model.initial_scores.size() == 1 ? Link::logistic : Link::softmax;
  if (model.loss == "exponential") aggregation.scale = 2;
  // GradientBoosting alone gives a score of exactly 0 to the second class.
  if (model.family == Family::gradient_boosting) aggregation.boundary = -std::numeric_limits<double>::denorm_min();
  return aggregation;
}

OutputAggregation make_aggregation(const ScikitModel& model) {
  const std::size_t class_count = model.schema.outcome.classes.size();
  if (model.family == Family::average) {
    return {.aggregate = Aggregate::mean, .base = std::vector<double>(std::max<std::size_t>(class_count, 1))};
  }
  if (model.family != Family::adaboost) return make_boosting_aggregation(model);
  if (class_count == 0) return {.aggregate = Aggregate::weighted_median, .base = {0}, .weights = model.weights};
  if (class_count == 1) return {.link = Link::softmax, .base = {0}};
  const double total = std::accumulate(model.weights.begin(), model.weights.end(), 0.0);
  if (class_count == 2) return {.link = Link::logistic, .base = {0}, .scale = 2 / total};
  return {.link = Link::softmax,
          .base = std::vector<double>(class_count),
          .scale = 1 / (total * static_cast<double>(class_count - 1))};
}

/// Turns the trees into boxwood's, one after another.
class ScikitTreeReader {
 public:
  ScikitTreeReader(const ScikitModel& model, std::size_t outputs)
      : model_(model),
        outputs_(outputs),
        boosted_(model.family == Family::gradient_boosting || model.family == Family::histogram_boosting),
        stored_width_(boosted_ ? 1 : std::max<std::size_t>(model.schema.outcome.classes.size(), 1)) {}

  Tree read_tree(std::size_t index) {
    const std::span<const double> values = model_.values[index];
    const std::size_t count = values.size() / stored_width_;
    if (node_ + count > model_.left.size()) throw InputError("the trees have fewer nodes than values");
    const double weight = model_.weights.empty() ? 1 : model_.weights.at(index);
    Tree tree{.width = boosted_ ? 1 : outputs_, .first_output = boosted_ ? index % outputs_ : 0};
    if (model_.values.size() == 1) std::ranges::copy(model_.threshold, std::back_inserter(tree.printed_thresholds));
    tree.nodes.reserve(count);
    tree.leaf_values.reserve((count / 2 + 1) * tree.width);
    for (std::size_t node_index = 0; node_index < count; ++node_index, ++node_) {
      tree.nodes.push_back(model_.left[node_] > 0
                               ? read_split(tree, index)
                               : read_leaf(tree, values.subspan(node_index * stored_width_, stored_width_), weight));
    }
    return tree;
  }

 private:
  TreeNode read_leaf(Tree& tree, std::span<const double> stored, double weight) const {
    const TreeNode node = add_leaf(tree, stored.first(tree.width));
    const std::span<double> values = std::span(tree.leaf_values).last(tree.width);
    if (boosted_) {
      values[0] *= weight;
    } else if (model_.family == Family::adaboost && stored.size() > 1) {
      const auto chosen = static_cast<std::size_t>(std::ranges::max_element(stored) - stored.begin());
      std::ranges::fill(values, -1 / static_cast<double>(stored.size() - 1) * weight);
      if (stored.size() > 2 || chosen == 1) values[stored.size() > 2 ? chosen : 0] = weight;
    }
    return node;
  }

  TreeNode read_split(Tree& tree, std::size_t tree_index) {
    TreeNode node{.feature = static_cast<std::int32_t>(model_.feature[node_]),
                  .left = static_cast<std::int32_t>(model_.left[node_]),
                  .right = static_cast<std::int32_t>(model_.right[node_]),
                  .threshold = model_.threshold[node_],
                  .missing_left = model_.missing_left[node_] != 0};
    const auto kind = static_cast<ScikitModel::SplitKind>(model_.split_kind[node_]);
    const Feature& feature = model_.schema.features.at(static_cast<std::size_t>(node.feature));
    if (kind != ScikitModel::SplitKind::threshold) {
      check_known("split kind", std::to_string(model_.split_kind[node_]), "1 2");
      read_levels(tree, node, kind, tree_index);
    } else if (feature.is_nominal()) {
      throw UnsupportedModelError("the column " + quote(feature.name) + " is used both as a category and as a number");
    } else if (model_.family != Family::histogram_boosting) {
      node.threshold = compute_float32_boundary(node.threshold);
    }
    return node;
  }

  void read_levels(Tree& tree, TreeNode& node, ScikitModel::SplitKind kind, std::size_t tree_index) {
    constexpr std::size_t max_listed_count = 200'000'000;
    if (word_ + words_per_split > model_.level_bits.size()) throw InputError("a split lacks its categories");
    const std::span<const std::uint32_t> words = model_.level_bits.subspan(word_, words_per_split);
    word_ += words_per_split;
    const std::vector<std::int32_t>& levels =
        model_.levels_by_code.at(model_.levels_by_code.size() == 1 ? 0 : tree_index)
            .at(static_cast<std::size_t>(node.feature));
    // An unseen level is encoded as NaN, so the side of NaN must be the right one.
    const bool swapped = node.missing_left;
    if (swapped) swap_children(node);
    std::vector<std::uint32_t> left_levels;
    for (std::uint32_t code = 0; code < levels.size(); ++code) {
      const bool goes_left = kind == ScikitModel::SplitKind::hash
                                 ? hashes_left(words[0], code)
                                 : code / 32 < words.size() && (words[code / 32] >> (code % 32) & 1U) != 0;
      if (goes_left == swapped) continue;
      if (levels[code] < 0) {
        node.missing_left = true;
      } else {
        left_levels.push_back(static_cast<std::uint32_t>(levels[code]));
      }
    }
    listed_count_ += left_levels.size();
    if (listed_count_ > max_listed_count)
      throw UnsupportedModelError("its splits list over " + format_count(max_listed_count, "level"));
    set_left_levels(tree, node, std::move(left_levels));
  }

  const ScikitModel& model_;
  std::size_t outputs_;
  bool boosted_;
  std::size_t stored_width_;
  std::size_t node_ = 0;
  std::size_t word_ = 0;
  std::size_t listed_count_ = 0;
};

}  // namespace

EnsembleBuilder import_scikit(const ScikitModel& model) {
  for (const std::size_t size : {model.right.size(), model.feature.size(), model.threshold.size(),
                                 model.missing_left.size(), model.split_kind.size()}) {
    if (size != model.left.size()) throw InputError("the arrays of the trees differ in length");
  }
  EnsembleBuilder builder{
      .schema = model.schema, .aggregation = make_aggregation(model), .description = model.description};
  if (builder.aggregation.base.empty()) throw InputError("the boosted trees have no initial score");
  ScikitTreeReader reader(model, builder.aggregation.base.size());
  builder.trees.reserve(model.values.size());
  for (std::size_t index = 0; index < model.values.size(); ++index) builder.trees.push_back(reader.read_tree(index));
  return builder;
}

}  // namespace boxwood
