#include "boxwood/report/text/explanation_text.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "boxwood/metrics/score.hpp"
#include "boxwood/report/text/text_table.hpp"
#include "boxwood/serialization/rule_text.hpp"
#include "report/text/claim_text.hpp"

namespace boxwood {
namespace {

/// Formats the explanation of one row.
class ExplanationFormatter {
 public:
  ExplanationFormatter(const Explanations& explanations, std::size_t position)
      : explanations_(explanations), explanation_(explanations.items[position]) {}

  [[nodiscard]] TextDocument build_document() const {
    std::string text = explanations_.row_numbers.empty()
                           ? "The "
                           : "Row " + std::to_string(explanations_.row_numbers[explanation_.row]) + ": the ";
    text += explanation_.prediction
                ? "model gives " + format_model_prediction(*explanation_.prediction, explanation_.score) + ".\n"
                : "rules give " + format_rule_prediction(explanation_.trace->deciding) + ".\n";
    if (explanations_.decision) text += format_decision(*explanations_.decision) + "\n";
    TextDocument document;
    document << text;
    if (explanation_.trace) document << "\n" << format_rule_trace(*explanation_.trace);
    if (explanation_.local) document << "\n" << format_local_rule(*explanation_.local);
    if (explanations_.has_counterfactual_search) document << "\n" << format_counterfactual();
    return document;
  }

 private:
  [[nodiscard]] std::string format_model_prediction(double prediction, std::optional<double> score) const {
    return format_scored_prediction(prediction, explanations_.schema.outcome, score, explanations_.decision);
  }

  [[nodiscard]] std::string format_rule_prediction(std::size_t position) const {
    return format_short_prediction(explanations_.rules->at(position).prediction, explanations_.rules->schema.outcome);
  }

  [[nodiscard]] TextTable build_conditions_table(const std::vector<Condition>& conditions, const Table& rows,
                                                 const Schema& schema) const {
    TextTable table{{{"Condition", "This row"}}, {0, 1}};
    for (const std::size_t feature : get_tested_features(conditions)) {
      table.rows.push_back({format_feature_conditions(conditions, feature, schema),
                            format_feature_value(rows.features[feature], rows.columns[feature][explanation_.row])});
    }
    return table;
  }

  [[nodiscard]] TextDocument format_rule_block(std::size_t position,
                                               const std::vector<Condition>& listed_conditions) const {
    const RuleSet& rules = *explanations_.rules;
    TextDocument document;
    document << format_claim_lines("  " + std::to_string(position + 1) + ". ", rules.rules[position], rules.schema,
                                   format_rule_prediction(position));
    if (!listed_conditions.empty())
      document << build_conditions_table(listed_conditions, explanations_.rows_for_rules, rules.schema);
    return document;
  }

  [[nodiscard]] TextDocument format_rule_trace(const RuleTrace& trace) const {
    const std::size_t otherwise_index = explanations_.rules->rules.size();
    const auto format_rule_name = [](std::size_t position) { return "Rule " + std::to_string(position + 1); };
    TextDocument document;
    if (trace.reason != trace.deciding) {
      document << (trace.deciding == otherwise_index ? "No rule fires, so the rules give "
                                                     : format_rule_name(trace.deciding) + " gives ") +
                      format_rule_prediction(trace.deciding) + ". The model does not, so that is not its reason.\n";
    }
    if (!trace.reason) return document;
    if (trace.reason == otherwise_index) {
      document << "No rule fires, so 'otherwise' decides" +
                      std::string(explanation_.prediction ? ", as the model does" : "") + ".\n";
      if (!trace.nearest.empty())
        document << "The nearest rules with a different prediction, and their failed conditions:\n";
      for (const RuleTrace::NearMissRule& near_rule : trace.nearest)
        document << "\n" << format_rule_block(near_rule.position, near_rule.failed);
      return document;
    }
    document << format_rule_name(*trace.reason) + (trace.reason == trace.deciding ? " decides" : " fires too") +
                    (explanation_.prediction ? ", and agrees with the model:\n" : ":\n")
             << format_rule_block(*trace.reason, explanations_.rules->rules[*trace.reason].conditions);
    for (const std::size_t position : trace.firing) {
      if (position == trace.reason || position == trace.deciding) continue;
      document << format_rule_name(position) + " also fires, and gives " + format_rule_prediction(position) + ".\n";
    }
    return document;
  }

