#include "prove/tree_constraint.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "boxwood/base/error.hpp"

namespace boxwood::proof {
namespace {

/// Covers the search's own arithmetic, and a mathematics library that is not monotone in its last digit.
constexpr double solver_error = 1e-10;

bool has_single_margin(const OutputAggregation& aggregation) {
  return aggregation.base.size() == 1 && aggregation.link != Link::identity && aggregation.link != Link::softmax;
}

}  // namespace

OutputErrorBounds::OutputErrorBounds(const TreeEnsemble& model) {
  const OutputAggregation& aggregation = model.aggregation();
  const bool is_mean = aggregation.aggregate == Aggregate::mean;
  divisors.resize(aggregation.base.size());
  max_magnitudes.resize(aggregation.base.size());
  is_vote_count = is_mean && aggregation.link == Link::identity &&
                  std::ranges::count(aggregation.base, 0.0) == std::ssize(aggregation.base);
  for (const Tree& tree : model.trees()) {
    double max_leaf = 0;
    for (const double value : tree.leaf_values) {
      max_leaf = std::max(max_leaf, std::abs(value));
      is_vote_count =
          is_vote_count && max_leaf <= 1e6 && value == static_cast<double>(static_cast<std::int32_t>(value));
    }
    for (std::size_t output = tree.first_output; output < tree.first_output + tree.width; ++output) {
      max_magnitudes[output] += max_leaf;
      divisors[output] += is_mean ? 1 : 0;
    }
  }
  for (std::size_t output = 0; output < divisors.size(); ++output) {
    divisors[output] = std::max(divisors[output], 1.0);
    max_magnitudes[output] = std::abs(aggregation.base[output]) + (max_magnitudes[output] / divisors[output]) + 1e-9;
    is_vote_count = is_vote_count && divisors[output] == divisors[0];
  }
  const double roundings = static_cast<double>(model.trees().size() + 3);
  relative_error = std::expm1(roundings * (aggregation.single_precision ? 0x1p-24 : 0x1p-53)) + solver_error;
}

TreeConstraint::TreeConstraint(const TreeEnsemble& model, const OutputErrorBounds& error_bounds,
                               const OutputConstraint& constraint)
    : model_(model), error_bounds_(error_bounds), constraint_(constraint) {
  choose_outputs();
  const OutputAggregation& aggregation = model.aggregation();
  const bool is_exact_link =
      aggregation.link == Link::identity || aggregation.link == Link::probability || aggregation.link == Link::step;
  monotone_ = constraint.kind == OutputConstraint::Kind::preferred_to || is_exact_link;
  if (aggregation.aggregate == Aggregate::weighted_median) {
    if (aggregation.link != Link::identity || std::ranges::min(aggregation.weights) < 0)
      throw InputError("a weighted median with a link or a negative weight cannot be proved");
    required_sum_ = std::accumulate(aggregation.weights.begin(), aggregation.weights.end(), 0.0) * (0.5 - solver_error);
    monotone_ = false;
    return;
  }
  const auto get_or_zero = [](const std::vector<double>& values, Output output) {
    return output ? values[*output] : 0;
  };
  const double max_magnitude = get_or_zero(error_bounds.max_magnitudes, positive_output_) +
                               get_or_zero(error_bounds.max_magnitudes, negative_output_);
  if (!(max_magnitude < (aggregation.single_precision ? 1e37 : 1e300)))
    throw InputError("the model's leaves are so large that their sum may overflow, so nothing can be proved");
  const double margin = find_min_margin((2 * max_magnitude) + 1);
  required_sum_ = margin - get_or_zero(aggregation.base, positive_output_) +
                  get_or_zero(aggregation.base, negative_output_) - (error_bounds.relative_error * max_magnitude);
  if (!error_bounds.is_vote_count) return;
  // Vote counts often tie, so the required sum is set halfway between two counts, according to the model's tie-break.
  const double tree_count = error_bounds.divisors[0];
  const double votes = std::round(margin * tree_count);
  required_sum_ = (votes + (is_satisfied_at(votes / tree_count, 0) ? -0.5 : 0.5)) / tree_count;
}

void TreeConstraint::choose_outputs() {
  const OutputAggregation& aggregation = model_.aggregation();
  const bool is_regression = model_.schema().outcome.task == Task::regression;
  if (is_regression || has_single_margin(aggregation)) {
    (is_regression || constraint_.subject == 1 ? positive_output_ : negative_output_) = 0;
  } else if (constraint_.kind == OutputConstraint::Kind::preferred_to ||
             constraint_.kind == OutputConstraint::Kind::min_log_ratio) {
    positive_output_ = constraint_.subject;
    negative_output_ = constraint_.competitor;
  } else {
    positive_output_ = constraint_.subject;
    if (aggregation.link == Link::softmax) negative_output_ = 1 - constraint_.subject;
  }
  if (constraint_.kind == OutputConstraint::Kind::below) std::swap(positive_output_, negative_output_);
}

/// Whether the constraint is satisfied if the positive output exceeds the negative one by `margin`, within a relative
/// `tolerance` on the score.
bool TreeConstraint::is_satisfied_at(double margin, double tolerance) const {
  const OutputAggregation& aggregation = model_.aggregation();
  if (constraint_.kind == OutputConstraint::Kind::preferred_to && positive_output_ && negative_output_)
    return margin > 0 || (margin == 0 && *positive_output_ < *negative_output_);
  std::vector<double> outputs(aggregation.base.size());
  outputs[positive_output_ ? *positive_output_ : *negative_output_] = positive_output_ ? margin : -margin;
  if (constraint_.kind == OutputConstraint::Kind::preferred_to)
    return aggregation.select_class(outputs) == static_cast<double>(constraint_.subject);
  std::vector<double> scores(std::max<std::size_t>(model_.schema().outcome.classes.size(), 1));
  aggregation.apply_link(outputs, scores);
  const double score = scores[constraint_.subject];
  return constraint_.is_satisfied_by(
      score + ((constraint_.kind == OutputConstraint::Kind::above ? 1 : -1) * tolerance * (std::abs(score) + 1e-3)));
}

/// A lower bound on the smallest margin that satisfies the constraint.
double TreeConstraint::find_min_margin(double max_magnitude) const {
  if (constraint_.kind == OutputConstraint::Kind::preferred_to) {
    const double boundary = std::clamp(model_.aggregation().boundary, -max_magnitude, max_magnitude);
    return positive_output_ && negative_output_ ? 0 : (positive_output_ ? boundary : -boundary);
  }
  if (constraint_.kind == OutputConstraint::Kind::min_log_ratio)
    return std::clamp(constraint_.threshold / model_.aggregation().scale, -max_magnitude, max_magnitude);
  double low = -max_magnitude;
  double high = max_magnitude;
  for (int iteration = 0; iteration < 56; ++iteration) {
    const double middle = (low / 2) + (high / 2);
    (is_satisfied_at(middle, monotone_ ? 0 : 1e-12) ? high : low) = middle;
  }
  return low;
}

TreeConstraint::LeafContribution TreeConstraint::compute_contribution(std::size_t index, const TreeNode& leaf) const {
  const OutputAggregation& aggregation = model_.aggregation();
  const Tree& tree = model_.trees()[index];
  const std::span<const double> values = tree.get_leaf_values(leaf);
  if (aggregation.aggregate == Aggregate::weighted_median)
    return {.net = constraint_.is_satisfied_by(aggregation.base[0] + values[0]) ? aggregation.weights[index] : 0};
  const auto get_output_value = [&](Output output) {
    if (!contributes_to(tree, output)) return 0.0;
    const double value = values[*output - tree.first_output];
    return aggregation.single_precision ? static_cast<float>(value) : value;
  };
  const double gain = get_output_value(positive_output_);
  const double loss = get_output_value(negative_output_);
  return {gain, loss,
          (gain / error_bounds_.divisors[positive_output_.value_or(0)]) -
              (loss / error_bounds_.divisors[negative_output_.value_or(0)])};
}

}  // namespace boxwood::proof
