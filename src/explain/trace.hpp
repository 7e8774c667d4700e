#pragma once

#include <cstddef>

#include "boxwood/explain/explanation.hpp"

namespace boxwood::local {

/// The rules that fire on a row of a table that conforms to them or, if none does, the nearest that have another
/// prediction. The reason is the rule that decides.
RuleTrace trace_rules(const RuleSet& rules, const Table& table, std::size_t row, std::size_t deciding_rule);

/// Retains as the reason only a rule that agrees with the model's prediction. `predictions` are those of the rules and
/// of `otherwise`, in the model's class indices.
void keep_agreeing_reason(RuleTrace& trace, RuleForm form, std::span<const double> predictions, const Claim& claim);

}  // namespace boxwood::local
