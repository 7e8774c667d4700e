#include "boxwood/learn/learner.hpp"

#include <string>
#include <vector>

#include "base/text.hpp"
#include "boxwood/base/error.hpp"
#include "data/weights.hpp"

namespace boxwood {

void validate_training_data(const Table& table, const Target& target) {
  if (table.features.empty()) throw InputError(table.source + " has no column to learn from besides the target");
  if (table.row_count == 0) throw InputError(table.source + " has no rows to learn from");
  if (target.labels.size() != table.row_count) {
    throw InputError(table.source + " has " + format_count(table.row_count, "row") + " but comes with " +
                     format_count(target.labels.size(), "label") + "; expected one for each row");
  }
}

ModelPtr Learner::fit(const Table& table, const Target& target, std::uint64_t seed, const RunContext& context,
                      std::span<const double> weights) const {
  validate_training_data(table, target);
  std::vector<double> ones;
  if (weights.empty()) {
    ones.assign(table.row_count, 1);
    weights = ones;
  }
  check_weights(weights, table);
  return train({table, target, weights, seed}, context);
}

}  // namespace boxwood
