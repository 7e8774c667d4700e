#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "boxwood/rules/row_annotations.hpp"

namespace boxwood {

// With row weights, every metric here is weighted except the counts of type size_t. Weights have a mean of 1.

/// The metrics of one rule, independent of the others. For `otherwise`, the rows covered are those that it decides.
struct RuleMetrics {
  std::size_t covered_count = 0;
  std::size_t decided_count = 0;  ///< covered by no earlier rule
  double weight = 0;              ///< of the covered rows
  double agreeing_weight = 0;     ///< classes: covered rows on which the model predicts the rule's class
  double squared_error = 0;       ///< regression: against the model, summed over covered rows
  Rates rates;                    ///< under a `Decision`, of the covered rows
  /// Of the decided rows: their weight, and the weight that disagrees with the model or the sum of squared errors.
  /// The weight is 0 if a file does not record them.
  double decided_weight = 0;
  double decided_error = 0;

  /// Both are undefined for a rule that covers no row. They compare the rule with the model on the covered rows.
  [[nodiscard]] std::optional<double> compute_agreement() const;
  [[nodiscard]] std::optional<double> compute_rmse() const;
  /// On the decided rows: the fraction that agrees with the model, or for regression the RMSE.
  [[nodiscard]] std::optional<double> compute_decided_quality(Task task) const;

  bool operator==(const RuleMetrics&) const = default;
};

/// The weight of the rows for which a class is predicted. Precision is `by_both / by_rules`, and recall `by_both /
/// by_model`.
struct ClassMetrics {
  double by_model = 0;
  double by_rules = 0;
  double by_both = 0;

  bool operator==(const ClassMetrics&) const = default;
};

/// The metrics that are saved with a rule set. For regression, each fidelity and accuracy is an R².
struct RuleSetMetrics {
  std::size_t row_count = 0;
  /// If the rows have weights: Kish's effective sample size.
  std::optional<double> effective_row_count;
  double fidelity = 0;
  double constant_fidelity = 0;  ///< of the best constant prediction for these rows
  std::optional<double> rule_accuracy;
  std::optional<double> model_accuracy;
  std::optional<double> constant_accuracy;  ///< classification: of the most frequent true class
  std::vector<ClassMetrics> classes;
  std::vector<RuleMetrics> rules;  ///< one per rule, then `otherwise`

  /// Recall against the model, averaged over the classes that the model predicts; for regression, the fidelity.
  [[nodiscard]] double compute_balanced_fidelity() const;

  bool operator==(const RuleSetMetrics&) const = default;
};

}  // namespace boxwood
