#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>

namespace boxwood::learn {

/// Enumerates each bipartition of `count` items (at most 32) once, in Gray code order. Each call `move(item, sign,
/// chosen)` adds (+1) or removes (-1) single item of the set whose bits are `chosen`, so that sums over it can be
/// updated incrementally.
template <class Move>
void for_each_bipartition(std::size_t count, const Move& move) {
  std::uint32_t chosen = 0;
  for (std::uint32_t step = 1; step < 1U << (count - 1); ++step) {
    const auto item = static_cast<unsigned>(std::countr_zero(step));
    chosen ^= 1U << item;
    move(item, (chosen >> item & 1U) != 0 ? 1.0 : -1.0, chosen);
  }
}

}  // namespace boxwood::learn
