#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "boxwood/data/table.hpp"
#include "boxwood/rules/rule_set.hpp"
#include "metrics/metric_array.hpp"

namespace boxwood {

/// The metrics of a test fold. Standalone metrics use only the rules. Model-assisted ones follow the papers:
/// a row on which no rule fires, or on which any firing rule agrees with the model, gets the model's class.
enum class FoldMetric : std::uint8_t {
  model_accuracy,
  fidelity,
  constant_fidelity,
  rule_accuracy,
  rule_accuracy_when_agreeing,
  assisted_fidelity,
  assisted_rule_accuracy,
  assisted_rule_accuracy_when_agreeing,
  uncovered,    ///< the fraction of rows on which no rule fires
  conflicting,  ///< the fraction on which rules of several classes fire
  rules,
  conditions,
  conditions_per_rule,
};

inline constexpr std::array<std::string_view, 13> fold_metric_names{"model_accuracy",
                                                                    "fidelity",
                                                                    "constant_fidelity",
                                                                    "rule_accuracy",
                                                                    "rule_accuracy_when_agreeing",
                                                                    "assisted_fidelity",
                                                                    "assisted_rule_accuracy",
                                                                    "assisted_rule_accuracy_when_agreeing",
                                                                    "uncovered",
                                                                    "conflicting",
                                                                    "rules",
                                                                    "conditions",
                                                                    "conditions_per_rule"};

template <class Value>
using PerFoldMetric = MetricArray<FoldMetric, fold_metric_names.size(), Value>;

/// The result of one experiment on one test fold.
struct FoldMetrics {
  /// NaN where a metric is undefined, as many are for a regression, whose accuracy and fidelity are R².
  PerFoldMetric<double> metrics;
  /// Its provenance has each rule's activations on the test rows.
  RuleSet rules;
  /// For classes: per rule, the test rows that it covers and whose label is its class.
  std::vector<std::size_t> correct_counts;
};

/// The reported metrics of `rules` must have been computed on `rows`.
FoldMetrics compute_fold_metrics(RuleSet rules, const Table& rows, std::span<const double> model_predictions,
                                 std::span<const double> labels, const RunContext& context);

}  // namespace boxwood
