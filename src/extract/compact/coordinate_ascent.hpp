#pragma once

#include <span>

#include "extract/compact/box_list.hpp"

namespace boxwood::compact {

/// A box, evaluated against the state of the list at that time.
struct BoxCandidate {
  Box box;
  Bitset rows;      ///< those that it covers
  double gain = 0;  ///< the gain of `rows` minus the box's penalty
};

struct ScoredCondition {
  BinCondition condition;
  double gain = 0;  ///< the gain of the accepted bins minus the condition's penalty
};

/// The best condition on one feature, possibly the unbounded one. `bin_gains` has an entry per bin, then one for
/// missing values. A `direction` of +1 forbids an upper bound, and -1 a lower bound.
ScoredCondition find_best_condition(std::uint32_t feature, const FeatureBins& bins, std::span<const double> bin_gains,
                                    double penalty, int direction = 0);

/// Coordinate ascent from `box`, within the objective's limits, until no change to one condition, to its priority or to
/// a regression prediction increases the gain. `existing_id` is as for `RowGain`.
BoxCandidate refine_box(const BoxList& list, const Objective& objective, Box box, BoxId existing_id);

}  // namespace boxwood::compact
