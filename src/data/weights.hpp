#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "boxwood/data/table.hpp"

namespace boxwood {

/// `weights` has one entry per row, or is empty if every row has weight 1.
inline double get_row_weight(std::span<const double> weights, std::size_t row) {
  return weights.empty() ? 1 : weights[row];
}

/// Throws an `InputError` unless `weights` is empty, or has one finite, non-negative entry per row, not all zero.
void check_weights(std::span<const double> weights, const Table& table);

/// Rescales `weights` to a mean of 1, so that sums of weights are comparable to row counts.
std::vector<double> normalize_to_unit_mean(std::vector<double> weights);

/// Returns the values of the weight column named `column`.
std::vector<double> get_weight_column(const Table& table, const std::string& column);

}  // namespace boxwood
