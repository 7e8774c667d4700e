#pragma once

#include <string>
#include <vector>

#include "boxwood/report/text/text_document.hpp"
#include "boxwood/rules/rule_set.hpp"

namespace boxwood {

/// Selects the option syntax in printed text: `--max-rules 5` or `max_rules=5`.
enum class Frontend : std::uint8_t { command_line, is_python };

/// The size of the rules and, if they have provenance, their metrics and the nearby sizes.
TextDocument build_metrics_document(const RuleSet& rules, Frontend frontend);

/// A heading, the rules, their metrics and the warnings.
std::string format_summary(const RuleSet& rules, Frontend frontend);

}  // namespace boxwood
