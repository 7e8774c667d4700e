#include "importers/transform_folding.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <unordered_map>
#include <utility>

#include "base/float_order.hpp"
#include "base/text.hpp"
#include "models/ensemble_validation.hpp"

namespace boxwood {
namespace {

using Kind = TransformStep::Kind;

double apply_steps(const TransformStep& step, double value) {
  if (std::isnan(value))
    return step.kind == Kind::fill_missing ? step.value : step.kind == Kind::is_missing ? 1 : value;
  switch (step.kind) {
    case Kind::add:
      return value + step.value;
    case Kind::multiply:
      return value * step.value;
    case Kind::divide:
      return value / step.value;
    case Kind::to_float:
      return to_float(value);
    case Kind::clip:
      return std::min(std::max(value, step.value), step.high);
    case Kind::binarize:
      return value > step.value ? 1 : 0;
    case Kind::mask_range:
      return step.value <= value && value <= step.high ? missing_value : value;
    case Kind::is_missing:
      return 0;
    default:
      return value;
  }
}

double apply_steps(std::span<const TransformStep> steps, double value) {
  for (const TransformStep& step : steps) value = apply_steps(step, value);
  return value;
}

/// Approximately the value that the steps map to `result`.
double invert_steps(std::span<const TransformStep> steps, double result) {
  for (std::size_t index = steps.size(); index-- > 0;) {
    const TransformStep& step = steps[index];
    if (step.kind == Kind::add) result -= step.value;
    if (step.kind == Kind::multiply) result /= step.value;
    if (step.kind == Kind::divide) result *= step.value;
  }
  return result;
}

/// The last value of each interval of doubles on which `predicate` is constant, except the final one. It may change
/// once within each piece; `piece_ends` is sorted and ends with infinity. The search tries values near `guess` first.
template <class Predicate>
std::vector<double> find_change_points(std::span<const double> piece_ends, double guess, const Predicate& predicate) {
  constexpr std::int64_t guess_radius = 16;
  std::vector<double> changes;
  std::int64_t low = to_ordinal(-infinity);
  bool before = predicate(-infinity);
  for (const double end : piece_ends) {
    const bool at_start = predicate(from_ordinal(low));
    if (at_start != before) changes.push_back(from_ordinal(low - 1));
    before = predicate(end);
    if (before != at_start) {
      std::int64_t high = to_ordinal(end);
      const auto narrow = [&](std::int64_t probe) {
        if (low < probe && probe < high) (predicate(from_ordinal(probe)) == at_start ? low : high) = probe;
      };
      if (std::isfinite(guess)) {
        narrow(to_ordinal(guess) - guess_radius);
        narrow(to_ordinal(guess) + guess_radius);
      }
      while (low + 1 < high) {
        const std::int64_t middle = std::midpoint(low, high);
        if (predicate(from_ordinal(middle)) == at_start) {
          low = middle;
        } else {
          high = middle;
        }
      }
      changes.push_back(from_ordinal(low));
    }
    low = to_ordinal(end) + 1;
  }
  return changes;
}

/// Partitions the real line into pieces on each of which the steps keep or reverse the order of values, or give NaN
/// throughout.
std::vector<double> find_monotone_pieces(std::span<const TransformStep> steps) {
  std::vector<double> ends{infinity};
  for (std::size_t index = 0; index < steps.size(); ++index) {
    if (steps[index].kind != Kind::mask_range) continue;
    const auto earlier = steps.first(index);
    const auto below =
        find_change_points(ends, infinity, [&](double x) { return apply_steps(earlier, x) < steps[index].value; });
    const auto above =
        find_change_points(ends, infinity, [&](double x) { return apply_steps(earlier, x) > steps[index].high; });
    ends.insert(ends.end(), below.begin(), below.end());
    ends.insert(ends.end(), above.begin(), above.end());
    std::ranges::sort(ends);
    ends.erase(std::unique(ends.begin(), ends.end()), ends.end());
  }
  return ends;
}

/// Rewrites the splits on one feature of the trees.
class SplitRewriter {
 public:
  /// `column` is the user's, and `tree_feature` is the feature as the trees see it.
  SplitRewriter(FeatureTransform input, const Feature& column, const Feature& tree_feature)
      : transform_(std::move(input)), nominal_(tree_feature.is_nominal()) {
    if (nominal_) {
      for (const std::string& level : tree_feature.levels) level_codes_.emplace(level, level_codes_.size());
      unseen_code_ = static_cast<double>(tree_feature.levels.size());
    }
    if (column.is_nominal() && !transform_.encoding) encode_passthrough_category(column, tree_feature);
    if (transform_.encoding) {
      if (!is_encoding_final_) finish_encoding();
      return;
    }
    std::vector<TransformStep>& steps = transform_.steps;
    for (; !steps.empty() && steps.back().kind == Kind::to_float; steps.pop_back()) rounds_last_ = true;
    piece_ends_ = find_monotone_pieces(steps);
  }

