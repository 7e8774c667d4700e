#include "prove/widening.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace boxwood::proof {
namespace {

constexpr std::size_t initial_steps = 64;
constexpr std::size_t probes_per_move = 6;

/// One way to widen a region: downwards or upwards on an ordered axis, or by any level.
struct WideningMove {
  std::size_t axis = 0;
  bool upwards = false;
  double violation_margin = -INFINITY;
  std::vector<Cell> refuted;  ///< cells that are known to contain a counterexample
};

class RegionWidener {
 public:
  RegionWidener(const RegionSearchProblem& problem, Region region, const Deadline& deadline, const RunContext& context)
      : problem_(problem),
        space_(problem.prover.space()),
        region_(std::move(region)),
        deadline_(deadline),
        context_(context) {}

  /// A query that exceeds its budget is retried in the next round, when the region is wider and refuting is often easy.
  ProvedRegion run_widening(const Point& point) {
    std::vector<WideningMove> moves = rank_moves(point);
    std::vector<WideningMove*> pending_drops;
    pending_drops.reserve(moves.size());
    for (WideningMove& move : moves) pending_drops.push_back(&move);
    std::vector<WideningMove*> pending_extensions = pending_drops;
    const auto drop_all = [&] {
      std::erase_if(pending_drops, [&](WideningMove* move) { return try_drop_condition(*move); });
    };
    const double halfway = deadline_.remaining_seconds() / 2;
    for (steps_ = initial_steps; !pending_drops.empty() && deadline_.remaining_seconds() > halfway && can_continue();
         steps_ *= 4)
      drop_all();
    for (steps_ = initial_steps; !(pending_drops.empty() && pending_extensions.empty()) && can_continue();
         steps_ *= 4) {
      std::erase_if(pending_extensions, [&](WideningMove* move) { return extend_bound(*move); });
      drop_all();
    }
    return {std::move(region_), pending_drops.empty(), pending_drops.empty() && pending_extensions.empty()};
  }

 private:
  [[nodiscard]] bool can_continue() const { return !deadline_.is_expired() && steps_ < std::size_t{1} << 50U; }

  /// The value cells that a move could add, the nearest first.
  [[nodiscard]] std::vector<Cell> get_outer_cells(std::size_t axis, bool upwards) const {
    const Cell missing = space_.axes()[axis].missing;
    std::vector<Cell> inside = space_.get_cells(region_, axis);
    std::erase(inside, missing);
    std::vector<Cell> cells = space_.get_cells(problem_.limit, axis);
    std::erase_if(cells, [&](Cell cell) {
      if (cell == missing || has_bit(region_, cell)) return true;
      return inside.empty() || space_.is_nominal(axis) ? !upwards : (cell > inside.front()) != upwards;
    });
    if (!upwards) std::ranges::reverse(cells);
    return cells;
  }

  /// Sorts moves by ascending violation margin, measured by changing only the feature of each move.
  [[nodiscard]] std::vector<WideningMove> rank_moves(const Point& point) const {
    std::vector<WideningMove> moves;
    std::vector<Point> probes;
    std::vector<std::size_t> move_indices;
    for (std::size_t axis = 0; axis < point.size(); ++axis) {
      for (const bool upwards : {false, true}) {
        const std::vector<Cell> cells = get_outer_cells(axis, upwards);
        if (cells.empty() && (!upwards || !get_outer_cells(axis, false).empty())) continue;
        const std::size_t count = std::min(cells.size(), probes_per_move);
        for (std::size_t probe = 1; probe <= count; ++probe) {
          probes.emplace_back(point)[axis] = cells[(probe * cells.size() / count) - 1];
          move_indices.push_back(moves.size());
        }
        moves.push_back({axis, upwards});
      }
    }
    const std::vector<double> margins = problem_.prover.compute_violation_margins(problem_.claim, probes, context_);
    for (std::size_t index = 0; index < move_indices.size(); ++index)
      moves[move_indices[index]].violation_margin =
          std::max(moves[move_indices[index]].violation_margin, margins[index]);
    std::ranges::stable_sort(moves, {}, &WideningMove::violation_margin);
    return moves;
  }

  /// The region's own cell that is nearest to the move. The claim need not hold there on inputs that are excluded.
  [[nodiscard]] std::optional<Cell> find_safe_cell(const WideningMove& move) const {
    if (!problem_.excluded.empty()) return std::nullopt;
    std::vector<Cell> inside = space_.get_cells(region_, move.axis);
    if (inside.size() > 1) std::erase(inside, space_.axes()[move.axis].missing);
    return move.upwards ? inside.back() : inside.front();
  }

