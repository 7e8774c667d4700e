#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "models/output_aggregation.hpp"
#include "models/packed_tree.hpp"

namespace boxwood {

/// Whether the trees exceed the cache, so that large blocks of rows are faster.
bool are_trees_large(std::span<const Tree> trees);

/// The fast path of ensemble prediction: encodes a block of rows once, then applies each tree to the entire block. The
/// trees and the aggregation must outlive it.
class PackedTrees {
 public:
  PackedTrees(std::span<const Tree> trees, const OutputAggregation& combination, SplitCodes codes,
              const RunContext& context);

  /// The maximum number of rows per call to `compute_sums`.
  [[nodiscard]] std::size_t block_rows() const { return block_rows_; }

  /// Row-major, bit-identical to the reference traversal: per output, the leaves added up (for a sum, onto the base);
  /// for a weighted median, each tree's leaf. With `class_only`, a row may skip trees that cannot change its largest
  /// output.
  [[nodiscard]] std::vector<double> compute_sums(const Table& table, std::size_t begin, std::size_t end,
                                                 bool class_only) const;

 private:
  template <class Code, class Sum>
  class Block;

  /// Sets `early_exit_margin_`.
  void plan_early_exits();

  std::span<const Tree> sources_;
  const OutputAggregation& combination_;
  SplitCodes codes_;
  std::size_t width_;  ///< of a row of sums
  std::size_t block_rows_;
  std::size_t stride_;  ///< between columns of codes
  std::vector<PackedTree> trees_;
  /// Per tree: a margin over the second largest sum that this tree and the later ones cannot reverse, or 0 if no early
  /// exit is checked at this tree.
  std::vector<double> early_exit_margin_;
};

}  // namespace boxwood
