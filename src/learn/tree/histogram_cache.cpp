#include "learn/tree/histogram_cache.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/cpu.hpp"

namespace boxwood::learn {

void HistogramCache::subtract(const HistogramCache& sibling, const NodeRows& node) {
  constexpr double max_error_growth = 1e4;
  const NodeRows::Units parent_units = std::exchange(units_, node.units());
  error_growth_ = (error_growth_ + 1) * (parent_units.weight / units_.weight) * (parent_units.range / units_.range);
  if (!(error_growth_ < max_error_growth)) {
    std::ranges::fill(cells_, 0);
    error_growth_ = 1;
    return;
  }

  struct Conversion {
    double weight;
    double scale;
    double shift;
  };
  const auto make_conversion = [&](const NodeRows::Units& from) {
    const double weight_ratio = from.weight / units_.weight;
    return Conversion{from.weight, weight_ratio * (from.range / units_.range),
                      weight_ratio * ((from.mean - units_.mean) / units_.range)};
  };
  dispatch_simd([this, &sibling, parent_conversion = make_conversion(parent_units),
                 sibling_conversion = make_conversion(sibling.units_), inverse_weight = 1 / units_.weight] {
    for (std::size_t index = 0; index < cells_.size(); index += 2) {
      double* cell = &cells_[index];
      const double* sibling_cell = &sibling.cells_[index];
      // Integer weights are restored by rounding, so a bin with no rows left is exactly empty.
      const double weight =
          std::rint((cell[0] * parent_conversion.weight) - (sibling_cell[0] * sibling_conversion.weight));
      const double weighted_output = (cell[1] * parent_conversion.scale) + (cell[0] * parent_conversion.shift) -
                                     (sibling_cell[1] * sibling_conversion.scale) -
                                     (sibling_cell[0] * sibling_conversion.shift);
      cell[0] = weight * inverse_weight;
      cell[1] = weight > 0 ? weighted_output : 0;
    }
  });
}

}  // namespace boxwood::learn
