#include "data/grouping.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/dates.hpp"
#include "base/text.hpp"
#include "boxwood/base/error.hpp"

namespace boxwood {
namespace {

constexpr std::size_t max_group_count = 1000;
constexpr std::size_t max_listed_numbers = 24;
/// Integers may be codes of periods or locations, such as 202401, so more of them get a group each.
constexpr std::size_t max_listed_codes = 120;
constexpr double seconds_per_day = 86400;

std::string format_period(double seconds, const std::string& period) {
  const std::string day = format_date(seconds);
  if (period != "quarter") return day.substr(0, period == "year" ? 4 : period == "month" ? 7 : 10);
  return day.substr(0, 4) + "-Q" + format_round_trip(std::ceil(parse_number(day.substr(5, 2)).value_or(1) / 3));
}

std::string format_quintile(double value, const std::vector<double>& boundaries) {
  const auto next = std::ranges::upper_bound(boundaries, value);
  if (next == boundaries.begin()) return "below " + format_round_trip(*next);
  return format_round_trip(*(next - 1)) +
         (next == boundaries.end() ? " or more" : " to below " + format_round_trip(*next));
}

/// Returns the value that represents the day or quintile of `value`.
double get_representative_value(double value, FeatureKind kind, const std::vector<double>& boundaries) {
  if (kind == FeatureKind::date) return std::floor(value / seconds_per_day) * seconds_per_day;
  if (boundaries.empty() || kind != FeatureKind::number) return value + 0.0;
  const auto next = std::ranges::upper_bound(boundaries, value);
  return next == boundaries.begin() ? -infinity : *(next - 1);
}

}  // namespace

std::vector<std::string> list_period_names() { return {"year", "quarter", "month", "day"}; }

std::vector<ValueHistogram> QuintileSearch::compute_histograms(const Table& table, std::size_t column) const {
  if (table.features[column].kind != FeatureKind::number) return {};
  const std::span<const double> values = table.columns[column].values();
  if (searches_.empty()) return {QuantileSearch().compute_histogram(values)};
  std::vector<ValueHistogram> histograms;
  histograms.reserve(searches_.size());
  for (const QuantileSearch& search : searches_)
    histograms.push_back(search.is_done() ? ValueHistogram() : search.compute_histogram(values));
  return histograms;
}

bool QuintileSearch::needs_pass(const std::vector<ValueHistogram>& histograms) const {
  if (!searches_.empty()) return !std::ranges::all_of(searches_, &QuantileSearch::is_done);
  if (histograms.size() != 1) return false;
  const auto is_code = [](const ValueHistogram::Bin& bin) {
    return bin.minimum.value >= 1000 && bin.minimum.value == std::floor(bin.minimum.value);
  };
  const std::vector<ValueHistogram::Bin>& bins = histograms[0].bins;
  return histograms[0].dropped_bits > 0 ||
         bins.size() > (std::ranges::all_of(bins, is_code) ? max_listed_codes : max_listed_numbers);
}

void QuintileSearch::narrow_range(const std::vector<ValueHistogram>& histograms) {
  const bool is_first = searches_.empty();
  if (is_first) value_count_ = static_cast<std::size_t>(histograms.at(0).total_weight());
  searches_.resize(4);
  for (std::size_t index = 0; index < searches_.size(); ++index) {
    const std::size_t rank = (index + 1) * value_count_ / 5;
    if (!searches_[index].is_done())
      searches_[index].narrow_range(histograms.at(is_first ? 0 : index), static_cast<double>(rank));
  }
}

std::vector<double> QuintileSearch::get_boundaries() const {
  std::vector<double> values(searches_.size());
  std::ranges::transform(searches_, values.begin(), &QuantileSearch::value);
  return values;
}

void check_group_count(std::size_t count, const std::string& column) {
  if (count <= max_group_count) return;
  throw InputError("the column " + quote(column) + " would give more than " + format_count(max_group_count) +
                   " groups; choose a coarser column or a longer period");
}

std::vector<RowGroup> group_rows(const Table& table, std::size_t column, const std::string& period,
                                 const std::vector<double>& boundaries) {
  if (std::ranges::count(list_period_names(), period) == 0)
    throw OptionError("unknown period " + quote(period) + "; " + suggest_name(period, list_period_names()));
  const Feature& feature = table.features[column];
  std::map<double, RowIndices> by_value;
  RowGroup missing;
  for (RowIndex row = 0; row < table.row_count; ++row) {
    const double value = table.columns[column][row];
    (std::isnan(value) ? missing.rows : by_value[get_representative_value(value, feature.kind, boundaries)])
        .push_back(row);
  }
  const auto format_value = [&](double value) {
    if (feature.is_nominal()) return feature.levels[static_cast<std::size_t>(value)];
    if (feature.kind == FeatureKind::date) return format_period(value, period);
    return boundaries.empty() ? format_round_trip(value) : format_quintile(value, boundaries);
  };
  // Other chunks may have other levels; sorted levels are ordered by name so that the groups can be merged.
  const bool is_by_name = feature.is_nominal() && std::ranges::is_sorted(feature.levels);
  std::vector<RowGroup> groups;
  for (const auto& [value, rows] : by_value) {
    std::string name = format_value(value);
    if (groups.empty() || groups.back().value != name) groups.push_back({std::move(name), is_by_name ? 0 : value});
    groups.back().rows.insert(groups.back().rows.end(), rows.begin(), rows.end());
    check_group_count(groups.size(), feature.name);
  }
  if (!missing.rows.empty()) groups.push_back(std::move(missing));
  return groups;
}

}  // namespace boxwood
