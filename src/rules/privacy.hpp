#pragma once

// Keeps the values of individual rows out of rule files, reports and exports.

#include <cstddef>
#include <vector>

#include "boxwood/data/table.hpp"
#include "boxwood/rules/rule_set.hpp"

namespace boxwood {

/// A level, histogram bin or group of fewer rows could identify a person.
inline constexpr std::size_t min_disclosed_row_count = 5;

/// One flag per level of each feature.
using LevelFlags = std::vector<std::vector<bool>>;

/// The levels that at least `min_disclosed_row_count` rows have, and both levels of a boolean.
LevelFlags find_common_levels(const Table& table);

/// Removes every level that evaluating the rules does not need, except the common levels of tested features, and every
/// count in the record's histograms, confusions and groups that describes fewer than `min_disclosed_row_count` rows.
/// `rules` has a record, and `training_rows` conforms to its schema.
void remove_private_values(RuleSet& rules, const Table& training_rows);

/// The same for rules whose rows are not available, such as those of a file. Rules that are already screened are
/// returned unchanged.
RuleSet copy_without_private_values(RuleSet rules);

}  // namespace boxwood
