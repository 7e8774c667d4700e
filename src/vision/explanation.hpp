#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "vision/explainer.hpp"

namespace boxwood::vision {

/// One condition of a lower rule, and the receptive field of its cell.
struct CellCondition {
  Condition condition;
  std::string cell;  ///< "row4_col17"
  ReceptiveField receptive_field;
  double value = 0;            ///< of the cell, in the displayed image
  RowIndices top_examples;     ///< training images that the lower rule covers, by descending margin
  RowIndices counterexamples;  ///< training images that fail the condition, by ascending margin
};

/// Why one condition of a top rule holds.
struct ConditionExplanation {
  Condition condition;
  std::size_t map = 0;
  double value = 0;  ///< of the tested output, in the displayed image
  /// Only when a rule is explained: the training image that satisfies this condition by the largest margin.
  std::optional<RowIndex> example;
  std::size_t lower_rule_count = 0;  ///< the rules that predict that the condition holds
  RuleSetMetrics lower_metrics;      ///< of the lower rule set on the test images, without per-rule metrics
  /// Test metrics of the firing lower rule with the highest coverage. If none fires, `cell_conditions` is empty.
  std::optional<RuleMetrics> fired_rule_metrics;
  std::vector<CellCondition> cell_conditions;
};

struct ImageExplanation {
  std::size_t rule = 0;  ///< its index; the rule count denotes `otherwise`
  /// The stack's class for the image. Absent if a rule is explained.
  std::optional<double> stack_prediction;
  /// The rule's conditions. For `otherwise`: a few that hold, and under which no rule can fire.
  std::vector<ConditionExplanation> conditions;
};

/// `values` holds all maps of one image.
ImageExplanation explain_image(const Explainer& explainer, std::span<const float> values, ArtifactStore& store,
                               const RunContext& context);

/// `number` is 1-based. Throws an `OptionError` if there is no such rule.
ImageExplanation explain_rule(const Explainer& explainer, std::size_t number, ArtifactStore& store,
                              const RunContext& context);

/// A small set of comparisons that hold for `values` and together prevent every rule from firing. Requires that no rule
/// fires for `values`.
std::vector<Condition> find_blocking_conditions(std::span<const Rule> rules, std::span<const double> values);

}  // namespace boxwood::vision
