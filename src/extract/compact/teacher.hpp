#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "base/deadline.hpp"
#include "boxwood/rules/rule.hpp"
#include "extract/compact/binned_sample.hpp"
#include "extract/compact/synthetic_rows.hpp"

namespace boxwood::compact {

/// Queries the model on synthetic rows. Most go into the sample that the search fits; the rest form a validation set
/// that detects overfitting.
class Teacher {
 public:
  /// `predictions` are the model's for `real`, which conforms to its schema.
  Teacher(const Model& model, const Table& real, std::span<const double> predictions,
          const ResolvedConstraints& constraints, std::size_t initial_row_count, std::uint64_t seed,
          const RunContext& context);

  [[nodiscard]] const BinnedSample& sample() const { return *sample_; }

  /// Generates rows until the sample has `count` synthetic rows, or as many as fit in the memory limit and in half the
  /// remaining time. Returns whether the sample grew.
  bool grow_sample(std::size_t count, const Deadline& deadline);

  /// The fraction of validation rows on which the rules disagree with the model; for regression, the mean squared error
  /// divided by the variance. `rules` ends with `otherwise`.
  [[nodiscard]] double compute_validation_error(std::span<const Rule> rules) const;

 private:
  struct Batch {
    SyntheticRows rows;
    std::vector<double> predictions;
  };

  /// Omits the rows that the model rejects. If they are many or cannot be identified, it pins the responsible columns,
  /// and all columns as a last resort.
  Batch generate_batch(std::size_t count);

  const Model& model_;
  const RunContext& context_;
  std::optional<RowGenerator> generator_;
  std::optional<BinnedSample> sample_;
  Batch validation_;
  double seconds_per_row_ = 0;
  std::size_t diagnosis_count_ = 0;  // of rejected batches
  bool are_all_pinned_ = false;
};

}  // namespace boxwood::compact
