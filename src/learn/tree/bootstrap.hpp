#pragma once

#include <span>
#include <vector>

#include "base/random.hpp"
#include "boxwood/learn/learner.hpp"

namespace boxwood::learn {

/// Whether the weights count copies of rows: all are integers, and their mean is at most 16.
bool are_frequency_weights(std::span<const double> weights);

/// Samples of the training rows, drawn with replacement. A sample does not depend on the order of the rows.
///
/// With frequency weights, a row is sampled as that many copies of it would be. Otherwise every row of positive weight
/// is equally likely and keeps its weight.
class Bootstrap {
 public:
  explicit Bootstrap(const TrainingData& training);

  /// The weight of every row in a new sample.
  [[nodiscard]] std::vector<double> sample_weights(Random& random) const;

  /// The rows to sample from; with frequency weights, each is repeated by its weight.
  [[nodiscard]] const RowIndices& sampling_pool() const { return sampling_pool_; }
  [[nodiscard]] bool has_frequency_weights() const { return has_frequency_weights_; }

 private:
  std::span<const double> weights_;
  bool has_frequency_weights_ = false;
  RowIndices sampling_pool_;
};

}  // namespace boxwood::learn
