#pragma once

#include <string>

#include "boxwood/metrics/diff.hpp"

namespace boxwood {

/// The changed, removed and added rules, and the rows whose prediction changed, grouped by old and new deciding rule.
std::string format_diff(const RuleSetDiff& diff, const RuleSet& old_rules, const RuleSet& new_rules);

/// The same as a JSON document, with the number of every such row, counted from 1.
std::string diff_to_json(const RuleSetDiff& diff, const RuleSet& old_rules, const RuleSet& new_rules);

}  // namespace boxwood
