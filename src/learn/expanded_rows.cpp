#include "learn/expanded_rows.hpp"

#include <algorithm>

#include "data/weights.hpp"
#include "learn/tree/bootstrap.hpp"

namespace boxwood::learn {

ExpandedRows expand_rows(const TrainingData& training, const RunContext& context) {
  if (std::ranges::any_of(training.weights, [](double weight) { return weight != 1; }))
    return expand_and_sort_rows(training, context);
  return {training.table, training.target, {training.weights.begin(), training.weights.end()}, training.seed};
}

ExpandedRows expand_and_sort_rows(const TrainingData& training, const RunContext& context) {
  const Bootstrap bootstrap(training);
  const RowIndices& rows = bootstrap.sampling_pool();
  return {training.table.take(rows, context), training.target.take(rows),
          bootstrap.has_frequency_weights() ? std::vector<double>(rows.size(), 1)
                                            : normalize_to_unit_mean(gather(training.weights, rows)),
          training.seed};
}

}  // namespace boxwood::learn
