#pragma once

#include <cstdint>
#include <span>

#include "boxwood/extract/compact/options.hpp"
#include "boxwood/models/model.hpp"

namespace boxwood::compact {

/// Rows and the model's predictions for them.
struct LabeledRows {
  Table rows;
  std::vector<double> predictions;
  RowAnnotations annotations;

  [[nodiscard]] LabeledRows take(const RowIndices& indices, const RunContext& context) const {
    return {rows.take(indices, context), gather(predictions, indices), annotations.take(indices)};
  }
};

/// The method `compact`: few short rules, fitted to the model's predictions on synthetic rows near the real ones.
///
/// `real` conforms to the model's schema, and its weights are positive. If the model has memorized it,
/// `synthetic_holdout` replaces it wherever rules are checked. The result's provenance holds the path (without metrics)
/// and the unmet targets.
RuleSet extract(const Model& model, const LabeledRows& real, const CompactOptions& options, std::uint64_t seed,
                const RunContext& context, const LabeledRows* synthetic_holdout = nullptr);

}  // namespace boxwood::compact
