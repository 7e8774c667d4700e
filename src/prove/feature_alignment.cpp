#include "prove/feature_alignment.hpp"

#include <algorithm>

#include "boxwood/data/conform.hpp"
#include "data/convert.hpp"
#include "models/model_view.hpp"

namespace boxwood::proof {

std::vector<Feature> align_feature_groups(Table columns, const std::vector<Feature>& rule_features,
                                          const OneHotOptions& one_hot, const RunContext& context) {
  std::vector<Feature> groups;
  for (Feature feature : rule_features) {
    const auto column_index = columns.find(feature.name);
    const bool is_narrower_kind = feature.kind == FeatureKind::boolean || feature.kind == FeatureKind::date;
    if (column_index && is_narrower_kind && columns.features[*column_index].kind == FeatureKind::number) {
      convert_column(columns, *column_index, feature);  // rejects other values
      columns.features[*column_index] = feature;
    }
    const std::vector<std::string> indicators = get_column_names({feature});
    const auto is_indicator = [&](const std::string& name) {
      const auto position = columns.find(name);
      return position && columns.features[*position].kind != FeatureKind::category;
    };
    if (column_index || feature.indicators.empty() || !std::ranges::all_of(indicators, is_indicator)) continue;
    for (const std::string& name : indicators) columns.remove(columns.get_column_index(name));
    groups.push_back(feature);
  }
  std::vector<Feature> features = (columns.row_count > 0 ? group_one_hot(columns, one_hot, context) : columns).features;
  features.insert(features.end(), groups.begin(), groups.end());
  for (Feature& feature : features) feature.ordered = false;
  return features;
}

std::vector<Feature> copy_feature_metadata(std::vector<Feature> features, const std::vector<Feature>& rule_features) {
  for (const Feature& rule_feature : rule_features) {
    if (!rule_feature.ordered && rule_feature.display_name.empty()) continue;
    const auto feature = std::ranges::find(features, rule_feature.name, &Feature::name);
    if (feature == features.end()) continue;
    const auto is_listed = [&](const std::string& level) { return std::ranges::count(rule_feature.levels, level) > 0; };
    const std::string display_name =
        rule_feature.display_name.empty() ? feature->display_name : rule_feature.display_name;
    if (rule_feature.ordered && feature->kind == FeatureKind::category &&
        std::ranges::all_of(feature->levels, is_listed))
      *feature = make_ordered_feature({.features = {*feature}}, 0, rule_feature.levels);
    feature->display_name = display_name;
  }
  return features;
}

}  // namespace boxwood::proof
