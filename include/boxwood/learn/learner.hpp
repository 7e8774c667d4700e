#pragma once

#include <cstdint>
#include <span>

#include "boxwood/data/target.hpp"
#include "boxwood/models/model.hpp"

namespace boxwood {

/// The input of a learner: at least one row and one feature, and one label and one weight per row.
struct TrainingData {
  const Table& table;
  const Target& target;
  std::span<const double> weights;  ///< finite, none negative, and not all zero
  std::uint64_t seed;

  [[nodiscard]] Schema schema() const { return {table.features, target.outcome, table.named}; }
};

/// Throws an `InputError` for a table with no rows or no columns, and unless there is one label for each row.
void validate_training_data(const Table& table, const Target& target);

/// A training algorithm with its options. It keeps no state between fits.
class Learner {
 public:
  Learner() = default;
  Learner(const Learner&) = delete;
  Learner& operator=(const Learner&) = delete;
  virtual ~Learner() = default;

  /// Every column of `table` is a feature. Without `weights`, each row counts once. Throws an `InputError` for a table
  /// with no rows or no columns, and for labels or weights that do not match it.
  [[nodiscard]] ModelPtr fit(const Table& table, const Target& target, std::uint64_t seed, const RunContext& context,
                             std::span<const double> weights = {}) const;

 private:
  [[nodiscard]] virtual ModelPtr train(const TrainingData& training, const RunContext& context) const = 0;
};

}  // namespace boxwood
