#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "boxwood/models/model.hpp"
#include "extract/compact/resolved_constraints.hpp"

namespace boxwood::compact {

using Bin = std::uint16_t;

/// The bins of one feature that rules may test: `count` bins of values, then one for missing values.
struct FeatureBins {
  std::size_t column = 0;  ///< in the table
  bool nominal = false;    ///< false for an ordered category, which is cut between its codes
  int direction = 0;       ///< as in `Constraints::monotone`
  bool has_missing = false;
  Bin count = 0;
  std::size_t offset = 0;  ///< where this feature starts in a histogram over all of them

  std::vector<double> cuts;  ///< ordered: bin b holds the values in (cuts[b - 1], cuts[b]]

  /// Nominal: the level of each bin that a rule may name. If `count` is one more, the last bin holds all other levels.
  std::vector<std::uint32_t> levels;
  std::vector<Bin> bin_of_level;
  std::vector<bool> is_nameable;  ///< per level; empty if a rule may name all

  [[nodiscard]] bool may_name(std::size_t level) const { return is_nameable.empty() || is_nameable[level]; }
  [[nodiscard]] Bin missing_bin() const { return count; }

  /// Writes the bin of each value to every `stride`th element of `bins`.
  void assign_bins(std::span<const double> values, Bin* bins, std::size_t stride) const;
};

/// Bins for the features that are used, not excluded, and vary in `real_rows`. An ordered feature is cut at the model's
/// thresholds in `uses`; if `cuts_are_hints`, it is also cut at its quantiles.
std::vector<FeatureBins> choose_bins(const Table& real_rows, const std::vector<FeatureUsage>& uses, bool cuts_are_hints,
                                     const RunContext& context, const ResolvedConstraints& constraints = {});

}  // namespace boxwood::compact
