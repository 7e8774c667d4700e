#pragma once

#include <string>
#include <string_view>

#include "importers/ensemble_builder.hpp"

namespace boxwood {

/// Whether the first character after a byte order mark and white space is a `{`.
bool starts_with_json_object(std::string_view bytes);

/// Whether the bytes begin like another library's model file, even one that is unsupported.
bool is_foreign_model(std::string_view bytes);

bool is_lightgbm_model(std::string_view bytes);

/// Reads and validates another library's model, detecting the format from the content. Throws `UnsupportedModelError`,
/// with only the cause, if trees cannot represent the model exactly; any other `InputError` begins with `source`.
EnsembleBuilder import_foreign(std::string_view bytes, const std::string& source, const ImportOptions& options,
                               const RunContext& context);

}  // namespace boxwood