  /// The children of the split have been rewritten already. Its lists of levels are those of `original_tree`.
  void rewrite_split(Tree& tree, std::size_t node_index, const Tree& original_tree) const {
    const TreeNode split = tree.nodes[node_index];
    tree.nodes[node_index].feature = static_cast<std::int32_t>(transform_.column);
    if (transform_.encoding) {
      rewrite_on_levels(tree, node_index, [&](double value) { return original_tree.goes_left(split, value); });
    } else {
      rewrite_on_numbers(tree, node_index);
    }
  }

 private:
  /// A category that no encoder has seen can only be passed on as it is, or tested for missing values.
  void encode_passthrough_category(const Feature& column, const Feature& tree_feature) {
    const auto keeps_levels = [](const TransformStep& step) {
      return step.kind == Kind::fill_missing || step.kind == Kind::to_float;
    };
    if (!transform_.steps.empty() && transform_.steps.front().kind == Kind::is_missing) {
      transform_.encoding = LevelEncoding{};
    } else if (nominal_ && column.levels == tree_feature.levels &&
               std::ranges::all_of(transform_.steps, keeps_levels)) {
      transform_.encoding =
          LevelEncoding{make_row_indices(tree_feature.levels.size()), {}, unseen_code_, to_tree_value(missing_value)};
      transform_.encoding->values.assign(transform_.encoding->levels.begin(), transform_.encoding->levels.end());
      is_encoding_final_ = true;
    } else {
      throw UnsupportedModelError("the column " + quote(column.name) + " is used both as a category and as a number");
    }
  }

  /// What the trees see of a number that enters the steps.
  [[nodiscard]] double to_tree_value(double value) const {
    value = apply_steps(transform_.steps, value);
    if (!nominal_ || std::isnan(value)) return value;
    const auto found = level_codes_.find(format_round_trip(value + 0.0));
    return found == level_codes_.end() ? unseen_code_ : found->second;
  }

  void finish_encoding() {
    LevelEncoding& encoding = *transform_.encoding;
    for (double& value : encoding.values) value = to_tree_value(value);
    encoding.default_value = to_tree_value(encoding.default_value);
    encoding.missing = to_tree_value(encoding.missing);
  }

  template <class GoesLeft>
  void rewrite_on_levels(Tree& tree, std::size_t node_index, const GoesLeft& goes_left) const {
    const LevelEncoding& encoding = *transform_.encoding;
    TreeNode& split = tree.nodes[node_index];
    const bool others_left = goes_left(encoding.default_value);
    std::vector<std::uint32_t> separated_levels;
    for (std::size_t index = 0; index < encoding.levels.size(); ++index) {
      if (goes_left(encoding.values[index]) != others_left) separated_levels.push_back(encoding.levels[index]);
    }
    split.missing_left = goes_left(encoding.missing);
    if (others_left) swap_children(split);
    if (separated_levels.empty() && !split.missing_left) {
      split = tree.nodes[static_cast<std::size_t>(split.right)];
    } else {
      set_left_levels(tree, split, std::move(separated_levels));
    }
  }

  void rewrite_on_numbers(Tree& tree, std::size_t node_index) const {
    TreeNode& split = tree.nodes[node_index];
    if (rounds_last_) split.threshold = compute_float32_boundary(split.threshold);
    if (transform_.steps.empty()) return;
    const auto goes_left = [&, tree_feature = split](double x) {
      const double value = apply_steps(transform_.steps, x);
      return std::isnan(value) ? tree_feature.missing_left : value <= tree_feature.threshold;
    };
    const std::vector<double> cuts =
        find_change_points(piece_ends_, invert_steps(transform_.steps, split.threshold), goes_left);
    split.missing_left = goes_left(missing_value);
    if (!goes_left(-infinity)) swap_children(split);
    if (cuts.empty() && split.missing_left) {
      split = tree.nodes[static_cast<std::size_t>(split.left)];
    } else {
      make_alternating_splits(tree, node_index, cuts);
    }
  }

