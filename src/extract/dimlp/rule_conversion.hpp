#pragma once

#include <vector>

#include "boxwood/rules/rule.hpp"
#include "extract/dimlp/box.hpp"

namespace boxwood::dimlp {

/// The boxes as rules on the user's columns that cover the same rows. A rule says "or missing" only if it covers a row
/// in which that value is missing.
std::vector<Rule> convert_to_rules(const BoxSet& boxes, const Grid& grid);

}  // namespace boxwood::dimlp
