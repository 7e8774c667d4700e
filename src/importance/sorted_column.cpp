#include "importance/sorted_column.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace boxwood::rank {

EncodedLabels::EncodedLabels(const Target& target) {
  ClassCounts all_counts(target.outcome.classes.size());
  for (const double label : target.labels) ++all_counts.at(static_cast<std::size_t>(label));
  std::vector<std::uint32_t> dense_index;
  for (const double row_count : all_counts) {
    dense_index.push_back(static_cast<std::uint32_t>(counts.size()));
    if (row_count > 0) counts.push_back(row_count);
  }
  by_row.reserve(target.labels.size());
  for (const double label : target.labels) by_row.push_back(dense_index[static_cast<std::size_t>(label)]);
}

SortedColumn::SortedColumn(const Feature& feature, std::span<const double> column, const EncodedLabels& row_labels)
    : is_nominal(feature.is_nominal()) {
  std::vector<std::pair<double, std::uint32_t>> non_missing;
  std::vector<std::uint32_t> missing;
  for (std::size_t row = 0; row < column.size(); ++row) {
    if (std::isnan(column[row])) {
      missing.push_back(row_labels.by_row[row]);
    } else {
      non_missing.emplace_back(column[row], row_labels.by_row[row]);
    }
  }
  std::ranges::sort(non_missing);
  values.reserve(non_missing.size());
  labels.reserve(column.size());
  for (const auto& [value, label] : non_missing) {
    values.push_back(value);
    labels.push_back(label);
  }
  labels.insert(labels.end(), missing.begin(), missing.end());
}

void SortedColumn::count_classes(std::size_t begin, std::size_t end, ClassCounts& counts) const {
  std::ranges::fill(counts, 0);
  for (std::size_t index = begin; index < end; ++index) ++counts[labels[index]];
}

std::vector<std::size_t> SortedColumn::find_run_ends() const {
  std::vector<std::size_t> ends;
  for (std::size_t index = 1; index <= values.size(); ++index) {
    if (index == values.size() || values[index] != values[index - 1]) ends.push_back(index);
  }
  if (labels.size() > values.size()) ends.push_back(labels.size());
  return ends;
}

std::vector<double> scale_to_unit_range(std::span<const double> values) {
  double low = infinity;
  double high = -infinity;
  for (const double value : values) {
    if (!std::isfinite(value)) continue;
    low = std::min(low, value);
    high = std::max(high, value);
  }
  const double half_range = (high / 2) - (low / 2);  // high - low may overflow
  std::vector<double> scaled(values.size());
  std::ranges::transform(values, scaled.begin(), [&](double value) {
    if (std::isnan(value)) return value;
    return half_range > 0 ? ((std::clamp(value, low, high) / 2) - (low / 2)) / half_range : 0.0;
  });
  return scaled;
}

}  // namespace boxwood::rank
