#pragma once

#include <optional>
#include <vector>

#include "prove/widening.hpp"

namespace boxwood::proof {

/// A subregion of `problem.limit` on which the claim is proved and that contains as many of `points` as the search can
/// cover, or nullopt if the claim holds at none of them. On each ordered axis it is contiguous within `domain`.
std::optional<Region> tighten_region(const RegionSearchProblem& problem, const Region& domain,
                                     std::vector<Point> points, const Deadline& deadline, const RunContext& context);

}  // namespace boxwood::proof
