#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "boxwood/models/model.hpp"
#include "metrics/metric_array.hpp"

namespace boxwood {

enum class ClassifierMetric : std::uint8_t { accuracy, precision, sensitivity, specificity, mcc, kappa, auc };

inline constexpr std::array<std::string_view, 7> classifier_metric_names{
    "accuracy", "precision", "sensitivity", "specificity", "mcc", "kappa", "auc"};

template <class Value>
using PerClassifierMetric = MetricArray<ClassifierMetric, classifier_metric_names.size(), Value>;

/// The predictions and scores of a classifier. Only the order of a class's scores matters.
struct ClassifierOutput {
  std::vector<double> predictions;
  Scores scores;
};

/// Precision, sensitivity, specificity and AUC are those of the `positive` class against the rest or, without one,
/// their unweighted means over the classes. A ratio whose divisor is 0 is 0. Every class has a row in `labels`.
PerClassifierMetric<double> compute_classifier_metrics(const ClassifierOutput& output, std::span<const double> labels,
                                                       std::optional<std::size_t> positive);

}  // namespace boxwood
