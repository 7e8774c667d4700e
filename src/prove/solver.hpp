#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "base/deadline.hpp"
#include "prove/space.hpp"

namespace boxwood::proof {

/// A constraint on the model's outputs that is part of a claim's violation.
struct OutputConstraint {
  enum class Kind : std::uint8_t { preferred_to, min_log_ratio, above, below };

  Kind kind = Kind::preferred_to;
  std::size_t subject = 0;     ///< a class; 0 for regression
  std::size_t competitor = 0;  ///< `preferred_to`: of these two classes, the model prefers `subject`
  /// The subject's score is above or below this or, for `min_log_ratio`, at least exp(threshold) times the
  /// competitor's.
  double threshold = 0;
  bool or_equal = false;

  [[nodiscard]] bool is_satisfied_by(double score) const {
    return (kind == Kind::above ? score > threshold : score < threshold) || (or_equal && score == threshold);
  }
};

/// The limits of a search. Unlike time, steps give the same result on every run.
struct SearchBudget {
  std::size_t steps;
  const Deadline& deadline;
  const RunContext& context;

  /// Returns false if the budget is exhausted.
  bool consume_step() {
    context.check_cancelled();
    if (steps == 0 || deadline.is_expired()) return false;
    --steps;
    return true;
  }
};

/// Is there an input in `region`, and in none of `excluded`, that satisfies all the constraints?
struct SolverQuery {
  const Region& region;  ///< not empty
  std::span<const Region> excluded;
  std::span<const OutputConstraint> constraints;
  /// Evaluates the model on an input. It must be true for every input that satisfies the constraints.
  std::function<bool(const Point&)> is_counterexample;
  /// A hint: no input of the region would be confirmed if it were moved, along one axis, to this cell.
  std::optional<Cell> safe_cell;
};

struct SolverResult {
  ProofStatus status = ProofStatus::unknown;  ///< proved: there is no such input
  Point counterexample;                       ///< if refuted: a confirmed one
};

/// Branch and bound for one kind of model. Bounds allow for rounding, and evaluating the model resolves every near tie.
class Solver {
 public:
  virtual ~Solver() = default;
  /// Throws an `InputError` for constraints that it cannot bound.
  [[nodiscard]] virtual SolverResult search(const SolverQuery& query, SearchBudget budget) const = 0;
};

}  // namespace boxwood::proof
