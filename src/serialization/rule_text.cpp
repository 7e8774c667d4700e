#include "boxwood/serialization/rule_text.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>

#include "base/dates.hpp"
#include "base/text.hpp"
#include "boxwood/data/conform.hpp"
#include "data/convert.hpp"
#include "extract/methods.hpp"
#include "rules/learned.hpp"
#include "rules/rule_id.hpp"
#include "serialization/missing_values_text.hpp"
#include "serialization/rule_lexer.hpp"

namespace boxwood {
namespace {

constexpr std::size_t line_width = 100;

bool can_be_unquoted(std::string_view name) {
  constexpr std::array<std::string_view, 9> keywords{"if", "then", "and",     "or",       "not",
                                                     "in", "is",   "missing", "otherwise"};
  // The parser matches these case-insensitively at the start of a line (as in a class table) or of a prediction.
  constexpr std::array<std::string_view, 4> leading_keywords{"if", "else", "otherwise", "not"};
  const auto is_name_character = [](char character) {
    const auto byte = static_cast<unsigned char>(character);
    return byte >= 0x80 || std::isalnum(byte) != 0 || character == '_' || character == '-' || character == '.';
  };
  return std::ranges::all_of(name, is_name_character) && is_bare_token(name) &&
         std::ranges::find(keywords, name) == keywords.end() &&
         std::ranges::find(leading_keywords, to_lower_case(name)) == leading_keywords.end();
}

/// In quotes if it would read back as a boolean.
std::string format_level(const Feature& feature, std::size_t level) {
  const std::string& name = feature.levels[level];
  return feature.kind == FeatureKind::category && parse_boolean(name) ? quote_name(name) : format_name(name);
}

std::string format_feature_name(const std::string& name) {
  return parse_number(name) ? quote_name(name) : format_name(name);
}

std::string format_level_test(const Condition& condition, const Feature& feature) {
  const bool excludes = condition.op == Op::not_in;
  if (condition.levels.size() == 1) return (excludes ? "!= " : "= ") + format_level(feature, condition.levels[0]);
  std::string text;
  for (const std::uint32_t level : condition.levels) text += (text.empty() ? "" : ", ") + format_level(feature, level);
  return (excludes ? "not in {" : "in {") + text + "}";
}

bool is_interval(const Condition& lower, const Condition& upper) {
  return lower.feature == upper.feature && lower.has_explicit_or_missing() == upper.has_explicit_or_missing() &&
         (lower.op == Op::greater || lower.op == Op::greater_equal) &&
         (upper.op == Op::less || upper.op == Op::less_equal);
}

std::string format_level_range(const Condition& condition, const Feature& feature) {
  const std::string name = format_feature_name(feature.get_display_name());
  const std::string lowest = format_level(feature, condition.levels.front());
  if (condition.levels.back() + 1 == feature.levels.size()) return name + " >= " + lowest;
  return (condition.range_bounds == 2 ? lowest + " <= " : "") + name +
         " <= " + format_level(feature, condition.levels.back());
}

std::string format_condition(const Condition& condition, const Feature& feature) {
  if (condition.range_bounds > 0) return format_level_range(condition, feature);
  const std::string name = format_feature_name(feature.get_display_name()) + " ";
  if (condition.is_level_test()) return name + format_level_test(condition, feature);
  return name + std::string(get_op_name(condition.op)) +
         (condition.is_comparison() ? " " + format_threshold(feature, condition.threshold) : "");
}

/// Whether the condition at `index` and the next one together test equality with one number.
bool is_equality_pair(const Rule& rule, std::size_t index, const Schema& schema) {
  if (index + 1 >= rule.conditions.size()) return false;
  const Condition& lower = rule.conditions[index];
  const Condition& upper = rule.conditions[index + 1];
  return is_interval(lower, upper) && lower.op == Op::greater_equal && upper.op == Op::less_equal &&
         lower.threshold == upper.threshold && schema.features[lower.feature].kind == FeatureKind::number;
}

std::vector<std::string> format_condition_phrases(const Rule& rule, const Schema& schema) {
  std::vector<std::string> phrases;
  for (std::size_t index = 0; index < rule.conditions.size(); ++index) {
    const Condition& first = rule.conditions[index];
    const Feature& feature = schema.features[first.feature];
    std::string text = format_condition(first, feature);
    if (is_equality_pair(rule, index, schema)) {
      text = format_feature_name(feature.get_display_name()) + " = " +
             format_round_trip(rule.conditions[++index].threshold);
    } else if (index + 1 < rule.conditions.size() && is_interval(first, rule.conditions[index + 1])) {
      text = format_threshold(feature, first.threshold) + (first.op == Op::greater ? " < " : " <= ") +
             format_condition(rule.conditions[++index], feature);
    }
    phrases.push_back(first.has_explicit_or_missing() ? "(" + text + " or missing)" : text);
  }
  if (phrases.empty()) phrases.emplace_back("true");
  return phrases;
}

std::string format_rule_prediction(const Rule& rule, const Outcome& outcome) {
  std::string text = outcome.format_prediction(rule.prediction);
  if (outcome.task == Task::regression || outcome.label_type != LabelType::text) return text;
  return parse_number(text) || parse_boolean(text) ? quote_name(text) : format_name(text);
}

/// A long rule wraps onto lines that start with "and" or "then".
std::string format_rule(const std::string& number, const Rule& rule, const Schema& schema) {
  std::vector<std::string> parts = format_condition_phrases(rule, schema);
  for (std::size_t index = 0; index < parts.size(); ++index) parts[index].insert(0, index == 0 ? "if " : "and ");
  parts.push_back("then " + format_rule_prediction(rule, schema.outcome));
  std::string text = number + parts[0];
  std::size_t line_start = 0;
  for (std::size_t index = 1; index < parts.size(); ++index) {
    if (text.size() - line_start + parts[index].size() >= line_width) {
      line_start = text.size() + 1;
      text += "\n" + std::string(number.size() + 2, ' ');
    }
    text += " " + parts[index];
  }
  return text + "\n";
}

std::string format_quality(double quality, Task task) {
  return task == Task::classification ? "agreement " + format_percent(quality)
                                      : "RMSE " + format_round_trip(round_to_digits(quality, 2));
}

/// Adds the metrics on the decided rows if earlier rules decide some of the covered rows.
std::string format_rule_metrics(const RuleSetMetrics& set_metrics, std::size_t position, Task task,
                                const std::string& row_kind) {
  const RuleMetrics& metrics = set_metrics.rules[position];
  if (metrics.weight == 0) return "covers none of the " + row_kind + " rows";
  const std::string coverage =
      format_percent(std::min(metrics.weight / static_cast<double>(set_metrics.row_count), 1.0));
  const std::string weighted = set_metrics.effective_row_count ? "weighted " : "";
  std::string text =
      "covers " + format_count(metrics.covered_count, row_kind + " row") +
      (set_metrics.effective_row_count ? ", weighted coverage " + coverage : " (" + coverage + ")") + ", " + weighted +
      format_quality(*(task == Task::classification ? metrics.compute_agreement() : metrics.compute_rmse()), task);
  if (metrics.decided_count == metrics.covered_count) return text;
  text += "; decides " + format_count(metrics.decided_count);
  const std::optional<double> quality = metrics.compute_decided_quality(task);
  return quality ? text + ", " + weighted + format_quality(*quality, task) : text;
}

/// A leaf agrees with its tree on every row, so only its probability and its row counts are printed.
std::string format_leaf_metrics(const RuleSet& rules, std::size_t position) {
  if (position == rules.rules.size()) return "never reached";
  const Rule& rule = rules.rules[position];
  const Provenance& provenance = *rules.provenance;
  std::string text = "based on " + format_count(provenance.training_metrics.rules[position].covered_count, "row");
  if (provenance.test_metrics)
    text += "; covers " + format_count(provenance.test_metrics->rules[position].covered_count, "test row");
  if (rule.class_probabilities.empty()) return text;
  return "probability " + format_percent(rule.class_probabilities.at(static_cast<std::size_t>(rule.prediction))) +
         "; " + text;
}

std::string format_rule_comment(const RuleSet& rules, std::size_t position, std::size_t indent) {
  if (!rules.provenance) return "";
  const Provenance& provenance = *rules.provenance;
  const Task task = rules.schema.outcome.task;
  const std::string prefix = std::string(indent, ' ') + "# ";
  if (get_method_traits(provenance.method).is_exact) return prefix + format_leaf_metrics(rules, position) + "\n";
  std::string text = prefix;
  if (provenance.test_metrics) {
    text += format_rule_metrics(*provenance.test_metrics, position, task,
                                provenance.memorized_rows ? "synthetic" : "test") +
            "; covers " + format_count(provenance.training_metrics.rules[position].covered_count, "training row") +
            "\n";
  } else {
    text += format_rule_metrics(provenance.training_metrics, position, task, "training") + "\n";
  }

  // The second line is for auditing and monitoring, so it is printed only with a decision or several seeds.
  if (!rules.decision && provenance.recurrence.empty()) return text;
  std::vector<std::pair<std::string, std::string>> notes;
  if (rules.decision) notes = format_rates(provenance.get_reported_metrics().rules[position].rates, *rules.decision);
  if (position < provenance.recurrence.size())
    notes.emplace_back("found with", format_count(provenance.recurrence[position]) + " of " +
                                         format_count(provenance.seed_count, "seed"));
  if (position < rules.rules.size()) notes.emplace_back("id", compute_rule_id(rules.rules[position], rules.schema));
  for (std::size_t index = 0; index < notes.size(); ++index)
    text.append(index == 0 ? prefix : ", ").append(notes[index].first).append(" ").append(notes[index].second);
  return notes.empty() ? text : text + "\n";
}

std::string format_positions_declaration(const Schema& schema) {
  const std::vector<std::string> names = get_columns_by_position(schema);
  std::string list;
  bool has_default_names = true;
  for (std::size_t index = 0; index < names.size(); ++index) {
    list += (index > 0 ? ", " : "") + format_name(names[index]);
    has_default_names = has_default_names && names[index] == make_positional_name(index);
  }
  return "columns by position " + (has_default_names ? std::to_string(names.size()) : "{" + list + "}") + "\n";
}

std::string format_one_hot_declaration(const Feature& group) {
  std::string text = "one-hot " + format_name(group.name);
  for (std::size_t level = 0; level < group.levels.size(); ++level) {
    text += (level == 0 ? " {" : ", ") + format_name(group.levels[level]);
    if (!group.indicators[level].empty()) text += " = " + format_name(group.indicators[level]);
  }
  return text + "}\n";
}

std::string format_order_declaration(const Feature& feature) {
  std::string text = "order " + format_name(feature.name);
  for (std::size_t level = 0; level < feature.levels.size(); ++level)
    text += (level == 0 ? " {" : ", ") + format_level(feature, level);
  return text + "}\n";
}

/// Per feature, whether it is a number that is only ever printed with "=", as a category would be.
std::vector<bool> find_equality_only_features(const RuleSet& rules) {
  std::vector<bool> has_equality(rules.schema.features.size());
  std::vector<bool> has_bound(has_equality.size());
  for (const Rule& rule : rules.rules) {
    for (std::size_t index = 0; index < rule.conditions.size(); ++index) {
      if (is_equality_pair(rule, index, rules.schema)) {
        has_equality[rule.conditions[index++].feature] = true;
      } else if (rule.conditions[index].is_comparison()) {
        has_bound[rule.conditions[index].feature] = true;
      }
    }
  }
  for (std::size_t index = 0; index < has_equality.size(); ++index)
    has_equality[index] = has_equality[index] && !has_bound[index];
  return has_equality;
}

/// Declares what the parser cannot infer from the rules.
std::string format_declarations(const RuleSet& rules) {
  const Schema& schema = rules.schema;
  std::string text;
  if (schema.outcome.task == Task::regression) {
    text = "answers are numbers\n";
  } else if (schema.outcome.label_type == LabelType::real) {
    text = "answers are classes\n";
  }
  if (!schema.named) text += format_positions_declaration(schema);
  const std::vector<bool> tested = rules.find_tested_features();
  const std::vector<bool> ambiguous = find_equality_only_features(rules);
  for (std::size_t index = 0; index < tested.size(); ++index) {
    const Feature& feature = schema.features[index];
    if (!tested[index]) continue;
    if (!feature.indicators.empty()) text += format_one_hot_declaration(feature);
    if (feature.ordered) text += format_order_declaration(feature);
    const bool is_duration = feature.source_type == SourceType::duration && feature.kind == FeatureKind::number;
    if (is_duration || ambiguous[index])
      text += (is_duration ? "duration " : "number ") + format_name(feature.name) + "\n";
    if (!feature.display_name.empty())
      text += "column " + format_name(feature.name) + " is " + format_name(feature.display_name) + "\n";
  }
  return text.empty() ? text : text + "\n";
}

}  // namespace

std::vector<std::string> get_columns_by_position(const Schema& schema) {
  std::vector<std::string> names = get_column_names(schema.features);
  if (names != get_feature_names(schema.features)) std::ranges::stable_sort(names, {}, parse_positional_name);
  return names;
}

std::string format_name(std::string_view name) { return can_be_unquoted(name) ? std::string(name) : quote_name(name); }

std::string format_threshold(const Feature& feature, double threshold) {
  return feature.kind == FeatureKind::date ? format_date(threshold) : format_round_trip(threshold);
}

std::string format_conditions(const Rule& rule, const Schema& schema) {
  std::string text;
  for (const std::string& phrase : format_condition_phrases(rule, schema))
    text += (text.empty() ? "" : " and ") + phrase;
  return text;
}

std::string format_decision(const DecisionPolicy& decision) {
  const std::string positive = format_name(decision.positive.value_or(""));
  if (decision.cuts.empty()) return "Decision: " + positive + " or not";
  if (decision.is_flag()) {
    return "Decision: " + positive + " when its score >= " + format_round_trip(decision.cuts[0]) +
           (decision.flag_rate ? " (flag rate " + format_round_trip(*decision.flag_rate) + ")" : "");
  }
  std::string text = "Decision: bands {" + format_name(decision.bands[0]);
  for (std::size_t index = 0; index < decision.cuts.size(); ++index)
    text += " < " + format_round_trip(decision.cuts[index]) + " <= " + format_name(decision.bands[index + 1]);
  return text + (decision.positive ? "} of the score of " + positive : "} of the value");
}

std::vector<std::pair<std::string, std::string>> format_rates(const Rates& rates, const DecisionPolicy& decision) {
  const auto format_rounded = [](double value, int digits) {
    return format_round_trip(round_to_digits(value, digits));
  };
  std::vector<std::pair<std::string, std::string>> entries;
  if (rates.mean_score)
    entries.emplace_back("mean score", format_rounded(*rates.mean_score, decision.positive ? 2 : 3));
  if (rates.observed)
    entries.emplace_back("observed",
                         decision.positive ? format_percent(*rates.observed) : format_rounded(*rates.observed, 3));
  if (rates.lift) entries.emplace_back("lift", format_rounded(*rates.lift, 2));
  return entries;
}

std::string format_rules_heading(const RuleSet& rules) {
  std::string text = "Rules for " + format_name(rules.schema.outcome.name) +
                     (rules.provenance ? ", from " + rules.provenance->model : "") + ". The first that fires decides.";
  std::ranges::replace_if(text, [](unsigned char byte) { return byte < ' '; }, ' ');  // the description is untrusted
  if (rules.form == RuleForm::list)
    text += "\nThey are a list: a rule holds only for the rows that no earlier rule takes.";
  return rules.decision ? text + "\n" + format_decision(*rules.decision) : text;
}

std::string format_rules(const RuleSet& rules) {
  const std::size_t count = rules.rules.size();
  const std::size_t indent = std::to_string(count).size() + 2;
  std::string text = format_declarations(rules);
  for (std::size_t position = 0; position < count; ++position) {
    std::string number = std::to_string(position + 1) + ". ";
    number.insert(0, indent - number.size(), ' ');
    text += format_rule(number, rules.rules[position], rules.schema) + format_rule_comment(rules, position, indent);
  }
  text += "otherwise " + format_rule_prediction(rules.otherwise, rules.schema.outcome) + "\n" +
          format_rule_comment(rules, count, indent);
  const std::string missing_values = describe_missing_values(rules);
  return missing_values.empty() ? text : text + missing_values + "\n";
}

}  // namespace boxwood
