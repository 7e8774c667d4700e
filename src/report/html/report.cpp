#include "boxwood/report/html/report.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/text.hpp"
#include "boxwood/base/error.hpp"
#include "boxwood/metrics/score.hpp"
#include "boxwood/models/decision.hpp"
#include "boxwood/report/text/summary_text.hpp"
#include "boxwood/rules/evaluator.hpp"
#include "report/html/page.hpp"
#include "report/text/report_sections.hpp"
#include "rules/privacy.hpp"
#include "rules/rule_id.hpp"
#include "serialization/missing_values_text.hpp"
#include "serialization/rule_json.hpp"
#include "serialization/warning_text.hpp"

namespace boxwood {
namespace {

constexpr std::size_t max_example_count = 1000;

/// The features that the page shows, with only the levels that it needs: the others could be personal data.
Json features_to_json(const RuleSet& rules) {
  constexpr std::array kinds{"number", "category", "boolean", "date"};
  std::map<std::size_t, std::map<std::uint32_t, std::string>> level_names_by_feature;
  const auto add_levels = [&](std::size_t feature, const std::vector<std::uint32_t>& levels) {
    auto& names = level_names_by_feature[feature];
    for (const std::uint32_t level : levels) names.try_emplace(level, rules.schema.features[feature].levels[level]);
  };
  for (const Rule& rule : rules.rules) {
    for (const Condition& condition : rule.conditions) add_levels(condition.feature, condition.levels);
  }
  if (rules.provenance && rules.provenance->report_statistics) {
    for (const FeatureProfile& profile : rules.provenance->report_statistics->features)
      add_levels(profile.feature, profile.levels);
  }
  Json json = Json::array();
  for (const auto& entry : level_names_by_feature) {
    const Feature& feature = rules.schema.features[entry.first];
    if (feature.kind == FeatureKind::boolean) add_levels(entry.first, {0, 1});
    json.push_back({{"id", entry.first},
                    {"name", feature.get_display_name()},
                    {"ordered", feature.ordered},
                    {"kind", kinds.at(static_cast<std::size_t>(feature.kind))},
                    {"levels", entry.second}});
  }
  return json;
}

Json provenance_to_json(const RuleSet& rules) {
  const Provenance& provenance = *rules.provenance;
  const RuleSetMetrics& metrics = provenance.get_reported_metrics();
  Json json{{"model", provenance.model},
            {"model_hash", provenance.model_hash},
            {"is_learned", provenance.source == RuleSource::learned},
            {"test_period", provenance.test_period},
            {"weighted", metrics.effective_row_count.has_value()},
            {"seeds", provenance.seed_count},
            {"recurrence", provenance.recurrence},
            {"findings", Json::array()},
            {"method", provenance.method},
            {"seed", std::to_string(provenance.seed)},
            {"version", provenance.version},
            {"options", provenance.options},
            {"test_rows", std::array{"none", "set aside", "supplied", "latest", "synthetic"}.at(
                              static_cast<std::size_t>(provenance.test_split))},
            {"model_may_know_test_rows", provenance.may_overlap_model_training},
            {"search_rows", provenance.training_metrics.row_count},
            {"rows", metrics.row_count},
            {"fidelity", metrics.fidelity},
            {"constant_fidelity", metrics.constant_fidelity},
            {"cautions", collect_warnings(rules)},
            {"classes", Json::array()},
            {"path", Json::array()}};
  if (metrics.rule_accuracy) {
    json["accuracy"] = {*metrics.rule_accuracy, optional_to_json(metrics.model_accuracy),
                        optional_to_json(metrics.constant_accuracy)};
  }
  if (provenance.memorized_rows) json["real_rows"] = provenance.memorized_rows->row_count;
  for (const ReportSection& section : build_report_sections(rules))
    json["findings"].push_back({{"title", section.title}, {"note", section.note}, {"rows", section.table.rows}});
  for (const ClassMetrics& class_metrics : metrics.classes) {
    json["classes"].push_back({class_metrics.by_model, class_metrics.by_rules, class_metrics.by_both});
  }
  // A binomial interval would ignore that synthetic rows only approximate new ones.
  if (!metrics.classes.empty() && !provenance.memorized_rows) {
    const Estimate fidelity =
        estimate_fraction(metrics.fidelity, 1, metrics.effective_row_count.value_or(metrics.row_count)).value();
    json["interval"] = {fidelity.low, fidelity.high};
  }
  for (const PathPoint& point : provenance.path) {
    json["path"].push_back({{"rules", point.rule_count},
                            {"conditions", point.condition_count},
                            {"fidelity", point.fidelity},
                            {"price", point.price},
                            {"chosen", point.is_chosen}});
  }
  return json;
}

Json examples_to_json(const ExampleRows& examples, const RuleSet& rules) {
  Json json = Json::array();
  const std::vector<bool> tested = rules.find_tested_features();
  for (std::size_t row = 0; row < examples.row_numbers.size(); ++row) {
    Json values = Json::array();
    for (std::size_t feature_index = 0; feature_index < tested.size(); ++feature_index) {
      if (!tested[feature_index]) continue;
      double value = examples.rows.columns[feature_index][row];
      Json level;
      if (examples.rows.features[feature_index].is_nominal() && !std::isnan(value)) {
        // Screening may have renumbered the levels since the rows were chosen.
        const std::string& name = examples.rows.features[feature_index].levels[static_cast<std::size_t>(value)];
        const std::vector<std::string>& levels = rules.schema.features[feature_index].levels;
        value = static_cast<double>(std::ranges::find(levels, name) - levels.begin());
        level = name;
      }
      values.push_back({feature_index, format_round_trip(value), std::move(level)});
    }
    json.push_back({{"row", examples.row_numbers[row]}, {"values", std::move(values)}});
    if (!examples.model_predictions.empty()) json.back()["model"] = examples.model_predictions[row];
  }
  return json;
}

}  // namespace

ExampleRows select_example_rows(const RuleSet& rules, const Table& table, const Model* model, std::size_t count,
                                const RunContext& context) {
  if (count > max_example_count) throw OptionError("a report holds at most " + format_count(max_example_count, "row"));
  const RuleEvaluator evaluator(rules, table, RequiredFeatures::ignore);
  const Table& conformed = evaluator.table();
  RowIndices selected_rows = make_row_indices(table.row_count);
  std::vector<double> model_predictions;
  if (model != nullptr) {
    std::optional<ThresholdedModel> thresholded;
    const Model& explained_model = rules.decision ? thresholded.emplace(*model, *rules.decision) : *model;
    model_predictions =
        align_labels({explained_model.schema().outcome, explained_model.predict(table, context)}, rules.schema.outcome);
    const std::vector<double> predictions = evaluator.predict(context).values;
    const double max_distance = rules.schema.outcome.task == Task::regression ? INFINITY : 1;
    const auto compute_distance = [&](RowIndex row) {
      return std::min(std::abs(predictions[row] - model_predictions[row]), max_distance);
    };
    std::erase_if(selected_rows, [&](RowIndex row) { return !(compute_distance(row) > 0); });
    std::ranges::stable_sort(selected_rows, std::greater{}, compute_distance);
  }
  selected_rows.resize(std::min(selected_rows.size(), count));
  ExampleRows examples{{.features = conformed.features, .row_count = selected_rows.size()}};
  for (const Column& column : conformed.columns)
    examples.rows.columns.push_back(column.size() == 0 ? column : Column(gather(column, selected_rows)));
  for (const RowIndex row : selected_rows) examples.row_numbers.push_back(row + 1);
  if (model != nullptr) examples.model_predictions = gather(model_predictions, selected_rows);
  return examples;
}

std::string render_report(const RuleSet& unscreened, const ExampleRows& examples, const ReportedProofs& proofs) {
  const RuleSet rules = copy_without_private_values(unscreened);
  const Outcome& outcome = rules.schema.outcome;
  Json data{{"target", outcome.name},
            {"classes", outcome.task == Task::classification ? Json(outcome.classes) : Json()},
            {"is_list", rules.form == RuleForm::list},
            {"conditions", count_conditions(rules.rules)},
            {"features", features_to_json(rules)},
            {"required", rules.required_features},
            {"missing_values", describe_missing_values(rules)},
            {"examples", examples_to_json(examples, rules)}};
  Json list = Json::array();
  for (std::size_t index = 0; index <= rules.rules.size(); ++index)
    list.push_back(rule_to_compact_json(
        rules.at(index), rules.provenance ? &rules.provenance->get_reported_metrics().rules[index] : nullptr,
        outcome.task));
  data["rules"] = std::move(list);
  data["ids"] = Json::array();
  for (const Rule& rule : rules.rules) data["ids"].push_back(compute_rule_id(rule, rules.schema));
  if (rules.decision) data["decision"] = decision_to_json(*rules.decision);
  data["verdicts"] = proofs.verdicts;
  if (rules.provenance) data["record"] = provenance_to_json(rules);
  if (rules.provenance && rules.provenance->report_statistics) data["overview"] = report_statistics_to_json(rules);

  std::string script;
  for (const char* name : {"rules.js", "charts.js", "summary.js", "report.js"}) script += embedded_file(name);
  std::string body(embedded_file("report.html"));
  body.insert(body.find("<section id=\"differences\">"), proofs.section);
  return render_page({.title = "Rules for " + outcome.name,
                      .body = body,
                      .data = dump_json(data),
                      .style = std::string(embedded_file("report.css")),
                      .script = std::move(script)});
}

}  // namespace boxwood
