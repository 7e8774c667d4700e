#include "data/identifiers.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <string_view>
#include <vector>

#include "data/convert.hpp"

namespace boxwood {
namespace {

/// With fewer rows, real features are often different in every row.
constexpr std::size_t min_rows_without_name = 20;

bool is_lower(char character) { return character >= 'a' && character <= 'z'; }

/// "id", "patient_id", "PassengerId" and "id number", but not "paid".
bool is_identifier_name(std::string_view name) {
  const std::string lower = to_lower_case(name);
  constexpr std::array exact_names{"#", "row", "rownumber", "row_number", "row number", "rowid", "rownames"};
  if (std::ranges::find(exact_names, lower) != exact_names.end() || lower.starts_with("unnamed: 0")) return true;
  for (const std::string_view word : {"id", "uuid", "guid", "identifier"}) {
    if (lower.starts_with(word) && (lower.size() == word.size() || !is_lower(lower[word.size()]))) return true;
    if (!lower.ends_with(word)) continue;
    const std::size_t start = name.size() - word.size();
    if (!is_lower(lower[start - 1]) || (is_lower(name[start - 1]) && !is_lower(name[start]))) return true;
  }
  // "customerid" has no word boundary.
  constexpr std::array<std::string_view, 13> non_identifier_suffixes{
      "aid", "bid", "acid", "lipid", "fluid", "liquid", "solid", "valid", "covid", "grid", "hybrid", "mid", "oid"};
  return lower.ends_with("id") &&
         std::ranges::none_of(non_identifier_suffixes, [&](std::string_view word) { return lower.ends_with(word); });
}

/// A table can have one row for each year, age or rank, which is then a feature.
bool is_ordinal_feature_name(std::string_view name) {
  constexpr std::array<std::string_view, 12> words{"age",  "year",   "month", "week",      "day",  "date",
                                                   "hour", "minute", "time",  "timestamp", "rank", "jahr"};
  const std::string lower = to_lower_case(name);
  for (std::size_t begin = 0, end = 0; begin < lower.size(); begin = end + 1) {
    end = std::min(lower.find_first_of(" _-.(", begin), lower.size());
    std::string_view word = std::string_view(lower).substr(begin, end - begin);
    if (word.ends_with('s')) word.remove_suffix(1);
    if (std::ranges::find(words, word) != words.end()) return true;
  }
  return false;
}

/// "Sale no.", "invoice_number" and "Order #". Numeric features have such names too.
bool is_serial_number_name(std::string_view name) {
  std::string lower = to_lower_case(name);
  if (lower.ends_with('.')) lower.pop_back();
  const std::string word = lower.substr(lower.find_last_of(" _-.") + 1);
  return word == "no" || word == "nr" || word == "num" || word == "number" || word == "#" || word == "key" ||
         word.ends_with("nummer");
}

/// Whether the range of `values` is less than four times their count.
bool are_dense(std::span<const double> values) {
  const auto [minimum, maximum] = std::ranges::minmax(values);
  return maximum - minimum < 4 * static_cast<double>(values.size());
}

/// Whether the values have six to nine digits and mostly increase. A feature that the file is sorted by never
/// decreases.
bool are_serial_numbers(std::span<const double> values) {
  std::size_t decrease_count = 0;
  std::size_t increment_count = 0;
  for (std::size_t row = 1; row < values.size(); ++row) {
    decrease_count += values[row] < values[row - 1] ? 1 : 0;
    increment_count += values[row] == values[row - 1] + 1 ? 1 : 0;
  }
  const auto long_number_count =
      std::ranges::count_if(values, [](double value) { return value >= 1e5 && value < 1e9; });
  const bool is_increasing =
      decrease_count > 0 ? 4 * decrease_count <= values.size() : 2 * increment_count >= values.size();
  return is_increasing && 10 * static_cast<std::size_t>(long_number_count) >= 9 * values.size();
}

std::size_t count_distinct(std::span<const double> values) {
  std::vector<double> sorted(values.begin(), values.end());
  if (!std::ranges::is_sorted(sorted)) std::ranges::sort(sorted);
  return static_cast<std::size_t>(std::ranges::unique(sorted).begin() - sorted.begin());
}

}  // namespace

bool is_row_counter(const Table& table, std::size_t position, std::size_t total_row_count) {
  const Feature& feature = table.features[position];
  const std::span<const double> values = table.columns[position].values();
  if (feature.kind != FeatureKind::number || values.size() < min_rows_without_name) return false;
  if (values.front() != std::floor(values.front()) || (table.named && is_ordinal_feature_name(feature.name)))
    return false;
  // In a wider range, the values of a numeric feature could all be distinct by chance.
  const auto count = static_cast<double>(values.size());
  const double max_range = std::floor(std::min(2 * static_cast<double>(total_row_count), count * count / 10));
  std::vector<bool> is_used((2 * static_cast<std::size_t>(max_range)) + 1);
  double min_value = values.front();
  double max_value = values.front();
  for (const double value : values) {
    min_value = std::min(min_value, value);
    max_value = std::max(max_value, value);
    if (value != std::floor(value) || !(max_value - min_value < max_range)) return false;
    const auto index = static_cast<std::size_t>(value - values.front() + max_range);
    if (is_used[index]) return false;
    is_used[index] = true;
  }
  return true;
}

bool is_identifier(const Table& table, std::size_t position) {
  const Feature& feature = table.features[position];
  const std::span<const double> values = table.columns[position].values();
  const bool by_name = table.named && is_identifier_name(feature.name);
  if (values.size() < (by_name ? 2 : min_rows_without_name)) return false;
  const auto is_nearly_unique = [&](std::size_t distinct, std::size_t percent) {
    return 100 * distinct >= percent * values.size();
  };
  if (feature.kind == FeatureKind::category) {
    if (!is_nearly_unique(feature.levels.size(), 90)) return false;
    std::vector<bool> used(feature.levels.size());
    for (const double code : values) {
      if (!std::isnan(code)) used[static_cast<std::size_t>(code)] = true;
    }
    return is_nearly_unique(static_cast<std::size_t>(std::count(used.begin(), used.end(), true)), by_name ? 90 : 98);
  }
  if (feature.kind != FeatureKind::number) return false;
  const bool first_unnamed = !table.named && feature.name == make_positional_name(0);
  if (is_row_counter(table, position, values.size())) return true;
  const bool is_serial_number = table.named && is_serial_number_name(feature.name) && are_dense(values);
  if (!by_name && !is_serial_number && !(first_unnamed && are_serial_numbers(values))) return false;
  return std::ranges::all_of(values, [](double value) { return value == std::floor(value); }) &&
         is_nearly_unique(count_distinct(values), 90);
}

}  // namespace boxwood
