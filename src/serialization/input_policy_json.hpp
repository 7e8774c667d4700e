#pragma once

// The member "input" of a model file, which holds an `InputPolicy` without its variants.

#include "models/input_policy.hpp"
#include "serialization/json.hpp"

namespace boxwood {

/// An object with the members that differ from their defaults.
Json input_policy_to_json(const InputPolicy& policy);

/// Throws an `InputError` or a `Json::exception` if the object is malformed.
InputPolicy input_policy_from_json(const Json& json);

/// Throws an `InputError` unless `json` is a list of integers >= 0.
std::vector<std::size_t> indices_from_json(const Json& json, const std::string& key);

}  // namespace boxwood
