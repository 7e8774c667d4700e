#pragma once

#include <vector>

#include "boxwood/rules/rule.hpp"
#include "extract/compact/box_list.hpp"

namespace boxwood::compact {

/// The list as rules on the user's features, with `otherwise` last.
///
/// Each threshold is refitted on the unbinned values, and rounded as far as nearly equal gain allows. A condition that
/// excludes no real row is dropped unless its gain is large. Where order does not affect predictions, rules with higher
/// support come first.
std::vector<Rule> convert_to_rules(const BoxList& list, const Objective& objective,
                                   const std::vector<Feature>& features, const RunContext& context);

}  // namespace boxwood::compact
