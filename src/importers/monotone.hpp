#pragma once

#include <span>
#include <vector>

#include "importers/ensemble_builder.hpp"

namespace boxwood {

/// Whether a single score determines the prediction: a response, or that of the second of two classes. With more
/// classes, libraries constrain every class's margin alike, which says nothing about its probability.
bool has_single_score(const EnsembleBuilder& builder);

/// Per feature, +1 if at every split on it no leaf on the left is above one on the right, -1 for the reverse, and 0 if
/// neither holds or no split tests it. Training under a monotone constraint leaves trees in that state.
std::vector<int> infer_monotone_directions(const EnsembleBuilder& builder);

/// Retains the `declared` directions that the trees satisfy. A loss that refits the leaves, such as the quantile loss,
/// can violate a constraint.
void retain_verified_directions(EnsembleBuilder& builder, std::span<const int> declared);

}  // namespace boxwood
