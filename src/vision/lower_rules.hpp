#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "vision/explainer.hpp"

namespace boxwood::vision {

/// Whether the comparison is `>` or `>=`.
inline bool is_lower_bound_condition(const Condition& condition) {
  return condition.op == Op::greater || condition.op == Op::greater_equal;
}

/// One condition of a top rule, traced to the cells of its feature map.
struct LowerLevel {
  FeatureMap map;
  Table cells;                  ///< a row for each image
  std::vector<double> outputs;  ///< what the condition tests, for each image
  RuleSet rules;                ///< over the cells; they predict whether the condition holds
  /// The indices of the rules that predict that it holds, by descending coverage of the training images.
  std::vector<std::size_t> positive_rules;
};

/// Computes the feature maps that `load_lower_level` needs for `conditions`, in at most one pass of the network.
void compute_condition_maps(const Explainer& explainer, std::span<const Condition> conditions, ArtifactStore& store,
                            const RunContext& context);

/// The rules are extracted on first use and cached in `store`.
LowerLevel load_lower_level(const Explainer& explainer, const Condition& condition, ArtifactStore& store,
                            const RunContext& context);

}  // namespace boxwood::vision
