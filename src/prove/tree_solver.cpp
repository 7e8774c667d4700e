#include "prove/tree_solver.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "prove/subproblem.hpp"
#include "prove/tree_constraint.hpp"

namespace boxwood::proof {
namespace {

/// Trees whose splits share children can have far more paths than nodes.
constexpr std::size_t max_subproblem_ranges = 60'000'000;
/// Reading the clock costs as much as traversing a small tree.
constexpr std::size_t trees_per_check = 8;

/// Appends the runs of the axis's cells for which `predicate` is true.
template <class Predicate>
void append_matching_ranges(const Axis& axis, const Predicate& predicate, std::vector<CellRange>& ranges) {
  for (Cell cell = axis.first; cell < axis.end(); ++cell) {
    const Cell begin = cell;
    while (cell < axis.end() && predicate(cell)) ++cell;
    if (cell > begin) ranges.push_back({begin, cell});
  }
}

/// For each split of a tree, the cells that go right, which exclude its left child, and then those that go left.
struct SplitRanges {
  std::vector<CellRange> ranges;
  std::vector<std::uint32_t> starts{0};  // two per node

  SplitRanges(const Tree& tree, const InputSpace& space) {
    starts.reserve((2 * tree.nodes.size()) + 1);
    ranges.reserve(3 * (tree.nodes.size() / 2));
    for (const TreeNode& node : tree.nodes) {
      const std::size_t position = node.is_leaf() ? 0 : space.get_source_axis(static_cast<std::size_t>(node.feature));
      const Cell split =
          node.is_leaf() || space.is_nominal(position) ? 0 : find_first_right_cell(node, space.axes()[position]);
      for (const bool left : {false, true}) {
        if (!node.is_leaf()) add_side(tree, node, space, position, split, left);
        starts.push_back(static_cast<std::uint32_t>(ranges.size()));
      }
    }
  }

  [[nodiscard]] std::span<const CellRange> get_excluded_ranges(std::size_t node, bool left_child) const {
    const std::size_t index = (2 * node) + (left_child ? 0 : 1);
    return {ranges.data() + starts[index], ranges.data() + starts[index + 1]};
  }

 private:
  static Cell find_first_right_cell(const TreeNode& node, const Axis& axis) {
    if (node.threshold >= axis.get_cell_max(axis.missing - 1)) return axis.missing;
    return axis.first + static_cast<Cell>(std::ranges::upper_bound(axis.cuts, node.threshold) - axis.cuts.begin());
  }

  void add_side(const Tree& tree, const TreeNode& node, const InputSpace& space, std::size_t position, Cell split,
                bool left) {
    const Axis& axis = space.axes()[position];
    if (space.is_nominal(position)) {
      const auto column = static_cast<std::size_t>(node.feature);
      const auto takes_side = [&](Cell cell) {
        return tree.goes_left(node, space.to_column_value(column, space.get_cell_value(cell))) == left;
      };
      return append_matching_ranges(axis, takes_side, ranges);
    }
    ranges.push_back(left ? CellRange{axis.first, split} : CellRange{split, axis.missing});
    if (node.missing_left == left) ranges.push_back({axis.missing, axis.end()});
  }
};

/// Builds the root subproblem of one query.
class SubproblemBuilder {
 public:
  SubproblemBuilder(const InputSpace& space, const Region& region) : space_(space), ranks_(space.cell_count() + 1) {
    subproblem_.clear();
    subproblem_.space_cells.reserve(count_bits(region));
    for (const Axis& axis : space.axes()) {
      for (Cell cell = axis.first; cell < axis.end(); ++cell) {
        ranks_[cell] = static_cast<std::uint32_t>(subproblem_.space_cells.size());
        if (has_bit(region, cell)) subproblem_.space_cells.push_back(cell);
      }
      subproblem_.end_axis();
    }
    ranks_.back() = static_cast<std::uint32_t>(subproblem_.space_cells.size());
  }

  void start_sum(double required_sum) { subproblem_.sums.push_back({subproblem_.tree_count(), required_sum}); }

