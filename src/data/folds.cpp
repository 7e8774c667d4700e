#include "boxwood/data/folds.hpp"

#include <algorithm>
#include <cmath>

#include "base/random.hpp"

namespace boxwood {
namespace {

/// Returns the rows sorted by label, in random order among equal labels.
RowIndices shuffle_within_labels(std::span<const double> labels, Random& random) {
  RowIndices order = make_row_indices(labels.size());
  random.shuffle(order);
  std::ranges::stable_sort(order, {}, [&](RowIndex row) { return labels[row]; });
  return order;
}

}  // namespace

RowSplit split_stratified(std::span<const double> labels, double fraction, std::uint64_t seed) {
  const std::size_t total = labels.size();
  if (total == 0) return {};
  Random random(seed);
  const RowIndices order = shuffle_within_labels(labels, random);

  // Systematic sampling of rows sorted by label gives each class its fraction, to within one row.
  const auto test_count =
      std::min(total - 1, static_cast<std::size_t>(std::llround(fraction * static_cast<double>(total))));
  std::vector<bool> is_held_out(total);
  const std::size_t start = random.next_index(total);
  for (std::size_t step = 0; step < test_count; ++step)
    is_held_out[order[((step * total) + start) / test_count]] = true;

  RowSplit split;
  for (RowIndex row = 0; row < total; ++row) (is_held_out[row] ? split.test : split.train).push_back(row);
  return split;
}

std::vector<std::uint32_t> assign_folds(std::span<const double> labels, std::size_t fold_count, std::uint64_t seed) {
  Random random(seed);
  const RowIndices order = shuffle_within_labels(labels, random);
  std::vector<std::uint32_t> fold_by_row(order.size());
  RowIndices fold_order = make_row_indices(fold_count);
  for (std::size_t index = 0; index < order.size(); ++index) {
    // Distinct regression targets would otherwise give the same folds for every seed. The fold order is reshuffled only
    // where the label changes, which keeps the classes balanced.
    if (index % fold_count == 0 && (index == 0 || labels[order[index]] != labels[order[index - 1]]))
      random.shuffle(fold_order);
    fold_by_row[order[index]] = fold_order[index % fold_count];
  }
  return fold_by_row;
}

RowIndices sample_rows(std::size_t total, std::size_t count, std::uint64_t seed) {
  if (count >= total) return make_row_indices(total);
  Random random(seed);
  RowIndices rows(count);
  for (std::size_t row = 0, sampled_count = 0; sampled_count < count; ++row) {
    rows[sampled_count] = static_cast<RowIndex>(row);
    sampled_count += static_cast<std::size_t>(random.next_index(total - row) < count - sampled_count);
  }
  return rows;
}

}  // namespace boxwood
