#include "report/rule_table.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "boxwood/report/text/summary_text.hpp"
#include "boxwood/report/text/text_table.hpp"
#include "boxwood/serialization/rule_text.hpp"
#include "metrics/compute_metrics.hpp"
#include "report/text/report_sections.hpp"
#include "rules/learned.hpp"
#include "rules/rule_id.hpp"
#include "serialization/missing_values_text.hpp"
#include "serialization/warning_text.hpp"

namespace boxwood {
namespace {

enum class NumberStyle : std::uint8_t { rounded, exact };

/// The rows covered and decided, and the agreement or the RMSE on each.
std::vector<std::string> format_metric_cells(const RuleMetrics& metrics, Task task, NumberStyle style) {
  const bool is_classification = task == Task::classification;
  const auto format_quality = [&](std::optional<double> quality) -> std::string {
    if (!quality) return "";
    if (style == NumberStyle::exact) return format_round_trip(*quality);
    return is_classification ? format_percent(*quality) : format_round_trip(round_to_digits(*quality, 3));
  };
  const auto format_row_count = [&](std::size_t count) {
    return style == NumberStyle::exact ? std::to_string(count) : format_count(count);
  };
  return {format_row_count(metrics.covered_count), format_row_count(metrics.decided_count),
          format_quality(is_classification ? metrics.compute_agreement() : metrics.compute_rmse()),
          format_quality(metrics.compute_decided_quality(task))};
}

/// Adds the rates under a decision policy, the recurrence across seeds, and the rule ids.
void add_review_columns(TextTable& table, const RuleSet& rules, NumberStyle style) {
  const Provenance& record = *rules.provenance;
  const auto add_column = [&](const std::string& heading, const auto& format_cell) {
    table.rows[0].push_back(style == NumberStyle::rounded ? heading : replace_all(heading, " ", "_"));
    for (std::size_t index = 0; index <= rules.rules.size(); ++index)
      table.rows[index + 1].push_back(format_cell(index));
  };
  using RateColumn = std::pair<std::string, std::optional<double> Rates::*>;
  for (const RateColumn& column :
       {RateColumn{"mean score", &Rates::mean_score}, {"observed", &Rates::observed}, {"lift", &Rates::lift}}) {
    if (!rules.decision) break;
    add_column(column.first, [&](std::size_t index) -> std::string {
      Rates single_rate;
      const std::optional<double>& value = single_rate.*column.second =
                                               record.get_reported_metrics().rules[index].rates.*column.second;
      if (!value) return "";
      return style == NumberStyle::rounded ? format_rates(single_rate, *rules.decision)[0].second
                                           : format_round_trip(*value);
    });
  }
  if (record.seed_count > 1)
    add_column("seeds", [&](std::size_t index) {
      return index < rules.rules.size() ? std::to_string(record.recurrence[index]) : "";
    });
  add_column("id", [&](std::size_t index) {
    return index < rules.rules.size() ? compute_rule_id(rules.rules[index], rules.schema) : "";
  });
}

TextTable make_rule_table(const RuleSet& rules, NumberStyle style) {
  const Outcome& outcome = rules.schema.outcome;
  const bool is_rounded = style == NumberStyle::rounded;
  TextTable table{{{"rule", "if", "then"}}, {1, 2}};
  for (const Rule& rule : rules.rules) {
    table.rows.push_back({std::to_string(table.rows.size()), format_conditions(rule, rules.schema),
                          outcome.format_prediction(rule.prediction)});
  }
  table.rows.push_back({is_rounded ? "" : "0", "otherwise", outcome.format_prediction(rules.otherwise.prediction)});
  if (!rules.provenance) return table;

  const bool is_classification = outcome.task == Task::classification;
  const std::string quality = is_classification ? "agreement" : "RMSE";
  table.rows[0].insert(table.rows[0].end(), {"covered", "decided"});
  if (is_rounded) {
    table.rows[0].insert(table.rows[0].end(), {quality, quality + " where it decides"});
  } else {
    table.rows[0].insert(table.rows[0].end(), {is_classification ? "precision" : "typical_error",
                                               is_classification ? "decided_agreement" : "decided_rmse"});
  }
  for (std::size_t index = 0; index <= rules.rules.size(); ++index) {
    std::ranges::move(format_metric_cells(rules.provenance->get_reported_metrics().rules[index], outcome.task, style),
                      std::back_inserter(table.rows[index + 1]));
  }
  add_review_columns(table, rules, style);
  return table;
}

/// The notes below a table of rules.
std::vector<std::string> collect_table_notes(const RuleSet& rules) {
  std::vector<std::string> notes;
  if (const std::string policy = describe_missing_values(rules); !policy.empty()) notes.push_back(policy + ".");
  if (!rules.provenance) return notes;
  const RuleSetMetrics& metrics = rules.provenance->get_reported_metrics();
  const Task task = rules.schema.outcome.task;
  const std::string rows =
      rules.provenance->test_metrics
          ? format_count(metrics.row_count,
                         rules.provenance->test_split == TestSplit::synthetic ? "synthetic row" : "test row")
          : format_count(metrics.row_count, "training row");
  const bool learned = is_learned(rules);
  notes.push_back(
      (learned ? "Metrics are measured against the labels, on " : "Metrics are measured against the model, on ") +
      rows + (metrics.effective_row_count ? ", weighted" : "") + (learned ? ". Accuracy is " : ". Fidelity is ") +
      (task == Task::regression ? "R² " : "") + format_score(metrics.fidelity, task) +
      ", where a constant prediction has " + format_score(metrics.constant_fidelity, task) + ".");
  for (const std::string& warning : collect_warnings(rules)) notes.push_back("Warning: " + warning);
  return notes;
}

}  // namespace

std::string format_rules_csv(const RuleSet& rules) {
  TextTable table = make_rule_table(rules, NumberStyle::exact);
  if (const std::string policy = describe_missing_values(rules); !policy.empty()) {
    for (std::vector<std::string>& row : table.rows) row.emplace_back();
    table.rows.front().back() = "missing_values";
    table.rows.back().back() = policy;
  }
  return table.to_csv();
}

std::string format_rules_markdown(const RuleSet& rules) {
  std::string text = escape_markdown(format_rules_heading(rules)) + "\n\n" +
                     make_rule_table(rules, NumberStyle::rounded).to_markdown();
  for (const std::string& note : collect_table_notes(rules)) text += "\n" + escape_markdown(note) + "\n";
  for (const ReportSection& section : build_report_sections(rules))
    text += "\n" + escape_markdown(section.title + ". " + section.note) + "\n\n" + section.table.to_markdown();
  return text;
}

std::string format_rules_html(const RuleSet& rules) {
  constexpr std::size_t max_shown_rule_count = 200;
  TextTable table = make_rule_table(rules, NumberStyle::rounded);
  std::vector<std::string> notes = collect_table_notes(rules);
  if (rules.rules.size() > max_shown_rule_count) {
    table.rows.erase(table.rows.begin() + 1 + max_shown_rule_count, table.rows.end() - 1);
    notes.insert(notes.begin(), "These are the first " + format_count(max_shown_rule_count) + " of " +
                                    format_count(rules.rules.size(), "rule") + ".");
  }
  TextDocument document;
  document << format_rules_heading(rules) << table;
  for (const std::string& note : notes) document << note << "\n\n";
  if (!rules.provenance) return document.to_html();
  return document.to_html() + "<details><summary>More metrics</summary>\n" +
         build_metrics_document(rules, Frontend::is_python).to_html() + "</details>\n";
}

}  // namespace boxwood
