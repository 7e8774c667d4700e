#include "boxwood/models/model.hpp"

#include <algorithm>
#include <string_view>
#include <unordered_set>

#include "base/text.hpp"
#include "boxwood/base/error.hpp"
#include "boxwood/models/decision.hpp"
#include "data/level_matcher.hpp"
#include "models/interpretable_mlp.hpp"
#include "models/level_matching.hpp"

namespace boxwood {
namespace {

/// LightGBM stores "hours per week" as "hours_per_week", so such a column matches either name.
Table match_underscored_names(Table table, const Schema& schema) {
  std::unordered_set<std::string_view> absent;
  for (const Feature& feature : schema.features) absent.insert(feature.name);
  std::vector<Feature*> unknown;
  for (Feature& feature : table.features) {
    if (absent.erase(feature.name) == 0) unknown.push_back(&feature);
  }
  for (Feature* feature : unknown) {
    std::string name = feature->name;
    std::ranges::replace(name, ' ', '_');
    if (absent.erase(name) > 0) feature->name = std::move(name);
  }
  return table;
}

/// Some model files store only the codes of levels. Text labels would then be an unseen level in every row.
void check_no_labels_for_codes(const Feature& model_feature, const Feature& table_feature, const Table& table) {
  if (model_feature.kind != FeatureKind::category || model_feature.levels.empty() || model_feature.has_omitted_levels ||
      table_feature.levels.size() < 2)
    return;
  for (std::size_t code = 0; code < model_feature.levels.size(); ++code) {
    if (model_feature.levels[code] != std::to_string(code)) return;
  }
  const auto is_text_label = [](const std::string& level) { return !parse_level_value(level); };
  if (table_feature.kind != FeatureKind::category || !std::ranges::all_of(table_feature.levels, is_text_label)) return;
  throw InputError("column " + quote(table_feature.name) + " of " + table.source + " contains text labels such as " +
                   quote(table_feature.levels.front()) + ", but the model knows its categories only as 0, 1, ...; " +
                   "pass the codes that it was trained on, or list the labels in code order with --categories " +
                   table_feature.name + "=A,B,... (in Python, categories= of import_model)");
}

const InputPolicy* find_input_policy(const Model& model) {
  if (const auto* trees = dynamic_cast<const TreeEnsemble*>(&model)) return &trees->input_policy();
  if (const auto* network = dynamic_cast<const InterpretableMlp*>(&model)) return find_input_policy(network->trees());
  const auto* wrapper = dynamic_cast<const ThresholdedModel*>(&model);
  return wrapper != nullptr ? find_input_policy(wrapper->scoring_model()) : nullptr;
}

}  // namespace

Table Model::conform_input(const Table& table) const {
  const auto has_space = [](const Feature& feature) { return feature.name.find(' ') != std::string::npos; };
  Table input = std::ranges::any_of(table.features, has_space) ? match_underscored_names(table, schema_) : table;
  const std::vector<bool> is_read = get_used_features();
  const auto positions = match_columns(input, schema_);
  if (const InputPolicy* policy = find_input_policy(*this)) {
    check_labels_are_known(*this, *policy);
    for (const CategoryCoding& coding : policy->codings) {
      const std::optional<std::size_t>& position = positions[coding.feature];
      if (position && is_read[coding.feature]) apply_coding(coding, input, *position);
    }
  }
  for (std::size_t index = 0; index < positions.size(); ++index) {
    if (positions[index] && (is_read.empty() || is_read[index])) {
      check_no_labels_for_codes(schema_.features[index], input.features[*positions[index]], input);
    }
  }
  return conform(input, schema_, is_read, get_level_matching(*this));
}

}  // namespace boxwood
