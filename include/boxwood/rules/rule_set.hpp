#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "boxwood/data/schema.hpp"
#include "boxwood/rules/decision_policy.hpp"
#include "boxwood/rules/metrics.hpp"
#include "boxwood/rules/report_statistics.hpp"
#include "boxwood/rules/rule.hpp"
#include "boxwood/rules/segment.hpp"

namespace boxwood {

enum class RuleForm : std::uint8_t {
  set,   ///< each rule is valid on its own
  list,  ///< a rule need only be valid on the rows that reach it
};

/// A rule set on the search's path from small to large rule sets.
struct PathPoint {
  double price = 0;  ///< the `price` that reproduces this rule set; 0 if only the original options do
  std::size_t rule_count = 0;
  std::size_t condition_count = 0;
  double fidelity = 0;  ///< on the rows of `Provenance::get_reported_metrics`
  bool is_chosen = false;
  /// Its rules and, last, its `otherwise`. After loading, the chosen point has none: they are those of the `RuleSet`.
  std::vector<Rule> rules;
};

/// The origin of the rows that the reported metrics are computed on.
enum class TestSplit : std::uint8_t {
  none,       ///< the training rows, so the metrics are optimistic
  holdout,    ///< held out of the user's table before the search
  supplied,   ///< the user's own test rows
  latest,     ///< the latest of the user's table, held out before the search
  synthetic,  ///< generated near the user's rows, because the model has memorized those
};

/// The real rows that `TestSplit::synthetic` replaces. They still give the rules' accuracy and observed rates.
struct MemorizedRows {
  std::size_t row_count = 0;
  bool is_held_out = false;  ///< from the search
  double fidelity = 0;
  std::optional<double> model_accuracy;
};

/// A feature that no rule tests, and the fraction of rows on which the model's prediction depends on its value.
struct FeatureInfluence {
  std::size_t feature = 0;
  double changed_fraction = 0;
};

enum class RuleSource : std::uint8_t {
  extracted,  ///< from a model
  learned,    ///< by a rule learner; in the metrics, the labels replace the model's predictions
};

/// How a rule set was made, and its metrics.
struct Provenance {
  std::string version;
  std::string method;
  std::string model;       ///< its description
  std::string model_hash;  ///< as `model_hash` gives it
  std::uint64_t seed = 0;
  std::vector<std::pair<std::string, std::string>> options;
  RuleSource source = RuleSource::extracted;

  RuleSetMetrics training_metrics;
  TestSplit test_split = TestSplit::none;
  std::string test_period;  ///< for the latest rows: "issued from 2024-03-01 on"
  std::optional<RuleSetMetrics> test_metrics;
  std::vector<Segment> groups;                     ///< on the reported rows
  std::vector<FeatureInfluence> omitted_features;  ///< the most influential first
  /// If several seeds were tried: their number, and per rule how many of them found it or a similar one.
  std::size_t seed_count = 1;
  std::vector<std::size_t> recurrence;
  /// The model was already trained, so held-out rows may have been among its training rows.
  bool may_overlap_model_training = false;
  std::optional<MemorizedRows> memorized_rows;
  bool is_screened = false;  ///< by `remove_private_values`

  std::vector<PathPoint> path;  ///< from small to large
  /// One sentence for each requested target that was not reached, such as a fidelity.
  std::vector<std::string> unmet_targets;
  std::optional<ReportStatistics> report_statistics;

  [[nodiscard]] const RuleSetMetrics& get_reported_metrics() const {
    return test_metrics ? *test_metrics : training_metrics;
  }
};

/// The value that a missing value of a feature counts as.
struct Substitute {
  std::size_t feature = 0;
  double value = 0;
};

/// The result of every method; `RuleEvaluator` applies it. The first rule that fires decides; if none fires,
/// `otherwise` does.
struct RuleSet {
  Schema schema;
  std::vector<Rule> rules;
  Rule otherwise;  ///< has no conditions
  RuleForm form = RuleForm::set;
  /// Absent if the rules describe the model's own predictions.
  std::optional<DecisionPolicy> decision;
  /// Per feature, whether the rows of the extraction had missing values. Empty for rules written by hand.
  std::vector<bool> had_missing;
  /// Absent for rules written or edited by hand.
  std::optional<Provenance> provenance;
  /// Sorted by feature. The conditions already reflect them in `or_missing`, so evaluation does not read this.
  std::vector<Substitute> substitutes;
  /// Sorted. A row in which one of these tested features is missing gets no prediction, because the model rejects it.
  std::vector<std::size_t> required_features;

  /// The rule at `index`; `rules.size()` is `otherwise`.
  [[nodiscard]] const Rule& at(std::size_t index) const { return index < rules.size() ? rules[index] : otherwise; }

  /// The entry of `RulePredictions::deciding_rules` for a row that lacks a required feature.
  [[nodiscard]] std::size_t no_prediction_index() const { return rules.size() + 1; }

  /// Per feature, whether any rule tests it.
  [[nodiscard]] std::vector<bool> find_tested_features() const {
    std::vector<bool> is_tested(schema.features.size());
    for (const Rule& rule : rules) {
      for (const Condition& condition : rule.conditions) is_tested[condition.feature] = true;
    }
    return is_tested;
  }
};

}  // namespace boxwood
