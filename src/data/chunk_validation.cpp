#include "data/chunk_validation.hpp"

#include <algorithm>
#include <cmath>

#include "data/row_error.hpp"
#include "data/weights.hpp"

namespace boxwood {

void check_times(const Table& times) {
  const Feature& feature = times.features.at(0);
  const std::span<const double> values = times.columns[0].values();
  if (feature.is_nominal())
    throw InputError("the time column " + quote(feature.name) + " holds neither dates nor numbers");
  if (const auto first_missing = std::ranges::find_if(values, [](double value) { return std::isnan(value); });
      first_missing != values.end()) {
    throw RowError("the time column " + quote(feature.name) + " is missing in row ",
                   static_cast<std::size_t>(first_missing - values.begin()), "; fill it in or remove the row");
  }
}

void check_chunk_weights(std::span<const double> weights, const Table& chunk) {
  if (weights.size() != chunk.row_count || std::ranges::count(weights, 0.0) != std::ssize(weights))
    check_weights(weights, chunk);
}

}  // namespace boxwood
