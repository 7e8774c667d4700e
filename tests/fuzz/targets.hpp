#pragma once

// Each function passes arbitrary bytes to a reader, which may reject them with an `Error`. Accepted input is then used,
// serialized and parsed again. Any exception that propagates is a bug in boxwood.

#include <string_view>

namespace boxwood::fuzz {

void try_lightgbm(std::string_view bytes);
void try_onnx(std::string_view bytes);
/// Rule, claim, model and explainer files, XGBoost (also as UBJSON) and CatBoost.
void try_json(std::string_view bytes);
void try_rule_text(std::string_view bytes);
void try_csv(std::string_view bytes);
void try_arff(std::string_view bytes);

}  // namespace boxwood::fuzz
