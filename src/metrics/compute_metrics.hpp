#pragma once

#include <span>
#include <string>

#include "boxwood/base/run_context.hpp"
#include "boxwood/data/table.hpp"
#include "boxwood/rules/rule_set.hpp"

namespace boxwood {

/// The fraction of `predictions` that equal `reference`, or for regression their R². Against a constant reference, R²
/// is 1 for predictions that match it and 0 for any others.
double compute_agreement(Task task, std::span<const double> predictions, std::span<const double> reference,
                         std::span<const double> weights = {});

/// Formats a fidelity or an accuracy: "97.5%", or an R² such as "0.912". Only a perfect score is shown as 1.
std::string format_score(double score, Task task);

/// Compares the rules with the model's predictions on at least one row. `labels` is empty if they are unknown.
RuleSetMetrics compute_metrics(const RuleSet& rules, const Table& table, std::span<const double> model_predictions,
                               std::span<const double> labels, const RunContext& context,
                               const RowAnnotations& annotations = {});

}  // namespace boxwood
