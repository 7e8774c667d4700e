#pragma once

// The arithmetic of DIMLP networks, on eight rows at once. It calls no mathematics library, so results are
// bit-identical on every CPU. Use it inside `dispatch_simd`.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace boxwood::dimlp {

inline constexpr std::size_t lane_count = 8;

constexpr std::size_t count_lane_groups(std::size_t count) { return (count + lane_count - 1) / lane_count; }

struct alignas(32) Lanes {
  using Floats = float __attribute__((vector_size(32)));
  using Integers = std::int32_t __attribute__((vector_size(32)));

  Floats values;

  Lanes() : values{} {}
  Lanes(Floats lane_values) : values(lane_values) {}
  /// A loop becomes one broadcast in the AVX2 copy, where GCC builds a vector expression lane by lane.
  Lanes(float scalar) {
    for (std::size_t lane = 0; lane < lane_count; ++lane) reinterpret_cast<float*>(&values)[lane] = scalar;
  }

  float operator[](std::size_t lane) const { return values[lane]; }
  Lanes& operator+=(const Lanes& other) { return *this = *this + other; }
  friend Lanes operator+(const Lanes& lhs, const Lanes& rhs) { return lhs.values + rhs.values; }
  friend Lanes operator-(const Lanes& lhs, const Lanes& rhs) { return lhs.values - rhs.values; }
  friend Lanes operator*(const Lanes& lhs, const Lanes& rhs) { return lhs.values * rhs.values; }
  friend Lanes operator/(const Lanes& lhs, const Lanes& rhs) { return lhs.values / rhs.values; }
};

inline float* as_floats(Lanes* lanes) { return reinterpret_cast<float*>(lanes); }
inline const float* as_floats(const Lanes* lanes) { return reinterpret_cast<const float*>(lanes); }

/// Clamps to ±`bound` on the bits, because GCC compares vectors lane by lane in code that it inlines across targets.
inline Lanes clamp_magnitude(const Lanes& x, float bound) {
  const auto bits = reinterpret_cast<Lanes::Integers>(x.values);
  const Lanes::Integers excess = (bits & INT32_MAX) - reinterpret_cast<Lanes::Integers>(Lanes(bound).values);
  return reinterpret_cast<Lanes::Floats>(bits - (excess & ~(excess >> 31)));
}

/// exp(-x) to five digits, with x clamped to ±`bound`, which is at most 80.
inline Lanes exp_negative(const Lanes& x, float bound) {
  constexpr float rounding_bias =
      0x1.8p23F + 127;  // leaves the nearest integer, biased as an exponent, in the lowest bits
  const Lanes power = clamp_magnitude(x, bound) * -1.44269504F;
  const Lanes rounded = power + rounding_bias;
  const Lanes remainder = power - (rounded - rounding_bias);
  const Lanes square = remainder * remainder;
  const Lanes fraction =
      (1.0F + remainder * 0.69312420F) + square * ((0.24022349F + remainder * 0.05590643F) + square * 0.00967100F);
  const Lanes::Integers exponent = reinterpret_cast<Lanes::Integers>(rounded.values) & 0xFF;
  return fraction * Lanes(reinterpret_cast<Lanes::Floats>(exponent << 23));
}

/// The bound keeps products of activations clear of subnormal numbers, which are slow.
inline Lanes sigmoid(const Lanes& x) { return 1.0F / (1.0F + exp_negative(x, 20)); }

inline constexpr int step_count = 50;
inline constexpr float staircase_limit = 5;
inline constexpr float steps_per_unit = step_count / (2 * staircase_limit);

/// The step index, from 0 to `step_count`; non-decreasing in `x`.
inline int get_step_index(float x) {
  return static_cast<int>((std::clamp(x, -staircase_limit, staircase_limit) + staircase_limit) * steps_per_unit);
}

/// The sigmoid at the lower end of each lane's `get_step_index`.
inline Lanes staircase(const Lanes& x) {
  const Lanes position = (clamp_magnitude(x, staircase_limit) + staircase_limit) * steps_per_unit;
  const Lanes step = __builtin_convertvector(__builtin_convertvector(position.values, Lanes::Integers), Lanes::Floats);
  return sigmoid(step * (1 / steps_per_unit) - staircase_limit);
}

using LaneMatrix = std::array<Lanes, lane_count>;

/// `row(0)` to `row(7)` are the rows of an 8x8 matrix; returns its columns.
template <class Row>
LaneMatrix transpose(const Row& row) {
  LaneMatrix pairs;
  for (std::size_t index = 0; index < lane_count; index += 2) {
    const Lanes::Floats first = Lanes(row(index)).values;
    const Lanes::Floats second = Lanes(row(index + 1)).values;
    pairs[index] = __builtin_shufflevector(first, second, 0, 8, 1, 9, 4, 12, 5, 13);
    pairs[index + 1] = __builtin_shufflevector(first, second, 2, 10, 3, 11, 6, 14, 7, 15);
  }
  LaneMatrix quads;
  for (std::size_t index = 0; index < lane_count; index += 2) {
    const std::size_t source_index = (index & 4U) + ((index & 2U) / 2);
    quads[index] =
        __builtin_shufflevector(pairs[source_index].values, pairs[source_index + 2].values, 0, 1, 8, 9, 4, 5, 12, 13);
    quads[index + 1] =
        __builtin_shufflevector(pairs[source_index].values, pairs[source_index + 2].values, 2, 3, 10, 11, 6, 7, 14, 15);
  }
  LaneMatrix columns;
  for (std::size_t index = 0; index < lane_count / 2; ++index) {
    columns[index] = __builtin_shufflevector(quads[index].values, quads[index + 4].values, 0, 1, 2, 3, 8, 9, 10, 11);
    columns[index + 4] =
        __builtin_shufflevector(quads[index].values, quads[index + 4].values, 4, 5, 6, 7, 12, 13, 14, 15);
  }
  return columns;
}

/// A matrix of weights, read in either direction.
struct WeightView {
  const float* data;
  std::size_t source_stride;
  std::size_t sum_stride;
};

/// `sums[j]` becomes the sum over i of `sources[i]` times the weight (i, j). `Tile` sums at a time stay in registers.
template <std::size_t Tile = 8>
void multiply_weights(WeightView weights, const Lanes* sources, std::size_t source_count, Lanes* sums,
                      std::size_t sum_count) {
  for (; sum_count >= Tile; sum_count -= Tile, sums += Tile, weights.data += Tile * weights.sum_stride) {
    std::array<Lanes, Tile> tile;
    for (std::size_t source = 0; source < source_count; ++source) {
      const float* const row = weights.data + (source * weights.source_stride);
#pragma GCC unroll 8
      for (std::size_t index = 0; index < Tile; ++index)
        tile[index] += sources[source] * row[index * weights.sum_stride];
    }
#pragma GCC unroll 8
    for (std::size_t index = 0; index < Tile; ++index) sums[index].values = tile[index].values;
  }
  if constexpr (Tile > 1) multiply_weights<Tile / 2>(weights, sources, source_count, sums, sum_count);
}

}  // namespace boxwood::dimlp
