#include "prove/subproblem.hpp"

#include <algorithm>
#include <deque>
#include <utility>

namespace boxwood::proof {
namespace {

/// A search aborts before its stack of subproblems exceeds about a gigabyte.
constexpr std::size_t max_stacked_ranges = 80'000'000;

struct SearchFrame {
  Subproblem subproblem;
  BoundResult bound;
  int remaining_branches = 0;
  std::size_t stacked_range_count = 0;
};

/// The cell of an axis is written to `point_` when the axis is removed from the subproblem.
class DepthFirstSearch {
 public:
  DepthFirstSearch(Subproblem root, const InputSpace& space, bool prune_dominated)
      : space_(space), tree_bound_(prune_dominated), point_(space.axes().size()) {
    frames_.push_back({std::move(root)});
  }

  SolverResult run(const SolverQuery& query, SearchBudget& budget, bool& has_rejected_solution) {
    initialize_frame(frames_[0]);
    for (std::size_t depth = 1; depth > 0;) {
      SearchFrame& frame = frames_[depth - 1];
      if (frame.remaining_branches == 0) {
        --depth;
      } else if (frame.subproblem.tree_count() == 0) {
        for (std::size_t axis = 0; axis < frame.subproblem.axis_count(); ++axis)
          assign_cell(frame.subproblem, frame.subproblem.axis_starts[axis]);
        if (query.is_counterexample(point_)) return {ProofStatus::refuted, point_};
        has_rejected_solution = true;
        frame.remaining_branches = 0;
      } else {
        if (!budget.consume_step() || frame.stacked_range_count > max_stacked_ranges) return {};
        SearchFrame& child = depth < frames_.size() ? frames_[depth] : frames_.emplace_back();
        if (!make_child(frame, child.subproblem)) continue;
        child.stacked_range_count = frame.stacked_range_count + child.subproblem.excluded_ranges.size();
        initialize_frame(child);
        // A frame with no remaining branch is replaced by its child.
        if (frame.remaining_branches == 0) {
          child.stacked_range_count -= frame.subproblem.excluded_ranges.size();
          std::swap(frame, child);
        } else {
          ++depth;
        }
      }
    }
    return {ProofStatus::proved};
  }

 private:
  void initialize_frame(SearchFrame& frame) {
    frame.remaining_branches = 0;
    if (tree_bound_.compute_bound(frame.subproblem, frame.bound))
      frame.remaining_branches = frame.bound.middle > 0 ? 2 : 1;
    frame.stacked_range_count = std::max(frame.stacked_range_count, frame.subproblem.excluded_ranges.size());
  }

  void assign_cell(const Subproblem& subproblem, std::uint32_t cell) {
    point_[space_.get_axis(subproblem.space_cells[cell])] = subproblem.space_cells[cell];
  }

  bool copy_retained_cells(const Subproblem& subproblem, const BoundResult& bound, CellRange dropped,
                           Subproblem& child) {
    ranks_.resize(subproblem.space_cells.size() + 1);
    for (std::size_t axis = 0; axis < subproblem.axis_count(); ++axis) {
      const CellRange cells{subproblem.axis_starts[axis], subproblem.axis_starts[axis + 1]};
      const bool is_assigned = cells.end - cells.begin == 1;  // so it has no excluded range
      for (std::uint32_t cell = cells.begin; cell < cells.end; ++cell) {
        ranks_[cell] = static_cast<std::uint32_t>(child.space_cells.size());
        if (!is_assigned && bound.is_retained[cell] != 0 && (cell < dropped.begin || cell >= dropped.end))
          child.space_cells.push_back(subproblem.space_cells[cell]);
      }
      if (is_assigned) {
        assign_cell(subproblem, cells.begin);
        continue;
      }
      if (child.space_cells.size() == child.axis_starts.back()) return false;
      child.end_axis();
    }
    ranks_.back() = static_cast<std::uint32_t>(child.space_cells.size());
    return true;
  }

  bool copy_retained_leaves(const Subproblem& subproblem, std::uint32_t first_leaf, std::uint32_t leaves_end,
                            Subproblem& child) const {
    for (std::uint32_t index = first_leaf; index < leaves_end; ++index) {
      const auto first = static_cast<std::uint32_t>(child.excluded_ranges.size());
      const bool is_feasible =
          std::ranges::all_of(subproblem.get_excluded_ranges(subproblem.leaves[index]), [&](CellRange range) {
            return child.append_range(child.excluded_ranges, first, {ranks_[range.begin], ranks_[range.end]});
          });
      if (!is_feasible) {
        child.excluded_ranges.resize(first);
        continue;
      }
      child.leaves.push_back(
          {subproblem.leaves[index].leaf_value, first, static_cast<std::uint32_t>(child.excluded_ranges.size())});
      if (child.excluded_ranges.size() == first) break;
    }
    return child.end_tree();
  }

  /// Builds the subproblem of the frame's next branch. Returns false if it is trivially infeasible.
  bool make_child(SearchFrame& frame, Subproblem& child) {
    const BoundResult& bound = frame.bound;
    const bool is_lower = bound.lower_first == (frame.remaining_branches-- == 2);
    child.clear();
    const CellRange dropped = is_lower ? CellRange{bound.middle, bound.end} : CellRange{bound.begin, bound.middle};
    if (!copy_retained_cells(frame.subproblem, bound, dropped, child)) return false;
    std::uint32_t tree = 0;
    for (const Subproblem::SumConstraint& sum : frame.subproblem.sums) {
      child.sums.push_back({child.tree_count(), sum.required_sum});
      for (; tree < sum.trees_end; ++tree) {
        if (!copy_retained_leaves(frame.subproblem, frame.subproblem.tree_starts[tree], bound.leaves_ends[tree], child))
          return false;
      }
    }
    return true;
  }

  const InputSpace& space_;
  TreeBound tree_bound_;
  std::deque<SearchFrame> frames_;
  Point point_;
  std::vector<std::uint32_t> ranks_;
};

}  // namespace

void Subproblem::clear() {
  space_cells.clear();
  axis_starts.assign(1, 0);
  is_axis_start.assign(1, 1);
  excluded_ranges.clear();
  leaves.clear();
  tree_starts.assign(1, 0);
  sums.clear();
}

void Subproblem::end_axis() {
  axis_starts.push_back(static_cast<std::uint32_t>(space_cells.size()));
  is_axis_start.resize(space_cells.size() + 1);
  is_axis_start.back() = 1;
}

bool Subproblem::end_tree() {
  if (leaves.size() == tree_starts.back()) return false;
  if (const Leaf best = leaves[tree_starts.back()]; best.ranges_begin == best.ranges_end) {
    sums.back().required_sum -= best.leaf_value;
    leaves.resize(tree_starts.back());
  } else {
    tree_starts.push_back(static_cast<std::uint32_t>(leaves.size()));
    sums.back().trees_end = tree_count();
  }
  return true;
}

SolverResult solve_subproblem(Subproblem subproblem, const InputSpace& space, const SolverQuery& query,
                              bool prune_dominated, SearchBudget& budget, bool& has_rejected_solution) {
  return DepthFirstSearch(std::move(subproblem), space, prune_dominated).run(query, budget, has_rejected_solution);
}

}  // namespace boxwood::proof
