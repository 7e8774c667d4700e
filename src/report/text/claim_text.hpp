#pragma once

// Formatting shared by proofs and explanations.

#include <cstddef>
#include <optional>
#include <span>
#include <string>

#include "boxwood/rules/claim.hpp"

namespace boxwood {

/// "declined", "not declined" or "between 1 and 2".
std::string format_claim(const Claim& claim, const Outcome& outcome);

/// A class, or a regression value to six significant digits.
std::string format_short_prediction(double prediction, const Outcome& outcome);

/// "declined (score 0.312)", with enough digits to keep the score on the same side of each threshold. Without a score,
/// only the prediction.
std::string format_scored_prediction(double prediction, const Outcome& outcome, std::optional<double> score,
                                     const std::optional<DecisionPolicy>& decision);

/// A level, a number at round-trip precision, a date, or "missing".
std::string format_feature_value(const Feature& feature, double value);

/// Joins `parts` after `prefix`, wrapping at the line width. Continuation lines are indented by `indent`.
std::string wrap_lines(const std::string& prefix, std::span<const std::string> parts, std::size_t indent);

/// "if ... then ...", wrapped.
std::string format_claim_lines(const std::string& prefix, const Rule& rule, const Schema& schema,
                               const std::string& consequent);

}  // namespace boxwood
