#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "boxwood/data/table.hpp"
#include "boxwood/prove/scope.hpp"
#include "boxwood/rules/claim.hpp"

namespace boxwood {

/// Rows that a rule covers, and those of them on which the model agrees with it.
struct RuleSupport {
  std::size_t rows = 0;
  std::size_t covered = 0;
  std::size_t agreeing = 0;
};

/// A rule that holds for one row. Its conditions are ranked by feature, the most important first.
struct LocalRule {
  enum class Kind : std::uint8_t { short_rule, fidex, proved };

  Kind kind = Kind::short_rule;
  Rule rule;
  /// Per tested feature, in the order of the conditions: the precision on the training rows without that feature.
  std::vector<double> precision_without;
  RuleSupport on_test_rows;       ///< which the search did not see
  bool is_target_reached = true;  ///< the target precision, on the training rows; for a proof, no redundant condition
  bool is_maximal = false;        ///< for a proof: no bound can move outwards
};

/// How a rule set evaluates one row.
struct RuleTrace {
  struct NearMissRule {
    std::size_t position = 0;
    std::vector<Condition> failed;
  };

  std::size_t deciding = 0;           ///< `rules.size()` is `otherwise`
  std::vector<std::size_t> firing;    ///< in order, so the first decides
  std::vector<NearMissRule> nearest;  ///< if none fires: those that fail on the fewest features
  /// The rule to offer as the reason: the one that decides or, if the model disagrees, another that fires and agrees.
  std::optional<std::size_t> reason;
};

/// A changed row for which the model's prediction differs.
struct Counterfactual {
  struct Change {
    std::size_t feature = 0;
    double value = 0;
  };

  std::vector<Change> changes;  ///< empty if the row already has the target prediction
  double prediction = 0;        ///< the model's, for the changed row
  std::optional<double> score;  ///< the thresholded score, if the decision has thresholds
};

struct Explanation {
  std::size_t row = 0;  ///< in the table of explained rows
  /// The model's prediction, if there is a model. `claim` states it as a claim: for regression, a range around it.
  std::optional<double> prediction;
  std::optional<double> score;  ///< the thresholded score, if the decision has thresholds
  Claim claim;
  std::optional<RuleTrace> trace;
  std::optional<LocalRule> local;
  std::optional<Counterfactual> counterfactual;  ///< absent if none was found or requested
};

struct Explanations {
  Schema schema;  ///< of local rules and counterfactuals
  Table rows;     ///< those explained, on that schema
  std::optional<RuleSet> rules;
  Table rows_for_rules;  ///< the same, on the schema of the rules
  std::string model;     ///< its description
  std::optional<DecisionPolicy> decision;
  Scope scope;
  bool has_counterfactual_search = false;
  std::vector<std::size_t> row_numbers;  ///< the display number of each row; may be empty
  std::vector<Explanation> items;
};

/// The features that a rule tests, in the order of its conditions.
inline std::vector<std::size_t> get_tested_features(const std::vector<Condition>& conditions) {
  std::vector<std::size_t> features;
  for (const Condition& condition : conditions) {
    if (std::ranges::count(features, condition.feature) == 0) features.push_back(condition.feature);
  }
  return features;
}

}  // namespace boxwood
