#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "models/tree_ensemble.hpp"
#include "prove/solver.hpp"

namespace boxwood::proof {

/// Bounds on the rounding error of each output of an ensemble.
struct OutputErrorBounds {
  explicit OutputErrorBounds(const TreeEnsemble& model);

  std::vector<double> divisors;        ///< of the sum of the leaves
  std::vector<double> max_magnitudes;  ///< bounds the magnitude of every partial sum after division
  double relative_error = 0;           ///< of an output, relative to its maximum magnitude
  bool is_vote_count = false;          ///< the leaves are small integers and the outputs their unweighted means
};

/// An output constraint as a sum over trees: for every input that satisfies it, the contributions of the leaves add up
/// to at least `required_sum()`.
class TreeConstraint {
 public:
  /// Throws an `InputError` if the constraint is not a sum. A softmax of more than two classes supports only
  /// `preferred_to` and `min_log_ratio`.
  TreeConstraint(const TreeEnsemble& model, const OutputErrorBounds& error_bounds, const OutputConstraint& constraint);

  [[nodiscard]] double required_sum() const { return required_sum_; }
  [[nodiscard]] bool depends_on(const Tree& tree) const {
    return contributes_to(tree, positive_output_) || contributes_to(tree, negative_output_);
  }

  /// What a leaf adds to the output that must be high, and to the one that must be low.
  struct LeafContribution {
    double gain = 0;
    double loss = 0;
    double net = 0;  ///< to the sum
  };
  [[nodiscard]] LeafContribution compute_contribution(std::size_t tree, const TreeNode& leaf) const;

  /// Whether more gain and less loss in any tree can never violate the constraint, with the model's own rounding.
  [[nodiscard]] bool is_monotone() const { return monotone_; }

 private:
  using Output = std::optional<std::size_t>;

  static bool contributes_to(const Tree& tree, Output output) {
    return output && *output >= tree.first_output && *output < tree.first_output + tree.width;
  }
  void choose_outputs();
  [[nodiscard]] bool is_satisfied_at(double margin, double tolerance) const;
  [[nodiscard]] double find_min_margin(double max_magnitude) const;

  const TreeEnsemble& model_;
  const OutputErrorBounds& error_bounds_;
  OutputConstraint constraint_;
  Output positive_output_;
  Output negative_output_;
  double required_sum_ = 0;
  bool monotone_ = true;
};

}  // namespace boxwood::proof
