#include "boxwood/report/text/diff_text.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.hpp"
#include "boxwood/report/text/text_table.hpp"
#include "boxwood/serialization/rule_text.hpp"
#include "rules/learned.hpp"
#include "rules/rule_id.hpp"
#include "serialization/rule_json.hpp"

namespace boxwood {
namespace {

using ChangeKind = RuleChange::Kind;
constexpr std::array change_names{"kept", "changed", "removed", "added"};

std::size_t count_changes(const RuleSetDiff& diff, std::size_t kind) {
  return static_cast<std::size_t>(std::ranges::count(diff.rules, static_cast<ChangeKind>(kind), &RuleChange::kind));
}

std::pair<std::size_t, double> sum_changed_rows(const RuleSetDiff& diff) {
  std::pair<std::size_t, double> total;
  for (const PredictionChange& change : diff.prediction_changes)
    total = {total.first + change.rows.size(), total.second + change.fraction};
  return {total.first, std::min(total.second, 1.0)};
}

std::string format_prediction_at(const RuleSet& rules, std::size_t position) {
  return format_name(rules.schema.outcome.format_prediction(rules.at(position).prediction));
}

std::string format_rule_line(const std::string& side_name, const RuleSet& rules, std::optional<std::size_t> position) {
  if (!position) return "";
  const Rule& rule = rules.rules[*position];
  return "  " + side_name + " " + std::to_string(*position + 1) + " [" + compute_rule_id(rule, rules.schema) + "] if " +
         format_conditions(rule, rules.schema) + " then " + format_prediction_at(rules, *position) + "\n";
}

std::string format_setting_change(const std::string& name, const std::string& before, const std::string& after) {
  return before == after ? "" : name + " differs:\n  old " + before + "\n  new " + after + "\n";
}

std::string format_setting_changes(const RuleSet& old_rules, const RuleSet& new_rules) {
  const auto describe_decision = [](const RuleSet& rules) {
    return rules.decision ? format_decision(*rules.decision).substr(std::size("Decision:"))
                          : "the model's own prediction";
  };
  const auto describe_model = [](const RuleSet& rules) {
    return rules.provenance->model + (is_learned(rules) ? "" : ", hash " + rules.provenance->model_hash);
  };
  return (old_rules.provenance && new_rules.provenance
              ? format_setting_change("The model", describe_model(old_rules), describe_model(new_rules))
              : "") +
         format_setting_change("The decision", describe_decision(old_rules), describe_decision(new_rules)) +
         format_setting_change("The default prediction", format_prediction_at(old_rules, old_rules.rules.size()),
                               format_prediction_at(new_rules, new_rules.rules.size()));
}

std::string format_prediction_changes(const RuleSetDiff& diff, const RuleSet& old_rules, const RuleSet& new_rules) {
  constexpr std::size_t max_listed_count = 20;
  constexpr std::size_t max_example_count = 5;
  const auto [rows, fraction] = sum_changed_rows(diff);
  if (rows == 0) return "\nThe prediction is the same on all " + format_count(diff.row_count, "row") + ".\n";
  const auto describe_deciding_rule = [](const RuleSet& rules, std::size_t position) -> std::string {
    if (position == rules.no_prediction_index()) return "(no prediction)";
    return format_prediction_at(rules, position) +
           (position < rules.rules.size() ? " (rule " + std::to_string(position + 1) + ")" : " (otherwise)");
  };
  TextTable table{{{"old prediction", "new prediction", "rows", "fraction", "example rows"}}, {0, 1, 4}};
  for (const PredictionChange& change :
       std::span(diff.prediction_changes).first(std::min(diff.prediction_changes.size(), max_listed_count))) {
    std::vector<std::string> row_numbers;
    for (const RowIndex row : std::span(change.rows).first(std::min(change.rows.size(), max_example_count)))
      row_numbers.push_back(std::to_string(row + 1));
    table.rows.push_back({describe_deciding_rule(old_rules, change.old_index),
                          describe_deciding_rule(new_rules, change.new_index), format_count(change.rows.size()),
                          format_percent(change.fraction), join(row_numbers)});
  }
  return "\nThe prediction changes on " + format_count(rows) + " of " + format_count(diff.row_count, "row") + " (" +
         format_percent(fraction) + "):\n" + table.to_text() +
         (diff.prediction_changes.size() > max_listed_count ? "  The JSON output lists the rest.\n" : "");
}

/// `otherwise` has the number 0.
Json diff_side_to_json(const RuleSet& rules, std::optional<std::size_t> position) {
  if (!position) return {};
  if (*position == rules.no_prediction_index()) return {{"rule", {}}, {"id", {}}, {"if", {}}, {"then", {}}};
  const Rule& rule = rules.at(*position);
  const bool is_rule = *position < rules.rules.size();
  return {{"rule", is_rule ? *position + 1 : 0},
          {"id", is_rule ? Json(compute_rule_id(rule, rules.schema)) : Json()},
          {"if", is_rule ? format_conditions(rule, rules.schema) : "otherwise"},
          {"then", prediction_to_json(rules.schema.outcome, rule.prediction)}};
}

}  // namespace

std::string format_diff(const RuleSetDiff& diff, const RuleSet& old_rules, const RuleSet& new_rules) {
  std::string text = "Rules:";
  for (std::size_t kind = 0; kind < change_names.size(); ++kind)
    text += (kind == 0 ? " " : ", ") + format_count(count_changes(diff, kind)) + " " + change_names.at(kind);
  text += ".\n" + format_setting_changes(old_rules, new_rules);
  ChangeKind previous_kind = ChangeKind::kept;
  for (const RuleChange& change : diff.rules) {
    if (change.kind == ChangeKind::kept) continue;
    const bool continues_group =
        std::exchange(previous_kind, change.kind) == change.kind && change.kind != ChangeKind::changed;
    if (!continues_group)
      text += change.kind == ChangeKind::changed
                  ? "\nChanged, with " + format_percent(change.overlap) + " of their rows in common:\n"
              : change.kind == ChangeKind::added ? "\nAdded:\n"
                                                 : "\nRemoved:\n";
    text += format_rule_line("old", old_rules, change.old_index) + format_rule_line("new", new_rules, change.new_index);
  }
  return text + format_prediction_changes(diff, old_rules, new_rules);
}

std::string diff_to_json(const RuleSetDiff& diff, const RuleSet& old_rules, const RuleSet& new_rules) {
  const auto [rows, fraction] = sum_changed_rows(diff);
  Json document{{"summary", {{"rows", diff.row_count}, {"rows_changed", rows}, {"share_changed", fraction}}},
                {"rules", Json::array()},
                {"answers", Json::array()}};
  for (std::size_t kind = 0; kind < change_names.size(); ++kind)
    document["summary"][change_names.at(kind)] = count_changes(diff, kind);
  for (const RuleChange& change : diff.rules) {
    document["rules"].push_back({{"status", change_names.at(static_cast<std::size_t>(change.kind))},
                                 {"old", diff_side_to_json(old_rules, change.old_index)},
                                 {"new", diff_side_to_json(new_rules, change.new_index)},
                                 {"overlap", change.overlap}});
  }
  for (const PredictionChange& change : diff.prediction_changes) {
    RowIndices row_numbers = change.rows;
    for (RowIndex& number : row_numbers) ++number;
    document["answers"].push_back({{"old", diff_side_to_json(old_rules, change.old_index)},
                                   {"new", diff_side_to_json(new_rules, change.new_index)},
                                   {"share", change.fraction},
                                   {"rows", row_numbers}});
  }
  return dump_json(document, 1) + "\n";
}

}  // namespace boxwood
