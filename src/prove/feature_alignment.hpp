#pragma once

// Aligns a model's columns with the features of a rule set.

#include <vector>

#include "boxwood/data/one_hot.hpp"

namespace boxwood::proof {

/// The columns as features: first those that `rule_features` does not group, among which `one_hot` finds more groups,
/// and then the groups of `rule_features`. None is ordered.
std::vector<Feature> align_feature_groups(Table columns, const std::vector<Feature>& rule_features,
                                          const OneHotOptions& one_hot, const RunContext& context);

/// Copies display names and level orders from the `rule_features` with the same names. An order that lacks one of a
/// feature's levels is ignored, because a proof must cover them all.
std::vector<Feature> copy_feature_metadata(std::vector<Feature> features, const std::vector<Feature>& rule_features);

}  // namespace boxwood::proof
