#include "learn/tree/bootstrap.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "learn/tree/binned_table.hpp"

namespace boxwood::learn {
namespace {

constexpr double max_copies_per_row = 16;

/// Rows in the order of a hash of their content, in which equal rows are neighbours.
std::vector<KeyedRow> sort_rows_by_hash(const TrainingData& training) {
  std::vector<KeyedRow> rows(training.table.row_count);
  for (std::size_t row = 0; row < rows.size(); ++row) rows[row].row = static_cast<RowIndex>(row);
  const auto hash = [&](std::span<const double> values, const auto& get_bits) {
    for (KeyedRow& row : rows) {
      row.key = Random::mix(row.key + (std::isnan(values[row.row]) ? 1 : get_bits(values[row.row])));
    }
  };
  const auto get_number_bits = [](double value) { return std::bit_cast<std::uint64_t>(value + 0.0); };  // -0 is 0
  for (std::size_t position = 0; position < training.table.columns.size(); ++position) {
    const std::span<const double> values = training.table.columns[position].values();
    const Feature& feature = training.table.features[position];
    if (!feature.is_nominal()) {
      hash(values, get_number_bits);
      continue;
    }
    // A level's code depends on the reader and on the order of the rows; its name does not.
    std::vector<std::uint64_t> name_hashes(feature.levels.size());
    for (std::size_t level = 0; level < name_hashes.size(); ++level) {
      for (const char character : feature.levels[level]) {
        name_hashes[level] = Random::mix(name_hashes[level] + static_cast<unsigned char>(character));
      }
    }
    hash(values, [&](double code) { return name_hashes[static_cast<std::size_t>(code)]; });
  }
  hash(training.target.labels, get_number_bits);
  std::vector<KeyedRow> scratch;
  sort_by_key(rows, scratch);
  return rows;
}

}  // namespace

bool are_frequency_weights(std::span<const double> weights) {
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  return total <= std::min(max_copies_per_row * static_cast<double>(weights.size()), 0x1p32) &&
         std::ranges::all_of(weights, [](double weight) { return weight == std::floor(weight); });
}

Bootstrap::Bootstrap(const TrainingData& training)
    : weights_(training.weights), has_frequency_weights_(are_frequency_weights(weights_)) {
  for (const KeyedRow& keyed : sort_rows_by_hash(training)) {
    const double weight = weights_[keyed.row];
    if (weight > 0)
      sampling_pool_.insert(sampling_pool_.end(), has_frequency_weights_ ? static_cast<std::size_t>(weight) : 1,
                            keyed.row);
  }
}

std::vector<double> Bootstrap::sample_weights(Random& random) const {
  std::vector<double> sampled_weights(weights_.size());
  for (std::size_t remaining = sampling_pool_.size(); remaining > 0; --remaining) {
    const RowIndex row = sampling_pool_[random.next_index(sampling_pool_.size())];
    sampled_weights[row] += has_frequency_weights_ ? 1 : weights_[row];
  }
  return sampled_weights;
}

}  // namespace boxwood::learn