  [[nodiscard]] static std::string format_support(const RuleSupport& support, bool is_proved) {
    if (support.rows == 0) return "No rows were held out to evaluate it on.\n";
    std::string text = "Of " + format_count(support.rows, "test row") + ", it covers ";
    if (support.covered == 0) return text + "none.\n";
    text += format_count(support.covered) + " (" +
            format_percent(estimate_fraction(support.covered, support.rows)->value) + ").\n";
    if (is_proved) return text;
    const Estimate agreement = *estimate_fraction(support.agreeing, support.covered);
    return text + "The model agrees on " + format_count(support.agreeing) + " of them: agreement " +
           format_percent(agreement.value) + " (95% interval " + format_percent(agreement.low) + " to " +
           format_percent(agreement.high) + ").\n";
  }

  [[nodiscard]] static std::string format_search_status(const LocalRule& local) {
    if (local.kind != LocalRule::Kind::proved)
      return local.is_target_reached
                 ? ""
                 : "No rule was found that reaches the requested precision (agreement with the model).\n";
    if (!local.is_target_reached) return "Timeout: the rule is proved, but may not be minimal.\n";
    return local.is_maximal ? "No condition is redundant, and no bound can be widened.\n"
                            : "No condition is redundant. Widening its bounds timed out.\n";
  }

  [[nodiscard]] TextDocument format_local_rule(const LocalRule& local) const {
    const bool is_proved = local.kind == LocalRule::Kind::proved;
    TextDocument document;
    if (is_proved) document << "Proved for " + explanations_.scope.format_description() + ":\n";
    if (!is_proved)
      document << (local.kind == LocalRule::Kind::fidex ? "The Fidex rule for this row:\n"
                                                        : "A short rule that holds for this row:\n");
    document << format_claim_lines("  ", local.rule, explanations_.schema,
                                   format_claim(explanation_.claim, explanations_.schema.outcome));
    TextTable table = build_conditions_table(local.rule.conditions, explanations_.rows, explanations_.schema);
    table.rows[0] = {"Reasons, most important first", "This row", "Agreement without it, in the search"};
    for (std::size_t index = 1; index < table.rows.size(); ++index)
      table.rows[index].push_back(format_percent(local.precision_without[index - 1]));
    if (table.rows.size() > 1) document << "\n" << table << "\n";
    return document << format_support(local.on_test_rows, is_proved) << format_search_status(local);
  }

  [[nodiscard]] TextDocument format_counterfactual() const {
    if (!explanation_.counterfactual)
      return TextDocument() << "No allowed change was found that gives the target prediction; that does not prove that "
                               "there is none.\n";
    if (explanation_.counterfactual->changes.empty())
      return TextDocument() << "The row already has the target prediction.\n";
    TextTable table{{{"Feature", "From", "To"}}, {0, 1, 2}};
    for (const auto& [position, value] : explanation_.counterfactual->changes) {
      const Feature& feature = explanations_.rows.features[position];
      table.rows.push_back({format_name(feature.get_display_name()),
                            format_feature_value(feature, explanations_.rows.columns[position][explanation_.row]),
                            format_feature_value(feature, value)});
    }
    return TextDocument() << "With the smallest change found, the model gives " +
                                 format_model_prediction(explanation_.counterfactual->prediction,
                                                         explanation_.counterfactual->score) +
                                 ":\n"
                          << table;
  }

  const Explanations& explanations_;
  const Explanation& explanation_;
};

}  // namespace

std::string format_feature_conditions(const std::vector<Condition>& conditions, std::size_t feature,
                                      const Schema& schema) {
  Rule partial_rule;
  std::ranges::copy_if(conditions, std::back_inserter(partial_rule.conditions),
                       [&](const Condition& condition) { return condition.feature == feature; });
  return format_conditions(partial_rule, schema);
}

TextDocument build_explanation_document(const Explanations& explanations, std::size_t position) {
  return ExplanationFormatter(explanations, position).build_document();
}

}  // namespace boxwood