  FeatureTransform transform_;
  bool nominal_;
  bool is_encoding_final_ = false;  ///< the encoding's values are those that the trees see
  bool rounds_last_ = false;  ///< a last step to float32 is removed from the steps, as its boundary needs no search
  std::unordered_map<std::string, double> level_codes_;
  double unseen_code_ = 0;
  std::vector<double> piece_ends_;
};

/// The direction in which the score moves with the user's column, given that for the trees' feature. Nullopt if the
/// input is the same for all values that are not missing.
std::optional<int> propagate_direction(const FeatureTransform& input, int direction) {
  if (input.encoding) return 0;
  for (const TransformStep& step : input.steps) {
    if (step.kind == Kind::mask_range) return 0;
    if (step.kind == Kind::is_missing) return std::nullopt;
    if ((step.kind == Kind::multiply || step.kind == Kind::divide) && step.value < 0) direction = -direction;
  }
  return direction;
}

/// A column is monotone if all the tested inputs made of it agree.
std::vector<int> fold_directions(const EnsembleBuilder& builder, std::span<const FeatureTransform> inputs,
                                 std::size_t columns) {
  if (builder.monotone.empty()) return {};
  std::vector<bool> tested(inputs.size());
  for (const Tree& tree : builder.trees) {
    for (const TreeNode& node : tree.nodes) {
      if (!node.is_leaf()) tested[static_cast<std::size_t>(node.feature)] = true;
    }
  }
  std::vector<int> directions(columns);
  std::vector<bool> is_seen(columns);
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    const auto direction =
        tested[index] ? propagate_direction(inputs[index], builder.monotone.at(index)) : std::nullopt;
    if (!direction) continue;
    const std::size_t column = inputs[index].column;
    directions[column] = !is_seen[column] || directions[column] == *direction ? *direction : 0;
    is_seen[column] = true;
  }
  return directions;
}

}  // namespace

std::vector<FeatureTransform> make_identity_transforms(std::size_t count) {
  std::vector<FeatureTransform> inputs(count);
  for (std::size_t index = 0; index < count; ++index) inputs[index].column = index;
  return inputs;
}

void make_alternating_splits(Tree& tree, std::size_t node_index, std::span<const double> cuts) {
  TreeNode split = tree.nodes[node_index];
  split.threshold = infinity;
  tree.nodes[node_index] = split;
  for (std::size_t index = 0; index < cuts.size(); ++index, swap_children(split)) {
    split.threshold = cuts[index];
    tree.nodes[node_index] = split;
    if (index + 1 == cuts.size()) break;
    tree.nodes[node_index].right = static_cast<std::int32_t>(tree.nodes.size());
    node_index = tree.nodes.size();
    tree.nodes.emplace_back();
  }
}

void fold_transforms(EnsembleBuilder& builder, std::span<const FeatureTransform> inputs, std::vector<Feature> columns,
                     bool named) {
  const std::vector<Feature>& inner = builder.schema.features;
  if (inputs.size() != inner.size()) {
    throw InputError("the trees expect " + format_count(inner.size(), "feature") + " but receive " +
                     format_count(inputs.size()));
  }
  check_ensemble(builder.schema, builder.trees, builder.aggregation);
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    Feature& column = columns.at(inputs[index].column);
    if (inner[index].is_nominal() && !column.is_nominal()) column = Feature::category(column.name, inner[index].levels);
  }
  builder.monotone = fold_directions(builder, inputs, columns.size());
  std::unordered_map<std::size_t, SplitRewriter> rewriters;
  for (Tree& tree : builder.trees) {
    const Tree original_tree{.left_levels = std::exchange(tree.left_levels, {})};
    for (std::size_t index = tree.nodes.size(); index-- > 0;) {
      if (tree.nodes[index].is_leaf()) continue;
      const auto feature = static_cast<std::size_t>(tree.nodes[index].feature);
      const FeatureTransform& input = inputs[feature];
      rewriters.try_emplace(feature, input, columns[input.column], inner[feature])
          .first->second.rewrite_split(tree, index, original_tree);
    }
    sort_nodes_topologically(tree, 0, true);
  }
  builder.schema.features = std::move(columns);
  builder.schema.named = named;
}

}  // namespace boxwood
