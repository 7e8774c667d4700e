#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "boxwood/base/run_context.hpp"
#include "boxwood/data/target.hpp"
#include "boxwood/metrics/dataset.hpp"
#include "boxwood/rules/rule_set.hpp"

namespace boxwood {

/// A metric with its 95% interval.
struct Estimate {
  double value = 0;
  double low = 0;
  double high = 0;
};

/// `numerator / denominator` with Wilson's interval, or nothing if `denominator` is 0. `sample_size` defaults to
/// `denominator`; pass the effective sample size for weighted rows.
std::optional<Estimate> estimate_fraction(double numerator, double denominator, std::optional<double> sample_size = {});

/// Compares the rules with a reference: the labels or a model's predictions. For classification, each estimate is the
/// fraction of matching rows. For regression it is the RMSE, with the interval that the normal approximation gives for
/// the mean squared error.
struct AgreementMetrics {
  Estimate overall;
  double r_squared = 0;                             ///< regression only
  double constant = 0;                              ///< `overall` of the best constant prediction
  std::vector<std::optional<Estimate>> on_decided;  ///< per rule, then `otherwise`
  std::vector<std::optional<Estimate>> on_covered;
  /// `[i][j]` is the weight of the rows with reference class i and predicted class j, of `ScoreReport::outcome`.
  std::vector<std::vector<double>> confusion;
  std::vector<std::optional<Estimate>> precisions;  ///< per class
  std::vector<std::optional<Estimate>> recalls;

  [[nodiscard]] double compute_class_weight(std::size_t class_index) const;
};

/// The metrics of a rule set on a dataset. With weights, all but the counts of type size_t are weighted.
struct ScoreReport {
  std::size_t row_count = 0;
  std::size_t rows_without_prediction = 0;  ///< not among `rows`, nor in any other metric
  Outcome outcome;  ///< that of the rules, with the classes that only the labels or the model have
  std::vector<std::size_t> covered_counts;  ///< per rule, then `otherwise`, which covers what it decides
  std::vector<std::size_t> decided_counts;
  bool is_weighted = false;
  std::vector<double> decided_fractions;
  std::optional<AgreementMetrics> accuracy;
  std::optional<AgreementMetrics> fidelity;
  std::optional<double> model_accuracy;  ///< an R² for regression
  std::optional<DecisionPolicy> decision;
  std::vector<Rates> rates;  ///< under a decision: per rule and `otherwise`, on the rows that it decides
  std::vector<Segment> segments;
};

/// Scores rules on a table in memory, against its target and against `model`, which may be null. The rules' own
/// `DecisionPolicy` applies unless `decision` specifies another. Date columns among the groups are split by `period`.
ScoreReport score_rules(RuleSet rules, const Dataset& dataset, const Model* model, const DecisionOptions& decision,
                        const std::string& period, const RunContext& context);

}  // namespace boxwood
