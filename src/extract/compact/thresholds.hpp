#pragma once

#include <cstddef>
#include <optional>

#include "boxwood/rules/rule.hpp"
#include "extract/compact/row_gain.hpp"

namespace boxwood::compact {

enum class Side : std::uint8_t { lower, is_upper };

/// One bound of a condition on an ordered feature, to be fitted on the unbinned values.
struct Bound {
  const BinCondition& bin_condition;
  Side side;
  FeatureKind kind;
  const Bitset& passing_others;  ///< the rows that pass the box's other conditions
  std::size_t excess_support;    ///< how many real rows the box may lose
};

/// The roundest threshold near the bound's cut among those with nearly maximal gain. `passing` holds the rows that
/// satisfy the condition, and is updated for those in `passing_others`.
Condition fit_threshold(const BinnedSample& sample, const RowGain& row_gain, double penalty, const Bound& bound,
                        Bitset& passing);

}  // namespace boxwood::compact
