#include "serialization/json.hpp"

#include <algorithm>
#include <array>
#include <unordered_set>

#include "base/text.hpp"
#include "boxwood/base/error.hpp"
#include "rules/rule_builder.hpp"

namespace boxwood {
namespace {

constexpr std::array<std::string_view, 4> kind_names{"number", "category", "boolean", "date"};
constexpr std::array<std::string_view, 4> label_type_names{"text", "integer", "real", "boolean"};
constexpr std::array<std::string_view, 3> source_type_names{"unspecified", "boolean", "duration"};
constexpr std::array<std::string_view, 2> task_names{"classification", "regression"};

template <class Enum, std::size_t count>
Enum enum_from_json(const Json& json, const std::array<std::string_view, count>& names,
                    const std::string& description) {
  const auto name = json.get<std::string>();
  const auto match = std::ranges::find(names, name);
  if (match != names.end()) return static_cast<Enum>(match - names.begin());
  throw InputError("there is no " + description + " " + quote(name) + "; " +
                   suggest_name(name, std::vector<std::string>(names.begin(), names.end())));
}

void check_distinct(const std::vector<std::string>& names, const std::string& description) {
  std::unordered_set<std::string_view> seen;
  for (const std::string& name : names) {
    if (!seen.insert(name).second) throw InputError("the " + description + " " + quote(name) + " is listed twice");
  }
}

/// Bounds the nesting depth and the member count before parsing: copying and printing a document are recursive, and
/// inserting an object member takes linear time.
void check_json_limits(std::string_view text, const std::string& source) {
  constexpr std::size_t max_depth = 200;
  constexpr std::size_t max_member_count = 1000;
  std::vector<std::size_t> member_counts{0};  // one per open object or array
  const auto reject = [&](const std::string& problem) {
    throw InputError(source + problem + ", which exceeds the limit for boxwood files");
  };
  bool in_string = false;
  for (std::size_t index = 0; index < text.size(); ++index) {
    const char character = text[index];
    if (character == '"') in_string = !in_string;
    if (in_string) {
      if (character == '\\') ++index;
    } else if (character == '[' || character == '{') {
      if (member_counts.size() > max_depth) reject(" is nested more than " + format_count(max_depth) + " deep");
      member_counts.push_back(0);
    } else if ((character == ']' || character == '}') && member_counts.size() > 1) {
      member_counts.pop_back();
    } else if (character == ':' && member_counts.size() > 1 && ++member_counts.back() > max_member_count) {
      reject(" has an object of more than " + format_count(max_member_count, "member"));
    }
  }
}

Feature feature_from_json(const Json& json) {
  Feature feature{.name = json.at("name"), .kind = enum_from_json<FeatureKind>(json.at("kind"), kind_names, "kind")};
  if (feature.kind == FeatureKind::boolean) feature = Feature::boolean(feature.name);
  feature.display_name = json.value("display_name", "");
  if (json.contains("source_type"))
    feature.source_type = enum_from_json<SourceType>(json["source_type"], source_type_names, "source_type");
  if (feature.kind != FeatureKind::category) return feature;
  feature.has_omitted_levels = json.value("has_omitted_levels", false);
  json.at("levels").get_to(feature.levels);
  feature.ordered = json.value("ordered", false) && !feature.levels.empty();
  check_distinct(feature.levels, "level");
  if (json.contains("indicators")) {
    json["indicators"].get_to(feature.indicators);
    if (feature.indicators.size() != feature.levels.size()) {
      throw InputError("the feature " + quote(feature.name) + " needs one indicator per level");
    }
  }
  return feature;
}

}  // namespace

Json parse_json(std::string_view text, const std::string& source) {
  check_json_limits(text, source);
  try {
    return Json::parse(text);
  } catch (const Json::exception& error) {
    std::string_view cause = error.what();
    cause = cause.substr(0, cause.find("; last read"));  // drops quoted bytes, which may be invalid UTF-8
    throw InputError(source + " is truncated or is not JSON:" + std::string(cause.substr(cause.find(']') + 1)));
  }
}

std::string dump_json(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

void check_format(const Json& document, std::string_view format, int max_version, const std::string& source) {
  if (!document.is_object() || !document.contains("format") || document["format"] != format) {
    throw InputError(source + R"( lacks "format": ")" + std::string(format) + "\"");
  }
  const auto version = document.find("version");
  if (version == document.end() || !version->is_number_integer() || *version < 1) {
    throw InputError(source + " lacks an integer \"version\"");
  }
  if (*version > max_version) {
    throw InputError(source + " is of version " + version->dump() + ", and this boxwood reads up to version " +
                     std::to_string(max_version) + "; upgrade boxwood");
  }
}

Json prediction_to_json(const Outcome& outcome, double prediction) {
  if (outcome.task == Task::regression) return prediction;
  std::string name = outcome.format_prediction(prediction);
  if (outcome.label_type == LabelType::text) return name;
  const Json typed = Json::parse(name, nullptr, false);
  return (typed.is_number() || typed.is_boolean()) && name_from_json(typed) == name ? typed : Json(name);
}

std::string name_from_json(const Json& label) {
  if (label.is_number_float()) return format_round_trip(label.get<double>());
  return label.is_number() || label.is_boolean() ? label.dump() : label.get<std::string>();
}

std::string_view get_task_name(Task task) { return task_names.at(static_cast<std::size_t>(task)); }

Task task_from_json(const Json& name) { return enum_from_json<Task>(name, task_names, "task"); }

Json schema_to_json(const Schema& schema) {
  const Outcome& outcome = schema.outcome;
  Json json{{"target", outcome.name}, {"task", get_task_name(outcome.task)}};
  if (outcome.task == Task::classification) {
    json["classes"] = outcome.classes;
    json["label_type"] = label_type_names.at(static_cast<std::size_t>(outcome.label_type));
  }
  json["named"] = schema.named;
  Json features = Json::array();
  for (const Feature& feature : schema.features) {
    Json entry{{"name", feature.name}, {"kind", kind_names.at(static_cast<std::size_t>(feature.kind))}};
    if (feature.kind == FeatureKind::category) entry["levels"] = feature.levels;
    if (!feature.indicators.empty()) entry["indicators"] = feature.indicators;
    if (feature.has_omitted_levels) entry["has_omitted_levels"] = true;
    if (feature.source_type != SourceType::unspecified)
      entry["source_type"] = source_type_names.at(static_cast<std::size_t>(feature.source_type));
    if (feature.ordered) entry["ordered"] = true;
    if (!feature.display_name.empty()) entry["display_name"] = feature.display_name;
    features.push_back(std::move(entry));
  }
  json["features"] = std::move(features);
  return json;
}

Schema schema_from_json(const Json& json) {
  Schema schema{.outcome = {.name = json.at("target"), .task = task_from_json(json.at("task"))},
                .named = json.at("named")};
  if (schema.outcome.task == Task::classification) {
    json.at("classes").get_to(schema.outcome.classes);
    if (schema.outcome.classes.empty()) throw InputError("the schema lists no class");
    check_distinct(schema.outcome.classes, "class");
    schema.outcome.label_type = enum_from_json<LabelType>(json.at("label_type"), label_type_names, "label type");
    for (const std::string& name : schema.outcome.classes)  // they may have been renamed by hand
      schema.outcome.label_type = infer_label_type(name, schema.outcome.label_type);
  }
  for (const Json& entry : json.at("features")) schema.features.push_back(feature_from_json(entry));
  check_distinct(get_feature_names(schema.features), "feature");
  return schema;
}

}  // namespace boxwood
