#include "data/quantile_search.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <functional>
#include <iterator>

#include "data/weights.hpp"

namespace boxwood {
namespace {

using ValueBin = ValueHistogram::Bin;

/// Returns an unsigned key with the same order as `value`.
std::uint64_t to_sort_key(double value) {
  const auto bits = std::bit_cast<std::uint64_t>(value);
  return (bits >> 63U) != 0 ? ~bits : bits | (std::uint64_t{1} << 63U);
}

/// Merges sorted items whose keys differ only in the dropped low bits, raising `dropped_bits` as little as the bin
/// limit requires.
template <class Items, class MakeBin>
void build_bins(const Items& items, const MakeBin& make_bin, ValueHistogram& histogram) {
  constexpr std::size_t max_bins = 1U << 16U;
  const auto differing_bits = [&](std::size_t index) {
    const std::uint64_t previous_key = to_sort_key(make_bin(items[index - 1]).minimum.value);
    return static_cast<unsigned>(std::bit_width(previous_key ^ to_sort_key(make_bin(items[index]).minimum.value)));
  };
  std::array<std::size_t, 65> gap_counts{};
  for (std::size_t index = 1; index < items.size(); ++index) ++gap_counts[differing_bits(index)];
  unsigned dropped = 64;
  for (std::size_t bins = 1; dropped > histogram.dropped_bits && (bins += gap_counts[dropped]) <= max_bins;) --dropped;
  histogram.dropped_bits = dropped;
  histogram.bins.clear();
  for (std::size_t index = 0; index < items.size(); ++index) {
    if (index == 0 || differing_bits(index) > dropped) histogram.bins.emplace_back();
    merge_accumulators(histogram.bins.back(), make_bin(items[index]));
  }
}

}  // namespace

void ValueHistogram::merge(const ValueHistogram& other) {
  merge_accumulators(below, other.below);
  std::vector<Bin> merged_bins;
  merged_bins.reserve(bins.size() + other.bins.size());
  std::ranges::merge(bins, other.bins, std::back_inserter(merged_bins),
                     [](const Bin& lhs, const Bin& rhs) { return lhs.minimum.value < rhs.minimum.value; });
  dropped_bits = std::max(dropped_bits, other.dropped_bits);
  build_bins(merged_bins, std::identity{}, *this);
}

double ValueHistogram::total_weight() const {
  CompensatedSum sum = below.weight;
  for (const Bin& bin : bins) sum.merge(bin.weight);
  return sum.value();
}

ValueHistogram QuantileSearch::compute_histogram(std::span<const double> values,
                                                 std::span<const double> weights) const {
  using Weighted = std::pair<double, double>;
  const auto make_bin = [](const Weighted& item) {
    return ValueBin{{item.first}, {item.first}, CompensatedSum::from_value(item.second)};
  };
  ValueHistogram histogram;
  std::vector<Weighted> in_range;
  for (std::size_t row = 0; row < values.size(); ++row) {
    const Weighted item{values[row] + 0.0, get_row_weight(weights, row)};  // -0 becomes 0
    if (item.first < low_) {
      merge_accumulators(histogram.below, make_bin(item));
    } else if (item.first <= high_) {
      in_range.push_back(item);
    }
  }
  std::ranges::sort(in_range, {}, &Weighted::first);
  build_bins(in_range, make_bin, histogram);
  return histogram;
}

void QuantileSearch::narrow_range(const ValueHistogram& histogram, double weight) {
  if (histogram.bins.empty()) throw InputError("the rows changed while they were read");
  ValueBin cumulative = histogram.below;
  for (const ValueBin& bin : histogram.bins) {
    previous_ = cumulative.maximum.value < bin.minimum.value && cumulative.minimum.value <= cumulative.maximum.value
                    ? std::optional(cumulative.maximum.value)
                    : std::nullopt;
    low_ = bin.minimum.value;
    high_ = bin.maximum.value;
    merge_accumulators(cumulative, bin);
    if (cumulative.weight.value() > weight) return;
  }
}

}  // namespace boxwood
