#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "boxwood/base/run_context.hpp"
#include "boxwood/rules/rule_set.hpp"

namespace boxwood {

/// The change of one rule between an old and a new rule set.
struct RuleChange {
  enum class Kind : std::uint8_t { kept, changed, removed, added };
  Kind kind = Kind::kept;
  std::optional<std::size_t> old_index;
  std::optional<std::size_t> new_index;
  double overlap = 0;  ///< of the rows that either version covers, the fraction that both cover
};

/// Rows whose prediction changed, and that the same two rules decide. Indices are as in `RulePredictions`.
struct PredictionChange {
  std::size_t old_index = 0;
  std::size_t new_index = 0;
  RowIndices rows;
  double fraction = 0;  ///< of all rows, weighted
};

struct RuleSetDiff {
  std::size_t row_count = 0;
  std::vector<RuleChange> rules;                     ///< in the order of the old rules, then the added ones
  std::vector<PredictionChange> prediction_changes;  ///< the largest first
};

/// A rule is changed, and not removed, if a new one with its class shares half of the rows that either covers.
RuleSetDiff compare_rule_sets(const RuleSet& old_rules, const RuleSet& new_rules, const Table& table,
                              std::span<const double> weights, const RunContext& context);

}  // namespace boxwood
