#include "study/distributions.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>
#include <numeric>

#include "base/dates.hpp"
#include "base/text.hpp"
#include "metrics/intervals.hpp"

namespace boxwood {
namespace {

constexpr std::size_t max_plotted_features = 24;
constexpr std::size_t max_groups = 8;
constexpr std::size_t max_mosaic_levels = 10;
constexpr std::size_t max_mosaic_numeric_values = 6;
constexpr std::size_t min_named_level_rows = 5;
constexpr std::size_t density_points = 96;

using GroupRowCounts = std::vector<std::size_t>;

std::size_t sum_row_counts(const GroupRowCounts& row_counts) {
  return std::accumulate(row_counts.begin(), row_counts.end(), std::size_t{0});
}

/// Writes the group names and row counts to `result`, and returns each row's group index.
std::vector<std::size_t> group_classes(const Target& target, Distributions& result) {
  const std::vector<std::size_t> sizes = count_class_rows(target);
  RowIndices named_classes = make_row_indices(sizes.size());
  if (named_classes.size() > max_groups) {
    std::ranges::stable_sort(named_classes, std::greater{}, [&](RowIndex label) { return sizes[label]; });
    named_classes.resize(max_groups - 1);
  }
  std::vector<std::size_t> group_by_label(sizes.size(), named_classes.size());
  for (const RowIndex label : named_classes) {
    group_by_label[label] = result.groups.size();
    result.groups.push_back(target.outcome.classes[label]);
  }
  if (named_classes.size() < sizes.size()) result.groups.emplace_back("other classes");
  result.group_row_counts.resize(result.groups.size());
  std::vector<std::size_t> groups;
  groups.reserve(target.labels.size());
  for (const double label : target.labels)
    ++result.group_row_counts[groups.emplace_back(group_by_label[static_cast<std::size_t>(label)])];
  return groups;
}

/// Keeps the most frequent levels, sorted by name, and merges the rest into one column.
void merge_rare_levels(std::vector<MosaicColumn>& columns) {
  std::ranges::sort(columns, {}, &MosaicColumn::name);
  std::ranges::stable_sort(columns, std::greater{},
                           [](const MosaicColumn& column) { return sum_row_counts(column.row_counts); });
  MosaicColumn others{"(others)"};
  for (; !columns.empty() &&
         (columns.size() > max_mosaic_levels || sum_row_counts(columns.back().row_counts) < min_named_level_rows);
       columns.pop_back()) {
    others.row_counts.resize(columns.back().row_counts.size());
    std::ranges::transform(others.row_counts, columns.back().row_counts, others.row_counts.begin(), std::plus{});
  }
  std::ranges::sort(columns, {}, &MosaicColumn::name);
  if (!others.row_counts.empty()) columns.push_back(std::move(others));
}

/// Returns no columns if a numeric feature has too many distinct values.
std::vector<MosaicColumn> make_mosaic(const Feature& feature, std::span<const double> values,
                                      std::span<const std::size_t> groups, std::size_t group_count) {
  std::map<double, GroupRowCounts> by_value;
  GroupRowCounts missing(group_count);
  for (std::size_t row = 0; row < values.size(); ++row) {
    ++(std::isnan(values[row]) ? missing : by_value.try_emplace(values[row], group_count).first->second)[groups[row]];
    if (!feature.is_nominal() && by_value.size() > max_mosaic_numeric_values) return {};
  }
  std::vector<MosaicColumn> columns;
  for (const auto& [value, row_counts] : by_value) {
    const auto format_value = feature.kind == FeatureKind::date ? format_date : format_round_trip;
    columns.push_back(
        {feature.is_nominal() ? feature.levels[static_cast<std::size_t>(value)] : format_value(value), row_counts});
  }
  if (feature.kind == FeatureKind::category) merge_rare_levels(columns);
  if (sum_row_counts(missing) > 0) columns.push_back({"(missing)", missing});
  return columns;
}

/// Silverman's rule of thumb, which is R's default.
double compute_bandwidth(std::span<const double> sorted) {
  if (sorted.size() < 2) return 0;
  const double standard_deviation = summarize_sample(sorted).standard_deviation;
  const double scaled_iqr = (compute_quantile(sorted, 0.75) - compute_quantile(sorted, 0.25)) / 1.34;
  return 0.9 * (scaled_iqr > 0 ? std::min(standard_deviation, scaled_iqr) : standard_deviation) *
         std::pow(static_cast<double>(sorted.size()), -0.2);
}

std::vector<double> estimate_density(std::span<const double> sorted, double low, double high) {
  const double step = (high - low) / (density_points - 1);
  const double bandwidth =
      std::max(compute_bandwidth(sorted), step / 2);  // a narrower peak could fall between two points
  const double scale = static_cast<double>(sorted.size()) * bandwidth * std::sqrt(2 * std::numbers::pi);
  std::vector<double> density;
  for (std::size_t point = 0; point < density_points && !sorted.empty(); ++point) {
    const double grid_value = low + (static_cast<double>(point) * step);
    double sum = 0;
    auto value = std::ranges::lower_bound(sorted, grid_value - (6 * bandwidth));
    for (; value != sorted.end() && *value <= grid_value + (6 * bandwidth); ++value) {
      const double distance = (*value - grid_value) / bandwidth;
      sum += std::exp(-distance * distance / 2);
    }
    density.push_back(sum / scale);
  }
  return density;
}

void add_densities(std::span<const double> values, std::span<const std::size_t> groups, std::size_t group_count,
                   FeatureDistribution& result) {
  std::vector<double> finite_values;
  std::vector<std::vector<double>> by_group(group_count);
  for (std::size_t row = 0; row < values.size(); ++row) {
    if (std::isfinite(values[row])) by_group[groups[row]].push_back(finite_values.emplace_back(values[row]));
  }
  std::ranges::sort(finite_values);
  // The range is limited so that outliers do not compress the plot.
  const double first_percentile = compute_quantile(finite_values, 0.01);
  const double last_percentile = compute_quantile(finite_values, 0.99);
  const double padding = last_percentile > first_percentile ? (last_percentile - first_percentile) / 4 : infinity;
  result.low = std::max(finite_values.front(), first_percentile - padding);
  result.high = std::min(finite_values.back(), last_percentile + padding);
  for (std::vector<double>& sorted : by_group) {
    std::ranges::sort(sorted);
    result.densities.push_back(estimate_density(sorted, result.low, result.high));
  }
}

}  // namespace

std::vector<std::size_t> count_class_rows(const Target& target) {
  std::vector<std::size_t> sizes(target.outcome.classes.size());
  for (const double label : target.labels) ++sizes.at(static_cast<std::size_t>(label));
  return sizes;
}

Distributions compute_distributions(const Table& table, const Target& target, std::span<const std::size_t> order,
                                    const RunContext& context) {
  Distributions result;
  const std::vector<std::size_t> groups = group_classes(target, result);
  result.features.resize(std::min(order.size(), max_plotted_features));
  context.parallel_for(result.features.size(), [&](std::size_t rank) {
    FeatureDistribution& distribution = result.features[rank];
    distribution.feature = order[rank];
    const std::span<const double> values = table.columns[distribution.feature].values();
    distribution.missing_count =
        static_cast<std::size_t>(std::ranges::count_if(values, [](double value) { return std::isnan(value); }));
    distribution.mosaic = make_mosaic(table.features[distribution.feature], values, groups, result.groups.size());
    if (distribution.mosaic.empty()) add_densities(values, groups, result.groups.size(), distribution);
  });
  return result;
}

}  // namespace boxwood
