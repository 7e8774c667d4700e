#pragma once

// Low-level matching, for code that builds rules. To apply a finished `RuleSet`, use `RuleEvaluator`.

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "boxwood/base/bitset.hpp"
#include "boxwood/base/run_context.hpp"
#include "boxwood/data/table.hpp"
#include "boxwood/rules/rule_set.hpp"

namespace boxwood {

/// Of the 64 rows from `first_row` on, those of `candidate_rows` for which the rule fires. No bit is set past the
/// last row, and the table conforms to the rule's schema.
Word match_rule_rows(const Rule& rule, const Table& table, std::size_t first_row, Word candidate_rows);

/// The rows of a conforming table for which the rule fires.
Bitset compute_coverage(const Rule& rule, const Table& table);

/// Conforms `table` to the schema of the rules. Only the tested features are required.
Table conform_to_rules(const Table& table, const RuleSet& rules);

/// For each row of a conforming table, the index of the first rule that fires; `rules.size()` if none does.
std::vector<std::uint32_t> find_first_matches(std::span<const Rule> rules, const Table& table,
                                              const RunContext& context);

}  // namespace boxwood
