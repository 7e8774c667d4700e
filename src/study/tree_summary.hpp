#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "boxwood/data/target.hpp"
#include "boxwood/rules/rule.hpp"
#include "models/tree.hpp"

namespace boxwood {

/// One side of a split, or the root of a tree without splits.
struct BranchSummary {
  std::size_t depth = 0;  ///< 0 for the two sides of the root
  /// Restricted to the rows that reach the split: it mentions only levels and missing values that occur in them.
  std::optional<Condition> condition;
  std::size_t row_count = 0;
  std::optional<std::size_t> prediction;  ///< only for a leaf
  std::size_t correct_count = 0;          ///< the rows whose label is the predicted class
  /// The number of levels that the split tests but `condition` omits: with under 5 rows, they may identify a person.
  std::size_t omitted_level_count = 0;
};

/// The branches of a classification tree in depth-first order, with row counts from its training data.
std::vector<BranchSummary> summarise_tree(const Tree& tree, const Table& table, const Target& target);

}  // namespace boxwood
