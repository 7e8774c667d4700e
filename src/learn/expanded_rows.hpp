#pragma once

#include <cstdint>
#include <vector>

#include "boxwood/learn/learner.hpp"

namespace boxwood::learn {

/// Training rows for a learner that counts rows. With frequency weights, each row is repeated by its weight and gets a
/// weight of 1. Otherwise each row of positive weight appears once, and the weights have a mean of 1.
struct ExpandedRows {
  Table table;
  Target target;
  std::vector<double> weights;
  std::uint64_t seed = 0;

  [[nodiscard]] TrainingData as_training_data() const { return {table, target, weights, seed}; }
};

/// If every weight is 1, the row order is preserved.
ExpandedRows expand_rows(const TrainingData& training, const RunContext& context);

/// Sorts the rows into an order that depends only on their content, for a learner that samples rows by index.
ExpandedRows expand_and_sort_rows(const TrainingData& training, const RunContext& context);

}  // namespace boxwood::learn
