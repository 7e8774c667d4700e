#include "models/model_view.hpp"

#include <algorithm>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "base/text.hpp"
#include "boxwood/base/error.hpp"

namespace boxwood {

Table select_model_columns(const Model& model, const Table& table) {
  const Schema& schema = model.schema();
  const Table conformed_table = conform(table, schema);
  const auto positions = match_columns(table, schema);
  std::vector<std::size_t> order(positions.size());
  std::ranges::copy(make_row_indices(order.size()), order.begin());
  // In the table's order, so that rules can match by position an array laid out like it.
  std::ranges::stable_sort(order, {}, [&](std::size_t index) { return positions[index]; });

  Table columns{.row_count = table.row_count,
                .named = table.named || schema.named,
                .source = table.source,
                .is_from_file = table.is_from_file};
  for (const std::size_t index : order) {
    const bool keeps_kind = positions[index] && !schema.features[index].is_nominal() &&
                            (table.features[*positions[index]].kind != FeatureKind::category) &&
                            schema.features[index].kind != FeatureKind::date;
    Feature feature = keeps_kind ? table.features[*positions[index]] : conformed_table.features[index];
    feature.ordered = false;
    feature.name =
        table.named && positions[index] ? table.features[*positions[index]].name : schema.features[index].name;
    columns.add(std::move(feature), keeps_kind ? table.columns[*positions[index]] : conformed_table.columns[index]);
  }
  return columns;
}

LevelOrders add_declared_orders(LevelOrders orders, const Model& model, const Table& table) {
  if (std::ranges::none_of(table.features, &Feature::ordered)) return orders;
  const std::vector<Feature>& model_features = model.schema().features;
  const auto positions = match_columns(table, model.schema());
  for (std::size_t index = 0; index < model_features.size(); ++index) {
    if (!positions[index] || model_features[index].kind != FeatureKind::category) continue;
    const Feature& table_feature = table.features[*positions[index]];
    const std::string& name = table.named ? table_feature.name : model_features[index].name;
    if (table_feature.ordered && std::ranges::count(orders, name, &LevelOrders::value_type::first) == 0)
      orders.emplace_back(name, table_feature.levels);
  }
  return orders;
}

std::optional<std::size_t> find_source_feature(const std::string& name, const std::vector<Feature>& features) {
  const auto found = std::ranges::find_if(features, [&](const Feature& feature) {
    return feature.name == name || (!name.empty() && std::ranges::count(feature.indicators, name) > 0);
  });
  return found == features.end() ? std::nullopt : std::optional<std::size_t>(found - features.begin());
}

std::vector<std::size_t> find_source_features(const std::vector<std::string>& names,
                                              const std::vector<Feature>& features) {
  std::vector<std::size_t> indices;
  for (const std::string& name : names) {
    if (const std::optional<std::size_t> index = find_source_feature(name, features)) indices.push_back(*index);
  }
  return indices;
}

Feature make_ordered_feature(const Table& table, std::size_t position, const std::vector<std::string>& levels) {
  const Feature& feature = table.features[position];
  if (feature.kind != FeatureKind::category)
    throw OptionError(quote(feature.name) + " is not categorical, so it is already ordered");
  std::unordered_map<std::string_view, std::size_t> unlisted;
  for (const std::string& level : feature.levels) unlisted.emplace(level, unlisted.size());
  Feature ordered{.name = feature.name, .kind = feature.kind, .ordered = true, .source_type = feature.source_type};
  for (const std::string& level : levels) {
    if (std::ranges::count(levels, level) > 1)
      throw OptionError("the order of " + quote(feature.name) + " has " + quote(level) + " twice");
    const auto entry = unlisted.extract(level);
    if (!entry && !feature.indicators.empty()) continue;  // no column could hold it
    ordered.levels.push_back(level);
    if (!feature.indicators.empty()) ordered.indicators.push_back(feature.indicators[entry.mapped()]);
  }
  for (std::size_t code = 0; code < feature.levels.size(); ++code) {
    if (!unlisted.contains(feature.levels[code])) continue;
    if (feature.indicators.empty() &&
        std::ranges::count(table.columns[position].values(), static_cast<double>(code)) == 0)
      continue;
    throw OptionError("the order of " + quote(feature.name) + " lacks " + quote(feature.levels[code]) +
                      "; list every level as it appears in the data");
  }
  return ordered;
}

ModelView::ModelView(const Model& model, Schema columns, std::vector<Feature> features)
    : Model({std::move(features), columns.outcome, columns.named}), model_(model), columns_(std::move(columns)) {}

std::vector<std::string_view> ModelView::get_column_names() const {
  std::vector<std::string_view> names;
  for (const auto& position : match_columns({.features = columns_.features, .named = columns_.named}, model_.schema()))
    names.emplace_back(columns_.features[position.value()].name);
  return names;
}

std::vector<int> ModelView::get_monotone_constraints() const {
  const std::vector<int> model_directions = model_.get_monotone_constraints();
  if (model_directions.empty()) return {};
  std::unordered_map<std::string_view, int> by_column;
  for (std::size_t index = 0; const std::string_view column : get_column_names())
    by_column[column] = model_directions[index++];
  std::vector<int> directions;
  for (const Feature& feature : schema().features)
    directions.push_back(feature.kind == FeatureKind::category ? 0 : by_column[feature.name]);
  return directions;
}

std::optional<std::vector<FeatureUsage>> ModelView::get_feature_usage() const {
  std::optional<std::vector<FeatureUsage>> model_usage = model_.get_feature_usage();
  if (!model_usage) return std::nullopt;
  std::unordered_map<std::string_view, FeatureUsage> by_column;
  for (std::size_t index = 0; const std::string_view column : get_column_names())
    by_column[column] = std::move((*model_usage)[index++]);

  std::vector<FeatureUsage> uses;
  for (const Feature& feature : schema().features) {
    FeatureUsage& use = uses.emplace_back(std::move(by_column[feature.name]));
    for (const std::string& indicator : feature.indicators) use.used = use.used || by_column[indicator].used;
  }
  return uses;
}

}  // namespace boxwood
