#pragma once

#include "extract/dimlp/box.hpp"

namespace boxwood::dimlp {

/// Removes antecedents, those that add the most rows first, then moves thresholds outwards. Boxes stay pure, and a box
/// whose rows are all covered by others is dropped. The result is in descending order of coverage.
BoxSet simplify_boxes(BoxSet paths, const Grid& grid, const Labels& labels, const RunContext& context);

}  // namespace boxwood::dimlp
