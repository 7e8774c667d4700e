#include "prove/rule_mapping.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/text.hpp"
#include "boxwood/base/error.hpp"
#include "boxwood/rules/block_matcher.hpp"
#include "data/convert.hpp"
#include "models/model_view.hpp"
#include "prove/feature_alignment.hpp"

namespace boxwood::proof {
namespace {

/// Rules that were made on a table without names, or for a model without names, are matched by position.
void assign_names_by_position(const RuleSet& rules, Table& columns) {
  std::vector<std::string> names = get_column_names(rules.schema.features);
  const bool grouped = names != get_feature_names(rules.schema.features);
  if (rules.schema.named && (columns.named || rules.had_missing.empty() || grouped)) return;
  if (grouped) std::ranges::stable_sort(names, {}, parse_positional_name);
  if (names.size() != columns.features.size()) {
    throw InputError("the rules are for " + format_count(names.size(), "column") + " and the model for " +
                     format_count(columns.features.size()) + "; without names they are matched by position");
  }
  for (std::size_t index = 0; index < names.size(); ++index) columns.features[index].name = names[index];
}

/// The levels of `condition`, as codes or values of `target_feature`.
std::vector<double> convert_levels(const Condition& condition, const Feature& rule_feature, Feature& target_feature) {
  std::vector<double> values;
  for (const std::uint32_t level : condition.levels) {
    const std::string& name = rule_feature.levels[level];
    if (!target_feature.indicators.empty() && std::ranges::count(target_feature.levels, name) == 0)
      throw InputError(quote(target_feature.name) + " cannot be " + quote(name) + "; " +
                       suggest_name(name, target_feature.levels));
    Table cell;
    cell.add(rule_feature.kind == FeatureKind::boolean ? rule_feature : Feature::category(rule_feature.name, {name}),
             Column(std::vector<double>{rule_feature.kind == FeatureKind::boolean ? static_cast<double>(level) : 0}));
    try {
      values.push_back(convert_column(cell, 0, target_feature)[0]);
    } catch (const InputError&) {
      throw InputError("the model does not read " + quote(target_feature.name) + " as categories, so it cannot be " +
                       quote(name));
    }
  }
  return values;
}

}  // namespace

std::vector<std::string> get_user_column_names(const Model& model, const Table& columns) {
  std::vector<std::string> names;
  for (const auto& position : match_columns(columns, model.schema()))
    names.push_back(columns.features[position.value()].name);
  return names;
}

RuleMapping::RuleMapping(const RuleSet& rules, const Model& model, const Table* data, const OneHotOptions& one_hot,
                         const RunContext& context) {
  const Schema& model_schema = model.schema();
  Table columns = data != nullptr ? select_model_columns(model, *data)
                                  : Table{model_schema.features, std::vector<Column>(model_schema.features.size()), 0,
                                          model_schema.named};
  const auto positions = match_columns(columns, model_schema);
  assign_names_by_position(rules, columns);
  for (const auto& position : positions) layout_.columns.push_back(columns.features[position.value()].name);
  layout_.schema = {align_feature_groups(columns, rules.schema.features, one_hot, context), model_schema.outcome};
  columns.named = true;
  if (data != nullptr) layout_.schema.features = data_.emplace_back(conform(columns, layout_.schema)).features;
  layout_.schema.features = copy_feature_metadata(std::move(layout_.schema.features), rules.schema.features);
  for (Table& table : data_) table = conform(table, layout_.schema);

  for (const Rule& rule : rules.rules) {
    std::vector<MappedCondition>& mapped_conditions = rules_.emplace_back();
    mapped_conditions.reserve(rule.conditions.size());
    try {
      for (const Condition& condition : rule.conditions)
        mapped_conditions.push_back(map_condition(condition, rules.schema.features[condition.feature]));
    } catch (const InputError& error) {
      const bool needs_named_data = data == nullptr && !model_schema.named;
      throw InputError("rule " + format_count(rules_.size()) + ": " + error.what() +
                       (needs_named_data ? "; the model's features have no names, so pass data that has them" : ""));
    }
  }
  for (Table& table : data_) table.features = layout_.schema.features;
}

RuleMapping::MappedCondition RuleMapping::map_condition(const Condition& condition, const Feature& rule_feature) {
  std::vector<Feature>& features = layout_.schema.features;
  MappedCondition mapped{condition};
  auto found = std::ranges::find(features, rule_feature.name, &Feature::name);
  for (auto group = features.begin(); found == features.end() && group != features.end(); ++group) {
    const auto flag = std::ranges::find(group->indicators, rule_feature.name);
    if (flag == group->indicators.end()) continue;
    mapped.indicator = static_cast<std::uint32_t>(flag - group->indicators.begin());
    found = group;
  }
  if (found == features.end()) {
    throw InputError("the model has no feature " + quote(rule_feature.name) + "; " +
                     suggest_name(rule_feature.name, get_feature_names(features)));
  }
  mapped.condition.feature = static_cast<std::size_t>(found - features.begin());
  if (condition.is_comparison() && !found->is_nominal()) return mapped;
  Feature flag = Feature::boolean(rule_feature.name);
  Feature& target_feature = mapped.indicator ? flag : *found;
  if (condition.is_comparison() && target_feature.kind == FeatureKind::category)
    throw InputError("the model reads " + quote(rule_feature.name) + " as categories, so name them with 'in'");
  const std::vector<std::string> known_levels = target_feature.levels;
  mapped.level_values = convert_levels(condition, rule_feature, target_feature);
  if (target_feature.levels.size() > known_levels.size()) {
    const std::string& level = target_feature.levels[known_levels.size()];
    throw InputError((data_.empty() ? "the model does not know " : "neither the model nor the data has ") +
                     quote(level) + " in " + quote(target_feature.name) + "; " + suggest_name(level, known_levels) +
                     " (to prove a rule about a new level, pass data that has it)");
  }
  return mapped;
}

bool RuleMapping::MappedCondition::matches(double value) const {
  if (std::isnan(value)) return condition.holds(value);
  if (indicator) value = static_cast<double>(value == *indicator);
  if (!condition.is_level_test()) return condition.holds(value);
  return (std::ranges::count(level_values, value) > 0) == (condition.op == Op::in);
}

std::vector<std::vector<double>> RuleMapping::collect_cuts() const {
  std::vector<std::vector<double>> cuts(layout_.schema.features.size());
  for (const std::vector<MappedCondition>& mapped_conditions : rules_) {
    for (const MappedCondition& mapped : mapped_conditions) {
      std::vector<double>& feature_cuts = cuts[mapped.condition.feature];
      for (const double value : mapped.level_values)
        feature_cuts.insert(feature_cuts.end(), {std::nextafter(value, -INFINITY), value});
      if (mapped.condition.is_comparison()) feature_cuts.push_back(get_last_value_below(mapped.condition));
    }
  }
  return cuts;
}

Region RuleMapping::make_rule_region(std::size_t rule, const InputSpace& space) const {
  Region region = make_full_bitset(space.cell_count());
  for (const MappedCondition& mapped : rules_[rule]) {
    const Axis& axis = space.axes()[mapped.condition.feature];
    Cell first_tested = axis.first;
    if (mapped.condition.is_comparison() &&
        std::ranges::binary_search(axis.cuts, get_last_value_below(mapped.condition))) {
      const Cell split = space.find_cell(mapped.condition.feature, get_last_value_below(mapped.condition)) + 1;
      const bool is_above = mapped.condition.op == Op::greater || mapped.condition.op == Op::greater_equal;
      remove_cells(region, is_above ? axis.first : split, is_above ? split : axis.missing);
      first_tested = axis.missing;
    }
    for (Cell cell = first_tested; cell < axis.end(); ++cell) {
      if (!mapped.matches(space.get_cell_value(cell))) set_cell(region, cell, false);
    }
  }
  return region;
}

}  // namespace boxwood::proof
