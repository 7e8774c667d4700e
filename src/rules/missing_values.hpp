#pragma once

// How a rule set treats missing values of features whose conditions do not mention them.

#include <span>

#include "boxwood/rules/rule_set.hpp"

namespace boxwood {

/// Lets each condition that holds for its feature's substitute accept missing values too.
void apply_substitutes(std::span<const Substitute> substitutes, std::span<Rule> rules);

/// Sorts `substitutes` and `required_features`, removes the entries of untested features, and applies the substitutes.
/// Throws an `InputError` if a feature has two entries.
void finalize_missing_value_policy(RuleSet& rules);

}  // namespace boxwood
