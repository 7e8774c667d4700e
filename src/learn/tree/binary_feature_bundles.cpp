#include "learn/tree/binary_feature_bundles.hpp"

#include <algorithm>
#include <array>
#include <cstring>

namespace boxwood::learn {
namespace {

constexpr std::size_t min_binary_features = 8;
constexpr std::size_t bytes_per_bundle = sizeof(std::uint32_t);

using WeightAndOutput [[gnu::vector_size(2 * sizeof(double))]] = double;

bool is_binary_feature(const BinnedFeature& feature) {
  return feature.missing_bin == 2 && std::ranges::count(feature.bins, feature.missing_bin) == 0;
}

}  // namespace

BinaryFeatureBundles::BinaryFeatureBundles(const BinnedTable& table) {
  std::vector<bool> binary_mask(table.size());
  for (std::size_t index = 0; index < table.size(); ++index) binary_mask[index] = is_binary_feature(table[index]);
  if (static_cast<std::size_t>(std::ranges::count(binary_mask, true)) < min_binary_features) return;
  is_bundled_ = std::move(binary_mask);
  for (std::size_t index = 0; index < table.size(); ++index) {
    if (!is_bundled_[index]) continue;
    const std::vector<Bin>& bins = table[index].bins;
    if (bundles_.empty() || bundles_.back().first_bins.size() == 8 * bytes_per_bundle)
      bundles_.push_back({.bits = std::vector<std::uint32_t>(bins.size())});
    Bundle& bundle = bundles_.back();
    std::ranges::transform(
        bundle.bits, bins, bundle.bits.begin(),
        [shift = bundle.first_bins.size()](std::uint32_t bits, std::uint32_t bin) { return bits | (bin << shift); });
    bundle.first_bins.push_back(table[index].bin_offset);
  }
}

void BinaryFeatureBundles::fill_histograms(const NodeRows& node, HistogramCache& histograms,
                                           const RunContext& context) const {
  context.parallel_for(bundles_.size(), [&](std::size_t index) {
    const Bundle& bundle = bundles_[index];
    std::array<std::array<WeightAndOutput, 256>, bytes_per_bundle> sums{};
    const NodeRows::Entry* entry = node.entries();
    for (const RowIndex row : node.rows()) {
      WeightAndOutput addend;
      std::memcpy(&addend, entry++, sizeof addend);
      const std::uint32_t bits = bundle.bits[row];
      for (std::size_t byte = 0; byte < bytes_per_bundle; ++byte) sums[byte][bits >> (8 * byte) & 255U] += addend;
    }
    for (std::size_t member = 0; member < bundle.first_bins.size(); ++member) {
      std::array<WeightAndOutput, 2> sides{};
      for (std::size_t value = 0; value < 256; ++value) sides[value >> (member % 8) & 1U] += sums[member / 8][value];
      std::memcpy(histograms.get_cells(bundle.first_bins[member]), sides.data(), sizeof sides);
    }
  });
}

}  // namespace boxwood::learn
