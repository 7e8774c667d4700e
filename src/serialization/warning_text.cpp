#include "serialization/warning_text.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "boxwood/metrics/score.hpp"
#include "boxwood/serialization/rule_text.hpp"
#include "extract/methods.hpp"
#include "metrics/compute_metrics.hpp"
#include "rules/learned.hpp"

namespace boxwood {
namespace {

/// The classes with recall below 0.5 and at least `min_row_count` rows, in ascending order of recall.
std::vector<std::size_t> find_low_recall_classes(const RuleSetMetrics& metrics) {
  constexpr double min_row_count = 5;
  const auto compute_recall = [&](std::size_t index) {
    return metrics.classes[index].by_both / metrics.classes[index].by_model;
  };
  std::vector<std::size_t> low_recall_classes;
  for (std::size_t index = 0; index < metrics.classes.size(); ++index) {
    if (metrics.classes[index].by_model >= min_row_count && compute_recall(index) < 0.5)
      low_recall_classes.push_back(index);
  }
  std::ranges::stable_sort(low_recall_classes, {}, compute_recall);
  return low_recall_classes;
}

/// Whether the model is clearly less accurate than random guessing, which suggests swapped class names.
bool is_below_random_baseline(std::optional<double> model_accuracy, const RuleSetMetrics& metrics) {
  if (!model_accuracy || metrics.classes.empty()) return false;
  const auto accuracy = estimate_fraction(*model_accuracy, 1, metrics.effective_row_count.value_or(metrics.row_count));
  return accuracy && accuracy->high < 0.8 / static_cast<double>(metrics.classes.size());
}

}  // namespace

std::vector<std::string> collect_warnings(const RuleSet& rules) {
  if (!rules.provenance) return {};
  std::vector<std::string> warnings = rules.provenance->unmet_targets;
  const RuleSetMetrics& metrics = rules.provenance->get_reported_metrics();
  const Outcome& outcome = rules.schema.outcome;
  const std::vector<std::size_t> low_recall_classes = find_low_recall_classes(metrics);
  const auto add_low_recall_warning = [&](const char* reference_phrase) {
    if (low_recall_classes.empty()) return;
    const ClassMetrics& class_metrics = metrics.classes[low_recall_classes[0]];
    warnings.push_back("The rules find " +
                       (class_metrics.by_both > 0 ? "only " + format_rounded_count(class_metrics.by_both) : "none") +
                       " of the " + format_rounded_count(class_metrics.by_model) +
                       (metrics.effective_row_count ? " weighted" : "") +
                       (rules.provenance->memorized_rows ? " synthetic" : "") + " rows that " + reference_phrase +
                       format_name(outcome.classes[low_recall_classes[0]]) + ".");
    if (low_recall_classes.size() > 1)
      warnings.back() += " They miss most rows of " + format_count(low_recall_classes.size()) + " classes in all.";
  };
  if (is_learned(rules)) {
    add_low_recall_warning("are ");
    return warnings;
  }
  const std::string rule_count_text = format_count(rules.rules.size(), "rule");
  constexpr std::size_t max_readable_rule_count = 50;
  const bool exceeds_baseline = 1 - metrics.fidelity <= 0.5 * (1 - metrics.constant_fidelity);
  if (metrics.fidelity < (outcome.task == Task::regression ? 0.8 : 0.85) || !exceeds_baseline) {
    warnings.push_back("These rules describe the model poorly: with " + rule_count_text + ", fidelity is " +
                       format_score(metrics.fidelity, outcome.task) + ", where a constant prediction has " +
                       format_score(metrics.constant_fidelity, outcome.task) +
                       ". Treat them as a rough approximation.");
  } else if (rules.rules.size() > max_readable_rule_count &&
             get_method_traits(rules.provenance->method).minimizes_size) {
    warnings.push_back("Few rules cannot describe this model so closely: it took " + rule_count_text + ".");
  }
  add_low_recall_warning("the model predicts as ");
  const std::optional<MemorizedRows>& memorized = rules.provenance->memorized_rows;
  const std::optional<double> model_accuracy = memorized ? memorized->model_accuracy : metrics.model_accuracy;
  if (!rules.decision && is_below_random_baseline(model_accuracy, metrics)) {
    warnings.push_back("The model's accuracy is " + format_percent(model_accuracy.value_or(0)) +
                       ", which is worse than guessing. If you named its classes, check their order.");
  }
  if (rules.rules.empty() && rules.provenance->training_metrics.constant_fidelity == 1) {
    warnings.emplace_back(
        "The model makes the same prediction for every training row, so there is nothing for rules to describe.");
  }
  return warnings;
}

}  // namespace boxwood
