#pragma once

#include <cstddef>
#include <span>

namespace boxwood {

/// Returns the number of sorted `edges` less than `value`. Unlike `std::lower_bound`, it has no branch to mispredict.
inline std::size_t branchless_lower_bound(std::span<const double> edges, double value) {
  if (edges.empty()) return 0;
  std::size_t first = 0;
  for (std::size_t remaining = edges.size(); remaining > 1; remaining -= remaining / 2) {
    first += static_cast<std::size_t>(edges[first + (remaining / 2) - 1] < value) * (remaining / 2);
  }
  return first + static_cast<std::size_t>(edges[first] < value);
}

}  // namespace boxwood
