#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "extract/compact/bins.hpp"

namespace boxwood::compact {

/// The bins of one feature that a rule accepts.
struct BinCondition {
  std::uint32_t feature = 0;  ///< among the binned features
  /// Accepts the value bins from `low` to `high` (none if `low > high`), with membership inverted for each of
  /// `listed_bins`. An ordered feature lists no bins; the range of a nominal one is full or empty.
  Bin low = 1;
  Bin high = 0;
  bool accepts_missing = false;
  std::vector<Bin> listed_bins;  ///< sorted

  /// The condition that every row satisfies.
  static BinCondition make_unbounded(std::uint32_t feature, const FeatureBins& bins) {
    return {feature, 0, static_cast<Bin>(bins.count - 1), bins.has_missing};
  }

  [[nodiscard]] bool has_empty_range() const { return low > high; }

  [[nodiscard]] bool accepts(Bin bin, const FeatureBins& bins) const {
    if (bin == bins.missing_bin()) return accepts_missing;
    return (low <= bin && bin <= high) != (!listed_bins.empty() && std::ranges::binary_search(listed_bins, bin));
  }

  /// As `Rule::condition_count` counts it; 0 for an unbounded condition.
  [[nodiscard]] std::size_t condition_count(const FeatureBins& bins) const {
    std::size_t count = listed_bins.size();
    if (!has_empty_range()) count += (low > 0 ? 1 : 0) + (high + 1 < bins.count ? 1 : 0);
    if (count > 0) return count + (accepts_missing ? 1 : 0);
    return has_empty_range() || accepts_missing != bins.has_missing ? 1 : 0;
  }

  bool operator==(const BinCondition&) const = default;
};

/// A rule over bins.
struct Box {
  std::vector<BinCondition> conditions;  ///< at most one per feature, sorted by feature, and none is unbounded
  float prediction = 0;                  ///< on the scale of `Sample::labels`
  double priority = 0;                   ///< the box with the lowest value is tried first

  [[nodiscard]] bool covers(const Bin* row, std::span<const FeatureBins> features) const {
    return std::ranges::all_of(conditions, [&](const BinCondition& condition) {
      return condition.accepts(row[condition.feature], features[condition.feature]);
    });
  }

  [[nodiscard]] std::size_t condition_count(std::span<const FeatureBins> features) const {
    std::size_t count = 0;
    for (const BinCondition& condition : conditions) count += condition.condition_count(features[condition.feature]);
    return count;
  }

  [[nodiscard]] const BinCondition* find_condition(std::uint32_t feature) const {
    const auto found = std::ranges::find(conditions, feature, &BinCondition::feature);
    return found == conditions.end() ? nullptr : &*found;
  }

  /// Replaces the condition on that feature; an unbounded condition removes it.
  void set_condition(BinCondition condition, const FeatureBins& bins) {
    auto position = std::ranges::lower_bound(conditions, condition.feature, {}, &BinCondition::feature);
    if (position != conditions.end() && position->feature == condition.feature) position = conditions.erase(position);
    if (condition.condition_count(bins) > 0) conditions.insert(position, std::move(condition));
  }

  bool operator==(const Box&) const = default;
};

/// The number of features, capped at 2, on which the boxes are disjoint. At 0 the boxes may overlap; at 1, a change to
/// one condition could make them overlap.
int count_disjoint_features(const Box& lhs, const Box& rhs, std::span<const FeatureBins> features);

}  // namespace boxwood::compact
