#pragma once

#include <span>

#include "prove/solver.hpp"

namespace boxwood::proof {

/// Whether `region` can be split recursively, never through a tile, until each part lies within one tile. This always
/// succeeds for the leaves of a tree, and is far faster than proving their coverage by search. False is inconclusive.
bool is_tiled(const InputSpace& space, const Region& region, std::span<const Region> tiles, SearchBudget budget);

}  // namespace boxwood::proof
