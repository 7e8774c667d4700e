#pragma once

#include "extract/dimlp/box.hpp"
#include "extract/dimlp/relevance.hpp"

namespace boxwood::dimlp {

/// The paths of a tree with pure leaves; their covers are not filled in.
///
/// A node splits on the hyperplane that is relevant to the most of its rows. If no relevant hyperplane separates them,
/// it takes the one with the highest accuracy when its two sides predict different classes.
BoxSet grow_tree(const Grid& grid, const RelevantHyperplanes& relevant, const Labels& labels,
                 const RunContext& context);

}  // namespace boxwood::dimlp
