#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "boxwood/data/table.hpp"

namespace boxwood {

/// Both in ascending order.
struct RowSplit {
  RowIndices train;
  RowIndices test;
};

/// Randomly assigns `fraction` of the rows to the test set, stratified by class (or by range of a regression target).
/// The training set keeps at least one row.
RowSplit split_stratified(std::span<const double> labels, double fraction, std::uint64_t seed);

/// Returns the test fold of each row, in [0, `fold_count`). Fold sizes differ by at most one row, overall and per
/// class.
std::vector<std::uint32_t> assign_folds(std::span<const double> labels, std::size_t fold_count, std::uint64_t seed);

/// Samples `count` of the first `total` rows (all if `count >= total`) without replacement, in ascending order.
RowIndices sample_rows(std::size_t total, std::size_t count, std::uint64_t seed);

}  // namespace boxwood
