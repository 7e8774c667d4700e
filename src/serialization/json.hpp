#pragma once

// JSON helpers shared by all boxwood file formats. Slow to compile, so keep it out of public headers.

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "boxwood/data/schema.hpp"

namespace boxwood {

using Json = nlohmann::ordered_json;

/// Throws an `InputError` that names `source` and the position if `text` is not JSON or is nested too deeply.
Json parse_json(std::string_view text, const std::string& source);

/// Single-line output unless `indent` >= 0. Bytes that are not UTF-8 become the replacement character.
std::string dump_json(const Json& json, int indent = -1);

/// Throws an `InputError` unless the document has this `format` and a version in [1, `max_version`].
void check_format(const Json& document, std::string_view format, int max_version, const std::string& source);

/// A prediction in the target's original type: a string, a number or a boolean.
Json prediction_to_json(const Outcome& outcome, double prediction);

/// The canonical string form of a class label or a level.
std::string name_from_json(const Json& label);

std::string_view get_task_name(Task task);
Task task_from_json(const Json& name);

Json schema_to_json(const Schema& schema);
/// Throws an `InputError` or a `Json::exception` if the schema is malformed.
Schema schema_from_json(const Json& json);

}  // namespace boxwood
