#pragma once

// The part of a model file that holds DIMLP networks; docs/reference/file-formats.md describes it.

#include <string>

#include "models/dimlp_ensemble.hpp"
#include "serialization/json.hpp"

namespace boxwood {

/// Appends the members that follow the schema, each after a comma.
void append_dimlp(std::string& text, const DimlpEnsemble& ensemble);

/// Throws an `InputError` or a `Json::exception` if the document is malformed.
ModelPtr dimlp_from_json(const Json& document, Schema schema, std::string description);

}  // namespace boxwood
