#pragma once

#include <span>
#include <vector>

#include "boxwood/base/run_context.hpp"
#include "boxwood/data/table.hpp"
#include "boxwood/rules/rule.hpp"

namespace boxwood::compact {

/// Removes each rule whose decided rows would agree better with `predictions` under the rules after it. If the result
/// is worse than a constant class, only that constant remains; it is `otherwise`'s class if `is_otherwise_fixed`.
/// `rules` ends with `otherwise`, and `weights` has one entry per row.
void remove_harmful_rules(std::vector<Rule>& rules, Task task, const Table& rows, std::span<const double> predictions,
                          std::span<const double> weights, bool is_otherwise_fixed, const RunContext& context);

}  // namespace boxwood::compact
