#pragma once

#include <string>
#include <string_view>

#include "boxwood/rules/rule_set.hpp"

namespace boxwood {

/// The "boxwood-rules" JSON document, with one rule per line.
std::string rules_to_json(const RuleSet& rules);

/// Whether these bytes are a rule file rather than a model file.
bool is_rule_file(std::string_view bytes);

/// Reads a rule file. One without a schema gets the schema that its rules imply. If the rules were edited after they
/// were saved, the stored metrics are stale and are dropped. Throws an `InputError` that names `source`
/// and the invalid rule.
RuleSet parse_rule_file(std::string_view bytes, const std::string& source);

}  // namespace boxwood
