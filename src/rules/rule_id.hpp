#pragma once

// Stable rule ids, and matching of similar rules between two rule sets.

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "boxwood/base/run_context.hpp"
#include "boxwood/rules/rule_set.hpp"

namespace boxwood {

/// "r" and eight hexadecimal digits made from the rule's conditions, in any order, and its class. It does not depend
/// on the rule's index, metrics or regression value, or on display names.
std::string compute_rule_id(const Rule& rule, const Schema& schema);

/// The matching rule in another rule set.
struct RuleMatch {
  std::size_t rule_index = 0;
  double overlap = 0;  ///< of the rows that either rule covers, the fraction that both cover (Jaccard)
};

/// Matches rules of the same class: those with equal ids first, then by descending overlap down to `min_overlap`.
/// Returns, per rule of `lhs`, its match in `rhs`.
std::vector<std::optional<RuleMatch>> match_rules(const RuleSet& lhs, const RuleSet& rhs, const Table& table,
                                                  double min_overlap, const RunContext& context);

}  // namespace boxwood
