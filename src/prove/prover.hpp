#pragma once

#include <memory>
#include <span>
#include <vector>

#include "boxwood/rules/claim.hpp"
#include "prove/solver.hpp"

namespace boxwood::proof {

/// Throws an `InputError` unless the model is a tree ensemble or a DIMLP ensemble.
void check_provable(const Model& model);

/// Proves or refutes claims about one model. Threads can share it.
class Prover {
 public:
  /// The model, which may be a `ThresholdedModel`, and the space outlive it.
  Prover(const Model& model, const InputSpace& space);

  [[nodiscard]] const InputSpace& space() const { return space_; }

  /// Whether the claim holds for every input in the region that is in none of the excluded ones.
  [[nodiscard]] SolverResult check_claim(const Region& region, std::span<const Region> excluded, const Claim& claim,
                                         SearchBudget budget, std::optional<Cell> safe_cell = {}) const;

  /// For each row, the value that the claim constrains: the model's prediction, or a score.
  [[nodiscard]] std::vector<double> compute_claim_values(const Claim& claim, const Table& rows,
                                                         const RunContext& context) const;

  /// For each point, the margin by which the model's scores violate the claim; positive for a violation.
  [[nodiscard]] std::vector<double> compute_violation_margins(const Claim& claim, std::span<const Point> points,
                                                              const RunContext& context) const;

 private:
  /// A disjunction of conjunctions: the claim fails exactly where all constraints of some entry are satisfied.
  [[nodiscard]] std::vector<std::vector<OutputConstraint>> get_violation_cases(const Claim& claim) const;

  const Model& model_;
  const Model& scorer_;
  bool is_multiclass_softmax_;  // a softmax of three or more sums, so no score is itself a sum
  const InputSpace& space_;
  std::unique_ptr<Solver> solver_;
};

}  // namespace boxwood::proof
