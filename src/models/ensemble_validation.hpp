#pragma once

#include <span>

#include "boxwood/data/schema.hpp"
#include "models/output_aggregation.hpp"
#include "models/tree.hpp"

namespace boxwood {

/// Throws an `InputError` unless every index is in range, children are stored after their parents (so there is no
/// cycle), all numbers are valid, and the output count matches the link and the outcome.
void check_ensemble(const Schema& schema, std::span<const Tree> trees, const OutputAggregation& combination);

/// Throws an `InputError` unless there are no directions, or one of -1, 0 and +1 per feature.
void check_monotone(const Schema& schema, std::span<const int> directions);

}  // namespace boxwood
