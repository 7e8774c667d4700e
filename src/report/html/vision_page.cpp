#include "report/html/vision_page.hpp"

#include <utility>

#include "report/html/page.hpp"
#include "serialization/rule_json.hpp"
#include "vision/lower_rules.hpp"

namespace boxwood::vision {
namespace {

Json cell_condition_to_json(const CellCondition& cell_condition,
                            const ExplanationStrings::CellConditionStrings& strings) {
  const auto& [rows, columns] = cell_condition.receptive_field;
  return {{"text", strings.condition},
          {"cell", cell_condition.cell},
          {"op", get_op_name(cell_condition.condition.op)},
          {"threshold", cell_condition.condition.threshold},
          {"value", cell_condition.value},
          {"colour", is_lower_bound_condition(cell_condition.condition) ? "green" : "red"},
          {"box", {columns.begin, rows.begin, columns.end, rows.end}},
          {"place", strings.pixel_range},
          {"clearest", cell_condition.top_examples},
          {"opposite", cell_condition.counterexamples}};
}

Json reason_to_json(const Explainer& explainer, const ConditionExplanation& reason,
                    const ExplanationStrings::ReasonStrings& strings) {
  const FeatureMap map = explainer.geometry.list_maps()[reason.map];
  Json cell_conditions = Json::array();
  for (std::size_t index = 0; index < reason.cell_conditions.size(); ++index)
    cell_conditions.push_back(cell_condition_to_json(reason.cell_conditions[index], strings.cell_conditions[index]));
  return {{"text", strings.condition},
          {"feature", explainer.rules.schema.features[reason.condition.feature].name},
          {"op", get_op_name(reason.condition.op)},
          {"threshold", reason.condition.threshold},
          {"value", reason.value},
          {"layer", map.layer->name},
          {"map", map.channel},
          {"source", strings.source},
          {"example", reason.example ? Json(*reason.example) : Json()},
          {"lower_rules", reason.lower_rule_count},
          {"lower_fidelity", reason.lower_metrics.fidelity},
          {"lower_constant_fidelity", reason.lower_metrics.constant_fidelity},
          {"lower_precision",
           optional_to_json(reason.fired_rule_metrics ? reason.fired_rule_metrics->compute_agreement() : std::nullopt)},
          {"note", strings.note},
          {"squares", std::move(cell_conditions)}};
}

Json build_explanation_json(const Explainer& explainer, const ImageExplanation& explanation,
                            const std::optional<ExplainedImage>& image) {
  const ExplanationStrings strings = build_explanation_strings(explainer, explanation, image);
  const auto get_class_name = [&](double prediction) {
    return explainer.dataset.target.outcome.format_prediction(prediction);
  };
  Json reasons = Json::array();
  for (std::size_t index = 0; index < explanation.conditions.size(); ++index)
    reasons.push_back(reason_to_json(explainer, explanation.conditions[index], strings.reasons[index]));
  return {{"headline", strings.headline},
          {"prediction", get_class_name(explainer.rules.at(explanation.rule).prediction)},
          {"rule", explanation.rule < explainer.rules.rules.size() ? Json(explanation.rule + 1) : Json()},
          {"stack", explanation.stack_prediction ? Json(get_class_name(*explanation.stack_prediction)) : Json()},
          {"network", image ? Json(get_class_name(image->network_prediction)) : Json()},
          {"text", strings.rule},
          {"note", strings.rule_metrics},
          {"cautions", strings.warnings},
          {"captions", strings.captions},
          {"legend", strings.legend},
          {"scope", strings.scope},
          {"width", explainer.geometry.width},
          {"height", explainer.geometry.height},
          {"conditions", std::move(reasons)}};
}

}  // namespace

std::string explanation_to_json(const Explainer& explainer, const ImageExplanation& explanation,
                                const std::optional<ExplainedImage>& image) {
  return dump_json(build_explanation_json(explainer, explanation, image), 2);
}

std::string render_explanation_page(const Explainer& explainer, const ImageExplanation& explanation,
                                    const std::optional<ExplainedImage>& image,
                                    const std::map<std::string, std::string>& images) {
  Json data = build_explanation_json(explainer, explanation, image);
  data["images"] = images;
  data["metrics"] = {{"fidelity", explainer.stack.fidelity},
                     {"constant", explainer.stack.constant_fidelity},
                     {"agreement", explainer.stack.model_agreement},
                     {"ruleAccuracy", explainer.stack.rule_accuracy},
                     {"networkAccuracy", explainer.network_accuracy}};
  return render_page({.title = data["headline"],
                      .body = embedded_file("vision.html"),
                      .data = dump_json(data),
                      .style = std::string(embedded_file("vision.css")),
                      .script = std::string(embedded_file("vision.js"))});
}

}  // namespace boxwood::vision
