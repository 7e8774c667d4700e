#include "extract/compact/resolved_constraints.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "base/text.hpp"
#include "boxwood/base/error.hpp"
#include "boxwood/data/target.hpp"
#include "data/weights.hpp"
#include "models/model_view.hpp"

namespace boxwood::compact {
namespace {

bool has_order(const Feature& feature) { return feature.kind != FeatureKind::category || feature.ordered; }

std::vector<double> resolve_class_weights(const Constraints& constraints, const Outcome& outcome,
                                          std::span<const double> predictions, std::span<const double> row_weights) {
  if (!constraints.balance_classes && constraints.class_weights.empty()) return {};
  if (outcome.task == Task::regression)
    throw OptionError("class_weight requires a classifier, but the model is a regressor");
  std::vector<double> weights(outcome.classes.size(), 1);
  for (const auto& [name, weight] : constraints.class_weights) {
    const std::optional<std::size_t> index = find_class(outcome, name);
    if (!index) {
      throw OptionError("class_weight names " + quote(name) + ", which is not a class of the model; " +
                        suggest_name(name, outcome.classes));
    }
    weights[*index] = weight;
  }
  if (!constraints.balance_classes) return weights;
  std::vector<double> totals(weights.size());
  for (std::size_t row = 0; row < predictions.size(); ++row) {
    if (predictions[row] >= 0) totals[static_cast<std::size_t>(predictions[row])] += get_row_weight(row_weights, row);
  }
  const double largest = std::ranges::max(totals);
  std::ranges::transform(totals, weights.begin(), [&](double total) { return total > 0 ? largest / total : 1; });
  return weights;
}

}  // namespace

ResolvedConstraints resolve_constraints(const Model& model, const Constraints& constraints,
                                        std::span<const double> predictions, std::vector<double> row_weights) {
  const std::vector<Feature>& features = model.schema().features;
  ResolvedConstraints resolved{
      .features = std::vector<FeatureConstraints>(features.size()),
      .class_weights = resolve_class_weights(constraints, model.schema().outcome, predictions, row_weights)};
  resolved.row_weights = std::move(row_weights);
  resolved.nameable_levels = constraints.nameable_levels;
  const std::vector<int> model_directions = model.get_monotone_constraints();
  for (std::size_t index = 0; index < model_directions.size(); ++index)
    resolved.features[index].direction = model_directions[index];

  for (const std::string& name : constraints.excluded) {
    if (const auto index = find_source_feature(name, features)) resolved.features[*index].excluded = true;
  }
  for (const auto& [name, direction] : constraints.monotone) {
    const auto index = find_source_feature(name, features);
    if (index && direction != 0 && !has_order(features[*index]))
      throw OptionError(quote(name) + " cannot be monotone, because its categories have no order; specify their order");
    if (index) resolved.features[*index].direction = direction;
  }
  for (const auto& [name, codes] : constraints.special_codes) {
    const auto index = find_source_feature(name, features);
    if (index && features[*index].is_nominal())
      throw OptionError(quote(name) + " is categorical, but special applies only to numeric features");
    if (index)
      resolved.features[*index].codes.insert(resolved.features[*index].codes.end(), codes.begin(), codes.end());
  }
  for (const std::vector<std::string>& names : constraints.linked)
    resolved.linked.push_back(find_source_features(names, features));
  return resolved;
}

}  // namespace boxwood::compact
