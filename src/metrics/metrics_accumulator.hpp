#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "boxwood/metrics/score.hpp"
#include "boxwood/rules/evaluator.hpp"
#include "metrics/accumulators.hpp"
#include "metrics/segments.hpp"
#include "rules/unseen_values.hpp"

namespace boxwood {

/// Accumulates an `Estimate`.
struct EstimateAccumulator {
  CompensatedSum weights;
  CompensatedSum squared_weights;
  CompensatedSum statistic;      ///< the weight of the matching rows, or for regression the weighted squared errors
  CompensatedSum fourth_powers;  ///< regression only

  void add(Task task, double prediction, double reference, double weight);
  [[nodiscard]] std::optional<Estimate> compute_estimate(Task task) const;
  /// Kish's effective sample size.
  [[nodiscard]] double compute_effective_row_count() const {
    return weights.value() * weights.value() / squared_weights.value();
  }

  static auto members(auto& self) {
    return std::tie(self.weights, self.squared_weights, self.statistic, self.fourth_powers);
  }
};

/// Accumulates the comparison of the rules with one reference: the labels or the model's predictions.
struct ComparisonAccumulator {
  /// The rows to which the reference assigns one class.
  struct ClassAccumulator {
    MinAccumulator sort_key;  ///< classes are sorted by this, and then by name
    EstimateAccumulator rows;
    std::vector<CompensatedSum> predicted_weights;  ///< per class that the rules predict

    static auto members(auto& self) { return std::tie(self.sort_key, self.rows, self.predicted_weights); }
  };

  /// Per class that the rules predict, or one entry for regression. Empty if the reference is unknown.
  std::vector<EstimateAccumulator> by_prediction;
  std::vector<EstimateAccumulator> decided;  ///< per rule, then `otherwise`
  std::vector<EstimateAccumulator> covered;
  std::map<std::string, ClassAccumulator> classes;
  AgreementAccumulator regression;  ///< regression only

  [[nodiscard]] EstimateAccumulator sum_all_rows() const;

  static auto members(auto& self) {
    return std::tie(self.by_prediction, self.decided, self.covered, self.classes, self.regression);
  }
};

/// Accumulates all metrics of a rule set; `ScoreReport` and `RuleSetMetrics` are views of it. Merging the accumulators
/// of a table's chunks gives that of the table.
struct MetricsAccumulator {
  struct RuleAccumulator {
    std::size_t covered = 0;
    std::size_t decided = 0;
    RateAccumulator covered_rates;  ///< zero if the rows have neither scores nor observed values
    RateAccumulator decided_rates;

    static auto members(auto& self) {
      return std::tie(self.covered, self.decided, self.covered_rates, self.decided_rates);
    }
  };

  std::size_t row_count = 0;
  std::size_t weighted_rows = 0;
  std::size_t scored_rows = 0;
  std::size_t observed_rows = 0;
  RateAccumulator total_rates;
  std::vector<RuleAccumulator> rules;  ///< then `otherwise`
  ComparisonAccumulator labels;
  ComparisonAccumulator model;
  AgreementAccumulator model_accuracy;
  std::vector<UnseenValueCounts> unseen_values;

  /// The rates of a subset of the rows.
  [[nodiscard]] Rates compute_rates(const RateAccumulator& subset) const;

  static auto members(auto& self) {
    return std::tie(self.row_count, self.weighted_rows, self.scored_rows, self.observed_rows, self.total_rates,
                    self.rules, self.labels, self.model, self.model_accuracy, self.unseen_values);
  }
};

/// The labels or the model's predictions, with one value per row. Empty if they are unknown.
struct ReferenceValues {
  std::span<const double> values;  ///< classes are numbered as in the rules; other classes are outside that range
  const Outcome* outcome = nullptr;
  std::span<const double> codes;  ///< the same classes as indices into `outcome->classes`; -1 if it lacks the class
};

/// Accumulates everything but the unseen values. Every row must have a prediction in `predictions`.
MetricsAccumulator accumulate_metrics(const RuleEvaluator& evaluator, const RulePredictions& predictions,
                                      const ReferenceValues& labels, const ReferenceValues& model,
                                      const RowAnnotations& annotations, const RunContext& context);

/// The data that goes with the scored rows. Each member is optional. Weights may have any mean.
struct ScoreInputs {
  std::optional<Target> labels;
  std::optional<Target> model_predictions;
  RowAnnotations annotations;
};

/// Matches classes by name, and accumulates. `on_predictions` receives them numbered as in the rules.
MetricsAccumulator accumulate_score(const RuleSet& rules, const Table& table, ScoreInputs inputs,
                                    const std::function<void(const SegmentPredictions&)>& on_predictions,
                                    const RunContext& context);

/// Fills in everything but the segments, and logs the unseen values.
ScoreReport make_score_report(const RuleSet& rules, const MetricsAccumulator& accumulator, const RunContext& context);

}  // namespace boxwood
