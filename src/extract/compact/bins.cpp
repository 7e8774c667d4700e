#include "extract/compact/bins.hpp"

#include <algorithm>
#include <cmath>

#include "base/binary_search.hpp"
#include "boxwood/data/folds.hpp"

namespace boxwood::compact {
namespace {

constexpr std::size_t min_cuts_per_feature = 63;
constexpr std::size_t quantile_cut_count = 47;
/// If the model has at most this many cuts over all features, all are kept.
constexpr std::size_t cut_budget = 512;
constexpr std::size_t max_named_levels = 20'000;

std::vector<double> remove_duplicates(std::vector<double> sorted) {
  sorted.erase(std::ranges::unique(sorted).begin(), sorted.end());
  return sorted;
}

/// All the distinct values if they are few enough, and else their quantiles.
std::vector<double> select_quantiles(const std::vector<double>& sorted, std::size_t max_count) {
  std::vector<double> selected = remove_duplicates(sorted);
  if (selected.size() <= max_count) return selected;
  // If a few values fill most of the quantiles, use finer quantiles to include the other values.
  for (std::size_t quantile_count = max_count;; quantile_count += 1 + (quantile_count / 2)) {
    std::vector<double> quantiles;
    for (std::size_t step = 1; step <= quantile_count; ++step)
      quantiles.push_back(sorted[step * sorted.size() / (quantile_count + 1)]);
    quantiles = remove_duplicates(std::move(quantiles));
    if (quantile_count > max_count && quantiles.size() > max_count) return selected;
    selected = std::move(quantiles);
  }
}

std::vector<double> choose_cuts(const Column& column, const FeatureUsage& use, std::size_t max_cuts,
                                bool cuts_are_hints) {
  std::vector<double> values = gather(column, sample_rows(column.size(), 8192, 0));
  std::erase_if(values, [](double value) { return std::isnan(value); });
  std::ranges::sort(values);
  const bool is_integer = std::ranges::all_of(
      column.values(), [](double value) { return std::isnan(value) || value == std::floor(value); });

  std::vector<double> cuts = use.cuts;
  // Synthetic values of an integer column are integers, so cuts between consecutive integers are equivalent.
  if (is_integer) std::ranges::transform(cuts, cuts.begin(), [](double cut) { return std::floor(cut); });
  cuts = select_quantiles(cuts, max_cuts);
  if (cuts_are_hints) {
    std::ranges::copy(select_quantiles(values, quantile_cut_count), std::back_inserter(cuts));
    std::ranges::sort(cuts);
  }
  double lowest = INFINITY;
  double highest = -INFINITY;
  for (const double value : column.values()) {
    lowest = std::min(lowest, value);  // both ignore NaN
    highest = std::max(highest, value);
  }
  std::erase_if(cuts, [&](double cut) { return !std::isfinite(cut) || cut < lowest || cut >= highest; });
  return remove_duplicates(std::move(cuts));
}

void choose_levels(const Column& column, std::size_t level_count, FeatureBins& bins) {
  std::vector<std::size_t> level_row_counts(level_count);
  for (const double code : column.values()) {
    if (!std::isnan(code)) ++level_row_counts[static_cast<std::size_t>(code)];
  }
  bool has_unnamed_levels = false;
  for (std::uint32_t level = 0; level < level_count; ++level) {
    if (level_row_counts[level] == 0) continue;
    if (bins.may_name(level)) {
      bins.levels.push_back(level);
    } else {
      has_unnamed_levels = true;
    }
  }
  if (bins.levels.size() > max_named_levels) {
    has_unnamed_levels = true;
    std::ranges::stable_sort(bins.levels, std::greater{}, [&](std::uint32_t level) { return level_row_counts[level]; });
    bins.levels.resize(max_named_levels);
    std::ranges::sort(bins.levels);
  }
  bins.count = static_cast<Bin>(bins.levels.size() + (has_unnamed_levels ? 1 : 0));
  bins.bin_of_level.assign(level_count, static_cast<Bin>(bins.count - 1));
  for (std::size_t bin = 0; bin < bins.levels.size(); ++bin)
    bins.bin_of_level[bins.levels[bin]] = static_cast<Bin>(bin);
}

}  // namespace

void FeatureBins::assign_bins(std::span<const double> values, Bin* bins, std::size_t stride) const {
  for (const double value : values) {
    if (std::isnan(value)) {
      *bins = missing_bin();
    } else {
      *bins = nominal ? bin_of_level[static_cast<std::size_t>(value)]
                      : static_cast<Bin>(branchless_lower_bound(cuts, value));
    }
    bins += stride;
  }
}

std::vector<FeatureBins> choose_bins(const Table& real_rows, const std::vector<FeatureUsage>& uses, bool cuts_are_hints,
                                     const RunContext& context, const ResolvedConstraints& constraints) {
  std::size_t total_cut_count = 0;
  for (const FeatureUsage& use : uses) total_cut_count += remove_duplicates(use.cuts).size();
  const std::size_t max_cuts =
      total_cut_count <= cut_budget ? cut_budget : std::max(min_cuts_per_feature, cut_budget / uses.size());
  std::vector<FeatureBins> features(uses.size());
  context.parallel_for(features.size(), [&](std::size_t column_index) {
    const Column& column = real_rows.columns[column_index];
    const auto is_missing = [](double value) { return std::isnan(value); };
    if (!uses[column_index].used || constraints.get_feature(column_index).excluded ||
        std::ranges::all_of(column.values(), is_missing))
      return;
    FeatureBins& bins = features[column_index];
    bins.column = column_index;
    const Feature& feature = real_rows.features[column_index];
    bins.direction = constraints.get_feature(column_index).direction;
    bins.nominal = feature.is_nominal() && !feature.ordered && bins.direction == 0;
    bins.has_missing = std::ranges::any_of(column.values(), is_missing);
    if (!constraints.nameable_levels.empty()) bins.is_nameable = constraints.nameable_levels[column_index];
    if (bins.nominal) {
      choose_levels(column, feature.levels.size(), bins);
    } else {
      const RowIndices codes = make_row_indices(feature.levels.size());
      const FeatureUsage between_levels{true, {codes.begin(), codes.end()}};
      bins.cuts =
          choose_cuts(column, feature.is_nominal() ? between_levels : uses[column_index], max_cuts, cuts_are_hints);
      bins.count = static_cast<Bin>(bins.cuts.size() + 1);
    }
  });
  std::erase_if(features, [](const FeatureBins& bins) { return bins.count < 2 && !bins.has_missing; });
  std::size_t offset = 0;
  for (FeatureBins& bins : features) {
    bins.offset = offset;
    offset += bins.count + 1U;
  }
  return features;
}

}  // namespace boxwood::compact
