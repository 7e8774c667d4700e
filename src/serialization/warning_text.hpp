#pragma once

#include <string>
#include <vector>

#include "boxwood/rules/rule_set.hpp"

namespace boxwood {

/// Warnings for the user: unmet targets, low fidelity, low recall of a class, or a suspect model.
std::vector<std::string> collect_warnings(const RuleSet& rules);

}  // namespace boxwood
