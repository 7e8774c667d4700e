#include "prove/prover.hpp"

#include <algorithm>
#include <cmath>

#include "boxwood/base/error.hpp"
#include "models/tree_ensemble.hpp"
#include "prove/decision_claims.hpp"
#include "prove/dimlp_solver.hpp"
#include "prove/tree_solver.hpp"

namespace boxwood::proof {
namespace {

using Disjunction = std::vector<std::vector<OutputConstraint>>;

/// Cases of which at least one is satisfied wherever a softmax score satisfies the constraint. A score >= p has odds of
/// at least p / (1 - p) against each competitor. A score <= p leaves some competitor at least an equal part of the
/// remainder. Every case involves all classes, so that the search fixes every tree before it evaluates the model.
Disjunction relax_softmax_constraint(const OutputConstraint& constraint, std::size_t class_count) {
  const bool is_above = constraint.kind == OutputConstraint::Kind::above;
  const double probability = std::clamp(constraint.threshold + (is_above ? -1e-12 : 1e-12), 0.0, 1.0);
  const double log_odds = std::log(probability) - std::log(1 - probability);
  std::vector<OutputConstraint> ratios;
  for (std::size_t competitor = 0; competitor < class_count; ++competitor) {
    if (competitor == constraint.subject) continue;
    ratios.push_back(
        is_above ? OutputConstraint{OutputConstraint::Kind::min_log_ratio, constraint.subject, competitor, log_odds}
                 : OutputConstraint{OutputConstraint::Kind::min_log_ratio, competitor, constraint.subject, -infinity});
  }
  if (is_above) return {ratios};
  Disjunction cases(ratios.size(), ratios);
  for (std::size_t index = 0; index < cases.size(); ++index)
    cases[index][index].threshold = -log_odds - std::log(static_cast<double>(ratios.size()));
  return cases;
}

Disjunction to_ratio_constraints(const Disjunction& cases, std::size_t class_count) {
  Disjunction all_cases;
  for (const std::vector<OutputConstraint>& constraints : cases) {
    Disjunction partial_cases(1);
    for (const OutputConstraint& constraint : constraints) {
      Disjunction extended_cases;
      for (const auto& added : constraint.kind == OutputConstraint::Kind::preferred_to
                                   ? Disjunction{{constraint}}
                                   : relax_softmax_constraint(constraint, class_count)) {
        for (const auto& prefix : partial_cases)
          std::ranges::copy(added, std::back_inserter(extended_cases.emplace_back(prefix)));
      }
      partial_cases = std::move(extended_cases);
    }
    all_cases.insert(all_cases.end(), partial_cases.begin(), partial_cases.end());
  }
  return all_cases;
}

}  // namespace

void check_provable(const Model& model) {
  if (dynamic_cast<const TreeEnsemble*>(&model) != nullptr || is_dimlp(model)) return;
  throw InputError("a proof requires a tree ensemble or a DIMLP ensemble, but the model is " + model.description());
}

Prover::Prover(const Model& model, const InputSpace& space)
    : model_(model), scorer_(get_scoring_model(model)), space_(space) {
  const auto* trees = dynamic_cast<const TreeEnsemble*>(&scorer_);
  is_multiclass_softmax_ =
      trees != nullptr && trees->aggregation().link == Link::softmax && trees->aggregation().base.size() > 2;
  solver_ = trees != nullptr ? make_tree_solver(*trees, space) : make_dimlp_solver(scorer_, space);
}

std::vector<std::vector<OutputConstraint>> Prover::get_violation_cases(const Claim& claim) const {
  const auto [score_claim, is_negated] = to_score_claim(model_, claim);
  const auto subject = static_cast<std::size_t>(score_claim.prediction);
  // A negated claim is violated if all its constraints hold. Any other claim is violated if one of them fails.
  Disjunction cases(is_negated ? 1 : 0);
  const auto add_constraint = [&, is_conjunction = is_negated](const OutputConstraint& satisfying,
                                                               const OutputConstraint& violating) {
    if (is_conjunction) cases[0].push_back(satisfying);
    if (!is_conjunction) cases.push_back({violating});
  };
  if (score_claim.kind == Claim::Kind::between) {
    using enum OutputConstraint::Kind;
    if (std::isfinite(score_claim.low))
      add_constraint({above, subject, 0, score_claim.low, true}, {below, subject, 0, score_claim.low});
    if (std::isfinite(score_claim.high))
      add_constraint({below, subject, 0, score_claim.high, true}, {above, subject, 0, score_claim.high});
    return cases;
  }
  for (std::size_t other = 0; other < scorer_.schema().outcome.classes.size(); ++other) {
    if (other != subject)
      add_constraint({.subject = subject, .competitor = other}, {.subject = other, .competitor = subject});
  }
  return cases;
}

std::vector<double> Prover::compute_claim_values(const Claim& claim, const Table& rows,
                                                 const RunContext& context) const {
  if (claim.kind != Claim::Kind::between) return model_.predict(rows, context);
  const Scores scores = scorer_.compute_scores(rows, context);
  std::vector<double> values(rows.row_count);
  for (std::size_t row = 0; row < values.size(); ++row)
    values[row] = scores.values[(row * scores.width) + static_cast<std::size_t>(claim.prediction)];
  return values;
}

SolverResult Prover::check_claim(const Region& region, std::span<const Region> excluded, const Claim& claim,
                                 SearchBudget budget, std::optional<Cell> safe_cell) const {
  if (space_.is_empty(region)) return {ProofStatus::proved};
  const auto is_counterexample = [&](const Point& point) {
    return !claim.accepts(compute_claim_values(claim, space_.make_model_rows({&point, 1}, false), budget.context)[0]);
  };
  // The cases are searched round-robin with growing budgets, so that a hard one cannot hide an easy counterexample.
  std::vector<std::vector<OutputConstraint>> pending = get_violation_cases(claim);
  if (is_multiclass_softmax_) pending = to_ratio_constraints(pending, scorer_.schema().outcome.classes.size());
  for (std::size_t steps = 256; !pending.empty(); steps *= 8) {
    if (pending.size() == 1 || steps > budget.steps) steps = budget.steps;
    std::vector<std::vector<OutputConstraint>> unresolved;
    for (std::vector<OutputConstraint>& constraints : pending) {
      SolverResult result = solver_->search({region, excluded, constraints, is_counterexample, safe_cell},
                                            {steps, budget.deadline, budget.context});
      if (result.status == ProofStatus::refuted) return result;
      if (result.status == ProofStatus::proved) continue;
      if (budget.deadline.is_expired()) return {};
      unresolved.push_back(std::move(constraints));
    }
    if (!unresolved.empty() && steps == budget.steps) return {};
    pending = std::move(unresolved);
  }
  return {ProofStatus::proved};
}

std::vector<double> Prover::compute_violation_margins(const Claim& claim, std::span<const Point> points,
                                                      const RunContext& context) const {
  const Scores scores = scorer_.compute_scores(space_.make_model_rows(points, false), context);
  std::vector<double> margins(points.size(), -INFINITY);
  for (const std::vector<OutputConstraint>& constraints : get_violation_cases(claim)) {
    for (std::size_t row = 0; row < points.size(); ++row) {
      const double* const row_scores = &scores.values[row * scores.width];
      double min_margin = INFINITY;
      for (const OutputConstraint& constraint : constraints) {
        const double margin = row_scores[constraint.subject] - (constraint.kind == OutputConstraint::Kind::preferred_to
                                                                    ? row_scores[constraint.competitor]
                                                                    : constraint.threshold);
        min_margin = std::min(min_margin, constraint.kind == OutputConstraint::Kind::below ? -margin : margin);
      }
      margins[row] = std::max(margins[row], min_margin);
    }
  }
  return margins;
}

}  // namespace boxwood::proof
