#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "extract/dimlp/box.hpp"

namespace boxwood::dimlp {

/// The rows that are excluded from a box by exactly one antecedent.
struct ExcludedRowCounts {
  std::size_t same_label = 0;    ///< those with the box's label; incomplete if `has_other_label`
  bool has_other_label = false;  ///< whether any has another label
};

/// Finds the rows in and next to a box, 256 at a time. Bins are stored bit by bit, so that an antecedent costs one
/// operation per bit of its axis, and memory does not grow with the number of hyperplanes.
class BoxScanner {
 public:
  BoxScanner(const Grid& grid, const Labels& labels, const RowIndices& order, const RunContext& context);

  /// Sets the box's cover, and returns the counts of the rows that each antecedent alone excludes.
  std::vector<ExcludedRowCounts> compute_cover(Box& box) const;

  /// Moves the one threshold that adds most rows and keeps the box pure, and fills in the new cover. The threshold goes
  /// halfway between the last row gained and the first that must stay out. False if no move adds a row.
  bool enlarge(Box& box) const;

 private:
  static constexpr std::size_t block_words = 4;
  struct alignas(32) Block {
    using Words = Word __attribute__((vector_size(block_words * sizeof(Word))));
    Words words{};
    [[nodiscard]] bool any() const { return (words[0] | words[1] | words[2] | words[3]) != 0; }
  };
  using Plane = std::vector<Block>;

  /// Calls `visit(first word, rows inside, rows that fail single antecedent, rows that fail items)` for each block that
  /// has rows of either kind.
  template <class Visit>
  void scan(const Box& box, const Visit& visit) const;

  const Grid& grid_;
  const Labels& labels_;
  const RowIndices& order_;
  Plane valid_rows_;                      ///< the bit positions that hold a row
  std::vector<Bitset> class_rows_;        ///< per class
  std::vector<std::vector<Block>> bins_;  ///< per axis: for each block, its bits from the lowest
};

}  // namespace boxwood::dimlp