  /// Encodes "outside `excluded`" as a tree with one zero-valued leaf for each axis on which an input can leave it.
  /// Returns false if no input can.
  bool add_exclusion(const Region& region, const Region& excluded) {
    if (space_.is_empty(intersect_regions(region, excluded))) return true;
    for (const Axis& axis : space_.axes()) {
      path_.clear();
      append_matching_ranges(axis, [&](Cell cell) { return has_bit(excluded, cell); }, path_);
      const auto first = static_cast<std::uint32_t>(subproblem_.excluded_ranges.size());
      if (std::ranges::all_of(path_, [&](CellRange range) {
            return subproblem_.append_range(subproblem_.excluded_ranges, first, renumber_range(range));
          })) {
        subproblem_.leaves.push_back({0, first, static_cast<std::uint32_t>(subproblem_.excluded_ranges.size())});
      } else {
        subproblem_.excluded_ranges.resize(first);
      }
    }
    return subproblem_.end_tree();
  }

  /// An input that takes the same path through every tree as it would from `safe_cell` has the same prediction. A
  /// counterexample must therefore reach a split that separates it from that cell, and those splits become the
  /// zero-valued leaves of one more tree. Returns false if there is no such split.
  bool add_separating_splits(std::span<const Tree> trees, std::span<const SplitRanges> splits, Cell safe_cell) {
    const std::size_t first_leaf = subproblem_.leaves.size();
    for (std::size_t index = 0; index < trees.size(); ++index)
      collect_separating_splits(trees[index], splits[index], safe_cell);
    const auto count_ranges = [](const Subproblem::Leaf& leaf) { return leaf.ranges_end - leaf.ranges_begin; };
    std::ranges::stable_sort(std::span(subproblem_.leaves).subspan(first_leaf), {}, count_ranges);
    return subproblem_.end_tree();
  }

  /// With `merge_worst`, the worst leaves become one that no cell excludes.
  void add_tree(const Tree& tree, std::size_t tree_index, const SplitRanges& splits, const TreeConstraint& constraint,
                bool merge_worst) {
    const std::size_t start = find_first_undecided_node(tree, splits, 0);
    if (tree.nodes[start].is_leaf()) {
      subproblem_.sums.back().required_sum -= constraint.compute_contribution(tree_index, tree.nodes[start]).net;
      return;
    }
    collect_leaves(tree, tree_index, start, splits, constraint);
    std::ranges::sort(reached_leaves_, [](const PathNode& lhs, const PathNode& rhs) {
      return std::pair{rhs.contribution.net, lhs.first} < std::pair{lhs.contribution.net, rhs.first};
    });
    const double worst = reached_leaves_.back().contribution.net;
    for (std::size_t index = 1; index < reached_leaves_.size(); ++index) {
      const TreeConstraint::LeafContribution &better = reached_leaves_[index - 1].contribution,
                                             &worse = reached_leaves_[index].contribution;
      is_order_consistent_ = is_order_consistent_ && better.gain >= worse.gain && better.loss <= worse.loss &&
                             (better.net > worse.net || (better.gain == worse.gain && better.loss == worse.loss));
    }
    for (const PathNode& leaf : reached_leaves_) {
      const auto first = static_cast<std::uint32_t>(subproblem_.excluded_ranges.size());
      const bool is_floor = merge_worst && leaf.contribution.net == worst;
      if (!is_floor)
        subproblem_.excluded_ranges.insert(subproblem_.excluded_ranges.end(), path_.begin() + leaf.first,
                                           path_.begin() + leaf.end);
      subproblem_.leaves.push_back(
          {leaf.contribution.net, first, static_cast<std::uint32_t>(subproblem_.excluded_ranges.size())});
      if (is_floor) break;
    }
    subproblem_.end_tree();
  }

  /// Whether, in every tree, a leaf with a higher net value has both no less gain and no more loss.
  [[nodiscard]] bool is_order_consistent() const { return is_order_consistent_; }
  Subproblem build() { return std::move(subproblem_); }

