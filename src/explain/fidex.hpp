#pragma once

#include <optional>
#include <span>
#include <vector>

#include "boxwood/explain/explanation.hpp"
#include "boxwood/models/model.hpp"

namespace boxwood::local {

/// Fidex, the local method of the DIMLP authors' own code. It adds, on the row's side, the hyperplane after which the
/// highest fraction of covered real rows have the row's prediction, until all have. It uses no synthetic rows.
class Fidex {
 public:
  /// `predictions` are the model's for `rows`. Without `uses`, there is a hyperplane between any two values.
  Fidex(Table rows, std::vector<double> predictions, std::optional<std::vector<FeatureUsage>> uses);

  [[nodiscard]] LocalRule find_rule(std::span<const double> row, const Claim& claim) const;

 private:
  struct Candidate;
  struct GrowthState;

  [[nodiscard]] GrowthState grow_rule(std::span<const double> row, const Claim& claim, std::size_t min_coverage,
                                      double target_fidelity) const;
  void scan_ordered(std::size_t feature, double row_value, const GrowthState& state, Candidate& best) const;
  void scan_nominal(std::size_t feature, double row_value, const GrowthState& state, Candidate& best) const;

  Table rows_;
  std::vector<double> predictions_;
  std::vector<FeatureUsage> uses_;
  std::vector<RowIndices> sorted_rows_;  // per ordered feature, the rows that have a value
};

}  // namespace boxwood::local
