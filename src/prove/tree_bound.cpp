// The upper bound on a subproblem.
//
// With every tree at its best leaf, a sum exceeds its required value by some slack. A tree's value drops from one leaf
// to the next in the cells that exclude that leaf and all better ones. If every cell of an axis causes some drops, the
// minimum of their totals is a guaranteed loss. Each axis is charged only the part of each drop that this loss needs,
// and the remainder is left for the other axes, so the guaranteed losses of all axes are additive.

#include <algorithm>

#include "prove/subproblem.hpp"

namespace boxwood::proof {
namespace {

constexpr double min_weight = 1e-9;

void intersect(std::span<const CellRange> lhs, std::span<const CellRange> rhs, std::vector<CellRange>& intersection) {
  intersection.clear();
  for (auto left = lhs.begin(), right = rhs.begin(); left != lhs.end() && right != rhs.end();) {
    const CellRange overlap{std::max(left->begin, right->begin), std::min(left->end, right->end)};
    if (overlap.begin < overlap.end) intersection.push_back(overlap);
    ++(left->end < right->end ? left : right);
  }
}

CellRange get_axis_cells(const Subproblem& subproblem, std::size_t axis) {
  return {subproblem.axis_starts[axis], subproblem.axis_starts[axis + 1]};
}

}  // namespace

bool TreeBound::compute_bound(const Subproblem& subproblem, BoundResult& bound) {
  const std::size_t cell_count = subproblem.space_cells.size();
  bound.is_retained.assign(cell_count, 1);
  bound.leaves_ends.resize(subproblem.tree_count());
  bound.begin = bound.middle = bound.end = 0;
  begin_weights_.assign(cell_count + 1, 0);
  end_weights_.assign(cell_count + 1, 0);
  deltas_.resize(cell_count + 1);
  loads_.resize(cell_count);
  totals_.resize(cell_count);
  cell_axes_.resize(cell_count);
  for (std::uint32_t axis = 0; axis < subproblem.axis_count(); ++axis)
    std::fill(cell_axes_.begin() + subproblem.axis_starts[axis], cell_axes_.begin() + subproblem.axis_starts[axis + 1],
              axis);
  value_drops_.resize(subproblem.leaves.size());
  penalty_counts_.resize(subproblem.leaves.size());

  has_pruned_cells_ = false;
  std::uint32_t first_tree = 0;
  for (const Subproblem::SumConstraint& sum : subproblem.sums) {
    if (!bound_sum(subproblem, first_tree, sum, bound)) return false;
    first_tree = sum.trees_end;
  }
  for (std::size_t axis = 0; axis < subproblem.axis_count(); ++axis)
    remove_redundant_cells(get_axis_cells(subproblem, axis), bound);
  if (!has_pruned_cells_) choose_split(subproblem, bound);
  return true;
}

bool TreeBound::bound_sum(const Subproblem& subproblem, std::uint32_t first_tree, const Subproblem::SumConstraint& sum,
                          BoundResult& bound) {
  double slack = -sum.required_sum;
  for (std::uint32_t tree = first_tree; tree < sum.trees_end; ++tree)
    slack += subproblem.leaves[subproblem.tree_starts[tree]].leaf_value;
  if (slack < 0) return false;
  unsorted_penalties_.clear();
  for (std::uint32_t tree = first_tree; tree < sum.trees_end; ++tree) collect_penalties(subproblem, tree, slack);
  sort_penalties(subproblem);
  const auto get_axis_penalties = [&](std::size_t axis) {
    return std::span(penalties_.begin() + (axis == 0 ? 0 : penalty_ends_[axis - 1]),
                     penalties_.begin() + penalty_ends_[axis]);
  };

  double remaining_slack = slack;
  for (std::size_t axis = 0; axis < subproblem.axis_count() && remaining_slack >= 0; ++axis)
    remaining_slack -= charge_axis(get_axis_penalties(axis), get_axis_cells(subproblem, axis));
  if (remaining_slack < 0) return false;
  for (std::size_t axis = 0; axis < subproblem.axis_count(); ++axis) {
    if (get_axis_penalties(axis).empty()) continue;
    const CellRange cells = get_axis_cells(subproblem, axis);
    sum_penalties(get_axis_penalties(axis), cells, totals_);
    for (std::uint32_t cell = cells.begin; cell < cells.end; ++cell) {
      if (loads_[cell] + totals_[cell] <= remaining_slack) continue;
      bound.is_retained[cell] = 0;
      has_pruned_cells_ = true;
    }
  }
  for (std::uint32_t tree = first_tree; tree < sum.trees_end; ++tree)
    compute_range_weights(subproblem, tree, slack, remaining_slack, bound);
  return true;
}

void TreeBound::collect_penalties(const Subproblem& subproblem, std::uint32_t tree, double slack) {
  const std::uint32_t first = subproblem.tree_starts[tree];
  const std::uint32_t end = subproblem.tree_starts[tree + 1];
  const double infeasible_drop = (2 * slack) + 1e-12;  // the drop after the last leaf is infinite, so any size is valid
  for (std::uint32_t leaf_index = first; leaf_index < end; ++leaf_index)
    value_drops_[leaf_index] =
        leaf_index + 1 < end ? subproblem.leaves[leaf_index].leaf_value - subproblem.leaves[leaf_index + 1].leaf_value
                             : infeasible_drop;

  std::span<const CellRange> excluded_ranges = subproblem.get_excluded_ranges(subproblem.leaves[first]);
  for (std::uint32_t leaf_index = first; !excluded_ranges.empty();) {
    if (value_drops_[leaf_index] > 0) {
      for (const CellRange cells : excluded_ranges) unsorted_penalties_.push_back({cells, leaf_index});
      penalty_counts_[leaf_index] = static_cast<std::uint8_t>(std::min<std::size_t>(excluded_ranges.size(), 255));
    }
    if (++leaf_index == end) break;
    intersect(excluded_ranges, subproblem.get_excluded_ranges(subproblem.leaves[leaf_index]), scratch_ranges_);
    std::swap(common_ranges_, scratch_ranges_);
    excluded_ranges = common_ranges_;
  }
}

/// Counting sort by axis. The penalties of one leaf stay adjacent.
void TreeBound::sort_penalties(const Subproblem& subproblem) {
  penalty_ends_.assign(subproblem.axis_count() + 1, 0);
  for (const LeafPenalty& penalty : unsorted_penalties_) ++penalty_ends_[cell_axes_[penalty.cells.begin] + 1];
  for (std::size_t axis = 1; axis < penalty_ends_.size(); ++axis) penalty_ends_[axis] += penalty_ends_[axis - 1];
  penalties_.resize(unsorted_penalties_.size());
  for (const LeafPenalty& penalty : unsorted_penalties_)
    penalties_[penalty_ends_[cell_axes_[penalty.cells.begin]]++] = penalty;
}

void TreeBound::sum_penalties(std::span<const LeafPenalty> penalties, CellRange axis, std::vector<double>& totals) {
  std::fill(deltas_.begin() + axis.begin, deltas_.begin() + axis.end + 1, 0);
  for (const LeafPenalty& penalty : penalties) {
    deltas_[penalty.cells.begin] += value_drops_[penalty.leaf];
    deltas_[penalty.cells.end] -= value_drops_[penalty.leaf];
  }
  double total = 0;
  for (std::uint32_t cell = axis.begin; cell < axis.end; ++cell) totals[cell] = total += deltas_[cell];
}

/// Returns the guaranteed loss, and stores in `loads_` what each cell was charged beyond it.
double TreeBound::charge_axis(std::span<const LeafPenalty> penalties, CellRange axis) {
  if (penalties.empty()) return 0;
  sum_penalties(penalties, axis, loads_);
  const auto get_loads = [&](CellRange cells) {
    return std::span(loads_).subspan(cells.begin, cells.end - cells.begin);
  };
  const double guaranteed_loss = std::ranges::min(get_loads(axis));
  if (guaranteed_loss <= 1e-14) {
    std::ranges::fill(get_loads(axis), 0);
    return 0;
  }
  for (double& load : get_loads(axis)) load -= guaranteed_loss;
  // The drops that many other axes can use are refunded first.
  for (const bool is_widely_shared : {true, false}) {
    for (std::size_t begin = 0, end = 0; begin < penalties.size(); begin = end) {
      const std::uint32_t leaf = penalties[begin].leaf;
      while (end < penalties.size() && penalties[end].leaf == leaf) ++end;
      if ((penalty_counts_[leaf] > 2) != is_widely_shared || value_drops_[leaf] == 0) continue;
      const std::span<const LeafPenalty> leaf_penalties = penalties.subspan(begin, end - begin);
      double refund = penalty_counts_[leaf] == leaf_penalties.size() ? 0 : value_drops_[leaf];
      for (const LeafPenalty& penalty : leaf_penalties)
        refund = refund > 0 ? std::min(refund, std::ranges::min(get_loads(penalty.cells))) : 0;
      value_drops_[leaf] = refund;
      if (refund == 0) continue;
      for (const LeafPenalty& penalty : leaf_penalties) {
        for (double& load : get_loads(penalty.cells)) load -= refund;
      }
    }
  }
  return guaranteed_loss;
}

/// Finds the leaves that can still reach the required sum, and weights the ends of their excluded ranges for
/// `choose_split`: each drop is divided among the leaves above it.
void TreeBound::compute_range_weights(const Subproblem& subproblem, std::uint32_t tree, double slack,
                                      double remaining_slack, BoundResult& bound) {
  const std::uint32_t first = subproblem.tree_starts[tree];
  const double min_leaf_value = subproblem.leaves[first].leaf_value - slack;
  std::uint32_t end = first + 1;
  for (double total_drop = value_drops_[first]; end < subproblem.tree_starts[tree + 1];
       total_drop += value_drops_[end++]) {
    if (total_drop > remaining_slack || subproblem.leaves[end].leaf_value < min_leaf_value) break;
  }
  bound.leaves_ends[tree] = end;

  const double unit = 1 / (slack + 1e-12);
  double cumulative_weight = min_weight;
  double next_value = min_leaf_value;
  for (std::uint32_t leaf_index = end; leaf_index-- > first;) {
    const Subproblem::Leaf& leaf = subproblem.leaves[leaf_index];
    if (leaf.ranges_begin < leaf.ranges_end) {
      cumulative_weight += (leaf.leaf_value - next_value) * unit / (leaf_index - first + 1);
      const double weight = cumulative_weight / (leaf.ranges_end - leaf.ranges_begin);
      for (const CellRange range : subproblem.get_excluded_ranges(leaf)) {
        begin_weights_[range.begin] += weight;
        end_weights_[range.end] += weight;
      }
    }
    next_value = leaf.leaf_value;
  }
}

/// Retains one of any adjacent cells that exclude the same leaves.
void TreeBound::remove_redundant_cells(CellRange axis, BoundResult& bound) const {
  for (std::uint32_t begin = axis.begin, end = begin; begin < axis.end; begin = end) {
    for (++end; end < axis.end && begin_weights_[end] == 0 && end_weights_[end] == 0; ++end) bound.is_retained[end] = 0;
    const bool is_dominated_by_previous = begin > axis.begin && end_weights_[begin] == 0;
    const bool is_dominated_by_next = end < axis.end && begin_weights_[end] == 0;
    if (prune_dominated_ && (is_dominated_by_previous || is_dominated_by_next)) bound.is_retained[begin] = 0;
  }
}

/// Splits where both sides exclude the most leaves: the lower side excludes those whose ranges end later, and the upper
/// side those whose ranges begin earlier.
void TreeBound::choose_split(const Subproblem& subproblem, BoundResult& bound) const {
  double best_score = 0;
  for (std::size_t axis = 0; axis < subproblem.axis_count(); ++axis) {
    const CellRange cells = get_axis_cells(subproblem, axis);
    std::uint32_t first = cells.begin;
    std::uint32_t last = cells.end - 1;
    while (first < last && bound.is_retained[first] == 0) ++first;
    while (last > first && bound.is_retained[last] == 0) --last;
    double lower_loss = min_weight;
    double upper_loss = min_weight;
    for (std::uint32_t cell = first + 1; cell <= last; ++cell) lower_loss += end_weights_[cell];
    for (std::uint32_t cell = first + 1; cell <= last; lower_loss -= end_weights_[cell++]) {
      upper_loss += begin_weights_[cell];
      const double score = std::max(lower_loss, min_weight) * upper_loss;
      if (score <= best_score) continue;
      best_score = score;
      bound.begin = cells.begin;
      bound.middle = cell;
      bound.end = cells.end;
      bound.lower_first = lower_loss <= upper_loss;
    }
  }
}

}  // namespace boxwood::proof
