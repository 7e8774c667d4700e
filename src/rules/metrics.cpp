#include "boxwood/rules/metrics.hpp"

#include <cmath>

namespace boxwood {

std::optional<double> RuleMetrics::compute_decided_quality(Task task) const {
  if (decided_weight == 0) return std::nullopt;
  const double mean_error = decided_error / decided_weight;
  return task == Task::regression ? std::sqrt(mean_error) : 1 - mean_error;
}

std::optional<double> RuleMetrics::compute_agreement() const {
  return weight > 0 ? std::optional(agreeing_weight / weight) : std::nullopt;
}

std::optional<double> RuleMetrics::compute_rmse() const {
  return weight > 0 ? std::optional(std::sqrt(squared_error / weight)) : std::nullopt;
}

double RuleSetMetrics::compute_balanced_fidelity() const {
  double recall_sum = 0;
  double class_count = 0;
  for (const ClassMetrics& metrics : classes) {
    if (metrics.by_model == 0) continue;
    recall_sum += metrics.by_both / metrics.by_model;
    ++class_count;
  }
  return class_count > 0 ? recall_sum / class_count : fidelity;
}

}  // namespace boxwood
