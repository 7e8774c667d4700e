#include "importers/category_codes.hpp"

#include <algorithm>
#include <set>

#include "base/text.hpp"

namespace boxwood {

CategoryCoding make_label_coding(std::size_t feature, const std::vector<std::string>& labels) {
  const auto is_number = [](const std::string& label) { return parse_number(label).has_value(); };
  const bool is_boolean = std::ranges::count(labels, "true") + std::ranges::count(labels, "false") > 0;
  const bool is_numeric = is_boolean || std::ranges::any_of(labels, is_number);
  return {feature, is_numeric ? CategoryCoding::Kind::numeric_labels : CategoryCoding::Kind::text_labels,
          make_row_indices(labels.size())};
}

void label_codes(EnsembleBuilder& builder, std::size_t feature, const std::vector<std::string>& labels) {
  const auto coding = std::ranges::find(builder.policy.codings, feature, &CategoryCoding::feature);
  Feature& column = builder.schema.features.at(feature);
  if (coding == builder.policy.codings.end() || coding->has_labels()) {
    throw OptionError("categories names " + quote(column.name) + ", which the model does not read as category codes");
  }
  if (std::set(labels.begin(), labels.end()).size() != labels.size()) {
    throw OptionError("categories lists a label of " + quote(column.name) + " twice");
  }
  if (labels.size() < column.levels.size()) {
    throw InputError(quote(column.name) + " has " + format_count(labels.size(), "category label") +
                     ", but the model splits on the code " + column.levels.back() +
                     "; list every label of the training data, in code order, with categories");
  }
  column.levels = labels;
  *coding = make_label_coding(feature, labels);
}

void use_codes_as_levels(EnsembleBuilder& builder) {
  for (CategoryCoding& coding : builder.policy.codings) {
    std::vector<std::string>& levels = builder.schema.features[coding.feature].levels;
    for (std::size_t level = 0; level < coding.codes.size(); ++level)
      levels[level] = std::to_string(coding.codes[level]);
    coding = {coding.feature, CategoryCoding::Kind::codes, {}};
  }
}

bool is_same_column_name(std::string_view lhs, std::string_view rhs) {
  const auto replace_space = [](char character) { return character == ' ' ? '_' : character; };
  return std::ranges::equal(lhs, rhs, {}, replace_space, replace_space);
}

void apply_categories_option(EnsembleBuilder& builder, const ImportOptions& options) {
  const std::vector<Feature>& features = builder.schema.features;
  for (const auto& entry : options.categories) {
    auto feature = std::ranges::find(features, entry.first, &Feature::name);
    if (feature == features.end()) {
      feature = std::ranges::find_if(
          features, [&](const Feature& candidate) { return is_same_column_name(candidate.name, entry.first); });
    }
    if (feature == features.end()) {
      throw OptionError("categories names " + quote(entry.first) + ", which is not a column of the model; " +
                        suggest_name(entry.first, get_feature_names(features)));
    }
    const auto index = static_cast<std::size_t>(feature - features.begin());
    const auto coding = std::ranges::find(builder.policy.codings, index, &CategoryCoding::feature);
    const bool is_applied =
        coding != builder.policy.codings.end() && coding->has_labels() && feature->levels == entry.second;
    if (!is_applied) label_codes(builder, index, entry.second);
  }
}

}  // namespace boxwood
