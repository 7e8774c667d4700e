#pragma once

#include <cstddef>
#include <string>
#include <tuple>
#include <vector>

#include "boxwood/data/table.hpp"
#include "boxwood/rules/rule_set.hpp"

namespace boxwood {

/// Counts the values of one tested feature that the training rows did not have.
struct UnseenValueCounts {
  std::size_t missing_count = 0;
  std::size_t unseen_count = 0;
  std::string example;  ///< the first unseen level, in quotes

  static auto members(auto& self) { return std::tie(self.missing_count, self.unseen_count, self.example); }
};

/// Per feature, in a table that conforms to the rules. Empty for rules written by hand.
std::vector<UnseenValueCounts> count_unseen_values(const RuleSet& rules, const Table& table);

void log_unseen_values(const RuleSet& rules, const std::vector<UnseenValueCounts>& feature_counts,
                       const RunContext& context);

}  // namespace boxwood
