#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "learn/ctree/association.hpp"

namespace boxwood::learn {

/// Where one feature is split. Missing values, and levels that the rows lack, go with the heavier side.
struct FeatureCut {
  double threshold = 0;                    ///< on an ordered feature: the highest value that goes left
  std::vector<std::uint32_t> left_levels;  ///< on a nominal one, sorted
  bool missing_left = false;
};

/// The split whose sides differ most in their labels, among those with at least `min_weight` on each side.
std::optional<FeatureCut> find_cut(const Responses& responses, const Feature& feature, const Column& column,
                                   double min_weight);

}  // namespace boxwood::learn
