#include <algorithm>
#include <array>
#include <unordered_map>

#include "boxwood/base/error.hpp"
#include "serialization/rule_json.hpp"
#include "serialization/warning_text.hpp"

namespace boxwood {
namespace {

constexpr std::array<std::string_view, 5> test_split_names{"search", "set aside", "supplied", "latest", "synthetic"};

using SegmentMetric = std::pair<const char*, std::optional<double> Segment::*>;
constexpr std::array<SegmentMetric, 8> segment_metrics{{{"fidelity", &Segment::fidelity},
                                                        {"rule_accuracy", &Segment::accuracy},
                                                        {"true_rate", &Segment::observed_rate},
                                                        {"model_flag_rate", &Segment::model_flag_rate},
                                                        {"rules_flag_rate", &Segment::rules_flag_rate},
                                                        {"model_recall", &Segment::model_recall},
                                                        {"rules_recall", &Segment::rules_recall},
                                                        {"recall_of_model", &Segment::model_flag_recall}}};

Json ratio_to_json(double numerator, double denominator) {
  return denominator == 0 ? Json() : Json(numerator / denominator);
}

std::optional<double> get_optional_number(const Json& json, const char* key) {
  return optional_from_json(json.value(key, Json()));
}

Json metrics_to_json(const RuleSetMetrics& metrics, const Outcome& outcome) {
  Json classes = Json::array();
  for (const ClassMetrics& class_metrics : metrics.classes) {
    classes.push_back({{"class", prediction_to_json(outcome, static_cast<double>(classes.size()))},
                       {"precision", ratio_to_json(class_metrics.by_both, class_metrics.by_rules)},
                       {"recall", ratio_to_json(class_metrics.by_both, class_metrics.by_model)},
                       {"by_model", weighted_count_to_json(class_metrics.by_model)},
                       {"by_rules", weighted_count_to_json(class_metrics.by_rules)},
                       {"by_both", weighted_count_to_json(class_metrics.by_both)}});
  }
  return {{"rows", metrics.row_count},
          {"effective_rows", optional_to_json(metrics.effective_row_count)},
          {"fidelity", metrics.fidelity},
          {"constant_fidelity", metrics.constant_fidelity},
          {"rule_accuracy", optional_to_json(metrics.rule_accuracy)},
          {"model_accuracy", optional_to_json(metrics.model_accuracy)},
          {"constant_accuracy", optional_to_json(metrics.constant_accuracy)},
          {"classes", classes}};
}

/// The JSON object that holds a rule's metrics. Those of `otherwise` are in "otherwise_details".
template <class Document>
auto& get_rule_entry(Document& document, std::size_t position) {
  return position < document.at("rules").size() ? document.at("rules").at(position) : document.at("otherwise_details");
}

void add_rule_metrics(Json& document, const char* key, const RuleSetMetrics& metrics, Task task) {
  for (std::size_t position = 0; position < metrics.rules.size(); ++position) {
    const RuleMetrics& rule = metrics.rules[position];
    Json json{{"covered", rule.covered_count}, {"decided", rule.decided_count}};
    if (metrics.effective_row_count) json["weight"] = rule.weight;
    if (rule.rates != Rates{}) add_rates(json, rule.rates);
    if (task == Task::regression) {
      json["squared_error"] = rule.squared_error;
      json["typical_error"] = optional_to_json(rule.compute_rmse());
    } else {
      json["agreeing"] = weighted_count_to_json(rule.agreeing_weight);
      json["precision"] = optional_to_json(rule.compute_agreement());
    }
    if (rule.decided_weight > 0) {
      json["decided_weight"] = weighted_count_to_json(rule.decided_weight);
      json["decided_error"] = weighted_count_to_json(rule.decided_error);
    }
    json[task == Task::regression ? "decided_rmse" : "decided_agreement"] =
        optional_to_json(rule.compute_decided_quality(task));
    get_rule_entry(document, position)[key] = std::move(json);
  }
}

RuleSetMetrics metrics_from_json(const Json& json, const Json& document, const char* key, const RuleSet& rules) {
  RuleSetMetrics metrics{.row_count = count_from_json(json.at("rows")),
                         .effective_row_count = get_optional_number(json, "effective_rows"),
                         .fidelity = fidelity_from_json(json.at("fidelity")),
                         .constant_fidelity = fidelity_from_json(json.at("constant_fidelity")),
                         .rule_accuracy = optional_from_json(json.at("rule_accuracy")),
                         .model_accuracy = optional_from_json(json.at("model_accuracy")),
                         .constant_accuracy = get_optional_number(json, "constant_accuracy")};
  for (const Json& class_metrics : json.at("classes")) {
    metrics.classes.push_back(
        {class_metrics.at("by_model"), class_metrics.at("by_rules"), class_metrics.at("by_both")});
  }
  if (metrics.classes.size() != rules.schema.outcome.classes.size())
    throw InputError("'classes' in the metrics must have one entry per class");
  for (std::size_t position = 0; position <= rules.rules.size(); ++position) {
    const Json& rule = get_rule_entry(document, position).at(key);
    metrics.rules.push_back({.covered_count = count_from_json(rule.at("covered")),
                             .decided_count = count_from_json(rule.at("decided")),
                             .weight = rule.value("weight", rule.at("covered").get<double>()),
                             .agreeing_weight = rule.value("agreeing", 0.0),
                             .squared_error = error_from_json(rule.value("squared_error", Json(0))),
                             .rates = {get_optional_number(rule, "mean_score"), get_optional_number(rule, "observed"),
                                       get_optional_number(rule, "lift")},
                             .decided_weight = rule.value("decided_weight", 0.0),
                             .decided_error = error_from_json(rule.value("decided_error", Json(0)))});
  }
  return metrics;
}

void add_diagnostics(Json& document, const RuleSet& rules) {
  const Provenance& provenance = *rules.provenance;
  for (std::size_t index = 0; index < provenance.recurrence.size(); ++index)
    document["rules"][index]["recurs"] = provenance.recurrence[index];
  for (const Segment& group : provenance.groups) document["groups"].push_back(segment_to_json(group));
  document["unnamed_features"] = Json::array();
  for (const auto& [feature, changed_fraction] : provenance.omitted_features)
    document["unnamed_features"].push_back(
        {{"feature", rules.schema.features[feature].name}, {"changes", changed_fraction}});
}

void read_diagnostics(const Json& document, const RuleSet& rules, Provenance& provenance) {
  for (std::size_t index = 0; provenance.seed_count > 1 && index < rules.rules.size(); ++index)
    provenance.recurrence.push_back(count_from_json(document.at("rules").at(index).at("recurs")));
  for (const Json& json : document.value("groups", Json::array())) {
    Segment& group =
        provenance.groups.emplace_back(Segment{json.at("column"), json.at("value"), count_from_json(json.at("rows"))});
    for (const auto& [key, member] : segment_metrics) group.*member = get_optional_number(json, key);
  }
  std::unordered_map<std::string, std::size_t> positions;
  for (const Feature& feature : rules.schema.features) positions.emplace(feature.name, positions.size());
  for (const Json& json : document.value("unnamed_features", Json::array())) {
    const auto match = positions.find(json.at("feature").get<std::string>());
    if (match == positions.end()) throw InputError(R"("unnamed_features" names a feature that is not in the schema)");
    provenance.omitted_features.push_back({match->second, json.at("changes")});
  }
}

}  // namespace

std::uint64_t count_from_json(const Json& json) {
  if (json.is_number_unsigned()) return json.get<std::uint64_t>();
  const double value = json.get<double>();
  if (value >= 0 && value < 0x1p64 && value == std::floor(value)) return static_cast<std::uint64_t>(value);
  throw InputError("a count is " + dump_json(json) + "; expected an integer >= 0");
}

void add_rates(Json& json, const Rates& rates) {
  json["mean_score"] = optional_to_json(rates.mean_score);
  json["observed"] = optional_to_json(rates.observed);
  json["lift"] = optional_to_json(rates.lift);
}

Json segment_to_json(const Segment& segment) {
  Json json{{"column", segment.column}, {"value", segment.value}, {"rows", segment.row_count}};
  for (const auto& [key, member] : segment_metrics) json[key] = optional_to_json(segment.*member);
  return json;
}

void add_provenance(Json& document, const RuleSet& rules) {
  const Provenance& provenance = *rules.provenance;
  const Outcome& outcome = rules.schema.outcome;
  if (provenance.test_metrics) add_rule_metrics(document, "test", *provenance.test_metrics, outcome.task);
  add_rule_metrics(document, "search", provenance.training_metrics, outcome.task);

  Json summary{{"rules", rules.rules.size()},
               {"conditions", count_conditions(rules.rules)},
               {"measured_on", test_split_names.at(static_cast<std::size_t>(provenance.test_split))}};
  summary.update(metrics_to_json(provenance.get_reported_metrics(), outcome));
  if (!provenance.test_period.empty()) summary["test_period"] = provenance.test_period;
  summary["model_may_know_test_rows"] = provenance.may_overlap_model_training;
  if (const std::optional<MemorizedRows>& memorized = provenance.memorized_rows) {
    summary["memorized_rows"] = {{"rows", memorized->row_count},
                                 {"held_out", memorized->is_held_out},
                                 {"fidelity", memorized->fidelity},
                                 {"model_accuracy", optional_to_json(memorized->model_accuracy)}};
  }
  summary["shortfalls"] = provenance.unmet_targets;
  summary["cautions"] = collect_warnings(rules);
  document["summary"] = std::move(summary);
  document["on_search_rows"] = metrics_to_json(provenance.training_metrics, outcome);
  add_diagnostics(document, rules);

  Json path = Json::array();
  for (const PathPoint& point : provenance.path) {
    path.push_back({{"price", point.price},
                    {"rules", point.rule_count},
                    {"conditions", point.condition_count},
                    {"fidelity", point.fidelity},
                    {"chosen", point.is_chosen}});
  }
  document["path"] = std::move(path);

  Json options = Json::object();
  for (const auto& [name, value] : provenance.options) options[name] = value;
  document["made"] = {{"boxwood", provenance.version},
                      {"method", provenance.method},
                      {"model", provenance.model},
                      {"model_hash", provenance.model_hash},
                      {"seed", provenance.seed},
                      {"seeds", provenance.seed_count},
                      {"options", options},
                      {"screened", provenance.is_screened}};
  if (provenance.report_statistics) document["overview"] = report_statistics_to_json(rules);
}

Provenance provenance_from_json(const Json& document, const RuleSet& rules) {
  const Json& provenance_json = document.at("made");
  const Json& summary = document.at("summary");
  Provenance provenance{.version = provenance_json.at("boxwood"),
                        .method = provenance_json.at("method"),
                        .model = provenance_json.at("model"),
                        .model_hash = provenance_json.at("model_hash"),
                        .seed = count_from_json(provenance_json.at("seed")),
                        .seed_count = count_from_json(provenance_json.at("seeds"))};
  // The file format marks learned rules by an empty hash.
  if (provenance.model_hash.empty()) provenance.source = RuleSource::learned;
  provenance.test_period = summary.value("test_period", "");
  read_diagnostics(document, rules, provenance);
  for (const auto& option : provenance_json.at("options").items())
    provenance.options.emplace_back(option.key(), option.value());

  provenance.training_metrics = metrics_from_json(document.at("on_search_rows"), document, "search", rules);
  const auto* const split_name = std::ranges::find(test_split_names, summary.at("measured_on").get<std::string>());
  if (split_name == test_split_names.end())
    throw InputError(R"("measured_on" is not "search", "set aside", "supplied", "latest" or "synthetic")");
  provenance.test_split = static_cast<TestSplit>(split_name - test_split_names.begin());
  if (provenance.test_split != TestSplit::none)
    provenance.test_metrics = metrics_from_json(summary, document, "test", rules);
  provenance.may_overlap_model_training = summary.at("model_may_know_test_rows");
  provenance.is_screened = provenance_json.value("screened", false);
  if (provenance.test_split == TestSplit::synthetic) {
    const Json& memorized = summary.at("memorized_rows");
    provenance.memorized_rows = {count_from_json(memorized.at("rows")), memorized.at("held_out"),
                                 fidelity_from_json(memorized.at("fidelity")),
                                 get_optional_number(memorized, "model_accuracy")};
  }
  summary.at("shortfalls").get_to(provenance.unmet_targets);

  for (const Json& point : document.at("path")) {
    provenance.path.push_back({point.at("price"), count_from_json(point.at("rules")),
                               count_from_json(point.at("conditions")), fidelity_from_json(point.at("fidelity")),
                               point.at("chosen")});
  }
  if (document.contains("overview")) read_report_statistics(document["overview"], rules, provenance);
  return provenance;
}

}  // namespace boxwood
