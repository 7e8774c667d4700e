#include "extract/dimlp/grid.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "base/binary_search.hpp"

namespace boxwood::dimlp {
namespace {

/// A slot is a level, or an interval between two of the model's hyperplanes; the last one is for missing values. The
/// slots that hold a row become the cells.
void fill_cells(FeatureCells& cells, const Feature& feature, std::span<const double> values,
                std::vector<double> hyperplanes) {
  hyperplanes.erase(std::ranges::unique(hyperplanes).begin(), hyperplanes.end());
  // A model may separate -infinity with a non-finite threshold, which is not among its cuts.
  hyperplanes.insert(hyperplanes.begin(), std::numeric_limits<double>::lowest());
  const std::size_t missing_slot = cells.nominal ? feature.levels.size() : hyperplanes.size() + 1;
  std::vector<std::optional<double>> examples(missing_slot + 1);
  double mean = 0;
  double count = 0;
  for (const double value : values) {
    std::size_t slot = missing_slot;
    if (!std::isnan(value))
      slot = cells.nominal ? static_cast<std::size_t>(value) : branchless_lower_bound(hyperplanes, value);
    if (std::isfinite(value)) mean += (value - mean) / ++count;
    examples[slot] = value;
    cells.by_row.push_back(static_cast<std::uint32_t>(slot));
  }

  std::vector<std::uint32_t> cell_of_slot(examples.size());
  std::size_t previous = 0;
  for (std::size_t slot = 0; slot < examples.size(); ++slot) {
    if (!examples[slot]) continue;
    if (!cells.nominal && !cells.values.empty() && slot != missing_slot)
      cells.cuts.push_back(hyperplanes[(previous + slot) / 2]);
    cell_of_slot[slot] = static_cast<std::uint32_t>(cells.values.size());
    cells.values.push_back(*examples[slot]);
    previous = slot;
  }
  for (std::uint32_t& slot : cells.by_row) slot = cell_of_slot[slot];
  cells.mean_cell = static_cast<std::uint32_t>(branchless_lower_bound(cells.cuts, mean));
}

}  // namespace

bool FeatureCells::has_missing() const { return std::isnan(values.back()); }

std::vector<FeatureCells> find_cells(const Model& model, const Table& rows, const RunContext& context) {
  std::vector<FeatureUsage> uses = model.get_feature_usage().value();
  const auto columns = match_columns(rows, model.schema());
  std::vector<FeatureCells> features(uses.size());
  context.parallel_for(uses.size(), [&](std::size_t index) {
    if (!uses[index].used) return;
    const std::size_t column = columns[index].value();
    features[index] = {.column = column, .model_feature = index, .nominal = rows.features[column].is_nominal()};
    fill_cells(features[index], rows.features[column], rows.columns[column].values(), std::move(uses[index].cuts));
  });
  std::erase_if(features, [](const FeatureCells& cells) { return cells.values.size() < 2; });
  return features;
}

Grid::Grid(const std::vector<FeatureCells>& features) : features_(features) {
  for (const FeatureCells& cells : features) {
    const auto count = static_cast<std::uint32_t>(cells.values.size());
    if (!cells.cuts.empty()) {
      Axis& axis =
          axes_.emplace_back(Axis{.cells = &cells, .bin_of_cell = make_row_indices(count), .cuts = cells.cuts});
      if (cells.has_missing()) axis.bin_of_cell.back() = cells.mean_cell;
    }
    // For two cells, one indicator suffices.
    const std::uint32_t first_indicator_cell = cells.nominal ? (count == 2 ? 1 : 0) : cells.present_count();
    for (std::uint32_t cell = first_indicator_cell; cell < count; ++cell)
      axes_.push_back({.cells = &cells, .indicator_cell = cell});
  }
  renumber_hyperplanes();
}

void Grid::renumber_hyperplanes() {
  axis_indices_.clear();
  for (std::uint32_t index = 0; index < axes_.size(); ++index) {
    axes_[index].first_hyperplane = static_cast<std::uint32_t>(axis_indices_.size());
    axis_indices_.insert(axis_indices_.end(), axes_[index].hyperplane_count(), index);
  }
}

void Grid::retain_hyperplanes(const std::vector<bool>& hyperplanes) {
  for (Axis& axis : axes_) {
    std::vector<double> cuts;
    std::vector<std::uint32_t> new_bins{0};
    for (std::size_t index = 0; index < axis.cuts.size(); ++index) {
      if (hyperplanes[axis.first_hyperplane + index]) cuts.push_back(axis.cuts[index]);
      new_bins.push_back(static_cast<std::uint32_t>(cuts.size()));
    }
    axis.cuts = std::move(cuts);
    for (std::uint32_t& bin : axis.bin_of_cell) bin = new_bins[bin];
  }
  std::erase_if(axes_, [&](const Axis& axis) {
    return axis.indicator_cell ? !hyperplanes[axis.first_hyperplane] : axis.cuts.empty();
  });
  renumber_hyperplanes();
}

}  // namespace boxwood::dimlp
