#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "rule_learners/antecedents.hpp"

namespace boxwood::brute {

/// A homogeneous rule: no antecedent that is added to it changes its accuracy significantly.
struct HomogeneousRule {
  std::vector<std::uint32_t> antecedents;  ///< in ascending order
  std::uint32_t label = 0;
  double accuracy = 0;  ///< Laplace accuracy

  /// Decision list order: higher accuracy first, then fewer antecedents, then lexicographic.
  [[nodiscard]] bool precedes(const HomogeneousRule& other) const;
};

struct SearchLimits {
  std::size_t max_depth = 0;
  double critical_value = 0;  ///< a larger statistic is significant
  std::size_t min_cover = 0;
  std::size_t max_nodes = 0;  ///< a node is a conjunction whose rows are counted
};

struct SearchResult {
  std::vector<HomogeneousRule> rules;  ///< in decision list order
  /// If `max_nodes` was reached: the length of the rules being tried. All shorter rules were tried.
  std::optional<std::size_t> stopped_at_length;
};

/// For each row, the first in a list's order of the homogeneous rules that cover it and are minimal: no antecedent can
/// be removed without changing the accuracy significantly.
SearchResult find_best_rules(const Antecedents& antecedents, const SearchLimits& limits, const RunContext& context);

/// The first `count` homogeneous rules that are more accurate than `min_accuracy`. Excludes any rule that has all
/// antecedents of one of `best`, or that would cover the same rows, or only one class, with one antecedent removed.
SearchResult find_additional_rules(const Antecedents& antecedents, const SearchLimits& limits,
                                   std::span<const HomogeneousRule> best, double min_accuracy, std::size_t count,
                                   const RunContext& context);

/// Whether the antecedents include all of one of these rules'.
bool extends_any(std::span<const std::uint32_t> antecedents, std::span<const HomogeneousRule> rules);

}  // namespace boxwood::brute
