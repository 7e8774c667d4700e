#pragma once

#include <cstddef>
#include <functional>
#include <span>

#include "boxwood/explain/explanation.hpp"

namespace boxwood::local {

/// Puts first the features without which the precision would fall most, and a lower bound before an upper one.
void rank_features(LocalRule& local, const std::function<double(std::size_t)>& precision_without);

/// The same, by the model's `predictions` for the rows of a table.
void rank_features(LocalRule& local, const Claim& claim, const Table& rows, std::span<const double> predictions);

/// Whether a feature's values are greater or less than each other, and not just different.
inline bool is_ordinal(const Feature& feature) { return !feature.is_nominal() || feature.ordered; }

/// Replaces the bounds on the codes of each ordered category with a range of levels.
void convert_bounds_to_levels(Rule& rule, const std::vector<Feature>& features);

RuleSupport compute_support(const Rule& rule, const Claim& claim, const Table& rows,
                            std::span<const double> predictions);

}  // namespace boxwood::local
