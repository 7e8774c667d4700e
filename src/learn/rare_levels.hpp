#pragma once

// A model that separates a rare level from unseen ones must store its name, which can identify a person.

#include <cstddef>
#include <functional>
#include <vector>

#include "boxwood/learn/learner.hpp"

namespace boxwood::learn {

inline constexpr std::size_t min_level_row_count = 5;

/// Per level of a category, whether fewer than `min_level_row_count` rows of positive weight have it. False for every
/// level of a boolean or of a one-hot group.
std::vector<bool> find_rare_levels(const TrainingData& training, std::size_t feature);

/// Calls `train_trees` with the rare levels of each category merged into one, and returns its `TreeEnsemble` with those
/// levels routed like an unseen level.
ModelPtr train_with_pooled_levels(const TrainingData& training,
                                  const std::function<ModelPtr(const TrainingData&)>& train_trees);

/// `oversampled` starts with the rows of `training`. Where its other rows would make a rare level frequent, they get
/// the most frequent level instead.
void limit_rare_level_copies(const TrainingData& training, Table& oversampled);

}  // namespace boxwood::learn
