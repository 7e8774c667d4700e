#include "boxwood/report/text/score_text.hpp"

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "boxwood/report/text/text_table.hpp"
#include "boxwood/serialization/rule_text.hpp"
#include "metrics/compute_metrics.hpp"
#include "metrics/segments.hpp"
#include "report/text/report_sections.hpp"
#include "rules/rule_id.hpp"
#include "serialization/rule_json.hpp"

namespace boxwood {
namespace {

/// Metrics against the labels or against the model, with their JSON key and display strings.
struct LabeledComparison {
  const AgreementMetrics& metrics;
  std::string key;
  std::string heading;
  std::string reference;  ///< the heading of the class column
};

std::vector<LabeledComparison> collect_comparisons(const ScoreReport& score) {
  const bool is_classification = score.outcome.task == Task::classification;
  std::vector<LabeledComparison> comparisons;
  if (score.accuracy)
    comparisons.push_back(
        {*score.accuracy, is_classification ? "accuracy" : "error", is_classification ? "Accuracy" : "RMSE", "label"});
  if (score.fidelity) {
    comparisons.push_back({*score.fidelity, is_classification ? "fidelity" : "error_to_model",
                           is_classification ? "Fidelity to the model" : "RMSE against the model",
                           "model's prediction"});
  }
  return comparisons;
}

std::string format_score_metric(double value, Task task) {
  return task == Task::classification ? format_percent(value) : format_round_trip(round_to_digits(value, 3));
}

std::string format_estimate(const std::optional<Estimate>& estimate, Task task) {
  if (!estimate) return "-";
  if (std::isinf(estimate->high)) return format_score_metric(estimate->value, task);
  return format_score_metric(estimate->value, task) + " (" + format_score_metric(estimate->low, task) + " to " +
         format_score_metric(estimate->high, task) + ")";
}

TextTable build_rule_table(const ScoreReport& score, const RuleSet& rules) {
  const std::vector<LabeledComparison> comparisons = collect_comparisons(score);
  TextTable table{{{"rule", "covered", "decided"}}};
  for (const LabeledComparison& comparison : comparisons) {
    const char* rmse_heading = comparison.key == "error" ? "RMSE" : "RMSE to model";
    table.rows[0].push_back(score.outcome.task == Task::regression ? rmse_heading : comparison.key);
  }
  const auto format_rule_rates = [&](std::size_t index) {
    return score.decision ? format_rates(score.rates[index], *score.decision) : decltype(format_rates({}, {})){};
  };
  const auto rate_columns = format_rule_rates(
      static_cast<std::size_t>(std::ranges::max_element(score.decided_fractions) - score.decided_fractions.begin()));
  for (const auto& [name, metric] : rate_columns) table.rows[0].push_back(name);
  table.left_aligned_columns = {table.rows[0].size(), table.rows[0].size() + 1};
  table.rows[0].insert(table.rows[0].end(), {"then", "if"});
  for (std::size_t index = 0; index <= rules.rules.size(); ++index) {
    const bool is_rule = index < rules.rules.size();
    auto& row = table.rows.emplace_back(std::vector{is_rule ? std::to_string(index + 1) : "otherwise",
                                                    format_count(score.covered_counts[index]),
                                                    format_count(score.decided_counts[index])});
    for (const LabeledComparison& comparison : comparisons)
      row.push_back(format_estimate(comparison.metrics.on_decided[index], score.outcome.task));
    const std::size_t column_count = row.size() + rate_columns.size();
    for (const auto& [name, metric] : format_rule_rates(index)) row.push_back(metric);
    row.resize(column_count, "-");
    row.push_back(format_name(score.outcome.format_prediction(rules.at(index).prediction)));
    row.push_back(is_rule ? format_conditions(rules.rules[index], rules.schema) : "");
  }
  return table;
}

/// The numbers of the rules that cover no row or, if `shadowed`, cover some and decide none.
std::vector<std::size_t> find_unused_rules(const ScoreReport& score, bool shadowed) {
  std::vector<std::size_t> numbers;
  for (std::size_t index = 0; index + 1 < score.covered_counts.size(); ++index) {
    if (score.decided_counts[index] == 0 && (score.covered_counts[index] > 0) == shadowed) numbers.push_back(index + 1);
  }
  return numbers;
}

std::string format_rule_numbers(const std::string& prefix, const std::vector<std::size_t>& numbers) {
  std::vector<std::string> texts(numbers.size());
  std::ranges::transform(numbers, texts.begin(), [](std::size_t number) { return std::to_string(number); });
  return texts.empty() ? "" : "\n" + prefix + ": " + join(texts) + "\n";
}

TextDocument format_overall_metrics(const LabeledComparison& comparison, const Outcome& outcome, bool is_weighted) {
  const AgreementMetrics& metrics = comparison.metrics;
  const std::string text = "\n" + comparison.heading + ": " + format_estimate(metrics.overall, outcome.task) +
                           "; a constant prediction: " + format_score_metric(metrics.constant, outcome.task);
  if (outcome.task == Task::regression)
    return TextDocument() << text + "; R² " + format_score(metrics.r_squared, outcome.task) + "\n";

  constexpr std::size_t max_matrix_class_count = 30;
  const bool has_matrix = outcome.classes.size() <= max_matrix_class_count;
  TextTable table{{{comparison.reference, is_weighted ? "weighted rows" : "rows", "precision", "recall"}}, {0}};
  for (std::size_t index = 0; index < outcome.classes.size(); ++index) {
    if (has_matrix) table.rows[0].push_back("as " + format_name(outcome.classes[index]));
    auto& row = table.rows.emplace_back(std::vector{format_name(outcome.classes[index]),
                                                    format_rounded_count(metrics.compute_class_weight(index)),
                                                    format_estimate(metrics.precisions[index], outcome.task),
                                                    format_estimate(metrics.recalls[index], outcome.task)});
    for (std::size_t predicted_class = 0; has_matrix && predicted_class < outcome.classes.size(); ++predicted_class)
      row.push_back(format_rounded_count(metrics.confusion[index][predicted_class]));
  }
  return TextDocument() << text + "\n"
                        << table << (has_matrix ? "" : "  The confusion matrix is in the JSON output.\n");
}

void add_estimate(Json& json, const std::string& key, const std::optional<Estimate>& estimate) {
  json[key] = estimate ? Json(estimate->value) : Json();
  json[key + "_low"] = estimate ? Json(estimate->low) : Json();
  json[key + "_high"] = estimate ? Json(estimate->high) : Json();
}

Json overall_metrics_to_json(const LabeledComparison& comparison, const Outcome& outcome) {
  Json json{{"constant", comparison.metrics.constant}};
  add_estimate(json, comparison.key, comparison.metrics.overall);
  if (outcome.task == Task::regression) return json;
  for (const std::vector<double>& row : comparison.metrics.confusion) {
    Json& cells = json["confusion"].emplace_back(Json::array());
    for (const double rows : row) cells.push_back(weighted_count_to_json(rows));
  }
  for (std::size_t index = 0; index < outcome.classes.size(); ++index) {
    Json entry{{"class", prediction_to_json(outcome, static_cast<double>(index))},
               {"rows", weighted_count_to_json(comparison.metrics.compute_class_weight(index))}};
    add_estimate(entry, "precision", comparison.metrics.precisions[index]);
    add_estimate(entry, "recall", comparison.metrics.recalls[index]);
    json["classes"].push_back(std::move(entry));
  }
  return json;
}

/// For a small rule set, the fraction of each segment that each rule decides, and its hit rate there.
TextDocument format_rules_by_segment(const ScoreReport& score, const RuleSet& rules) {
  constexpr std::size_t max_rule_count = 12;
  if (score.segments.empty() || rules.rules.empty() || rules.rules.size() > max_rule_count) return {};
  ReportSection section{"The fraction of rows that each rule decides", "", {{{""}}, {0}}};
  for (std::size_t index = 0; index < rules.rules.size(); ++index)
    section.table.rows[0].push_back("rule " + std::to_string(index + 1));
  for (const Segment& segment : score.segments) {
    auto& row = section.table.rows.emplace_back(std::vector{format_name(segment.value)});
    for (std::size_t index = 0; index < rules.rules.size(); ++index) {
      const std::optional<double> hit_rate = segment.hit_rates[index];
      row.push_back(format_percent(segment.decided_fractions[index]) +
                    (hit_rate ? " (" + format_percent(*hit_rate) + ")" : ""));
      if (hit_rate)
        section.note = find_flagged_class(rules) ? "In brackets: the true rate among those rows."
                                                 : "In brackets: its accuracy there.";
    }
  }
  return section.to_document();
}

Json segments_to_json(const ScoreReport& score) {
  Json list = Json::array();
  for (const Segment& segment : score.segments) {
    Json& json = list.emplace_back(segment_to_json(segment));
    json["shares_decided"] = segment.decided_fractions;
    for (const std::optional<double> hit_rate : segment.hit_rates)
      json["hit_rates"].push_back(optional_to_json(hit_rate));
  }
  return list;
}

}  // namespace

TextDocument build_score_document(const ScoreReport& score, RuleSet rules) {
  rules.decision = score.decision;
  const std::vector<LabeledComparison> comparisons = collect_comparisons(score);
  TextDocument document;
  document << format_count(rules.rules.size(), "rule") + " on " + format_count(score.row_count, "row") +
                  (score.is_weighted ? "; row counts are unweighted, and all other metrics are weighted." : ".");
  if (score.rows_without_prediction > 0)
    document << " Left out: " + format_count(score.rows_without_prediction, "row") + " without a prediction.";
  if (!comparisons.empty()) document << " A rule's metrics are for the rows that it decides, with 95% intervals.";
  if (score.decision) document << "\n" + format_decision(*score.decision);
  document << "\n\n"
           << build_rule_table(score, rules)
           << format_rule_numbers("Rules that never fire", find_unused_rules(score, false))
           << format_rule_numbers("Rules that fire only where an earlier one decides", find_unused_rules(score, true));
  for (const LabeledComparison& comparison : comparisons)
    document << format_overall_metrics(comparison, score.outcome, score.is_weighted);
  for (const ReportSection& section : build_segment_sections(score.segments, rules)) document << section.to_document();
  return document << format_rules_by_segment(score, rules);
}

std::string score_to_json(const ScoreReport& score, const RuleSet& rules) {
  const std::vector<LabeledComparison> comparisons = collect_comparisons(score);
  const auto get_overall_metric = [&](const std::optional<AgreementMetrics>& metrics) {
    if (!metrics) return Json();
    return Json(score.outcome.task == Task::regression ? metrics->r_squared : metrics->overall.value);
  };
  Json document{{"summary",
                 {{"rules", rules.rules.size()},
                  {"conditions", count_conditions(rules.rules)},
                  {"rows", score.row_count},
                  {"rows_without_prediction", score.rows_without_prediction},
                  {"fidelity", get_overall_metric(score.fidelity)},
                  {"rule_accuracy", get_overall_metric(score.accuracy)},
                  {"model_accuracy", score.model_accuracy ? Json(*score.model_accuracy) : Json()},
                  {"never_fire", find_unused_rules(score, false)},
                  {"never_decide", find_unused_rules(score, true)}}}};
  if (score.decision) document["decision"] = decision_to_json(*score.decision);
  if (!score.segments.empty()) document["segments"] = segments_to_json(score);
  for (const LabeledComparison& comparison : comparisons)
    document[comparison.reference == "label" ? "against_target" : "against_model"] =
        overall_metrics_to_json(comparison, score.outcome);
  for (std::size_t index = 0; index <= rules.rules.size(); ++index) {
    const bool is_rule = index < rules.rules.size();
    Json entry{{"rule", is_rule ? index + 1 : 0},
               {"if", is_rule ? format_conditions(rules.rules[index], rules.schema) : "otherwise"},
               {"then", prediction_to_json(score.outcome, rules.at(index).prediction)},
               {"covered", score.covered_counts[index]},
               {"decided", score.decided_counts[index]},
               {"share_decided", score.decided_fractions[index]},
               {"id", is_rule ? Json(compute_rule_id(rules.rules[index], rules.schema)) : Json()}};
    if (score.decision) add_rates(entry, score.rates[index]);
    for (const LabeledComparison& comparison : comparisons) {
      add_estimate(entry, comparison.key, comparison.metrics.on_decided[index]);
      add_estimate(entry, comparison.key + "_alone", comparison.metrics.on_covered[index]);
    }
    document["rules"].push_back(std::move(entry));
  }
  return dump_json(document, 1) + "\n";
}

}  // namespace boxwood
