#include "report/text/evaluation_text.hpp"

#include <array>
#include <cmath>
#include <utility>

#include "base/text.hpp"
#include "boxwood/report/text/text_table.hpp"
#include "boxwood/serialization/rule_text.hpp"
#include "metrics/compute_metrics.hpp"
#include "serialization/json.hpp"

namespace boxwood {
namespace {

struct MetricRow {
  FoldMetric metric;
  const char* label;
  const char* heading = nullptr;  ///< of the group that starts here
};

constexpr std::array metric_rows{
    MetricRow{FoldMetric::model_accuracy, "Model accuracy"},
    MetricRow{FoldMetric::fidelity, "  fidelity", "Standalone (the rules alone)"},
    MetricRow{FoldMetric::constant_fidelity, "  fidelity of a constant prediction"},
    MetricRow{FoldMetric::rule_accuracy, "  rule accuracy"},
    MetricRow{FoldMetric::rule_accuracy_when_agreeing, "  accuracy when agreeing"},
    MetricRow{FoldMetric::assisted_fidelity, "  fidelity", "Model-assisted"},
    MetricRow{FoldMetric::assisted_rule_accuracy, "  rule accuracy"},
    MetricRow{FoldMetric::assisted_rule_accuracy_when_agreeing, "  accuracy when agreeing"},
    MetricRow{FoldMetric::uncovered, "Rows with no rule"},
    MetricRow{FoldMetric::conflicting, "Rows with a conflict"},
    MetricRow{FoldMetric::rules, "Rules"},
    MetricRow{FoldMetric::conditions, "Conditions"},
    MetricRow{FoldMetric::conditions_per_rule, "Conditions per rule"},
};

constexpr std::array compared_metric_rows{
    MetricRow{FoldMetric::model_accuracy, "Model accuracy"}, MetricRow{FoldMetric::fidelity, "Standalone fidelity"},
    MetricRow{FoldMetric::rule_accuracy, "Standalone rule accuracy"}, MetricRow{FoldMetric::rules, "Rules"},
    MetricRow{FoldMetric::conditions, "Conditions"}};

bool is_size_metric(FoldMetric metric) { return metric >= FoldMetric::rules; }
bool is_r_squared(FoldMetric metric, Task task) { return task == Task::regression && metric < FoldMetric::uncovered; }

/// A standard deviation or a difference, in the display units of `metric`.
std::string format_metric_delta(double delta, FoldMetric metric, Task task) {
  if (std::isnan(delta)) return "-";
  if (is_r_squared(metric, task)) return format_fixed(delta, 3);
  return format_fixed(is_size_metric(metric) ? delta : 100 * delta, 1);
}

std::string format_summary_cell(const SampleSummary& summary, FoldMetric metric, Task task) {
  if (summary.count == 0) return "-";
  const Task unit = is_r_squared(metric, task) ? Task::regression : Task::classification;
  return (is_size_metric(metric) ? format_fixed(summary.mean, 1) : format_score(summary.mean, unit)) + " (" +
         format_metric_delta(summary.standard_deviation, metric, task) + ")";
}

std::string format_p_value(double p) {
  if (std::isnan(p)) return "-";
  return p < 0.0001 ? "< 0.0001" : format_fixed(p, 4);
}

bool is_measured(const Evaluation& evaluation, FoldMetric metric) {
  return std::ranges::any_of(evaluation.experiments,
                             [&](const ExperimentResult& experiment) { return experiment.summary[metric].count > 0; });
}

bool has_unmet_target(const FoldMetrics& fold) { return !fold.rules.provenance.value().unmet_targets.empty(); }

std::string format_unmet_targets(const ExperimentResult& experiment) {
  const auto first = std::ranges::find_if(experiment.folds, has_unmet_target);
  if (first == experiment.folds.end()) return "";
  return "Warning: " + quote(experiment.name) + " missed a target in " +
         format_count(static_cast<std::size_t>(std::ranges::count_if(experiment.folds, has_unmet_target))) + " of " +
         format_count(experiment.folds.size(), "fold") + ". " + first->rules.provenance.value().unmet_targets.front() +
         "\n";
}

std::string format_metric_table(const Evaluation& evaluation) {
  std::vector<std::vector<std::string>> cells{{""}};
  for (const ExperimentResult& experiment : evaluation.experiments) cells[0].push_back(experiment.name);
  const char* heading = nullptr;
  for (const MetricRow& metric_row : metric_rows) {
    if (metric_row.heading != nullptr || metric_row.label[0] != ' ') heading = metric_row.heading;
    if (!is_measured(evaluation, metric_row.metric)) continue;
    if (heading != nullptr) cells.push_back({std::exchange(heading, nullptr)});
    cells.push_back({metric_row.label});
    for (const ExperimentResult& experiment : evaluation.experiments)
      cells.back().push_back(
          format_summary_cell(experiment.summary[metric_row.metric], metric_row.metric, evaluation.task));
  }
  return TextTable{cells, {0}}.to_text();
}

std::string format_significance_tests(const Evaluation& evaluation) {
  std::vector<std::vector<std::string>> cells{{"", "difference", "p (corrected t-test)"}};
  for (const MetricRow& metric_row : compared_metric_rows) {
    const PairedComparison comparison = evaluation.compare_experiments(metric_row.metric);
    if (std::isnan(comparison.difference)) continue;
    cells.push_back({metric_row.label,
                     (comparison.difference > 0 ? "+" : "") +
                         format_metric_delta(comparison.difference, metric_row.metric, evaluation.task),
                     format_p_value(comparison.corrected.p_value)});
  }
  return "\n" + quote(evaluation.experiments[evaluation.candidate_index].name) + " against " +
         (evaluation.candidate_index > 0 ? "the most accurate single set, " : "") +
         quote(evaluation.experiments[evaluation.baseline_index].name) + ":\n" + TextTable{cells, {0}}.to_text();
}

template <class GetValue>
Json map_metrics_to_json(const GetValue& get_value) {
  Json json;
  for (std::size_t index = 0; index < fold_metric_names.size(); ++index)
    json[fold_metric_names[index]] = get_value(static_cast<FoldMetric>(index));
  return json;
}

Json experiment_to_json(const ExperimentResult& experiment) {
  Json folds = Json::array();
  for (const FoldMetrics& fold : experiment.folds)
    folds.push_back(map_metrics_to_json([&](FoldMetric metric) { return fold.metrics[metric]; }));
  return {{"name", experiment.name},
          {"summary", map_metrics_to_json([&](FoldMetric metric) { return experiment.summary[metric].mean; })},
          {"deviation",
           map_metrics_to_json([&](FoldMetric metric) { return experiment.summary[metric].standard_deviation; })},
          {"folds_with_shortfalls", std::ranges::count_if(experiment.folds, has_unmet_target)},
          {"folds", std::move(folds)}};
}

}  // namespace

std::string format_evaluation(const Evaluation& evaluation) {
  const FoldOptions& options = evaluation.options;
  const bool is_repeated = options.repeats > 1;
  std::string text = (is_repeated ? format_count(options.repeats) + " x " : "") + format_count(options.folds) +
                     "-fold cross-validation on " + format_count(evaluation.row_count, "row") +
                     ". Mean on the test rows (standard deviation over " + (is_repeated ? "repeats" : "folds") +
                     "), by learner and method:\n\n" + format_metric_table(evaluation) + "\n";
  if (evaluation.task == Task::regression) text += "Accuracy and fidelity are R².\n";
  if (is_measured(evaluation, FoldMetric::assisted_fidelity))
    text += "Model-assisted scoring uses the model wherever no rule fires or rules conflict, so it is optimistic.\n";
  for (const ExperimentResult& experiment : evaluation.experiments) text += format_unmet_targets(experiment);
  if (evaluation.candidate_index > 0)
    text += "The vote's model is the three rule sets together, and its rules are that vote, simplified.\n";
  return evaluation.experiments.size() > 1 ? text + format_significance_tests(evaluation) : text;
}

std::string evaluation_to_json(const Evaluation& evaluation) {
  Json experiments = Json::array();
  for (const ExperimentResult& experiment : evaluation.experiments)
    experiments.push_back(experiment_to_json(experiment));
  Json document{{"rows", evaluation.row_count},
                {"folds", evaluation.options.folds},
                {"repeats", evaluation.options.repeats},
                {"seed", evaluation.options.seed},
                {"summary", experiments[evaluation.candidate_index]["summary"]},
                {"setups", std::move(experiments)}};
  if (evaluation.experiments.size() > 1) {
    document["comparison"] = {{"first", evaluation.experiments[evaluation.candidate_index].name},
                              {"second", evaluation.experiments[evaluation.baseline_index].name},
                              {"measures", map_metrics_to_json([&](FoldMetric metric) {
                                 const auto [difference, welch, wilcoxon, corrected] =
                                     evaluation.compare_experiments(metric);
                                 return Json{{"difference", difference},
                                             {"welch_t", welch.statistic},
                                             {"welch_p", welch.p_value},
                                             {"wilcoxon_w", wilcoxon.statistic},
                                             {"wilcoxon_p", wilcoxon.p_value}};
                               })},
                              {"corrected", map_metrics_to_json([&](FoldMetric metric) {
                                 const HypothesisTestResult result = evaluation.compare_experiments(metric).corrected;
                                 return Json{{"t", result.statistic}, {"p", result.p_value}};
                               })}};
  }
  return document.dump(1) + "\n";
}

std::vector<RuleActivation> collect_activations(const Evaluation& evaluation) {
  std::vector<RuleActivation> activations;
  const std::size_t folds = evaluation.options.folds;
  for (const ExperimentResult& experiment : evaluation.experiments) {
    for (std::size_t job = 0; job < experiment.folds.size(); ++job) {
      const RuleSet& rules = experiment.folds[job].rules;
      for (std::size_t index = 0; index < rules.rules.size(); ++index) {
        const RuleMetrics& metrics = rules.provenance.value().get_reported_metrics().rules.at(index);
        activations.push_back({experiment.name, 1 + (job / folds), 1 + (job % folds), 1 + index,
                               format_conditions(rules.rules[index], rules.schema),
                               rules.schema.outcome.format_prediction(rules.rules[index].prediction),
                               metrics.covered_count});
        if (evaluation.task == Task::regression) continue;
        activations.back().agreeing = metrics.agreeing_weight;
        activations.back().correct = experiment.folds[job].correct_counts.at(index);
      }
    }
  }
  return activations;
}

std::string activations_to_csv(const Evaluation& evaluation) {
  const auto format_optional_count = [](std::optional<std::size_t> value) {
    return value ? std::to_string(*value) : "";
  };
  TextTable table{{{"setup", "repeat", "fold", "rule", "if", "then", "covered", "agreeing", "correct"}}};
  for (const RuleActivation& row : collect_activations(evaluation)) {
    table.rows.push_back({row.experiment, format_optional_count(row.repeat), format_optional_count(row.fold),
                          format_optional_count(row.rule), row.conditions, row.prediction,
                          format_optional_count(row.covered), format_optional_count(row.agreeing),
                          format_optional_count(row.correct)});
  }
  return table.to_csv();
}

}  // namespace boxwood
