#include "boxwood/serialization/rule_file.hpp"

#include <algorithm>

#include "base/dates.hpp"
#include "base/hash.hpp"
#include "base/text.hpp"
#include "boxwood/base/error.hpp"
#include "rules/missing_values.hpp"
#include "rules/privacy.hpp"
#include "rules/rule_builder.hpp"
#include "rules/rule_id.hpp"
#include "serialization/rule_json.hpp"

namespace boxwood {
namespace {

constexpr std::string_view rule_file_format = "boxwood-rules";
constexpr int max_version = 2;

Json condition_to_json(const Condition& condition, const Schema& schema) {
  const Feature& feature = schema.features[condition.feature];
  Json json{{"feature", feature.name}, {"op", get_op_name(condition.op)}};
  if (condition.is_comparison()) json["value"] = value_to_json(feature, condition.threshold);
  for (const std::uint32_t level : condition.levels) json["value"].push_back(value_to_json(feature, level));
  if (condition.or_missing) json["or_missing"] = true;
  return json;
}

/// Binds the stored metrics to the rules they were computed for. Saved files contain it, so it must never change.
std::string compute_fingerprint(const RuleSet& rules) {
  Hash hash;
  const auto add = [&](std::string_view text) { hash.add(text); };
  if (rules.decision) add(dump_json(decision_to_json(*rules.decision)));
  for (std::size_t position = 0; position <= rules.rules.size(); ++position) {
    for (const Condition& condition : rules.at(position).conditions) {
      const Feature& feature = rules.schema.features[condition.feature];
      add(feature.name);
      add(get_op_name(condition.op));
      if (condition.is_comparison()) add(format_round_trip(condition.threshold));
      for (const std::uint32_t level : condition.levels) add(feature.levels[level]);
      add(condition.or_missing ? "or missing" : "");
    }
    add(rules.schema.outcome.format_prediction(rules.at(position).prediction));
  }
  return std::to_string(hash.value());
}

/// Writes one line per key and per object in an array, which keeps the file readable and its diffs small.
void append_indented_json(const Json& json, const std::string& indent, std::string& text) {
  const bool is_list_of_objects = json.is_array() && !json.empty() && json.front().is_object();
  if (json.empty() || (!json.is_object() && !is_list_of_objects)) {
    text += dump_json(json);
    return;
  }
  const std::string inner_indent = indent + "  ";
  const char* separator = json.is_object() ? "{\n" : "[\n";
  for (const auto& item : json.items()) {
    text.append(separator).append(inner_indent);
    separator = ",\n";
    if (json.is_object()) {
      text += dump_json(item.key()) + ": ";
      append_indented_json(item.value(), inner_indent, text);
    } else {
      text += dump_json(item.value());
    }
  }
  text += "\n" + indent + (json.is_object() ? "}" : "]");
}

Op op_from_json(const Json& json) {
  const std::string* const name = json.get_ptr<const std::string*>();
  for (auto op = static_cast<int>(Op::less); name != nullptr && op <= static_cast<int>(Op::is_not_missing); ++op) {
    if (*name == get_op_name(static_cast<Op>(op))) return static_cast<Op>(op);
  }
  std::vector<std::string> names;
  for (auto op = static_cast<int>(Op::less); op <= static_cast<int>(Op::is_not_missing); ++op)
    names.emplace_back(get_op_name(static_cast<Op>(op)));
  throw InputError("there is no op " + dump_json(json) + "; " + suggest_name("", names));
}

Condition condition_from_json(const Json& json, RuleBuilder& builder) {
  static const std::vector<std::string> keys{"feature", "op", "value", "or_missing"};
  const std::string feature = json.at("feature");
  for (const auto& item : json.items()) {
    if (std::ranges::find(keys, item.key()) != keys.end()) continue;
    throw InputError("a condition has no key " + quote(item.key()) + "; " + suggest_name(item.key(), keys));
  }
  Condition condition{.op = op_from_json(json.at("op"))};
  if (condition.is_level_test()) {
    const Json& values = json.at("value");
    if (!values.is_array()) throw InputError("the test on " + quote(feature) + " needs a list of values");
    std::vector<std::string> levels;
    for (const Json& value : values) levels.push_back(name_from_json(value));
    const bool is_boolean = std::ranges::all_of(values, &Json::is_boolean);
    condition = builder.make_level_test(feature, condition.op,
                                        is_boolean ? FeatureKind::boolean : FeatureKind::category, levels);
  } else if (!condition.is_comparison()) {
    condition = builder.make_missing_test(feature, condition.op);
  } else if (const Json& value = json.at("value"); value.is_number()) {
    condition = builder.make_comparison(feature, condition.op, FeatureKind::number, value);
  } else if (const auto date = parse_iso_date(value.is_string() ? value.get<std::string>() : "")) {
    condition = builder.make_comparison(feature, condition.op, FeatureKind::date, *date);
  } else {
    throw InputError(quote(feature) + " is compared with " + dump_json(value) +
                     ", which is neither a number nor an ISO date");
  }
  condition.or_missing = json.value("or_missing", false);
  return condition;
}

double prediction_from_json(const Json& json, RuleBuilder& builder) {
  if (builder.schema().outcome.task == Task::regression) return json.get<double>();
  LabelType type = LabelType::text;
  if (json.is_boolean()) type = LabelType::boolean;
  if (json.is_number()) type = json.is_number_float() ? LabelType::real : LabelType::integer;
  return builder.find_or_add_class(name_from_json(json), type);
}

DecisionPolicy decision_from_json(const Json& json, RuleBuilder& builder) {
  DecisionPolicy decision{.cuts = json.value("cuts", std::vector<double>{}),
                          .bands = json.value("bands", std::vector<std::string>{}),
                          .flag_rate = optional_from_json(json.value("flag_rate", Json()))};
  if (json.contains("positive")) decision.positive = name_from_json(json["positive"]);
  builder.add_decision_classes(decision);
  return decision;
}

void read_missing_value_policy(const Json& document, RuleBuilder& builder, RuleSet& rules) {
  for (const Json& entry : document.value("required", Json::array())) {
    if (const auto feature = builder.find_feature(entry.get<std::string>()))
      rules.required_features.push_back(*feature);
  }
  const Json substitutes = document.value("if_missing", Json::object());
  for (const auto& item : substitutes.items()) {
    if (const auto feature = builder.find_feature(item.key()))
      rules.substitutes.push_back(builder.make_substitute(*feature, name_from_json(item.value())));
  }
}

void write_missing_value_policy(Json& document, const RuleSet& rules) {
  for (const auto& [index, value] : rules.substitutes) {
    const Feature& feature = rules.schema.features[index];
    document["if_missing"][feature.name] = value_to_json(feature, value);
  }
  for (const std::size_t index : rules.required_features)
    document["required"].push_back(rules.schema.features[index].name);
}

/// The oldest version whose readers would interpret the file correctly.
int choose_version(const RuleSet& rules) {
  return !rules.required_features.empty() || (rules.provenance && rules.provenance->memorized_rows) ? 2 : 1;
}

/// Updates `location` while parsing, for the caller's error message.
RuleSet read_document(const Json& document, std::string& location) {
  const bool has_schema = document.contains("schema");
  RuleBuilder builder(has_schema ? schema_from_json(document["schema"])
                                 : Schema{.outcome = {.task = task_from_json(document.at("task"))}});
  RuleSet rules{.form = document.value("form", "set") == "list" ? RuleForm::list : RuleForm::set};
  if (!document.at("rules").is_array()) throw InputError("\"rules\" must be a list");
  for (const Json& json : document["rules"]) {
    location = ", rule " + std::to_string(rules.rules.size() + 1);
    Rule& rule = rules.rules.emplace_back();
    if (!json.at("if").is_array()) throw InputError("\"if\" must be a list of conditions");
    for (const Json& condition : json["if"]) rule.conditions.push_back(condition_from_json(condition, builder));
    rule.prediction = prediction_from_json(json.at("then"), builder);
  }
  location.clear();
  rules.otherwise.prediction = prediction_from_json(document.at("otherwise"), builder);
  if (document.contains("decision")) rules.decision = decision_from_json(document["decision"], builder);
  read_missing_value_policy(document, builder, rules);
  rules.schema = builder.schema();
  finalize_missing_value_policy(rules);
  validate_display_names(rules);
  if (!has_schema || document.value("fingerprint", "") != compute_fingerprint(rules)) return rules;

  for (std::size_t position = 0; position <= rules.rules.size(); ++position) {
    const bool is_rule = position < rules.rules.size();
    Rule& rule = is_rule ? rules.rules[position] : rules.otherwise;
    const Json& details = is_rule ? document["rules"][position] : document.at("otherwise_details");
    rule.class_probabilities = details.value("class_shares", std::vector<double>{});
    if (rule.class_probabilities.size() > rules.schema.outcome.classes.size())
      throw InputError("'class_shares' has more entries than there are classes");
    if (!rule.class_probabilities.empty()) rule.class_probabilities.resize(rules.schema.outcome.classes.size());
  }
  for (const Json& feature : document["schema"]["features"]) {
    if (feature.contains("had_missing")) rules.had_missing.push_back(feature["had_missing"]);
  }
  if (rules.had_missing.size() != rules.schema.features.size()) rules.had_missing.clear();
  if (document.contains("made")) rules.provenance = provenance_from_json(document, rules);
  return rules;
}

}  // namespace

Json value_to_json(const Feature& feature, double value) {
  if (std::isnan(value)) return nullptr;
  if (feature.kind == FeatureKind::boolean) return value == 1;
  if (feature.kind == FeatureKind::category) return feature.levels[static_cast<std::size_t>(value)];
  return feature.kind == FeatureKind::date ? Json(format_date(value)) : Json(value);
}

Json decision_to_json(const DecisionPolicy& decision) {
  Json json = Json::object();
  if (decision.positive) json["positive"] = *decision.positive;
  json["cuts"] = decision.cuts;
  if (!decision.is_flag()) json["bands"] = decision.bands;
  if (decision.flag_rate) json["flag_rate"] = *decision.flag_rate;
  return json;
}

Json rule_to_json(const Rule& rule, const Schema& schema) {
  Json conditions = Json::array();
  for (const Condition& condition : rule.conditions) conditions.push_back(condition_to_json(condition, schema));
  return {{"if", std::move(conditions)}, {"then", prediction_to_json(schema.outcome, rule.prediction)}};
}

std::string rules_to_json(const RuleSet& unscreened) {
  const RuleSet rules = copy_without_private_values(unscreened);
  const Schema& schema = rules.schema;
  Json document{{"format", rule_file_format},
                {"version", choose_version(rules)},
                {"task", get_task_name(schema.outcome.task)},
                {"form", rules.form == RuleForm::list ? "list" : "set"},
                {"rules", Json::array()},
                {"otherwise", prediction_to_json(schema.outcome, rules.otherwise.prediction)},
                {"otherwise_details", Json::object()}};
  for (const Rule& rule : rules.rules) {
    document["rules"].push_back(rule_to_json(rule, schema));
    document["rules"].back()["id"] = compute_rule_id(rule, schema);
    if (!rule.class_probabilities.empty()) document["rules"].back()["class_shares"] = rule.class_probabilities;
  }
  if (!rules.otherwise.class_probabilities.empty())
    document["otherwise_details"]["class_shares"] = rules.otherwise.class_probabilities;
  write_missing_value_policy(document, rules);
  if (rules.decision) document["decision"] = decision_to_json(*rules.decision);
  if (rules.provenance) add_provenance(document, rules);
  document["fingerprint"] = compute_fingerprint(rules);
  document["schema"] = schema_to_json(schema);
  for (std::size_t index = 0; index < rules.had_missing.size(); ++index)
    document["schema"]["features"][index]["had_missing"] = rules.had_missing[index];
  std::string text;
  append_indented_json(document, "", text);
  return text + "\n";
}

bool is_rule_file(std::string_view bytes) { return bytes.find("\"boxwood-rules\"") != std::string_view::npos; }

RuleSet parse_rule_file(std::string_view bytes, const std::string& source) {
  return rules_from_json(parse_json(bytes, source), source);
}

RuleSet rules_from_json(const Json& document, const std::string& source) {
  check_format(document, rule_file_format, max_version, source);
  std::string location;
  try {
    return read_document(document, location);
  } catch (const InputError& error) {
    throw InputError(source + location + ": " + error.what());
  } catch (const Json::exception& error) {
    const std::string_view cause = error.what();
    throw InputError(source + location + ":" + std::string(cause.substr(cause.find(']') + 1)));
  }
}

}  // namespace boxwood
