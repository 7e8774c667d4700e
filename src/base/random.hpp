#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace boxwood {

/// A seeded generator (SplitMix64). It implements its own distributions, because the standard ones differ between
/// standard libraries.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(mix(seed + increment)) {}

  /// The stream of one task of a parallel job: it does not depend on the thread that runs the task.
  static Random for_task(std::uint64_t seed, std::uint64_t task) { return Random(mix(seed) ^ mix(~task * increment)); }

  std::uint64_t next() { return mix(state_ += increment); }

  /// Uniform in [0, count), for a count of at most 2^32.
  std::size_t next_index(std::size_t count) { return ((next() >> 32U) * count) >> 32U; }

  /// Uniform in [0, 1).
  double next_uniform() { return static_cast<double>(next() >> 11U) * 0x1p-53; }

  /// Approximately normal with mean 0 and variance 1: the sum of four uniform variates, which does not depend on libm.
  double next_approximate_normal() {
    const std::uint64_t bits = next();
    const std::uint64_t sum = (bits & 0xFFFFU) + (bits >> 16U & 0xFFFFU) + (bits >> 32U & 0xFFFFU) + (bits >> 48U);
    constexpr double sqrt_3 = 1.7320508075688772;
    return (static_cast<double>(sum) - 2 * 65535.0) * (sqrt_3 / 65536);
  }

  template <class Item>
  void shuffle(std::vector<Item>& items) {
    for (std::size_t remaining = items.size(); remaining > 1; --remaining)
      std::swap(items[remaining - 1], items[next_index(remaining)]);
  }

  /// Scrambles all 64 bits; also serves as a hash.
  static constexpr std::uint64_t mix(std::uint64_t bits) {
    bits = (bits ^ (bits >> 30U)) * 0xBF58476D1CE4E5B9ULL;
    bits = (bits ^ (bits >> 27U)) * 0x94D049BB133111EBULL;
    return bits ^ (bits >> 31U);
  }

 private:
  static constexpr std::uint64_t increment = 0x9E3779B97F4A7C15ULL;
  std::uint64_t state_;
};

}  // namespace boxwood
