#include "report/text/claim_text.hpp"

#include <cmath>
#include <vector>

#include "base/text.hpp"
#include "boxwood/serialization/rule_text.hpp"

namespace boxwood {

std::string format_claim(const Claim& claim, const Outcome& outcome) {
  if (claim.kind == Claim::Kind::between)
    return "between " + format_round_trip(claim.low) + " and " + format_round_trip(claim.high);
  return (claim.kind == Claim::Kind::is_not ? "not " : "") + format_short_prediction(claim.prediction, outcome);
}

std::string format_short_prediction(double prediction, const Outcome& outcome) {
  return outcome.task == Task::regression ? format_round_trip(round_to_digits(prediction, 6))
                                          : format_name(outcome.format_prediction(prediction));
}

std::string format_scored_prediction(double prediction, const Outcome& outcome, std::optional<double> score,
                                     const std::optional<DecisionPolicy>& decision) {
  if (!score || !decision) return format_short_prediction(prediction, outcome);
  int digits = decision->positive ? 3 : 6;
  while (digits < 17 && decision->find_band(round_to_digits(*score, digits)) != decision->find_band(*score)) ++digits;
  return format_short_prediction(prediction, outcome) + (decision->positive ? " (score " : " (value ") +
         format_round_trip(digits < 17 ? round_to_digits(*score, digits) : *score) + ")";
}

std::string format_feature_value(const Feature& feature, double value) {
  if (std::isnan(value)) return "missing";
  return feature.is_nominal() ? format_name(feature.levels[static_cast<std::size_t>(value)])
                              : format_threshold(feature, value);
}

std::string wrap_lines(const std::string& prefix, std::span<const std::string> parts, std::size_t indent) {
  constexpr std::size_t line_width = 100;
  std::string text = prefix;
  std::size_t line_start = 0;
  for (std::size_t index = 0; index < parts.size(); ++index) {
    if (index > 0 && text.size() - line_start + parts[index].size() >= line_width) {
      line_start = text.size() + 1;
      text += "\n" + std::string(indent, ' ');
    } else if (index > 0) {
      text += ' ';
    }
    text += parts[index];
  }
  return text + "\n";
}

std::string format_claim_lines(const std::string& prefix, const Rule& rule, const Schema& schema,
                               const std::string& consequent) {
  std::vector<std::string> parts;
  for (auto first = rule.conditions.begin(), end = first; first != rule.conditions.end(); first = end) {
    while (end != rule.conditions.end() && end->feature == first->feature) ++end;
    parts.push_back((parts.empty() ? "if " : "and ") + format_conditions({{first, end}}, schema));
  }
  if (parts.empty()) parts.emplace_back("if true");
  parts.push_back("then " + consequent);
  return wrap_lines(prefix, parts, prefix.size() + 3);
}

}  // namespace boxwood
