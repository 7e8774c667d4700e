#include "extract/compact/thresholds.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <tuple>

#include "data/round_numbers.hpp"
#include "extract/float32.hpp"

namespace boxwood::compact {
namespace {

/// The threshold may move this many bins either way.
constexpr int max_bin_shift = 2;

/// The rows that share one value.
struct ValueGroup {
  double value = 0;
  double gain = 0;
  double absolute_gain = 0;  ///< the sum of the absolute row gains
  std::ptrdiff_t real_row_count = 0;
};

/// Sorted by value. Adjacent rows often have equal values, so a small cache holds the last group of each bin.
std::vector<ValueGroup> group_by_value(const BinnedSample& sample, const RowGain& row_gain, std::size_t feature,
                                       const Bitset& rows) {
  std::vector<ValueGroup> groups;
  std::array<std::size_t, std::size_t{2} * max_bin_shift> last_in_bin{};
  for_each_set_bit(rows, [&](std::size_t row) {
    const double value = sample.get_value(row, feature);
    std::size_t& last = last_in_bin.at(sample.get_bins(row)[feature] % last_in_bin.size());
    if (groups.empty() || groups[last].value != value) {
      last = groups.size();
      groups.push_back({value});
    }
    const double value_gain = row_gain(row);
    groups[last] = {value, groups[last].gain + value_gain, groups[last].absolute_gain + std::abs(value_gain),
                    groups[last].real_row_count + (row < sample.real_row_count() ? 1 : 0)};
  });
  std::ranges::stable_sort(groups, {}, &ValueGroup::value);
  std::vector<ValueGroup> merged;
  for (const ValueGroup& group : groups) {
    if (merged.empty() || merged.back().value != group.value) merged.push_back({group.value});
    merged.back() = {group.value, merged.back().gain + group.gain, merged.back().absolute_gain + group.absolute_gain,
                     merged.back().real_row_count + group.real_row_count};
  }
  return merged;
}

/// A threshold that has the values up to `below` on one side, and those from `above` on the other.
struct ThresholdInterval {
  double below;
  double above;
  double gain;
};

/// `x <= t` needs t in [below, above), and `x < t` needs t in (below, above].
struct RoundedThreshold {
  RoundNumber number;
  bool value_goes_above;
};

/// On a tie, the bound includes its value: "2 <= x <= 2" prints as "x = 2".
RoundedThreshold round_threshold(ThresholdInterval interval, FeatureKind kind, Side side) {
  interval.below = get_upper_float32_bound(interval.below);
  interval.above = std::max(get_lower_float32_bound(interval.above), std::nextafter(interval.below, INFINITY));
  RoundedThreshold inclusive{find_roundest_value(interval.below, std::nextafter(interval.above, -INFINITY), kind),
                             false};
  const RoundNumber at_below = find_roundest_value(interval.below, interval.below, kind);
  if (std::isfinite(interval.below) && at_below.digits < inclusive.number.digits) inclusive.number = at_below;
  const RoundedThreshold exclusive{find_roundest_value(interval.above, interval.above, kind), true};
  const double digit_difference = inclusive.number.digits - exclusive.number.digits;
  const bool wins_tie = side == Side::lower && inclusive.number.value == interval.below;
  return std::isfinite(interval.above) &&
                 (digit_difference > 0 || (digit_difference == 0 && wins_tie) || !std::isfinite(inclusive.number.value))
             ? exclusive
             : inclusive;
}

}  // namespace

Condition fit_threshold(const BinnedSample& sample, const RowGain& row_gain, double penalty, const Bound& bound,
                        Bitset& passing) {
  const BinCondition& bin_condition = bound.bin_condition;
  const FeatureBins& bins = sample.features()[bin_condition.feature];
  const bool is_upper = bound.side == Side::is_upper;
  const int cut = is_upper ? bin_condition.high : bin_condition.low - 1;
  // The two bounds of an interval keep out of each other's bins.
  const int middle = (bin_condition.low + bin_condition.high) / 2;
  const auto first =
      static_cast<Bin>(std::max(cut + 1 - max_bin_shift, is_upper && bin_condition.low > 0 ? middle + 1 : 0));
  const auto last = static_cast<Bin>(
      std::min(cut + max_bin_shift, !is_upper && bin_condition.high + 1 < bins.count ? middle : bins.count - 1));
  Bitset window;
  sample.get_passing_rows({.feature = bin_condition.feature, .low = first, .high = last}, window);
  std::ranges::transform(window, bound.passing_others, window.begin(), std::bit_and{});
  const std::vector<ValueGroup> groups = group_by_value(sample, row_gain, bin_condition.feature, window);

  // Raising the threshold adds rows at an upper bound, and removes rows at a lower bound.
  const int sign = is_upper ? 1 : -1;
  std::ptrdiff_t support = static_cast<std::ptrdiff_t>(bound.excess_support);
  double total = 0;
  double absolute_gain = 0;
  for (const ValueGroup& group : groups) {
    if (group.value <= bins.cuts[static_cast<std::size_t>(cut)]) support -= sign * group.real_row_count;
    total += group.gain;
    absolute_gain += group.absolute_gain;
  }
  std::vector<ThresholdInterval> intervals;
  double covered_gain = is_upper ? 0 : total;
  for (std::size_t index = 0; index <= groups.size(); ++index) {
    const double below = index > 0 ? groups[index - 1].value : first > 0 ? bins.cuts[first - 1U] : NAN;
    const double above = index < groups.size()   ? groups[index].value
                         : last + 1 < bins.count ? std::nextafter(bins.cuts[last], INFINITY)
                                                 : NAN;
    if (support >= 0 && below < above) intervals.push_back({below, above, covered_gain});
    if (index == groups.size()) break;
    covered_gain += sign * groups[index].gain;
    support += sign * groups[index].real_row_count;
  }

  RoundedThreshold best{{get_upper_float32_bound(bins.cuts[static_cast<std::size_t>(cut)])}, false};
  if (!intervals.empty()) {
    const double max_gain = std::ranges::max(intervals, {}, &ThresholdInterval::gain).gain;
    // The penalty per digit is capped by the loss of the best threshold, so a noise-free boundary stays exact.
    const double unavoidable_loss = ((absolute_gain + total) / 2) - max_gain;
    const double digit_penalty = std::max(std::min(0.6 * penalty, unavoidable_loss / 4), penalty * 1e-6);
    double best_score = -INFINITY;
    for (const ThresholdInterval& interval : intervals) {
      if (interval.gain < max_gain - (2 * digit_penalty)) continue;
      const RoundedThreshold rounded = round_threshold(interval, bound.kind, bound.side);
      const double score = interval.gain - (digit_penalty * rounded.number.digits);
      if (score > best_score && std::isfinite(rounded.number.value))
        std::tie(best_score, best) = std::pair{score, rounded};
    }
  }

  const Op op = is_upper ? (best.value_goes_above ? Op::less : Op::less_equal)
                         : (best.value_goes_above ? Op::greater_equal : Op::greater);
  Condition condition{
      .feature = bins.column, .op = op, .threshold = best.number.value, .or_missing = bin_condition.accepts_missing};
  for_each_set_bit(window, [&](std::size_t row) {
    if (condition.holds(sample.get_value(row, bin_condition.feature)) != has_bit(passing, row)) flip_bit(passing, row);
  });
  return condition;
}

}  // namespace boxwood::compact
