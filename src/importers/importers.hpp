#pragma once

// One importer per library. Their messages do not name the file: `import_foreign` adds that.

#include <string_view>

#include "importers/ensemble_builder.hpp"
#include "importers/json_value.hpp"

namespace boxwood {

EnsembleBuilder import_xgboost(const JsonValue& document, const ImportOptions& options, const RunContext& context);
EnsembleBuilder import_lightgbm(std::string_view text, const ImportOptions& options);
EnsembleBuilder import_catboost(const JsonValue& document, const ImportOptions& options);
EnsembleBuilder import_onnx(std::string_view bytes);

}  // namespace boxwood
