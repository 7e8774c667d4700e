#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "boxwood/rules/claim.hpp"

namespace boxwood {

/// Reads a rule file or rule text as claims: `then` may be {"not": class} or {"between": [low, high]}, where null
/// leaves an end open, and `otherwise` is optional.
Claims read_claims(std::string_view bytes, const std::string& source);
Claims load_claims(const std::filesystem::path& path);

}  // namespace boxwood
