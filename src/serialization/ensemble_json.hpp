#pragma once

// The part of a model file that holds a tree ensemble; docs/reference/file-formats.md describes it.

#include <string>

#include "models/tree_ensemble.hpp"
#include "serialization/json.hpp"

namespace boxwood {

/// Appends the members that follow the schema, each after a comma.
void append_ensemble(std::string& text, const TreeEnsemble& ensemble);

/// Throws an `InputError` or a `Json::exception` if the document is malformed.
ModelPtr ensemble_from_json(const Json& document, Schema schema, std::string description, InputPolicy policy);

}  // namespace boxwood
