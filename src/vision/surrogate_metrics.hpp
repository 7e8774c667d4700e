#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "boxwood/extract/extract.hpp"
#include "vision/image_dataset.hpp"

namespace boxwood::vision {

/// Test-set metrics of a surrogate of the network, and of its rules. Accuracies, agreements and fidelities are
/// fractions; the model-assisted ones are defined in `FoldMetric`.
struct SurrogateMetrics {
  std::size_t rule_count = 0;
  std::size_t condition_count = 0;
  double model_accuracy = 0;
  double model_agreement = 0;  ///< with the network
  double fidelity = 0;         ///< of the rules alone, to the model
  double constant_fidelity = 0;
  double rule_accuracy = 0;
  double rule_agreement = 0;  ///< with the network
  double assisted_fidelity = 0;
  double assisted_rule_accuracy = 0;
};

/// Extracts rules for `model` from the training images' rows of `table`, and evaluates them on the test images.
/// `target` is null if the model's classes are not the image classes.
RuleSet extract_image_rules(const Model& model, const Table& table, const ImageDataset& dataset, const Target* target,
                            ExtractOptions options, const RunContext& context);

/// `network_predictions` has one value per test image.
SurrogateMetrics compute_surrogate_metrics(const Model& model, const RuleSet& rules, const Table& table,
                                           const ImageDataset& dataset, std::span<const double> network_predictions,
                                           const RunContext& context);

}  // namespace boxwood::vision
