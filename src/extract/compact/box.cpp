#include "extract/compact/box.hpp"

namespace boxwood::compact {
namespace {

bool may_intersect(const BinCondition& lhs, const BinCondition& rhs, const FeatureBins& bins) {
  if (lhs.accepts_missing && rhs.accepts_missing) return true;
  if (!lhs.has_empty_range() && !rhs.has_empty_range()) return lhs.low <= rhs.high && rhs.low <= lhs.high;
  const BinCondition& level_list = lhs.has_empty_range() ? lhs : rhs;
  const BinCondition& rest = lhs.has_empty_range() ? rhs : lhs;
  return std::ranges::any_of(level_list.listed_bins, [&](Bin bin) { return rest.accepts(bin, bins); });
}

}  // namespace

int count_disjoint_features(const Box& lhs, const Box& rhs, std::span<const FeatureBins> features) {
  int disjoint_count = 0;
  auto match = rhs.conditions.begin();
  for (const BinCondition& condition : lhs.conditions) {
    while (match != rhs.conditions.end() && match->feature < condition.feature) ++match;
    if (match == rhs.conditions.end()) break;
    if (match->feature == condition.feature && !may_intersect(condition, *match, features[condition.feature]) &&
        ++disjoint_count == 2)
      break;
  }
  return disjoint_count;
}

}  // namespace boxwood::compact
