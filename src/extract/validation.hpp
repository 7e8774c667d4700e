#pragma once

#include <vector>

#include "boxwood/extract/extract.hpp"

namespace boxwood {

/// Throws for data and options that are invalid for every model.
void validate_request(const ExtractData& data, const ExtractOptions& options);

/// Throws an `OptionError` if an option names a column that is in neither `columns` nor `features`.
void validate_column_names(const ExtractOptions& options, std::vector<std::string> columns,
                           const std::vector<Feature>& features);

}  // namespace boxwood