  /// The region so far is proved, so only the slab that these cells add is searched.
  ProofStatus try_add_cells(WideningMove& move, std::span<const Cell> cells) {
    if (deadline_.is_expired()) return ProofStatus::unknown;
    const Region slab = replace_axis_cells(region_, space_.axes()[move.axis], cells);
    const SolverResult result = problem_.prover.check_claim(slab, problem_.excluded, problem_.claim,
                                                            {steps_, deadline_, context_}, find_safe_cell(move));
    if (result.status == ProofStatus::refuted) move.refuted.push_back(result.counterexample[move.axis]);
    if (result.status != ProofStatus::proved) return result.status;
    for (const Cell cell : cells) set_bit(region_, cell);
    return result.status;
  }

  /// Without the last condition on a feature, it may be missing too. Returns whether the result is conclusive.
  bool try_drop_condition(WideningMove& move) {
    std::vector<Cell> cells = get_outer_cells(move.axis, move.upwards);
    const Cell missing = space_.axes()[move.axis].missing;
    if (get_outer_cells(move.axis, !move.upwards).empty() && has_bit(problem_.limit, missing) &&
        !has_bit(region_, missing))
      cells.push_back(missing);
    if (cells.empty() || std::ranges::find_first_of(cells, move.refuted) != cells.end()) return true;
    return try_add_cells(move, cells) != ProofStatus::unknown;
  }

  /// A condition that accepts unseen levels must list the excluded levels, which may be longer than the list or the
  /// range of the included ones.
  [[nodiscard]] bool lengthens_condition(std::size_t axis, Cell cell) const {
    const Feature& feature = space_.schema().features[axis];
    const Cell unseen = space_.axes()[axis].first + static_cast<Cell>(feature.levels.size());
    if (cell != unseen) return false;
    const auto inside = static_cast<std::size_t>(
        std::ranges::count_if(space_.get_cells(region_, axis), [&](Cell level_cell) { return level_cell < unseen; }));
    return inside < feature.levels.size() && (feature.ordered || 2 * inside <= feature.levels.size());
  }

  /// Returns whether the move has gone as far as it can.
  bool extend_bound(WideningMove& move) {
    const std::vector<Cell> inside = space_.get_cells(region_, move.axis);
    if (inside.front() == space_.axes()[move.axis].missing) return true;
    std::vector<Cell> cells = get_outer_cells(move.axis, move.upwards);
    if (space_.is_nominal(move.axis)) {
      bool is_resolved = true;
      for (const Cell& cell : cells) {
        if (std::ranges::count(move.refuted, cell) > 0 || lengthens_condition(move.axis, cell)) continue;
        if (try_add_cells(move, {&cell, 1}) == ProofStatus::unknown) is_resolved = false;
      }
      return is_resolved;
    }
    // Short strides come first, as the bound seldom moves far once the other conditions are dropped.
    std::span<const Cell> remaining = cells;
    bool is_resolved = true;
    for (std::size_t stride = 1;;) {
      remaining = {remaining.begin(), std::ranges::find_first_of(remaining, move.refuted)};
      if (remaining.empty()) return is_resolved;
      const std::size_t count = std::min(stride, (remaining.size() + 1) / 2);
      const ProofStatus status = try_add_cells(move, remaining.first(count));
      if (status == ProofStatus::proved) remaining = remaining.subspan(count);
      if (status == ProofStatus::unknown) remaining = remaining.first(count - 1);
      if (status != ProofStatus::proved) is_resolved = status == ProofStatus::refuted;
      stride *= 4;
    }
  }

  const RegionSearchProblem& problem_;
  const InputSpace& space_;
  Region region_;
  const Deadline& deadline_;
  const RunContext& context_;
  std::size_t steps_ = initial_steps;
};

}  // namespace

Region make_point_region(const RegionSearchProblem& problem, const Point& point) {
  const InputSpace& space = problem.prover.space();
  Region region = problem.limit;
  for (std::size_t axis = 0; axis < point.size(); ++axis) {
    if (space.axes()[axis].is_read)
      region = replace_axis_cells(std::move(region), space.axes()[axis], {&point[axis], 1});
  }
  return region;
}

ProvedRegion widen_region(const RegionSearchProblem& problem, Region region, const Point& point,
                          const Deadline& deadline, const RunContext& context) {
  return RegionWidener(problem, std::move(region), deadline, context).run_widening(point);
}

}  // namespace boxwood::proof
