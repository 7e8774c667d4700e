#pragma once

#include <span>
#include <vector>

#include "base/random.hpp"
#include "boxwood/data/table.hpp"
#include "models/tree.hpp"

namespace boxwood::rank {

/// Per feature, the decrease in a classification tree's accuracy on `rows` when the feature's values are permuted among
/// those rows.
std::vector<double> compute_accuracy_drops(const Tree& tree, const Table& table, std::span<const double> labels,
                                           const RowIndices& rows, Random& random);

}  // namespace boxwood::rank
