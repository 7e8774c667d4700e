#pragma once

#include <string>

#include "boxwood/rules/rule_set.hpp"

namespace boxwood {

/// "Missing values: late counts as 0; no prediction without paid, age", which `parse_rules` reads back. Empty if
/// the rules have neither substitutes nor required features.
std::string describe_missing_values(const RuleSet& rules);

}  // namespace boxwood