 private:
  /// A node, with its excluded ranges in `path_`.
  struct PathNode {
    std::uint32_t first = 0;
    std::uint32_t end = 0;
    std::int32_t node = 0;
    TreeConstraint::LeafContribution contribution;
  };

  [[nodiscard]] CellRange renumber_range(CellRange range) const { return {ranks_[range.begin], ranks_[range.end]}; }

  /// Appends to `path_` the union of a node's excluded ranges and those of a split. Returns false if that leaves no
  /// input.
  bool extend_path(const PathNode& parent, std::span<const CellRange> added) {
    const std::size_t first = path_.size();
    auto next = added.begin();
    for (std::uint32_t index = parent.first; index < parent.end || next != added.end();) {
      const bool is_from_parent =
          next == added.end() || (index < parent.end && path_[index].begin <= ranks_[next->begin]);
      if (subproblem_.append_range(path_, first, is_from_parent ? path_[index++] : renumber_range(*next++))) continue;
      path_.resize(first);
      return false;
    }
    return true;
  }

  /// From `index` down, the first node that is a leaf or has inputs of the region on both sides.
  [[nodiscard]] std::size_t find_first_undecided_node(const Tree& tree, const SplitRanges& splits,
                                                      std::size_t index) const {
    const auto excludes_nothing = [&](bool left) {
      return std::ranges::all_of(splits.get_excluded_ranges(index, left),
                                 [&](CellRange range) { return ranks_[range.begin] == ranks_[range.end]; });
    };
    while (!tree.nodes[index].is_leaf()) {
      const bool all_left = excludes_nothing(true);
      if (!all_left && !excludes_nothing(false)) break;
      index = static_cast<std::size_t>(all_left ? tree.nodes[index].left : tree.nodes[index].right);
    }
    return index;
  }

  void collect_leaves(const Tree& tree, std::size_t tree_index, std::size_t start, const SplitRanges& splits,
                      const TreeConstraint& constraint) {
    path_.clear();
    reached_leaves_.clear();
    for (pending_.assign(1, {.node = static_cast<std::int32_t>(start)}); !pending_.empty();) {
      const PathNode parent = pending_.back();
      pending_.pop_back();
      const std::size_t index = find_first_undecided_node(tree, splits, static_cast<std::size_t>(parent.node));
      const TreeNode& node = tree.nodes[index];
      if (node.is_leaf()) {
        reached_leaves_.emplace_back(parent).contribution = constraint.compute_contribution(tree_index, node);
        continue;
      }
      for (const bool left : {true, false}) {
        const auto first = static_cast<std::uint32_t>(path_.size());
        if (extend_path(parent, splits.get_excluded_ranges(index, left)))
          pending_.push_back({first, static_cast<std::uint32_t>(path_.size()), left ? node.left : node.right});
      }
      if (path_.size() + subproblem_.excluded_ranges.size() > max_subproblem_ranges)
        throw std::length_error("too many paths");
    }
  }

  void collect_separating_splits(const Tree& tree, const SplitRanges& splits, Cell safe_cell) {
    path_.clear();
    for (pending_.assign(1, {}); !pending_.empty();) {
      const PathNode parent = pending_.back();
      pending_.pop_back();
      const auto index = static_cast<std::size_t>(parent.node);
      const TreeNode& node = tree.nodes[index];
      if (node.is_leaf()) continue;
      for (const bool left : {true, false}) {
        const std::span<const CellRange> ranges = splits.get_excluded_ranges(index, left);
        const auto first = static_cast<std::uint32_t>(path_.size());
        if (!extend_path(parent, ranges)) continue;
        if (std::ranges::none_of(ranges,
                                 [&](CellRange range) { return range.begin <= safe_cell && safe_cell < range.end; })) {
          pending_.push_back({first, static_cast<std::uint32_t>(path_.size()), left ? node.left : node.right});
          continue;
        }
        const auto begin = static_cast<std::uint32_t>(subproblem_.excluded_ranges.size());
        subproblem_.excluded_ranges.insert(subproblem_.excluded_ranges.end(), path_.begin() + first, path_.end());
        subproblem_.leaves.push_back({0, begin, static_cast<std::uint32_t>(subproblem_.excluded_ranges.size())});
      }
      if (path_.size() + subproblem_.excluded_ranges.size() > max_subproblem_ranges)
        throw std::length_error("too many paths");
    }
  }

