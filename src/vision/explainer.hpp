#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "vision/geometry.hpp"
#include "vision/stack.hpp"
#include "vision/surrogate_metrics.hpp"

namespace boxwood::vision {

/// The store's directory for the networks of the feature maps.
inline constexpr const char* map_networks_directory = "networks";

struct FitOptions {
  std::string method = "compact";           ///< or "dimlp"
  std::optional<std::string> lower_method;  ///< by default, `method`
  std::optional<std::size_t> max_rules;     ///< of the top rules, for `compact`
  bool dct = false;                         ///< also fit one network on the DCT of all maps
  bool pixels = false;                      ///< also extract rules on pixels
  std::uint64_t seed = 0;

  /// Throws an `OptionError` for an unknown method, or an option that the method does not support.
  void validate() const;
  [[nodiscard]] ExtractOptions make_top_rule_options() const;
};

/// Two-level rules for an image classifier. Its networks and its lower rules are in an `ArtifactStore`.
struct Explainer {
  Geometry geometry;
  ImageDataset dataset;
  std::string network;             ///< a display name: "the paper's CNN"
  std::vector<StackInput> inputs;  ///< one per feature of the rules; a source is a map
  RuleSet rules;
  std::string lower_method;
  std::uint64_t seed = 0;

  double network_accuracy = 0;
  SurrogateMetrics stack;
  std::optional<SurrogateMetrics> dct;
  std::optional<SurrogateMetrics> pixels;

  /// The maps that the rules test, in ascending order.
  [[nodiscard]] std::vector<std::size_t> find_used_maps() const;

  /// Throws an `InputError` if the members are inconsistent.
  void validate() const;
};

/// `network_predictions` has the network's predicted class for each test image.
Explainer fit_explainer(Geometry geometry, ImageDataset dataset, std::string network,
                        std::span<const double> network_predictions, const FitOptions& options, ArtifactStore& store,
                        const RunContext& context);

/// Loads a network that the explainer trained. Throws an `InputError` if it is missing or has other classes.
NetworkPtr load_stack_network(const Explainer& explainer, const ArtifactStore& store, const std::string& name);

/// The inputs of the top rules, with a row for each image. `values` holds all maps, in image order.
Table compute_stack_inputs(const Explainer& explainer, std::span<const float> values, const ArtifactStore& store,
                           const RunContext& context);

}  // namespace boxwood::vision
