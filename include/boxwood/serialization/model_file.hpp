#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "boxwood/importers/options.hpp"
#include "boxwood/models/model.hpp"

namespace boxwood {

/// Serializes to the native model format, preserving predictions. It omits the levels that the model does not need.
/// Throws an `InputError` for a black box.
std::string serialize_model(const Model& model);

/// Whether the bytes look like a model file of any known format, rather than like a rule file or a table.
bool is_model_file(std::string_view bytes);

/// Reads the native format, XGBoost (JSON, UBJSON), LightGBM (text), CatBoost (JSON) or ONNX, detected by content.
/// Throws an `InputError` starting with `source` if the model is corrupt or cannot be imported exactly.
ModelPtr parse_model(std::string_view bytes, const std::string& source, const ImportOptions& options,
                     const RunContext& context);

ModelPtr load_model(const std::filesystem::path& path, const ImportOptions& options, const RunContext& context);

}  // namespace boxwood