  const InputSpace& space_;
  std::vector<std::uint32_t> ranks_;  // per cell of the space, the region's cells before it
  Subproblem subproblem_;
  std::vector<CellRange> path_;
  std::vector<PathNode> pending_, reached_leaves_;
  bool is_order_consistent_ = true;
};

class TreeSolver final : public Solver {
 public:
  TreeSolver(const TreeEnsemble& model, const InputSpace& space) : model_(model), space_(space), error_bounds_(model) {
    splits_.reserve(model.trees().size());
    for (const Tree& tree : model.trees()) splits_.emplace_back(tree, space);
  }

  /// The first search prunes dominated cells. If the model rejects a solution because of rounding, and a dominated
  /// input might round differently, a second search runs without that pruning.
  [[nodiscard]] SolverResult search(const SolverQuery& query, SearchBudget budget) const override {
    try {
      bool is_inconclusive = false;
      SolverResult result = run_search(query, true, budget, is_inconclusive);
      return result.status == ProofStatus::proved && is_inconclusive ? run_search(query, false, budget, is_inconclusive)
                                                                     : result;
    } catch (const std::length_error&) {
      return {};
    }
  }

 private:
  SolverResult run_search(const SolverQuery& query, bool prune_dominated, SearchBudget& budget,
                          bool& is_inconclusive) const {
    SubproblemBuilder builder(space_, query.region);
    bool monotone = true;
    if (query.constraints.empty()) builder.start_sum(-1);
    for (const OutputConstraint& constraint : query.constraints) {
      const TreeConstraint tree_constraint(model_, error_bounds_, constraint);
      monotone = monotone && tree_constraint.is_monotone();
      builder.start_sum(tree_constraint.required_sum());
      for (std::size_t index = 0; index < splits_.size(); ++index) {
        if (index % trees_per_check == 0) budget.context.check_cancelled();
        if (tree_constraint.depends_on(model_.trees()[index]))
          builder.add_tree(model_.trees()[index], index, splits_[index], tree_constraint, prune_dominated);
      }
    }
    for (const Region& excluded : query.excluded) {
      if (!builder.add_exclusion(query.region, excluded)) return {ProofStatus::proved};
    }
    if (query.safe_cell && !builder.add_separating_splits(model_.trees(), splits_, *query.safe_cell))
      return {ProofStatus::proved};
    bool has_rejected_solution = false;
    SolverResult result =
        solve_subproblem(builder.build(), space_, query, prune_dominated, budget, has_rejected_solution);
    is_inconclusive = has_rejected_solution && !(monotone && builder.is_order_consistent());
    return result;
  }

  const TreeEnsemble& model_;
  const InputSpace& space_;
  OutputErrorBounds error_bounds_;
  std::vector<SplitRanges> splits_;
};

}  // namespace

std::unique_ptr<Solver> make_tree_solver(const TreeEnsemble& model, const InputSpace& space) {
  return std::make_unique<TreeSolver>(model, space);
}

SolverResult find_uncovered(const InputSpace& space, const Region& region, std::span<const Region> excluded,
                            SearchBudget budget) {
  if (space.is_empty(region)) return {ProofStatus::proved};
  SubproblemBuilder builder(space, region);
  builder.start_sum(-1);
  for (const Region& excluded_region : excluded) {
    if (!builder.add_exclusion(region, excluded_region)) return {ProofStatus::proved};
  }
  bool has_rejected_solution = false;
  return solve_subproblem(builder.build(), space, {region, excluded, {}, [](const Point&) { return true; }}, true,
                          budget, has_rejected_solution);
}

}  // namespace boxwood::proof
