#pragma once

// The two other designs that the paper proposes (Bologna 2023, section 4). Each saves its rules in the store.

#include <span>

#include "vision/explainer.hpp"

namespace boxwood::vision {

/// All maps in one network, after a discrete cosine transform. Its rules are "dct/rules".
SurrogateMetrics fit_dct_variant(const Explainer& explainer, std::span<const double> network_predictions,
                                 const FitOptions& options, ArtifactStore& store, const RunContext& context);

/// For each of the first 20 top rules, one network on the pixels of its receptive fields, and a bagged ensemble over
/// those networks. The ensemble's rules are "pixels/rules"; the pixel rules of the third top rule are "pixels/rule3".
/// Returns nullopt if no rule has a receptive field.
std::optional<SurrogateMetrics> fit_pixel_variant(const Explainer& explainer,
                                                  std::span<const double> network_predictions,
                                                  const FitOptions& options, ArtifactStore& store,
                                                  const RunContext& context);

}  // namespace boxwood::vision
