#include "models/input_policy.hpp"

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>

#include "base/text.hpp"
#include "boxwood/base/error.hpp"

namespace boxwood {
namespace {

bool has_only_numbers(const Feature& feature, const Column& column) {
  if (feature.kind != FeatureKind::number && feature.kind != FeatureKind::category) return false;
  std::vector<bool> is_checked(feature.levels.size());
  bool has_value = false;
  for (const double value : column.values()) {
    if (std::isnan(value)) continue;
    if (feature.kind == FeatureKind::number) return true;
    const auto level = static_cast<std::size_t>(value);
    if (!is_checked[level] && !parse_number(feature.levels[level])) return false;
    is_checked[level] = has_value = true;
  }
  return has_value;
}

void truncate_codes(Column& column) {
  const auto is_fractional = [](double value) { return value > 0 && value != std::floor(value); };
  if (std::ranges::none_of(column.values(), is_fractional)) return;
  std::vector<double> codes(column.size());
  std::ranges::transform(column.values(), codes.begin(), [](double value) { return std::floor(value); });
  column = Column(std::move(codes));
}

}  // namespace

void check_input_policy(const Schema& schema, const InputPolicy& policy) {
  const std::vector<std::size_t>& required = policy.required_features;
  if (!std::ranges::is_sorted(required) || (!required.empty() && required.back() >= schema.features.size())) {
    throw InputError("'required_features' is not a sorted list of feature indices");
  }
  for (const CategoryCoding& coding : policy.codings) {
    if (coding.feature >= schema.features.size() || schema.features[coding.feature].kind != FeatureKind::category ||
        coding.codes.size() != (coding.has_labels() ? schema.features[coding.feature].levels.size() : 0)) {
      throw InputError("'category_codings' does not match feature " + std::to_string(coding.feature));
    }
  }
  for (const StorageVariant& variant : policy.variants) {
    if (variant.model && (variant.model->schema().outcome != schema.outcome ||
                          get_feature_names(variant.model->schema().features) != get_feature_names(schema.features))) {
      throw InputError("an entry of 'variants' has other features or classes than the model");
    }
  }
}

void check_labels_are_known(const Model& model, const InputPolicy& policy) {
  for (const CategoryCoding& coding : policy.codings) {
    if (coding.kind != CategoryCoding::Kind::lost_labels || !model.get_used_features()[coding.feature]) continue;
    const std::string& name = model.schema().features[coding.feature].name;
    throw InputError("column " + quote(name) +
                     " could hold labels or codes: the model splits on pandas category codes, " +
                     "and its file omits the labels. List them in code order with --categories " + name +
                     "=A,B,... (in Python, categories= of import_model, or a column with the training dtype)");
  }
}

void apply_coding(const CategoryCoding& coding, Table& table, std::size_t position) {
  const Feature& feature = table.features[position];
  if (coding.kind == CategoryCoding::Kind::text_labels && has_only_numbers(feature, table.columns[position])) {
    throw InputError("column " + quote(feature.name) + " of " + table.source +
                     " holds numbers, but the model's categories are text labels; " +
                     "replace the codes with their labels");
  }
  if (coding.kind == CategoryCoding::Kind::codes && feature.kind == FeatureKind::number) {
    truncate_codes(table.columns[position]);
  }
}

}  // namespace boxwood
