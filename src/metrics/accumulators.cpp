#include "metrics/accumulators.hpp"

#include <algorithm>

namespace boxwood {

void AgreementAccumulator::add_regression_row(double prediction, double reference, double weight) {
  mismatch_count += prediction == reference ? 0 : 1;
  squared_errors.add(weight * (prediction - reference) * (prediction - reference));
  const CompensatedSum weighted = CompensatedSum::from_value(weight).multiply(reference);
  references.merge(weighted);
  squared_references.merge(weighted.multiply(reference));
  min_reference.merge({reference});
  max_reference.merge({reference});
}

double AgreementAccumulator::compute_total_sum_of_squares() const {
  if (min_reference.value == max_reference.value) return 0;
  // The sum of w (x - m)² is that of w x², less m times (twice that of w x, less m times that of w).
  const double mean = references.value() / matches.denominator.value();
  CompensatedSum inner = references.multiply(2);
  inner.merge(matches.denominator.multiply(-mean));
  CompensatedSum outer = squared_references;
  outer.merge(inner.multiply(-mean));
  return std::max(outer.value(), 0.0);
}

std::optional<double> AgreementAccumulator::value(Task task) const {
  if (task == Task::classification || !matches.value()) return matches.value();
  if (min_reference.value == max_reference.value) return mismatch_count == 0 ? 1 : 0;
  return 1 - (squared_errors.value() / compute_total_sum_of_squares());
}

}  // namespace boxwood
