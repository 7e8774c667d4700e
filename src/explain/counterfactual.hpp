#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "boxwood/explain/explanation.hpp"
#include "extract/row_domain.hpp"
#include "prove/decision_claims.hpp"

namespace boxwood::local {

enum class ChangeConstraint : std::uint8_t { fixed, free, only_up, only_down };

/// Searches for low-cost changes to a row by querying the model in batches. A feature is only changed to a value that
/// occurs in the data. The cost of a change is 1 for each feature plus the distance in standard deviations, where
/// another category counts as one standard deviation unless the categories are ordered. Changed rows that the model
/// rejects, or that are outside a black box's `RowDomain`, are skipped.
class CounterfactualSearch {
 public:
  /// `rows` conform to the model's schema, and `predictions` are the model's for them. The model outlives the search.
  CounterfactualSearch(const Model& model, Table rows, std::vector<double> predictions,
                       std::vector<ChangeConstraint> constraints);

  /// A change after which the model's prediction satisfies `target`.
  [[nodiscard]] std::optional<Counterfactual> find(std::span<const double> row, const proof::ClaimLiteral& target,
                                                   const RunContext& context) const;

 private:
  class RowSearch;

  const Model& model_;
  Table rows_;
  RowDomain domain_;
  std::vector<double> predictions_;
  std::vector<ChangeConstraint> constraints_;
  std::vector<std::vector<double>> values_;  // per feature, distinct values: ascending, or levels by frequency
  std::vector<double> standard_deviations_;
};

}  // namespace boxwood::local
