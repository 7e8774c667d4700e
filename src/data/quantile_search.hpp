#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "base/accumulator.hpp"
#include "base/compensated_sum.hpp"
#include "boxwood/data/schema.hpp"

namespace boxwood {

/// A mergeable histogram whose bins widen as needed to bound their count.
struct ValueHistogram {
  struct Bin {
    MinAccumulator minimum;
    MaxAccumulator maximum;
    CompensatedSum weight;

    static auto members(auto& self) { return std::tie(self.minimum, self.maximum, self.weight); }
  };

  Bin below;                  ///< the values below the search range
  std::vector<Bin> bins;      ///< in ascending order
  unsigned dropped_bits = 0;  ///< if 0, each bin has one distinct value

  void merge(const ValueHistogram& other);
  [[nodiscard]] double total_weight() const;

  static auto members(auto& self) { return std::tie(self.below, self.bins, self.dropped_bits); }
};

/// Finds an exact quantile in bounded memory, in a few passes over all values. Missing values are ignored.
class QuantileSearch {
 public:
  /// Computes the current pass's histogram for one chunk of values.
  [[nodiscard]] ValueHistogram compute_histogram(std::span<const double> values,
                                                 std::span<const double> weights = {}) const;

  /// Narrows the range towards the smallest value whose cumulative weight exceeds `weight`, or else towards the
  /// maximum.
  void narrow_range(const ValueHistogram& histogram, double weight);

  [[nodiscard]] bool is_done() const { return low_ == high_; }
  [[nodiscard]] double value() const { return low_; }
  /// The largest value below `value()`.
  [[nodiscard]] std::optional<double> previous() const { return previous_; }

 private:
  double low_ = -infinity;
  double high_ = infinity;
  std::optional<double> previous_;
};

}  // namespace boxwood
