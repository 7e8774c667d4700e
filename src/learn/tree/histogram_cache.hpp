#pragma once

#include <cstddef>
#include <vector>

#include "learn/tree/node_rows.hpp"

namespace boxwood::learn {

/// Every feature's histogram in a node with a single output and integer weights. The larger child's histograms are
/// these minus the smaller child's, which saves a pass over most of the rows.
class HistogramCache {
 public:
  HistogramCache() = default;
  /// All zero, for the search to fill. `bins` counts those of all features.
  HistogramCache(std::size_t bins, const NodeRows& node) : cells_(2 * bins), units_(node.units()) {}

  [[nodiscard]] bool empty() const { return cells_.empty(); }
  [[nodiscard]] bool is_derived() const { return error_growth_ > 1; }
  [[nodiscard]] double* get_cells(std::size_t bin) { return &cells_[2 * bin]; }

  /// Converts the parent's histograms to those of `node` by subtracting those of `sibling`. If cancellation would lose
  /// too many digits, as when the sibling contains an outlier, they are zeroed and must be filled from rows.
  void subtract(const HistogramCache& sibling, const NodeRows& node);

 private:
  std::vector<double> cells_;
  NodeRows::Units units_{};
  double error_growth_ = 1;  ///< since they were filled from rows
};

}  // namespace boxwood::learn
