#pragma once

// Removes the category levels that a model does not need, because they are values of the training data.

#include <memory>
#include <vector>

#include "models/dimlp_ensemble.hpp"
#include "models/tree_ensemble.hpp"

namespace boxwood {

/// Per feature, one flag per level.
using LevelMasks = std::vector<std::vector<bool>>;

/// The levels that some split separates from an unseen level.
LevelMasks find_distinguished_levels(const TreeEnsemble& ensemble);

/// A model with the same predictions and no level that behaves like an unseen one; null if there is no such level.
std::shared_ptr<const TreeEnsemble> prune_levels(const TreeEnsemble& ensemble);
std::shared_ptr<const DimlpEnsemble> prune_levels(const DimlpEnsemble& ensemble);

}  // namespace boxwood
