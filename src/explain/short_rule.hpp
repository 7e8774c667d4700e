#pragma once

#include <cstddef>
#include <span>

#include "boxwood/explain/explanation.hpp"
#include "extract/compact/binned_sample.hpp"

namespace boxwood::local {

struct ShortRuleOptions {
  Claim claim;
  double precision = 0.95;
  std::size_t max_conditions = 8;
};

/// The shortest rule found that covers `row` and whose lower confidence bound on precision reaches the target on
/// `sample`; among those, the one with the largest coverage. It must also halve the error of the empty rule, so that a
/// frequent prediction gets an explanation too. `row` has a value for each of `features`, which are those of the
/// sample's tables.
LocalRule find_short_rule(const compact::BinnedSample& sample, const std::vector<Feature>& features,
                          std::span<const double> row, const ShortRuleOptions& options);

}  // namespace boxwood::local
