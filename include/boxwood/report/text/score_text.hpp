#pragma once

#include <string>

#include "boxwood/metrics/score.hpp"
#include "boxwood/report/text/text_document.hpp"

namespace boxwood {

/// The table of rules, those that never fire, and the overall and per-class metrics.
TextDocument build_score_document(const ScoreReport& score, RuleSet rules);

inline std::string format_score_report(const ScoreReport& score, const RuleSet& rules) {
  return build_score_document(score, rules).to_text();
}

/// The same as a JSON document, with fractions in [0, 1].
std::string score_to_json(const ScoreReport& score, const RuleSet& rules);

}  // namespace boxwood
