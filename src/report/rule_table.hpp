#pragma once

// The rules and their metrics as one table.

#include <string>

#include "boxwood/rules/rule_set.hpp"

namespace boxwood {

/// If the rules have a missing-value policy, a last row without a rule number states it.
std::string format_rules_csv(const RuleSet& rules);
std::string format_rules_markdown(const RuleSet& rules);
/// An HTML fragment, for a notebook.
std::string format_rules_html(const RuleSet& rules);

}  // namespace boxwood
