#pragma once

// Converts between the category codes that XGBoost and LightGBM split on and the labels of the user's data.

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "importers/ensemble_builder.hpp"

namespace boxwood {

/// The coding of a feature whose levels are `labels`, in code order.
CategoryCoding make_label_coding(std::size_t feature, const std::vector<std::string>& labels);

/// Gives `labels`, in code order, to a feature whose levels are codes.
void label_codes(EnsembleBuilder& builder, std::size_t feature, const std::vector<std::string>& labels);

/// Makes every feature that has a coding read codes, as the libraries do for a numeric array.
void use_codes_as_levels(EnsembleBuilder& builder);

/// Whether the names are equal once spaces are underscores, which is how LightGBM stores them.
bool is_same_column_name(std::string_view lhs, std::string_view rhs);

/// Applies `ImportOptions::categories`. Throws an `OptionError` for an entry that contradicts the model.
void apply_categories_option(EnsembleBuilder& builder, const ImportOptions& options);

}  // namespace boxwood
