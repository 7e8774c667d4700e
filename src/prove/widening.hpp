#pragma once

#include <span>

#include "prove/prover.hpp"

namespace boxwood::proof {

/// A claim, and the inputs to search for a region on which it is proved.
struct RegionSearchProblem {
  const Prover& prover;
  Claim claim;
  Region limit;
  std::span<const Region> excluded;
};

struct ProvedRegion {
  Region region;
  bool is_minimal = false;  ///< without any one of its conditions, the claim is refuted
  bool is_maximal = false;  ///< moving any bound outwards, or adding any level, refutes it too
};

/// The point's own cells, and the whole limit on the axes that the model does not read.
Region make_point_region(const RegionSearchProblem& problem, const Point& point);

/// Widens a region on which the claim holds, first by dropping conditions and then by moving those that are left. The
/// claim holds on the result, even if the deadline expires. `point` is in the region.
ProvedRegion widen_region(const RegionSearchProblem& problem, Region region, const Point& point,
                          const Deadline& deadline, const RunContext& context);

}  // namespace boxwood::proof
