#pragma once

// Claims about a decision, which is a threshold or bands on a model's score.

#include <optional>

#include "boxwood/models/decision.hpp"
#include "boxwood/rules/claim.hpp"

namespace boxwood::proof {

/// The decision `stored` with the rules, unless `options` specifies other thresholds. `rows` may be null; they
/// determine the threshold for a flag rate.
std::optional<DecisionPolicy> resolve_decision(const Model& model, const std::optional<DecisionPolicy>& stored,
                                               DecisionOptions options, const Table* rows, const RunContext& context);

/// The model that a `ThresholdedModel` wraps, or else `model` itself.
const Model& get_scoring_model(const Model& model);
const Model& get_scoring_model(Model&& model) = delete;

/// A claim or its negation.
struct ClaimLiteral {
  Claim claim;
  bool is_negated = false;

  [[nodiscard]] bool is_satisfied_by(double value) const { return claim.accepts(value) != is_negated; }
};

/// Converts a claim about `model` to one about `get_scoring_model(model)`: a class, or a score range. A range in
/// `claim` already refers to the scoring model.
ClaimLiteral to_score_claim(const Model& model, const Claim& claim);

/// For each row, the score that the model thresholds. Empty if it has no decision, or one without thresholds.
std::vector<double> compute_decision_scores(const Model& model, const Table& rows, const RunContext& context);

}  // namespace boxwood::proof
