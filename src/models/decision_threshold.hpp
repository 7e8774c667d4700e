#pragma once

#include <optional>

#include "boxwood/models/decision.hpp"

// The steps of `choose_decision`, exposed for rows that arrive in chunks.

namespace boxwood {

/// Throws an `OptionError` for options that contradict each other or the model.
void check_decision_options(const DecisionOptions& options, const Model& model);

/// Whether `resolve_positive_class` must query the model: it then accepts the second class only if that is predicted no
/// more often than the first.
bool is_positive_class_ambiguous(const Outcome& outcome, const std::optional<std::string>& class_name);
[[noreturn]] void throw_ambiguous_positive_class(const Outcome& outcome);

/// The maximum weight that may be flagged, for a flag `rate` and a `total` weight.
inline double compute_flag_budget(double rate, double total) { return rate * total * (1 + 1e-12); }

/// The threshold with the fewest digits between `max_unflagged_score` and `min_flagged_score`. Throws an `OptionError`
/// if no row is flagged.
double choose_threshold_above(double max_unflagged_score, std::optional<double> min_flagged_score, double rate);

}  // namespace boxwood
