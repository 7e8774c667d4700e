#include "boxwood/data/conform.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <unordered_map>

#include "base/text.hpp"
#include "boxwood/base/error.hpp"
#include "boxwood/data/one_hot.hpp"
#include "data/convert.hpp"
#include "data/level_matcher.hpp"

namespace boxwood {
namespace {

bool has_groups(const std::vector<Feature>& features) {
  return std::ranges::any_of(features, [](const Feature& feature) { return !feature.indicators.empty(); });
}

void check_column_count(const Table& table, std::size_t found, std::size_t expected) {
  if (found == expected) return;
  throw InputError(table.source + " has " + format_count(found, "column") + " where " + format_count(expected) +
                   (expected == 1 ? " is" : " are") + " expected; without names they are matched by position");
}

/// The location of an expected column: a column of the table, or one level of it.
struct ColumnLocation {
  std::size_t position = 0;
  std::optional<std::size_t> level;
};

using ColumnLocations = std::unordered_map<std::string, ColumnLocation>;

ColumnLocations locate_columns_by_name(const Table& table) {
  ColumnLocations locations;
  locations.reserve(table.features.size());
  for (std::size_t index = 0; index < table.features.size(); ++index)
    locations.emplace(table.features[index].name, ColumnLocation{index});
  for (std::size_t index = 0; index < table.features.size(); ++index) {
    const auto& indicators = table.features[index].indicators;
    for (std::size_t level = 0; level < indicators.size(); ++level) {
      if (!indicators[level].empty()) locations.emplace(indicators[level], ColumnLocation{index, level});
    }
  }
  return locations;
}

/// Returns the source column names in their original order. One-hot grouping loses that order, so it can be recovered
/// only from positional names.
std::vector<std::string> get_ordered_column_names(const std::vector<Feature>& features, const Table& table) {
  std::vector<std::string> names = get_column_names(features);
  if (!has_groups(features)) return names;
  if (!std::ranges::all_of(names, [](const std::string& name) { return parse_positional_name(name).has_value(); })) {
    throw InputError("one-hot columns are matched by name, which " + table.source +
                     " or the model lacks; provide column names");
  }
  std::ranges::sort(names, {}, [](const std::string& name) { return parse_positional_name(name); });
  return names;
}

/// Keyed by the schema's names, when one side has one-hot groups and one side has no names.
ColumnLocations locate_columns_by_position(const Table& table, const Schema& schema) {
  ColumnLocations by_name = locate_columns_by_name(table);
  const std::vector<std::string> names = get_column_names(schema.features);
  const bool same_names = !table.named && !schema.named && get_column_names(table.features).size() == names.size() &&
                          std::ranges::all_of(names, [&](const std::string& name) { return by_name.contains(name); });
  if (same_names) return by_name;
  const std::vector<std::string> found = get_ordered_column_names(table.features, table);
  const std::vector<std::string> expected = get_ordered_column_names(schema.features, table);
  check_column_count(table, found.size(), expected.size());
  ColumnLocations locations;
  for (std::size_t index = 0; index < found.size(); ++index)
    locations.emplace(expected[index], by_name.at(found[index]));
  return locations;
}

Column convert_loaded_column(const Table& table, std::size_t position, Feature& expected, LevelMatching matching) {
  if (table.columns[position].size() != table.row_count) {
    throw InputError("column " + quote(table.features[position].name) + " of " + table.source + " was not read");
  }
  return convert_column(table, position, expected, matching);
}

Column read_single_column(const Table& table, const ColumnLocations& locations, Feature& expected,
                          LevelMatching matching) {
  const auto found = locations.find(expected.name);
  const ColumnLocation location =
      found == locations.end() ? ColumnLocation{table.get_column_index(expected.name)} : found->second;
  if (!location.level) return convert_loaded_column(table, location.position, expected, matching);
  const auto level = static_cast<double>(*location.level);
  const Column& codes = table.columns[location.position];
  std::vector<double> flags(codes.size());
  std::ranges::transform(codes.values(), flags.begin(),
                         [&](double code) { return std::isnan(code) ? code : static_cast<double>(code == level); });
  const Table flag{{Feature::boolean(expected.name)},
                   {Column(std::move(flags))},
                   table.row_count,
                   true,
                   table.source,
                   table.is_from_file};
  return convert_loaded_column(flag, 0, expected, matching);
}

/// Reads the group from its 0/1 columns if the table has them; else from an unencoded category with the group's name.
Column read_one_hot_group(const Table& table, const ColumnLocations& locations, Feature& expected,
                          LevelMatching matching) {
  const auto unencoded = locations.find(expected.name);
  if (unencoded != locations.end()) {
    const bool same_group = table.features[unencoded->second.position].indicators == expected.indicators;
    const auto present = [&](const std::string& name) { return name.empty() || locations.contains(name); };
    if (same_group || !std::ranges::all_of(expected.indicators, present))
      return read_single_column(table, locations, expected, matching);
  }
  std::vector<Column> flags;
  for (const std::string& name : expected.indicators) {
    Feature flag = Feature::boolean(name);
    flags.push_back(name.empty() ? Column() : read_single_column(table, locations, flag, matching));
  }
  return merge_indicators(flags, table, expected);
}

}  // namespace

std::vector<std::optional<std::size_t>> match_columns(const Table& table, const Schema& schema) {
  std::vector<std::optional<std::size_t>> positions(schema.features.size());
  if (!table.named || !schema.named) {
    check_column_count(table, table.features.size(), positions.size());
    for (std::size_t index = 0; index < positions.size(); ++index) positions[index] = index;
    return positions;
  }
  const ColumnLocations locations = locate_columns_by_name(table);
  for (std::size_t index = 0; index < positions.size(); ++index) {
    const auto found = locations.find(schema.features[index].name);
    if (found != locations.end() && !found->second.level) positions[index] = found->second.position;
  }
  return positions;
}

Table conform(const Table& table, const Schema& schema, const std::vector<bool>& needed) {
  return conform(table, schema, needed, LevelMatching::exact);
}

Table conform(const Table& table, const Schema& schema, const std::vector<bool>& needed, LevelMatching matching) {
  const bool named = table.named && schema.named;
  const bool in_order =
      std::ranges::equal(table.features, schema.features, [&](const Feature& lhs, const Feature& rhs) {
        return lhs.indicators == rhs.indicators && (!named || lhs.name == rhs.name);
      });
  ColumnLocations locations;
  if (!in_order) locations = named ? locate_columns_by_name(table) : locate_columns_by_position(table, schema);

  Table conformed{.features = schema.features,
                  .row_count = table.row_count,
                  .named = schema.named,
                  .source = table.source,
                  .is_from_file = table.is_from_file};
  conformed.columns.resize(schema.features.size());
  for (std::size_t index = 0; index < schema.features.size(); ++index) {
    if (!needed.empty() && !needed[index]) continue;
    Feature& expected = conformed.features[index];
    if (in_order) {
      conformed.columns[index] = convert_loaded_column(table, index, expected, matching);
    } else {
      conformed.columns[index] =
          (expected.indicators.empty() ? read_single_column : read_one_hot_group)(table, locations, expected, matching);
    }
  }
  return conformed;
}

std::vector<std::string> get_column_names(const std::vector<Feature>& features) {
  std::vector<std::string> names;
  for (const Feature& feature : features) {
    if (feature.indicators.empty()) names.push_back(feature.name);
    for (const std::string& indicator : feature.indicators) {
      if (!indicator.empty()) names.push_back(indicator);
    }
  }
  return names;
}

std::optional<std::size_t> parse_positional_name(std::string_view name) {
  std::size_t position = 0;
  if (!name.empty()) std::from_chars(name.data() + 1, name.data() + name.size(), position);
  return name == make_positional_name(position) ? std::optional(position) : std::nullopt;
}

}  // namespace boxwood
