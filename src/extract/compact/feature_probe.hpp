#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "boxwood/models/model.hpp"

namespace boxwood::compact {

/// The features that a black box is observed to use. A feature is marked if two rows got different predictions although
/// they differ only in it, or in it and the features constrained to change with it. All are marked if the model raises
/// an error for mixed rows. `predictions` are the model's for `rows`.
std::vector<bool> probe_features(const Model& model, const Table& rows, std::span<const double> predictions,
                                 std::uint64_t seed, const RunContext& context);

}  // namespace boxwood::compact
