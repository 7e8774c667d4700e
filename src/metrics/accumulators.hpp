#pragma once

#include <cstddef>
#include <optional>
#include <tuple>

#include "base/accumulator.hpp"
#include "base/compensated_sum.hpp"
#include "boxwood/data/schema.hpp"
#include "boxwood/rules/row_annotations.hpp"
#include "data/weights.hpp"

// Mergeable accumulators of weighted rows, from which the metrics are computed.

namespace boxwood {

struct FractionAccumulator {
  CompensatedSum numerator;
  CompensatedSum denominator;

  void add(double weight, bool is_match) {
    denominator.add(weight);
    numerator.add(is_match ? weight : 0);
  }
  [[nodiscard]] std::optional<double> value() const {
    return denominator.value() > 0 ? std::optional(numerator.value() / denominator.value()) : std::nullopt;
  }

  static auto members(auto& self) { return std::tie(self.numerator, self.denominator); }
};

/// Compares predictions with reference values. For classification, only the first two members are used.
struct AgreementAccumulator {
  std::size_t row_count = 0;
  FractionAccumulator matches;
  std::size_t mismatch_count = 0;
  CompensatedSum squared_errors;
  CompensatedSum references;
  CompensatedSum squared_references;
  MinAccumulator min_reference;
  MaxAccumulator max_reference;

  void add(Task task, double prediction, double reference, double weight) {
    ++row_count;
    matches.add(weight, prediction == reference);
    if (task == Task::regression) add_regression_row(prediction, reference, weight);
  }
  /// The fraction of matching rows, or for regression R². Absent if the total weight is 0.
  [[nodiscard]] std::optional<double> value(Task task) const;
  /// The weighted sum of squared deviations of the references from their mean.
  [[nodiscard]] double compute_total_sum_of_squares() const;

  static auto members(auto& self) {
    return std::tie(self.row_count, self.matches, self.mismatch_count, self.squared_errors, self.references,
                    self.squared_references, self.min_reference, self.max_reference);
  }

 private:
  void add_regression_row(double prediction, double reference, double weight);
};

/// The weighted sums of `RowAnnotations` over some rows.
struct RateAccumulator {
  CompensatedSum weights;
  CompensatedSum scores;
  CompensatedSum observed;

  void add(const RowAnnotations& annotations, std::size_t row) {
    const double weight = get_row_weight(annotations.weights, row);
    weights.add(weight);
    if (!annotations.scores.empty()) scores.add(weight * annotations.scores[row]);
    if (!annotations.observed.empty()) observed.add(weight * annotations.observed[row]);
  }

  static auto members(auto& self) { return std::tie(self.weights, self.scores, self.observed); }
};

}  // namespace boxwood
