#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "boxwood/extract/compact/options.hpp"
#include "boxwood/models/model.hpp"

namespace boxwood::compact {

struct FeatureConstraints {
  bool excluded = false;
  int direction = 0;          ///< as in `Constraints::monotone`
  std::vector<double> codes;  ///< special codes in addition to those detected in the data
};

/// The user's constraints, resolved to feature indices, and the weights. Each vector may be empty.
struct ResolvedConstraints {
  std::vector<FeatureConstraints> features;
  std::vector<std::vector<std::size_t>> linked;
  std::vector<double> row_weights;                 ///< positive
  std::vector<double> class_weights;               ///< per class of the model
  std::vector<std::vector<bool>> nameable_levels;  ///< as in `Constraints`; empty if all may be named
  /// The model is known to accept any number in a numeric column, so synthetic rows need not stay in a `RowDomain`,
  /// nor keep to the observed values of a column that may hold codes.
  bool accepts_any_number = false;

  [[nodiscard]] FeatureConstraints get_feature(std::size_t feature) const {
    return features.empty() ? FeatureConstraints{} : features[feature];
  }
};

/// `predictions` are the model's for the real rows. Throws `OptionError` for a constraint that is invalid for its
/// feature.
ResolvedConstraints resolve_constraints(const Model& model, const Constraints& constraints,
                                        std::span<const double> predictions, std::vector<double> row_weights);

}  // namespace boxwood::compact
