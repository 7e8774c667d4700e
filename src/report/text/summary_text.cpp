#include "boxwood/report/text/summary_text.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "boxwood/metrics/score.hpp"
#include "boxwood/report/text/text_table.hpp"
#include "boxwood/serialization/rule_text.hpp"
#include "extract/methods.hpp"
#include "metrics/compute_metrics.hpp"
#include "report/text/report_sections.hpp"
#include "rules/learned.hpp"
#include "serialization/warning_text.hpp"

namespace boxwood {
namespace {

std::string format_ratio(double numerator, double denominator) {
  return denominator == 0 ? "-" : format_percent(numerator / denominator);
}

std::string format_rows_heading(const Provenance& provenance) {
  const std::size_t rows = provenance.get_reported_metrics().row_count;
  const std::string suffix = provenance.get_reported_metrics().effective_row_count ? ", weighted:\n" : ":\n";
  if (provenance.test_split == TestSplit::synthetic) {
    return "The model appears to have been trained on the rows given, so they would misstate its behavior on new "
           "rows.\n"
           "On " +
           format_count(rows, "synthetic row") + " near them" +
           (provenance.test_period.empty() ? "" : " (" + provenance.test_period + ")") + suffix;
  }
  if (provenance.test_split == TestSplit::supplied)
    return "On the " + format_count(rows, "test row") + " supplied" + suffix;
  if (provenance.test_split != TestSplit::none) {
    return "On " + format_count(rows, "test row") +
           (provenance.test_period.empty() ? "" : " (" + provenance.test_period + ")") +
           ", held out before the search" + suffix;
  }
  if (get_method_traits(provenance.method).is_exact) return "On all " + format_count(rows, "row") + suffix;
  return "On the " + format_count(rows, "training row") + " (none was held out, so new rows may do worse)" + suffix;
}

std::string format_fidelity_and_accuracy(const Provenance& provenance, Task task) {
  const RuleSetMetrics& metrics = provenance.get_reported_metrics();
  const std::string unit = task == Task::regression ? "R² " : "";
  std::string text = "  Fidelity to the model: " + unit + format_score(metrics.fidelity, task) +
                     " (a constant prediction: " + format_score(metrics.constant_fidelity, task) + ")\n";
  if (!metrics.rule_accuracy) return text;
  text += "  Accuracy";
  if (provenance.memorized_rows) {
    text += " on " + format_count(provenance.memorized_rows->row_count,
                                  provenance.memorized_rows->is_held_out ? "held-out real row" : "real row");
  }
  text += ": rules " + unit + format_score(*metrics.rule_accuracy, task);
  if (metrics.model_accuracy) text += ", model " + unit + format_score(*metrics.model_accuracy, task);
  if (metrics.constant_accuracy) text += ", majority class " + format_percent(*metrics.constant_accuracy);
  if (provenance.memorized_rows)
    return text + "\n  The model's own accuracy cannot be measured on its training rows.\n";
  return text + (provenance.may_overlap_model_training ? " (the model's is too high if it was trained on these rows)\n"
                                                       : "\n");
}

std::string format_learned_accuracy(const RuleSetMetrics& metrics, Task task) {
  return std::string("  Accuracy: ") + (task == Task::regression ? "R² " : "") + format_score(metrics.fidelity, task) +
         " (a constant prediction: " + format_score(metrics.constant_fidelity, task) + ")\n";
}

TextDocument format_class_metrics(const RuleSetMetrics& metrics, const Outcome& outcome, const char* reference) {
  if (metrics.classes.empty()) return {};
  TextTable table{{{reference, metrics.effective_row_count ? "weighted rows" : "rows", "precision", "recall"}}, {0}};
  for (std::size_t index = 0; index < metrics.classes.size(); ++index) {
    const ClassMetrics& class_metrics = metrics.classes[index];
    table.rows.push_back({format_name(outcome.classes[index]), format_rounded_count(class_metrics.by_model),
                          format_ratio(class_metrics.by_both, class_metrics.by_rules),
                          format_ratio(class_metrics.by_both, class_metrics.by_model)});
  }
  return TextDocument() << "\n" << table;
}

std::string format_size_option(const PathPoint& point, bool is_python) {
  if (point.is_chosen) return "(shown above)";
  if (point.price > 0) return (is_python ? "price=" : "--price ") + format_round_trip(point.price);
  return (is_python ? "near max_rules=" : "near --max-rules ") + std::to_string(point.rule_count);
}

TextDocument format_other_sizes(const std::vector<PathPoint>& path, Task task, Frontend frontend) {
  if (path.size() < 2) return {};
  constexpr std::ptrdiff_t neighbor_count = 3;
  const std::ptrdiff_t chosen = std::ranges::find(path, true, &PathPoint::is_chosen) - path.begin();
  const bool is_python = frontend == Frontend::is_python;
  TextTable table{{{"rules", "conditions", "fidelity", "option"}}, {3}};
  for (auto index = std::max<std::ptrdiff_t>(chosen - neighbor_count, 0);
       index < std::min(chosen + neighbor_count + 1, std::ssize(path)); ++index) {
    const PathPoint& point = path[static_cast<std::size_t>(index)];
    table.rows.push_back({format_count(point.rule_count), format_count(point.condition_count),
                          format_score(point.fidelity, task), format_size_option(point, is_python)});
  }
  return TextDocument() << "\nOther sizes, on the same rows:\n"
                        << table << "  For any other size, use "
                        << (is_python ? "max_rules= or fidelity=" : "--max-rules or --fidelity") << ".\n";
}

}  // namespace

TextDocument build_metrics_document(const RuleSet& rules, Frontend frontend) {
  const Outcome& outcome = rules.schema.outcome;
  TextDocument document;
  document << "Size: " + format_count(rules.rules.size(), "rule") + ", " +
                  format_count(count_conditions(rules.rules), "condition") + "\n";
  if (!rules.provenance) return document;

  const Provenance& provenance = *rules.provenance;
  const bool learned = is_learned(rules);
  document << "\n" + format_rows_heading(provenance)
           << (learned ? format_learned_accuracy(provenance.get_reported_metrics(), outcome.task)
                       : format_fidelity_and_accuracy(provenance, outcome.task))
           << format_class_metrics(provenance.get_reported_metrics(), outcome,
                                   learned ? "label" : "model's prediction");
  for (const ReportSection& section : build_report_sections(rules)) document << section.to_document();
  return document << format_other_sizes(provenance.path, outcome.task, frontend);
}

std::string format_summary(const RuleSet& rules, Frontend frontend) {
  std::string text = format_rules_heading(rules) + "\n\n" + format_rules(rules) + "\n" +
                     build_metrics_document(rules, frontend).to_text();
  for (const std::string& warning : collect_warnings(rules)) text += "\nWarning: " + warning + "\n";
  return text;
}

}  // namespace boxwood
