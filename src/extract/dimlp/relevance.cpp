#include "extract/dimlp/relevance.hpp"

#include <algorithm>
#include <numeric>

#include "base/text.hpp"

namespace boxwood::dimlp {
namespace {

/// One row, moved along one feature.
struct FeatureSweep {
  std::span<const ClassInterval> intervals;
  std::uint32_t cell_count;
  std::uint32_t row_cell;
  std::uint32_t row_label;

  /// Calls `visit(first, end)` for each range of cells in which the row gets another class, in ascending order.
  template <class Visit>
  void for_each_class_change(const Visit& visit) const {
    for (std::size_t index = 0; index < intervals.size(); ++index) {
      if (intervals[index].label == row_label) continue;
      visit(intervals[index].first_cell, index + 1 < intervals.size() ? intervals[index + 1].first_cell : cell_count);
    }
  }
};

void add_relevant_cuts(const Axis& axis, const FeatureSweep& sweep, std::vector<std::uint32_t>& hyperplanes) {
  const std::uint32_t present = axis.cells->present_count();
  const std::uint32_t row_cell = sweep.row_cell;
  if (row_cell == present) return;
  std::optional<std::uint32_t> below;
  std::optional<std::uint32_t> above;
  sweep.for_each_class_change([&](std::uint32_t first, std::uint32_t end) {
    if (first < row_cell) below = std::min(end, row_cell) - 1;
    if (!above && std::max(first, row_cell + 1) < std::min(end, present)) above = std::max(first, row_cell + 1) - 1;
  });
  if (below) hyperplanes.push_back(axis.first_hyperplane + *below);
  if (above) hyperplanes.push_back(axis.first_hyperplane + *above);
}

/// `indicators` has one axis for each of the feature's last cells.
void add_relevant_indicators(std::span<const Axis> indicators, const FeatureSweep& sweep,
                             std::vector<std::uint32_t>& hyperplanes) {
  const std::uint32_t first_indicator_cell = *indicators.front().indicator_cell;
  const auto add_indicator = [&](std::uint32_t cell) {
    if (cell >= first_indicator_cell) hyperplanes.push_back(indicators[cell - first_indicator_cell].first_hyperplane);
  };
  bool changes = false;
  sweep.for_each_class_change([&](std::uint32_t first, std::uint32_t end) {
    changes = true;
    for (std::uint32_t cell = std::max(first, first_indicator_cell); cell < end; ++cell) {
      if (cell != sweep.row_cell) add_indicator(cell);
    }
  });
  if (changes) add_indicator(sweep.row_cell);
}

}  // namespace

RelevantHyperplanes find_relevant_hyperplanes(const Prober& prober, const Grid& grid, const Labels& labels,
                                              const RunContext& context) {
  std::vector<std::span<const Axis>> feature_axes;
  for (const FeatureCells& cells : grid.features()) {
    feature_axes.emplace_back(std::ranges::equal_range(grid.axes(), &cells, {}, &Axis::cells));
  }
  RelevantHyperplanes relevant(labels.by_row.size());
  const auto visit = [&](std::size_t row, std::size_t feature, std::span<const ClassInterval> intervals) {
    if (intervals.size() < 2) return;
    const FeatureCells& cells = grid.features()[feature];
    const FeatureSweep sweep{intervals, static_cast<std::uint32_t>(cells.values.size()), cells.by_row[row],
                             labels.by_row[row]};
    std::span<const Axis> axes = feature_axes[feature];
    if (!axes.front().indicator_cell) {
      add_relevant_cuts(axes.front(), sweep, relevant[row]);
      axes = axes.subspan(1);
    }
    if (!axes.empty()) add_relevant_indicators(axes, sweep, relevant[row]);
  };
  context.parallel_blocks(relevant.size(), 64, [&](std::size_t begin, std::size_t end) {
    context.report_progress("finding the relevant hyperplanes of row " + format_count(begin + 1) + " of " +
                            format_count(relevant.size()));
    prober.probe(begin, end, visit, context);
  });
  return relevant;
}

void remap_relevant_hyperplanes(RelevantHyperplanes& relevant, const Grid& grid, const std::vector<bool>& kept) {
  std::vector<std::uint32_t> kept_before(kept.size() + 1);
  std::inclusive_scan(kept.begin(), kept.end(), kept_before.begin() + 1, std::plus{}, 0U);
  for (std::size_t row = 0; row < relevant.size(); ++row) {
    std::vector<std::uint32_t> hyperplanes;
    for (const std::uint32_t hyperplane : relevant[row]) {
      const Axis& axis = grid.get_axis(hyperplane);
      if (axis.first_hyperplane + axis.get_row_bin(row) <= hyperplane) {
        const std::uint32_t end = kept_before[axis.first_hyperplane + axis.hyperplane_count()];
        if (kept_before[hyperplane] < end) hyperplanes.push_back(kept_before[hyperplane]);
      } else if (kept_before[hyperplane + 1] > kept_before[axis.first_hyperplane]) {
        hyperplanes.push_back(kept_before[hyperplane + 1] - 1);
      }
    }
    relevant[row] = std::move(hyperplanes);
  }
}

}  // namespace boxwood::dimlp
