#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "boxwood/learn/learner.hpp"
#include "models/dimlp_ensemble.hpp"

namespace boxwood::dimlp {

/// The training rows as networks read them, in an order that depends on their content alone.
///
/// A row with an integer weight appears that many times, unless the weights average more than 16.
struct Examples {
  std::vector<NetworkInput> inputs;
  std::vector<Lanes> values;  ///< row after row, each padded to whole groups of lanes
  std::vector<double> classes;
  std::vector<double> weights;  ///< all positive
  RowIndices origins;           ///< the table row of each example

  [[nodiscard]] std::size_t size() const { return classes.size(); }
  [[nodiscard]] std::size_t group_count() const { return count_lane_groups(inputs.size()); }
};

/// A numeric feature gives one input, and a second if it has missing values. A category gives one per observed level,
/// missing included, or only one if it has two. A constant feature or a rare level gives none. Throws `InputError` if
/// the result would be too large.
Examples encode_examples(const TrainingData& training, const RunContext& context);

}  // namespace boxwood::dimlp
