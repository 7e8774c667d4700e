#include "prove/tightening.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace boxwood::proof {
namespace {

/// The first seeds share the time. More are tried only while half of it is left.
constexpr std::size_t initial_seed_count = 3;
constexpr std::size_t max_seeds = 12;
constexpr std::size_t max_candidate_points = 200;
constexpr std::size_t steps_per_attempt = 256;

/// A rule such as `x != 3` leaves two runs of cells, and conditions can bound only one.
Region find_contiguous_region(const InputSpace& space, Region limit, const Region& domain, const Point& seed) {
  for (std::size_t index = 0; index < seed.size(); ++index) {
    const Axis& axis = space.axes()[index];
    if (space.is_nominal(index)) continue;
    const auto is_excluded = [&](Cell cell) { return has_bit(domain, cell) && !has_bit(limit, cell); };
    Cell begin = seed[index] == axis.missing ? space.get_cells(limit, index).front() : seed[index];
    Cell end = begin;
    while (begin > axis.first && !is_excluded(begin - 1)) --begin;
    while (end < axis.missing && !is_excluded(end)) ++end;
    for (Cell cell = axis.first; cell < axis.missing; ++cell) {
      if (cell < begin || cell >= end) set_cell(limit, cell, false);
    }
  }
  return limit;
}

/// The smallest region that contains `region` and `point`, within the limit.
Region compute_hull(const RegionSearchProblem& problem, Region region, const Point& point) {
  const InputSpace& space = problem.prover.space();
  for (std::size_t axis = 0; axis < point.size(); ++axis) {
    if (has_bit(region, point[axis])) continue;
    set_bit(region, point[axis]);
    std::vector<Cell> cells = space.get_cells(region, axis);
    std::erase(cells, space.axes()[axis].missing);
    if (space.is_nominal(axis) || cells.empty()) continue;
    for (Cell cell = cells.front(); cell < cells.back(); ++cell) set_cell(region, cell, has_bit(problem.limit, cell));
  }
  return region;
}

/// Adds points one at a time, safest first, as long as each proof needs few steps.
Region grow_region(const RegionSearchProblem& problem, const Point& seed, std::span<const Point> points,
                   const Deadline& deadline, const RunContext& context) {
  Region region = make_point_region(problem, seed);
  const std::size_t stride = 1 + (points.size() / max_candidate_points);
  const double halfway = deadline.remaining_seconds() / 2;
  for (std::size_t index = 0; index < points.size() && deadline.remaining_seconds() > halfway; index += stride) {
    if (contains(region, points[index]) || !contains(problem.limit, points[index])) continue;
    Region wider = compute_hull(problem, region, points[index]);
    const SolverResult result =
        problem.prover.check_claim(wider, problem.excluded, problem.claim, {steps_per_attempt, deadline, context});
    if (result.status == ProofStatus::proved) region = std::move(wider);
  }
  return widen_region(problem, std::move(region), seed, deadline, context).region;
}

}  // namespace

std::optional<Region> tighten_region(const RegionSearchProblem& problem, const Region& domain,
                                     std::vector<Point> points, const Deadline& deadline, const RunContext& context) {
  const InputSpace& space = problem.prover.space();
  const std::vector<double> values =
      problem.prover.compute_claim_values(problem.claim, space.make_model_rows(points, false), context);
  const std::vector<double> margins = problem.prover.compute_violation_margins(problem.claim, points, context);
  RowIndices order = make_row_indices(points.size());
  std::erase_if(order, [&](RowIndex index) { return !problem.claim.accepts(values[index]); });
  std::ranges::stable_sort(order, {}, [&](RowIndex index) { return margins[index]; });
  points = gather(points, order);

  std::optional<Region> best;
  std::ptrdiff_t max_covered_count = 0;
  std::vector<Point> uncovered = points;
  const double halfway = deadline.remaining_seconds() / 2;
  for (std::size_t round = 0; round < max_seeds && !uncovered.empty(); ++round) {
    if (round >= initial_seed_count && deadline.remaining_seconds() < halfway) break;
    const Point seed = uncovered.front();
    RegionSearchProblem seed_problem = problem;
    seed_problem.limit = find_contiguous_region(space, problem.limit, domain, seed);
    const Deadline seed_deadline(deadline.remaining_seconds() /
                                 static_cast<double>(round < initial_seed_count ? initial_seed_count - round : 2));
    Region region = grow_region(seed_problem, seed, points, seed_deadline, context);
    const auto is_covered = [&](const Point& point) { return contains(region, point); };
    std::erase_if(uncovered, is_covered);
    if (const std::ptrdiff_t covered_count = std::ranges::count_if(points, is_covered);
        covered_count > max_covered_count) {
      max_covered_count = covered_count;
      best = std::move(region);
    }
  }
  return best;
}

}  // namespace boxwood::proof
