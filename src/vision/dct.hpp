#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numbers>
#include <vector>

#include "base/cpu.hpp"

namespace boxwood::vision {

/// The lowest frequencies of the orthonormal two-dimensional DCT-II, for blocks of one size.
class CosineTransform {
 public:
  /// Keeps at most `max_frequency_count` frequencies along each axis.
  CosineTransform(std::size_t height, std::size_t width, std::size_t max_frequency_count)
      : vertical_basis_(make_basis(height, max_frequency_count)),
        horizontal_basis_(make_basis(width, max_frequency_count)) {}

  [[nodiscard]] std::size_t row_count() const { return vertical_basis_.size(); }
  [[nodiscard]] std::size_t column_count() const { return horizontal_basis_.size(); }

  /// The block's rows are `stride` values apart, with `channels` interleaved values per pixel. Writes `row_count()` *
  /// `column_count()` coefficients per channel, interleaved likewise and without padding.
  template <class Value>
  void apply(const Value* block, std::size_t stride, std::size_t channels, float* coefficients) const {
    std::vector<float> column_sums(horizontal_basis_[0].size() * channels);
    for (const std::vector<float>& vertical : vertical_basis_) {
      std::ranges::fill(column_sums, 0.0F);
      dispatch_simd([&] {
        float* __restrict sums = column_sums.data();
        for (std::size_t y = 0; y < vertical.size(); ++y) {
          const float weight = vertical[y];
          for (std::size_t index = 0; index < column_sums.size(); ++index)
            sums[index] += weight * static_cast<float>(block[(y * stride) + index]);
        }
      });
      for (const std::vector<float>& horizontal : horizontal_basis_) {
        for (std::size_t channel = 0; channel < channels; ++channel) {
          float sum = 0;
          for (std::size_t x = 0; x < horizontal.size(); ++x)
            sum += horizontal[x] * column_sums[(x * channels) + channel];
          *coefficients++ = sum;
        }
      }
    }
  }

 private:
  using Basis = std::vector<std::vector<float>>;

  static Basis make_basis(std::size_t length, std::size_t max_frequency_count) {
    Basis vectors(std::min(length, max_frequency_count));
    const auto size = static_cast<double>(length);
    for (std::size_t frequency = 0; frequency < vectors.size(); ++frequency) {
      const double scale = std::sqrt((frequency == 0 ? 1 : 2) / size);
      for (std::size_t index = 0; index < length; ++index) {
        const double phase = static_cast<double>(frequency * ((2 * index) + 1)) / (2 * size);
        vectors[frequency].push_back(static_cast<float>(scale * std::cos(std::numbers::pi * phase)));
      }
    }
    return vectors;
  }

  Basis vertical_basis_;
  Basis horizontal_basis_;
};

}  // namespace boxwood::vision
