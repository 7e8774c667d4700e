#pragma once

#include <span>

#include "boxwood/rules/rule_set.hpp"

namespace boxwood {

/// Removes each condition that excludes only rows with its rule's prediction, and each rule whose removal misclassifies
/// no further row, from last to first. The table conforms to the rules, and `predictions` are the model's classes for
/// it.
void prune_rules(RuleSet& rules, const Table& rows, std::span<const double> predictions, const RunContext& context);

}  // namespace boxwood
