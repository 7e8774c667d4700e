#pragma once

#include <cstddef>

#include "base/random.hpp"
#include "extract/compact/box_list.hpp"

namespace boxwood::compact {

/// The rows that the list mispredicts and that a new box could correct.
Bitset find_correctable_rows(const BoxList& list, const Objective& objective);

/// An initial box around one of the `correctable` rows (at least one is required), grown one condition at a time by
/// FOIL gain, within the objective's limits.
Box grow_box(const BoxList& list, const Objective& objective, const Bitset& correctable, Random& random);

/// An alternative to a box of the list: drops some of its conditions and grows it again.
Box regrow_box(const BoxList& list, const Objective& objective, BoxId id, const Bitset& rows, Random& random);

}  // namespace boxwood::compact
