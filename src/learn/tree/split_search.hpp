#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "learn/tree/binned_table.hpp"
#include "learn/tree/histogram_cache.hpp"
#include "learn/tree/node_rows.hpp"
#include "learn/tree/tree_limits.hpp"

namespace boxwood::learn {

/// The best way that one feature splits a node.
struct Split {
  static constexpr double none = -1;

  std::size_t feature = 0;
  double gain = none;  ///< the decrease in impurity, in the units of `NodeRows`
  bool missing_left = false;
  /// On an ordered feature, the node's bins on either side of the cut.
  Bin last_left = 0;
  Bin first_right = 0;
  /// On a nominal feature. The left side is the lighter, so levels that the node lacks go with most of its rows.
  std::vector<Bin> left_bins;

  [[nodiscard]] bool exists() const { return gain >= 0; }
};

/// What a gain must exceed to beat `gain`. The margin keeps rounding from deciding between equal splits.
constexpr double get_gain_threshold(double gain) { return (gain * (1 + 1e-9)) + 1e-18; }

/// Finds splits from histograms. It holds scratch space, so each thread needs its own.
class SplitSearch {
 public:
  /// The histograms of this many features are filled in one pass over the rows.
  static constexpr std::size_t batch = 4;

  SplitSearch(const BinnedTable& table, const TreeLimits& limits) : table_(&table), limits_(limits) {}

  /// Completes each of at most `batch` splits, given its feature. The histograms are those of `cache`, unless it is
  /// empty. `filled`, unless it is empty, marks the features whose histograms are already filled.
  void search(const NodeRows& node, HistogramCache& cache, const std::vector<bool>& filled, std::span<Split> splits);

  /// Scratch space, of which histograms and marks are all zero between searches.
  struct Buffers {
    std::array<std::vector<double>, batch> histograms;
    std::vector<RowIndex> counts;
    std::vector<std::uint64_t> marks;
    std::vector<Bin> occupied;
    std::vector<std::pair<double, Bin>> keyed;
    std::vector<double> sums;
    std::vector<std::size_t> outputs;
  };

 private:
  const BinnedTable* table_;
  TreeLimits limits_;
  Buffers buffers_;
};

}  // namespace boxwood::learn
