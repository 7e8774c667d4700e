#pragma once

#include <string>

#include "boxwood/prove/prove.hpp"

namespace boxwood {

std::string format_proof(const Proof& proof);

/// For a rule set, its report with the verdicts in it; for other claims, a page of the verdicts alone.
std::string render_proof_page(const Proof& proof);

}  // namespace boxwood
