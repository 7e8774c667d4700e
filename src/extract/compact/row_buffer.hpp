#pragma once

#include <bit>
#include <cstddef>
#include <span>

#include "boxwood/base/bitset.hpp"
#include "boxwood/data/table.hpp"

namespace boxwood::compact {

/// Lists the set bits of sparse words. The exit branch of a per-bit loop would be mispredicted, so this writes four
/// entries at a time and counts only the valid ones.
class RowBuffer {
 public:
  void clear() { size_ = 0; }

  void add(Word bits, std::size_t word) {
    if (size_ + word_bits > rows_.size()) rows_.resize(2 * (size_ + (8 * word_bits)));
    RowIndex* next = rows_.data() + size_;
    size_ += static_cast<std::size_t>(std::popcount(bits));
    do {
      for (int written = 0; written < 4; ++written, bits &= bits - 1)
        *next++ = static_cast<RowIndex>((word * word_bits) + static_cast<std::size_t>(std::countr_zero(bits)));
    } while (bits != 0);
  }

  [[nodiscard]] std::span<const RowIndex> rows() const { return {rows_.data(), size_}; }

 private:
  RowIndices rows_;
  std::size_t size_ = 0;
};

}  // namespace boxwood::compact
