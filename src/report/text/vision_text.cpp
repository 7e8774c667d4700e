#include "report/text/vision_text.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "boxwood/report/text/summary_text.hpp"
#include "boxwood/report/text/text_table.hpp"
#include "boxwood/serialization/rule_text.hpp"
#include "serialization/warning_text.hpp"
#include "vision/lower_rules.hpp"

namespace boxwood::vision {
namespace {

std::string format_class(const Explainer& explainer, double prediction) {
  return format_name(explainer.dataset.target.outcome.format_prediction(prediction));
}

std::string describe_stack(const Explainer& explainer) {
  const StackInput& input = explainer.inputs.front();
  const FeatureMap map = explainer.geometry.list_maps()[input.source];
  return "The stack has a small network for each of " +
         format_count(explainer.geometry.list_maps().size(), "feature map") + " of " + explainer.network +
         ".\nA name such as " + format_name(explainer.rules.schema.features.front().name) + " is how strongly map " +
         std::to_string(map.channel) + " of " + format_name(map.layer->name) + " indicates " +
         format_class(explainer, static_cast<double>(input.output)) + ", from 0 to 1.\nEach row is an image.\n";
}

std::string format_metrics_table(const Explainer& explainer) {
  TextTable table{{{"", "accuracy", "agrees with the network", "fidelity", "constant prediction"},
                   {"the network", format_percent(explainer.network_accuracy), "", "", ""}},
                  {0}};
  const auto add_rows = [&](const std::string& name, const SurrogateMetrics& metrics) {
    table.rows.push_back(
        {name, format_percent(metrics.model_accuracy), format_percent(metrics.model_agreement), "", ""});
    table.rows.push_back({"  its " + format_count(metrics.rule_count, "rule"), format_percent(metrics.rule_accuracy),
                          format_percent(metrics.rule_agreement), format_percent(metrics.fidelity),
                          format_percent(metrics.constant_fidelity)});
  };
  add_rows("the stack", explainer.stack);
  if (explainer.dct) add_rows("all maps after a DCT", *explainer.dct);
  if (explainer.pixels) add_rows("the squares' pixels", *explainer.pixels);
  return table.to_text();
}

std::string format_coverage(const RuleMetrics& metrics, const std::string& agreement_phrase) {
  if (!metrics.compute_agreement()) return "covers none of the test images";
  return "covers " + format_count(metrics.covered_count, "test image") + "; " + agreement_phrase + " on " +
         format_percent(*metrics.compute_agreement()) + " of them";
}

/// Uses the minimum number of digits at which the rounded value still satisfies `condition`.
std::string format_activation(double value, const Condition& condition) {
  for (int digits = 3; digits < 17; ++digits) {
    const double rounded = round_to_digits(value, digits);
    if (condition.holds(rounded)) return format_round_trip(rounded);
  }
  return format_round_trip(value);
}

std::string format_span(const PixelRange& span) {
  return std::to_string(span.begin) + " to " + std::to_string(span.end - 1);
}

std::string describe_lower_rule(const ConditionExplanation& reason) {
  if (reason.lower_rule_count == 0)
    return "No short rule on this map's cells describes the condition, so it has no squares.";
  if (!reason.fired_rule_metrics) {
    return "Of its " + format_count(reason.lower_rule_count, "lower rule") +
           ", none fires here, so the condition has no squares.";
  }
  return "This lower rule (of " + format_count(reason.lower_rule_count) + ") " +
         format_coverage(*reason.fired_rule_metrics, "the condition holds") + ".";
}

ExplanationStrings::ReasonStrings build_reason_strings(const Explainer& explainer, const ConditionExplanation& reason) {
  const FeatureMap map = explainer.geometry.list_maps()[reason.map];
  const auto output = static_cast<double>(explainer.inputs[reason.condition.feature].output);
  ExplanationStrings::ReasonStrings reason_strings{
      .condition = format_conditions({{reason.condition}}, explainer.rules.schema),
      .source = "Map " + std::to_string(map.channel) + " of " + format_name(map.layer->name) + " gives " +
                format_class(explainer, output) + " " + format_activation(reason.value, reason.condition) +
                (reason.example ? " in the clearest training image." : "."),
      .note = describe_lower_rule(reason)};
  for (const CellCondition& cell_condition : reason.cell_conditions) {
    reason_strings.cell_conditions.push_back({cell_condition.cell + " " +
                                                  std::string(get_op_name(cell_condition.condition.op)) + " " +
                                                  format_round_trip(cell_condition.condition.threshold),
                                              "x " + format_span(cell_condition.receptive_field.columns) + ", y " +
                                                  format_span(cell_condition.receptive_field.rows)});
  }
  return reason_strings;
}

}  // namespace

std::string format_explainer(const Explainer& explainer) {
  const ImageDataset& dataset = explainer.dataset;
  std::string text = "Rules for the stack. The first that fires decides.\n" + describe_stack(explainer) + "\n" +
                     format_rules(explainer.rules) + "\nSize: " + format_count(explainer.stack.rule_count, "rule") +
                     ", " + format_count(explainer.stack.condition_count, "condition") + "\n\nOn " +
                     format_count(dataset.test.size(), dataset.test_supplied ? "test image" : "image") +
                     (dataset.test_supplied ? ":\n" : " held out:\n") + format_metrics_table(explainer) +
                     "Fidelity is how often the rules alone match the prediction of the model in the line above.\n";
  for (const std::string& warning : collect_warnings(explainer.rules)) text += "\nWarning: " + warning + "\n";
  return text;
}

ExplanationStrings build_explanation_strings(const Explainer& explainer, const ImageExplanation& explanation,
                                             const std::optional<ExplainedImage>& image) {
  const RuleSet& rules = explainer.rules;
  const Rule& rule = rules.at(explanation.rule);
  const bool is_otherwise = explanation.rule == rules.rules.size();
  const std::string prediction = format_class(explainer, rule.prediction);
  const std::string number = std::to_string(explanation.rule + 1);
  Rule displayed_rule;
  ExplanationStrings strings;
  for (const ConditionExplanation& reason : explanation.conditions) {
    displayed_rule.conditions.push_back(reason.condition);
    strings.reasons.push_back(build_reason_strings(explainer, reason));
  }
  const std::string conditions = format_conditions(displayed_rule, rules.schema);
  strings.rule = "if " + conditions + " then " + prediction;
  if (is_otherwise) strings.rule = rules.rules.empty() ? "there are no rules" : "no rule can fire while " + conditions;
  strings.rule_metrics =
      (is_otherwise ? "\"Otherwise\" " : "The rule ") +
      format_coverage(rules.provenance->get_reported_metrics().rules[explanation.rule], "the stack agrees") + ".";
  strings.legend =
      "Each square is the receptive field of one feature map cell. Green: the cell must respond strongly. Red: weakly.";
  strings.scope = "The rules describe a stack of small networks that reads the feature maps of " + explainer.network +
                  ", and not that network itself. They match its prediction on " +
                  format_percent(explainer.stack.rule_agreement) + " of " +
                  format_count(explainer.dataset.test.size(), "test image") + ".";
  if (!image) {
    strings.headline = "Rule " + number + " predicts " + prediction;
    return strings;
  }

  strings.headline = image->name + ": " + prediction + (is_otherwise ? ", as no rule fires" : ", by rule " + number);
  strings.captions = {"The squares of the lower rules that fire",
                      "Grad-CAM: bright where the network's last convolution indicates " +
                          format_class(explainer, image->network_prediction)};
  const auto warn_if_different = [&](const std::string& source_name, double source_prediction) {
    if (source_prediction != rule.prediction)
      strings.warnings.push_back(source_name + " predicts " + format_class(explainer, source_prediction) +
                                 ", which the rules do not explain.");
  };
  warn_if_different("The network", image->network_prediction);
  warn_if_different("The stack", explanation.stack_prediction.value_or(rule.prediction));
  if (strings.warnings.empty()) strings.rule_metrics += " On this image, the stack and the network both agree.";
  return strings;
}

std::string format_image_explanation(const ExplanationStrings& strings, const ImageExplanation& explanation) {
  std::string text = strings.headline + "\n\n  " + strings.rule + "\n  " + strings.rule_metrics + "\n";
  for (const std::string& warning : strings.warnings) text += "\nWarning: " + warning + "\n";
  for (std::size_t index = 0; index < strings.reasons.size(); ++index) {
    const ExplanationStrings::ReasonStrings& reason_strings = strings.reasons[index];
    text += "\n" + reason_strings.condition + "\n  " + reason_strings.source + "\n";
    TextTable table{{{"square", "lower rule", "here", "pixels"}}, {0, 1, 3}};
    for (std::size_t cell_index = 0; cell_index < reason_strings.cell_conditions.size(); ++cell_index) {
      const CellCondition& cell_condition = explanation.conditions[index].cell_conditions[cell_index];
      table.rows.push_back({is_lower_bound_condition(cell_condition.condition) ? "green" : "red",
                            reason_strings.cell_conditions[cell_index].condition,
                            format_activation(cell_condition.value, cell_condition.condition),
                            reason_strings.cell_conditions[cell_index].pixel_range});
    }
    text += (reason_strings.cell_conditions.empty() ? "" : table.to_text()) + "  " + reason_strings.note + "\n";
  }
  return text + "\n" + strings.legend + "\n";
}

}  // namespace boxwood::vision
