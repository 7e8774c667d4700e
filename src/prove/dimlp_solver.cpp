#include "prove/dimlp_solver.hpp"

#include <algorithm>
#include <utility>

#include "prove/dimlp_bound.hpp"

namespace boxwood::proof {
namespace {

/// Class weights such that the constraint is satisfied only where the weighted sum of the networks' outputs is >= 0.
std::vector<double> make_constraint_weights(const OutputConstraint& constraint, std::size_t class_count) {
  const double sign = constraint.kind == OutputConstraint::Kind::below ? -1 : 1;
  std::vector<double> weights(class_count, constraint.kind == OutputConstraint::Kind::preferred_to
                                               ? 0
                                               : -sign * std::clamp(constraint.threshold, -1.0, 2.0));
  weights[constraint.subject] += sign;
  if (constraint.kind == OutputConstraint::Kind::preferred_to) weights[constraint.competitor] = -1;
  return weights;
}

/// The depth-first branch and bound for one query.
class DimlpSearch {
 public:
  DimlpSearch(const DimlpEnsemble& model, const InputSpace& space, const StaircaseTable& staircases,
              const SolverQuery& query)
      : space_(space), query_(query), bound_(model, space, staircases), point_(space.axes().size()) {
    for (const OutputConstraint& constraint : query.constraints)
      constraint_weights_.push_back(make_constraint_weights(constraint, model.schema().outcome.classes.size()));
    if (constraint_weights_.empty()) constraint_weights_.emplace_back(model.schema().outcome.classes.size());
  }

  SolverResult run(SearchBudget budget) {
    for (pending_ = {query_.region}; !pending_.empty();) {
      if (!budget.consume_step()) return {};
      Region region = std::move(pending_.back());
      pending_.pop_back();
      if (!narrow_region(region)) continue;
      const auto enclosing =
          std::ranges::find_if(query_.excluded, [&](const Region& excluded) { return contains(excluded, point_); });
      if (enclosing != query_.excluded.end()) {
        subtract_region(region, *enclosing);
      } else if (query_.is_counterexample(point_)) {
        return {ProofStatus::refuted, point_};
      } else {
        bisect_region(region);
      }
    }
    return {ProofStatus::proved};
  }

 private:
  /// Removes the cells in which a constraint cannot be satisfied, and sets `point_` to the best cells for the tightest
  /// constraint. Returns false if the region becomes empty.
  bool narrow_region(Region& region) {
    bound_.set_region(region);
    double min_slack = INFINITY;
    for (const std::vector<double>& weights : constraint_weights_) {
      double slack = bound_.compute_relaxation(weights);
      Point best(point_.size());
      for (std::size_t axis = 0; axis < best.size(); ++axis) {
        best[axis] = std::ranges::max(bound_.get_cells(axis), {}, [&](Cell cell) { return bound_.get_term(cell); });
        slack += bound_.get_term(best[axis]);
      }
      if (slack < 0) return false;
      for (std::size_t axis = 0; axis < best.size(); ++axis) {
        for (const Cell cell : bound_.get_cells(axis)) {
          if (bound_.get_term(best[axis]) - bound_.get_term(cell) > slack) set_cell(region, cell, false);
        }
      }
      if (slack >= min_slack) continue;
      min_slack = slack;
      point_ = std::move(best);
      relaxation_gaps_.resize(point_.size());
      for (std::size_t axis = 0; axis < point_.size(); ++axis) relaxation_gaps_[axis] = bound_.get_relaxation_gap(axis);
    }
    for (std::size_t axis = 0; axis < point_.size(); ++axis) {
      if (has_bit(region, point_[axis])) continue;
      const std::vector<Cell> cells = space_.get_cells(region, axis);
      if (cells.empty()) return false;
      point_[axis] = cells[cells.size() / 2];
    }
    return true;
  }

  void push_region(const Region& region, std::size_t axis, std::span<const Cell> cells) {
    pending_.push_back(replace_axis_cells(region, space_.axes()[axis], cells));
  }

  /// Pushes the parts of the region that are outside the excluded one.
  void subtract_region(Region region, const Region& excluded) {
    for (std::size_t axis = 0; axis < point_.size(); ++axis) {
      std::vector<Cell> outside = space_.get_cells(region, axis);
      std::erase_if(outside, [&](Cell cell) { return has_bit(excluded, cell); });
      if (outside.empty()) continue;
      push_region(region, axis, outside);
      for (const Cell cell : outside) set_cell(region, cell, false);
    }
  }

  /// A region with a single input is not split, because the model has already evaluated it.
  void bisect_region(const Region& region) {
    std::vector<Cell> split_cells;
    std::size_t split_axis = 0;
    for (std::size_t axis = 0; axis < point_.size(); ++axis) {
      if (!space_.axes()[axis].is_read ||
          (!split_cells.empty() && relaxation_gaps_[axis] <= relaxation_gaps_[split_axis]))
        continue;
      if (std::vector<Cell> cells = space_.get_cells(region, axis); cells.size() > 1) {
        split_cells = std::move(cells);
        split_axis = axis;
      }
    }
    if (split_cells.empty()) return;
    std::span<const Cell> second_half = std::span(split_cells).first(split_cells.size() / 2);
    std::span<const Cell> first_half = std::span(split_cells).subspan(second_half.size());
    if (point_[split_axis] <= second_half.back()) std::swap(second_half, first_half);
    push_region(region, split_axis, second_half);
    push_region(region, split_axis, first_half);
  }

  const InputSpace& space_;
  const SolverQuery& query_;
  DimlpBound bound_;
  std::vector<std::vector<double>> constraint_weights_;
  std::vector<Region> pending_;
  Point point_;
  std::vector<double> relaxation_gaps_;
};

class DimlpSolver final : public Solver {
 public:
  DimlpSolver(const DimlpEnsemble& model, const InputSpace& space)
      : model_(model), space_(space), staircases_(model, space) {}

  [[nodiscard]] SolverResult search(const SolverQuery& query, SearchBudget budget) const override {
    return DimlpSearch(model_, space_, staircases_, query).run(budget);
  }

 private:
  const DimlpEnsemble& model_;
  const InputSpace& space_;
  StaircaseTable staircases_;
};

}  // namespace

bool is_dimlp(const Model& model) { return dynamic_cast<const DimlpEnsemble*>(&model) != nullptr; }

std::unique_ptr<Solver> make_dimlp_solver(const Model& model, const InputSpace& space) {
  return std::make_unique<DimlpSolver>(dynamic_cast<const DimlpEnsemble&>(model), space);
}

}  // namespace boxwood::proof
