#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "prove/solver.hpp"

namespace boxwood::proof {

/// Cells [begin, end) of one axis.
struct CellRange {
  std::uint32_t begin = 0;
  std::uint32_t end = 0;
};

/// A node of the branch and bound on trees: choose a cell on each axis so that every sum reaches its required value. A
/// tree's value is that of its best leaf that no chosen cell excludes, and it must have such a leaf.
///
/// Cells are renumbered in each subproblem, so the cost of a step shrinks with the region.
struct Subproblem {
  struct Leaf {
    double leaf_value = 0;
    std::uint32_t ranges_begin = 0;  ///< the cells that exclude it: sorted, not adjacent, never an entire axis
    std::uint32_t ranges_end = 0;
  };
  struct SumConstraint {
    std::uint32_t trees_end = 0;
    double required_sum = 0;
  };

  std::vector<Cell> space_cells;            ///< of each cell, in the space
  std::vector<std::uint32_t> axis_starts;   ///< and then the number of cells
  std::vector<std::uint8_t> is_axis_start;  ///< per cell, and one more that is set
  std::vector<CellRange> excluded_ranges;
  std::vector<Leaf> leaves;                ///< by descending value within a tree
  std::vector<std::uint32_t> tree_starts;  ///< and then the number of leaves
  std::vector<SumConstraint> sums;

  [[nodiscard]] std::size_t axis_count() const { return axis_starts.size() - 1; }
  [[nodiscard]] std::uint32_t tree_count() const { return static_cast<std::uint32_t>(tree_starts.size() - 1); }
  [[nodiscard]] std::span<const CellRange> get_excluded_ranges(const Leaf& leaf) const {
    return {excluded_ranges.data() + leaf.ranges_begin, excluded_ranges.data() + leaf.ranges_end};
  }

  /// Removes all contents and retains the capacity.
  void clear();
  /// Ends the axis of the cells that were added to `space_cells`.
  void end_axis();

  /// Appends `range` to the part of `list` that starts at `first`, whose ranges begin no later. Returns false if that
  /// part now excludes an entire axis.
  bool append_range(std::vector<CellRange>& list, std::size_t first, CellRange range) const {
    if (range.begin == range.end) return true;
    if (list.size() > first && range.begin + is_axis_start[range.begin] <= list.back().end) {
      range = list.back() = {list.back().begin, std::max(list.back().end, range.end)};
    } else {
      list.push_back(range);
    }
    return (is_axis_start[range.begin] & is_axis_start[range.end]) == 0;
  }

  /// Ends the tree of the leaves just added, within the last sum. A tree with a constant value is subtracted from the
  /// required sum instead. Returns false if the tree has no leaf.
  bool end_tree();
};

/// The result of bounding a subproblem.
struct BoundResult {
  std::vector<std::uint8_t> is_retained;   ///< per cell, whether the search must still try it
  std::vector<std::uint32_t> leaves_ends;  ///< per tree, the end of the leaves that remain feasible
  /// The split: cells [begin, middle) against [middle, end). All are 0 if the subproblem should only be narrowed.
  std::uint32_t begin = 0;
  std::uint32_t middle = 0;
  std::uint32_t end = 0;
  bool lower_first = true;
};

/// Bounds subproblems, and chooses where to split them. It holds only scratch space.
class TreeBound {
 public:
  /// With `prune_dominated`, a cell is removed if a neighbour excludes a strict subset of the leaves that it excludes.
  explicit TreeBound(bool prune_dominated) : prune_dominated_(prune_dominated) {}

  /// Returns false if the subproblem has no solution.
  bool compute_bound(const Subproblem& subproblem, BoundResult& bound);

 private:
  /// Cells that exclude this leaf and all better ones, so that the tree's value drops below the leaf's.
  struct LeafPenalty {
    CellRange cells;
    std::uint32_t leaf = 0;
  };

  bool bound_sum(const Subproblem& subproblem, std::uint32_t first_tree, const Subproblem::SumConstraint& sum,
                 BoundResult& bound);
  void collect_penalties(const Subproblem& subproblem, std::uint32_t tree, double slack);
  void sort_penalties(const Subproblem& subproblem);
  void sum_penalties(std::span<const LeafPenalty> penalties, CellRange axis, std::vector<double>& totals);
  double charge_axis(std::span<const LeafPenalty> penalties, CellRange axis);
  void compute_range_weights(const Subproblem& subproblem, std::uint32_t tree, double slack, double remaining_slack,
                             BoundResult& bound);
  void remove_redundant_cells(CellRange axis, BoundResult& bound) const;
  void choose_split(const Subproblem& subproblem, BoundResult& bound) const;

  bool prune_dominated_;
  bool has_pruned_cells_ = false;
  std::vector<LeafPenalty> unsorted_penalties_, penalties_;
  std::vector<std::uint32_t> penalty_ends_, cell_axes_;
  std::vector<CellRange> common_ranges_, scratch_ranges_;
  std::vector<double> value_drops_;  // per leaf, the drop to the next one that no axis has been charged with yet
  std::vector<std::uint8_t> penalty_counts_;
  std::vector<double> deltas_, loads_, totals_;
  std::vector<double> begin_weights_, end_weights_;  // the weight of the ranges that begin and end at each cell
};

/// Searches for a solution that `query.is_counterexample` confirms. Sets `has_rejected_solution` if it rejects one.
SolverResult solve_subproblem(Subproblem subproblem, const InputSpace& space, const SolverQuery& query,
                              bool prune_dominated, SearchBudget& budget, bool& has_rejected_solution);

}  // namespace boxwood::proof
