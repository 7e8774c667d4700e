#pragma once

#include "boxwood/rules/rule_set.hpp"

namespace boxwood {

/// Whether a rule learner made the rules, so that they describe no model and their fidelity is their accuracy.
inline bool is_learned(const RuleSet& rules) {
  return rules.provenance && rules.provenance->source == RuleSource::learned;
}

}  // namespace boxwood
