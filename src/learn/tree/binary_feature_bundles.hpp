#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "learn/tree/binned_table.hpp"
#include "learn/tree/histogram_cache.hpp"

namespace boxwood::learn {

/// The binary features of a table: those with two values and none missing, such as one-hot columns. They are packed
/// eight to a byte, so that one histogram of the bytes gives those of eight features.
class BinaryFeatureBundles {
 public:
  /// In a smaller node, unpacking the histograms takes longer than it saves.
  static constexpr std::size_t min_rows = 1024;

  /// Bundles nothing if the table has too few binary features to benefit.
  explicit BinaryFeatureBundles(const BinnedTable& table);

  /// Per feature, whether `fill_histograms` covers it; empty if nothing is bundled.
  [[nodiscard]] const std::vector<bool>& is_bundled() const { return is_bundled_; }

  /// Fills the bundled features' histograms, which must be zero, for a node with a single output.
  void fill_histograms(const NodeRows& node, HistogramCache& histograms, const RunContext& context) const;

 private:
  struct Bundle {
    std::vector<std::size_t> first_bins;  ///< of up to 32 features, among the bins of all features
    std::vector<std::uint32_t> bits;      ///< per row
  };

  std::vector<Bundle> bundles_;
  std::vector<bool> is_bundled_;
};

}  // namespace boxwood::learn
