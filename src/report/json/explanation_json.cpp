#include "report/json/explanation_json.hpp"

#include <array>
#include <cmath>

#include "base/dates.hpp"
#include "base/text.hpp"
#include "boxwood/report/text/explanation_text.hpp"
#include "serialization/rule_json.hpp"

namespace boxwood {
namespace {

/// An open end of a range is written as null, as is any number that is not finite.
Json claim_to_json(const Claim& claim, const Outcome& outcome) {
  if (claim.kind == Claim::Kind::between) return {{"between", {claim.low, claim.high}}};
  const Json prediction = prediction_to_json(outcome, claim.prediction);
  return claim.kind == Claim::Kind::is ? prediction : Json{{"not", prediction}};
}

Json conditions_to_json(const std::vector<Condition>& conditions, const Schema& schema) {
  return rule_to_json({conditions}, schema)["if"];
}

Json compute_ratio_json(std::size_t numerator, std::size_t denominator) {
  return denominator == 0 ? Json() : Json(static_cast<double>(numerator) / static_cast<double>(denominator));
}

Json scope_to_json(Scope scope, const Schema& schema) {
  Json groups = Json::array();
  for (const Feature& feature : schema.features) {
    if (!feature.indicators.empty()) groups.push_back(feature.name);
  }
  return {{"within", scope.within_data ? "data" : "all"}, {"missing", scope.missing}, {"one_hot", std::move(groups)}};
}

Json reasons_to_json(const std::vector<Condition>& conditions, const Schema& schema, const Table& rows,
                     std::size_t row) {
  Json reasons = Json::array();
  for (const std::size_t feature : get_tested_features(conditions)) {
    reasons.push_back({{"feature", schema.features[feature].name},
                       {"condition", format_feature_conditions(conditions, feature, schema)},
                       {"value", value_to_json(rows.features[feature], rows.columns[feature][row])}});
  }
  return reasons;
}

void add_trace(Json& json, const Explanations& explanations, const Explanation& explanation) {
  const RuleSet& rules = *explanations.rules;
  const RuleTrace& trace = *explanation.trace;
  const auto get_rule_number = [&](std::size_t position) { return (position + 1) % (rules.rules.size() + 1); };
  const auto make_reasons = [&](const std::vector<Condition>& conditions) {
    return reasons_to_json(conditions, rules.schema, explanations.rows_for_rules, explanation.row);
  };
  if (trace.reason && !explanation.local) {
    json["kind"] = trace.reason == rules.rules.size() ? "otherwise" : "rule";
    json.update(rule_to_json(rules.at(*trace.reason), rules.schema));
    json["reasons"] = make_reasons(rules.at(*trace.reason).conditions);
  }
  Json trace_json{{"answer", prediction_to_json(rules.schema.outcome, rules.at(trace.deciding).prediction)},
                  {"deciding", get_rule_number(trace.deciding)},
                  {"reason", trace.reason ? Json(get_rule_number(*trace.reason)) : Json()},
                  {"firing", Json::array()},
                  {"nearest", Json::array()}};
  for (const std::size_t position : trace.firing) trace_json["firing"].push_back(get_rule_number(position));
  for (const RuleTrace::NearMissRule& near_rule : trace.nearest)
    trace_json["nearest"].push_back(
        {{"rule", get_rule_number(near_rule.position)}, {"failed", make_reasons(near_rule.failed)}});
  json["rules"] = std::move(trace_json);
}

void add_local_rule(Json& json, const Explanations& explanations, const Explanation& explanation) {
  const LocalRule& local = *explanation.local;
  json["kind"] = std::array{"short", "fidex", "proved"}.at(static_cast<std::size_t>(local.kind));
  json["if"] = conditions_to_json(local.rule.conditions, explanations.schema);
  json["then"] = claim_to_json(explanation.claim, explanations.schema.outcome);
  json["conditions"] = local.rule.count_conditions();
  json["reasons"] = reasons_to_json(local.rule.conditions, explanations.schema, explanations.rows, explanation.row);
  for (std::size_t index = 0; index < local.precision_without.size(); ++index)
    json["reasons"][index]["precision_without"] = local.precision_without[index];
  const RuleSupport& support = local.on_test_rows;
  json["test"] = {{"rows", support.rows},
                  {"covered", support.covered},
                  {"agreeing", support.agreeing},
                  {"coverage", compute_ratio_json(support.covered, support.rows)},
                  {"precision", compute_ratio_json(support.agreeing, support.covered)}};
  if (local.kind != LocalRule::Kind::proved) {
    json["reached"] = local.is_target_reached;
    return;
  }
  json["proof"] = scope_to_json(explanations.scope, explanations.schema);
  json["proof"].update({{"minimal", local.is_target_reached}, {"widest", local.is_maximal}});
}

Json counterfactual_to_json(const Explanations& explanations, const Explanation& explanation) {
  if (!explanation.counterfactual) return nullptr;
  Json changes = Json::array();
  Json columns = Json::object();
  for (const auto& [position, value] : explanation.counterfactual->changes) {
    const Feature& feature = explanations.rows.features[position];
    changes.push_back({{"feature", feature.name},
                       {"from", value_to_json(feature, explanations.rows.columns[position][explanation.row])},
                       {"to", value_to_json(feature, value)}});
    if (feature.indicators.empty()) columns[feature.name] = value_to_json(feature, value);
    for (std::size_t level = 0; level < feature.indicators.size(); ++level) {
      if (!feature.indicators[level].empty())
        columns[feature.indicators[level]] = static_cast<double>(level) == value ? 1 : 0;
    }
  }
  Json json{{"answer", prediction_to_json(explanations.schema.outcome, explanation.counterfactual->prediction)},
            {"changes", changes},
            {"columns", columns}};
  if (explanation.counterfactual->score) json["score"] = *explanation.counterfactual->score;
  return json;
}

Json verdict_to_json(const Proof& proof, std::size_t position, bool with_rule) {
  const RuleSet& rules = proof.claims.rules;
  const ClaimResult& verdict = proof.results[position];
  const Json claim_json = claim_to_json(verdict.claim, proof.schema.outcome);
  Json json{{"rule", (position + 1) % (rules.rules.size() + 1)}};
  if (with_rule) {
    json["if"] = conditions_to_json(rules.at(position).conditions, rules.schema);
    json["then"] = claim_json;
  }
  json["status"] = std::array{"proved", "refuted", "unknown"}.at(static_cast<std::size_t>(verdict.status));
  json["alone"] = verdict.is_standalone;
  json["vacuous"] = verdict.is_vacuous;
  json["seconds"] = verdict.seconds;
  if (const auto& example = verdict.counterexample) {
    Json::object_t row;
    for (std::size_t index = 0; index < example->columns.features.size(); ++index) {
      const Feature& feature = example->columns.features[index];
      row.emplace_back(feature.name, value_to_json(feature, example->columns.columns[index][0]));
    }
    json["counterexample"] = std::move(row);
    const bool is_score = verdict.claim.kind == Claim::Kind::between;
    json["model_gives"] = is_score ? Json(example->value) : prediction_to_json(proof.schema.outcome, example->value);
    if (example->score) json["score"] = *example->score;
  }
  if (const auto& tightened = verdict.tightened) {
    json["tightened"] = {{"if", conditions_to_json(tightened->rule.conditions, proof.schema)},
                         {"then", claim_json},
                         {"rows", proof.holdout_row_count},
                         {"covered_before", tightened->covered_before},
                         {"covered", tightened->covered}};
  }
  return json;
}

}  // namespace

std::string explanation_to_json(const Explanations& explanations, std::size_t position) {
  const Explanation& explanation = explanations.items[position];
  Json json = Json::object();
  if (!explanations.row_numbers.empty()) json["row"] = explanations.row_numbers[explanation.row];
  json["answer"] = explanation.prediction
                       ? prediction_to_json(explanations.schema.outcome, *explanation.prediction)
                       : prediction_to_json(explanations.rules->schema.outcome,
                                            explanations.rules->at(explanation.trace->deciding).prediction);
  if (explanation.score) json["score"] = *explanation.score;
  if (explanations.decision) json["decision"] = decision_to_json(*explanations.decision);
  if (explanation.local) add_local_rule(json, explanations, explanation);
  if (explanation.trace) add_trace(json, explanations, explanation);
  if (explanations.has_counterfactual_search)
    json["counterfactual"] = counterfactual_to_json(explanations, explanation);
  return dump_json(json);
}

std::string proof_to_json(const Proof& proof, bool with_rules) {
  Json summary{{"model", proof.model},
               {"all_proved", proof.are_all_proved()},
               {"proved", proof.count_status(ProofStatus::proved)},
               {"refuted", proof.count_status(ProofStatus::refuted)},
               {"unknown", proof.count_status(ProofStatus::unknown)}};
  summary.update(scope_to_json(proof.scope, proof.schema));
  if (proof.decision) summary["decision"] = decision_to_json(*proof.decision);
  std::string text = "{\"summary\": " + dump_json(summary) + ",\n \"rules\": [";
  for (std::size_t position = 0; position < proof.results.size(); ++position)
    text += (position > 0 ? ",\n  " : "\n  ") + dump_json(verdict_to_json(proof, position, with_rules));
  return text + "\n]}\n";
}

}  // namespace boxwood
