#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "boxwood/models/model.hpp"
#include "boxwood/rules/rule_set.hpp"

namespace boxwood {

/// For each feature that no rule tests: the fraction of predictions that change when a row gets a different value from
/// another row. A regression value changes if it moves by a tenth of its standard deviation. A feature is omitted if it
/// changes under 0.1% of all predictions and under 1% of the number outside the majority class. A perturbed row that
/// the model rejects, or that is outside a black box's `RowDomain`, counts as unchanged.
///
/// `rows` conforms to the model's schema, which is that of the rules. It is sampled evenly over the classes. Of more
/// than 256 features, only `priority_features` and those with the most cuts are probed.
std::vector<FeatureInfluence> measure_omitted_features(const Model& model, const RuleSet& rules, const Table& rows,
                                                       std::span<const double> predictions,
                                                       std::span<const double> weights,
                                                       const std::vector<std::size_t>& priority_features,
                                                       const RunContext& context);

}  // namespace boxwood
