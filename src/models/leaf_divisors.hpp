#pragma once

#include <algorithm>
#include <vector>

#include "models/tree_ensemble.hpp"

namespace boxwood {

/// For an ensemble that sums or averages: each output is its base plus the sum of its leaves divided by this.
inline std::vector<double> compute_leaf_divisors(const TreeEnsemble& ensemble) {
  std::vector<double> divisors(ensemble.aggregation().base.size());
  if (ensemble.aggregation().aggregate == Aggregate::mean) {
    for (const Tree& tree : ensemble.trees()) {
      for (std::size_t index = 0; index < tree.width; ++index) ++divisors[tree.first_output + index];
    }
  }
  std::ranges::replace(divisors, 0.0, 1.0);
  return divisors;
}

}  // namespace boxwood
