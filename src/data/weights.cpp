#include "data/weights.hpp"

#include <cmath>
#include <numeric>

#include "base/text.hpp"
#include "boxwood/base/error.hpp"
#include "data/row_error.hpp"

namespace boxwood {

void check_weights(std::span<const double> weights, const Table& table) {
  if (weights.empty()) return;
  if (weights.size() != table.row_count) {
    throw InputError(table.source + " has " + format_count(table.row_count, "row") + " but " +
                     format_count(weights.size(), "weight") + "; expected one weight per row");
  }
  double total = 0;
  for (std::size_t row = 0; row < weights.size(); ++row) {
    if (!std::isfinite(weights[row]) || weights[row] < 0) {
      throw RowError("the weight of row ", row,
                     " is " + (std::isnan(weights[row]) ? "missing" : format_round_trip(weights[row])) + " in " +
                         table.source + "; expected a finite weight >= 0");
    }
    total += weights[row];
  }
  if (total == 0) throw InputError("all weights are zero; give at least one row a positive weight");
  if (!std::isnormal(total)) throw InputError("the sum of the weights is out of range; rescale them");
}

std::vector<double> normalize_to_unit_mean(std::vector<double> weights) {
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  for (double& weight : weights) weight = weight / total * static_cast<double>(weights.size());
  return weights;
}

std::vector<double> get_weight_column(const Table& table, const std::string& column) {
  const std::size_t position = table.get_column_index(column);
  if (table.features[position].kind != FeatureKind::number)
    throw InputError("the weight column " + quote(column) + " is not numeric");
  const std::span<const double> values = table.columns[position].values();
  return {values.begin(), values.end()};
}

}  // namespace boxwood
