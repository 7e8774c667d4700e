#include "boxwood/data/schema.hpp"

#include <utility>

#include "base/text.hpp"

namespace boxwood {

Feature Feature::number(std::string name) { return {.name = std::move(name)}; }

Feature Feature::category(std::string name, std::vector<std::string> levels) {
  return {.name = std::move(name), .kind = FeatureKind::category, .levels = std::move(levels)};
}

Feature Feature::boolean(std::string name) {
  return {.name = std::move(name), .kind = FeatureKind::boolean, .levels = {"false", "true"}};
}

Feature Feature::date(std::string name) { return {.name = std::move(name), .kind = FeatureKind::date}; }

std::string Outcome::format_prediction(double prediction) const {
  return task == Task::regression ? format_round_trip(prediction) : classes.at(static_cast<std::size_t>(prediction));
}

std::vector<std::string> get_feature_names(const std::vector<Feature>& features) {
  std::vector<std::string> names;
  names.reserve(features.size());
  for (const Feature& feature : features) names.push_back(feature.name);
  return names;
}

std::string make_positional_name(std::size_t position) { return std::string(1, 'x').append(std::to_string(position)); }

}  // namespace boxwood
