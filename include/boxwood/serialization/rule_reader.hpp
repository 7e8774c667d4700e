#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "boxwood/rules/claim.hpp"

namespace boxwood {

/// Parses rule text, handwritten or from `format_rules` or `format_summary`. The result has no provenance. A syntax
/// error throws an `InputError` that names `source`, the line and the column.
RuleSet parse_rules(std::string_view text, const std::string& source);

/// Like `parse_rules`, but a rule may end in "not A" or "between 1 and 2", and `otherwise` is optional.
Claims parse_claims(std::string_view text, const std::string& source);

/// Whether the bytes are a rule file or rule text rather than a model.
bool contains_rules(std::string_view bytes);

/// Reads a rule file or rule text, detected by content.
RuleSet read_rules(std::string_view bytes, const std::string& source);
RuleSet load_rules(const std::filesystem::path& path);

}  // namespace boxwood
