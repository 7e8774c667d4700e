#pragma once

#include <cstddef>
#include <string>

#include "boxwood/explain/explanation.hpp"
#include "boxwood/prove/prove.hpp"

namespace boxwood {

/// One line. Its "if" and "then" are the explaining rule, in the rule file's format.
std::string explanation_to_json(const Explanations& explanations, std::size_t position);

/// {"summary": ..., "rules": [...]}, with a line for each verdict, which has "if" and "then" only if `with_rules`.
std::string proof_to_json(const Proof& proof, bool with_rules = true);

}  // namespace boxwood
