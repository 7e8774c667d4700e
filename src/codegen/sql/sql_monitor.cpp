#include <algorithm>

#include "base/text.hpp"
#include "boxwood/base/error.hpp"
#include "codegen/generators.hpp"
#include "codegen/sql/sql_syntax.hpp"
#include "data/convert.hpp"
#include "data/grouping.hpp"
#include "metrics/segments.hpp"
#include "rules/rule_id.hpp"

namespace boxwood::exports {
namespace {

/// The target as a feature whose kind matches the class labels that it is compared with.
Feature make_target_feature(const std::string& name, const std::vector<std::string>& classes) {
  const auto is_number = [](const std::string& text) { return parse_number(text) && !is_digit_identifier(text); };
  if (std::ranges::all_of(classes, is_number)) return Feature::number(name);
  if (std::ranges::all_of(classes, [](const std::string& text) { return parse_boolean(text).has_value(); }))
    return Feature::boolean(name);
  return Feature::category(name, classes);
}

/// Pairs each row with each rule, so that one grouping gives one row per rule and period.
class SqlMonitorGenerator final : public SqlSyntax {
 public:
  SqlMonitorGenerator(const CodegenInput& source, const ExportOptions& options)
      : SqlSyntax(source, options), rules_(*source.rules) {
    if (rules_.decision) {
      if (rules_.decision->positive) hit_classes_ = {*rules_.decision->positive};
    } else if (const auto flagged = find_flagged_class(rules_)) {
      hit_classes_ = {rules_.schema.outcome.classes[*flagged]};
    } else {
      hit_classes_ = rules_.schema.outcome.classes;
    }
    if (options.target) target_ = make_target_feature(*options.target, hit_classes_);
  }

  [[nodiscard]] std::string generate() const {
    const std::string deciding_rule = make_case_template(make_branch_tree(rules_)).expand([&](std::size_t position) {
      return source_.format_rule_number(position);
    });
    return format_input_stage(format_auxiliary_columns()) +
           format_stage("boxwood_decided", {deciding_rule + " AS boxwood_rule"}, "boxwood_inputs") +
           format_rule_stage() + format_pair_stage() + format_totals();
  }

 private:
  [[nodiscard]] std::string read_target() const {
    if (target_.kind != FeatureKind::category) return read_column(target_);
    Feature target = target_;
    for (const std::string& name : rules_.schema.outcome.classes) {
      if (std::ranges::find(hit_classes_, name) == hit_classes_.end()) target.levels.push_back(name);
    }
    const RowIndices codes = make_row_indices(hit_classes_.size());
    return read_column(target, make_level_plan(target, {codes.begin(), codes.end()}, LevelMatching::exact));
  }

  [[nodiscard]] std::string format_segment() const {
    std::string value = format_raw_column(*options_.by);
    if (!options_.period) return value;
    const std::string text = apply_pattern(dialect_.utc_date_text, value);
    const std::string& period = *options_.period;
    if (period != "quarter")
      return "substr(" + text + (period == "year" ? ", 1, 4)" : period == "month" ? ", 1, 7)" : ", 1, 10)");
    return expand_template(
        "substr($x, 1, 4) || CASE WHEN substr($x, 6, 2) <= '03' THEN '-Q1' WHEN substr($x, 6, 2) <= '06' THEN '-Q2'\n"
        "      WHEN substr($x, 6, 2) <= '09' THEN '-Q3' ELSE '-Q4' END",
        {{"x", text}});
  }

  [[nodiscard]] std::vector<std::string> format_auxiliary_columns() const {
    std::vector<std::string> columns{
        (options_.weight ? read_column(Feature::number(*options_.weight)) : std::string(dialect_.unit_weight)) +
        " AS boxwood_weight"};
    if (options_.by) columns.push_back(format_segment() + " AS boxwood_segment");
    if (options_.target) columns.push_back(read_target() + " AS boxwood_truth");
    return columns;
  }

  [[nodiscard]] std::string format_label(const std::string& name) const {
    if (target_.kind == FeatureKind::boolean) return parse_boolean(name) == true ? "1" : "0";
    return target_.kind == FeatureKind::number ? format_number_literal(parse_number(name).value())
                                               : format_string_literal(name);
  }

  [[nodiscard]] std::string format_rule_stage() const {
    const bool has_hits = options_.target && !hit_classes_.empty();
    std::vector<std::string> rows;
    for (std::size_t index = 0; index <= rules_.rules.size(); ++index) {
      const Rule& rule = rules_.at(index);
      std::vector<std::string> cells{
          source_.format_rule_number(index),
          format_string_literal(index < rules_.rules.size() ? compute_rule_id(rule, rules_.schema) : "otherwise"),
          format_prediction(rule.prediction)};
      if (has_hits)
        cells.push_back(
            format_label(hit_classes_[hit_classes_.size() == 1 ? 0 : static_cast<std::size_t>(rule.prediction)]));
      rows.push_back("(" + join(cells) + ")");
    }
    return ",\nboxwood_rules (rule, id, prediction" + std::string(has_hits ? ", hit" : "") + ") AS (\n  VALUES\n    " +
           join(rows, ",\n    ") + "\n)";
  }

  [[nodiscard]] std::string format_pair_stage() const {
    const std::string decided = "CASE WHEN boxwood_rule = listed.rule THEN 1 ELSE 0 END";
    std::string covered = "CASE\n";
    for (std::size_t index = 0; index < rules_.rules.size(); ++index) {
      const Predicate test = make_rule_predicate(rules_.rules[index]);
      covered += "      WHEN listed.rule = " + source_.format_rule_number(index) +
                 (test.operands.empty() ? "" : " AND " + join(format_predicate_lines(test), "\n        ")) +
                 " THEN 1\n";
    }
    covered += "      WHEN boxwood_rule = listed.rule THEN 1\n      ELSE 0\n    END";
    std::vector<std::string> columns{"listed.rule",           "listed.id",
                                     "listed.prediction",     "boxwood_weight AS weight",
                                     covered + " AS covered", decided + " AS decided"};
    if (options_.by) columns.insert(columns.begin(), "boxwood_segment AS segment");
    if (options_.target)
      columns.emplace_back(
          hit_classes_.empty()
              ? "boxwood_truth AS outcome"
              : "CASE WHEN boxwood_truth = listed.hit THEN 1 WHEN boxwood_truth IS NOT NULL THEN 0 END AS outcome");
    return ",\nboxwood_pairs AS (\n  SELECT\n    " + join(columns, ",\n    ") +
           "\n  FROM boxwood_decided CROSS JOIN boxwood_rules AS listed\n)";
  }

  /// Rows whose outcome is not known yet count towards coverage, but not towards the hit rate.
  [[nodiscard]] std::string format_totals() const {
    const std::string keys = std::string(options_.by ? "segment, " : "") + "rule, id, prediction";
    std::vector<std::string> columns{keys, "sum(covered) AS covered", "sum(decided) AS decided",
                                     "sum(weight * covered) / NULLIF(sum(weight), 0) AS coverage",
                                     "sum(weight * decided) / NULLIF(sum(weight), 0) AS share_decided"};
    for (const std::string rows : {"covered", "decided"}) {
      if (!options_.target) break;
      columns.push_back(expand_template(
          "sum(weight * $rows * outcome) / NULLIF(sum(CASE WHEN outcome IS NOT NULL THEN weight * $rows END), "
          "0)\n    AS $name",
          {{"rows", rows},
           {"name", (hit_classes_.empty() ? "mean_observed" : "hit_rate") +
                        std::string(rows == "covered" ? "" : "_decided")}}));
    }
    return "\nSELECT\n  " + join(columns, ",\n  ") + "\nFROM boxwood_pairs\nGROUP BY " + keys + "\nORDER BY " +
           (options_.by ? "segment, " : "") + "rule = 0, rule\n";
  }

  const RuleSet& rules_;
  std::vector<std::string> hit_classes_;  // one that is a hit for every rule, or each rule's own; none for regression
  Feature target_;
};

}  // namespace

std::string generate_sql_monitor(const CodegenInput& source, const ExportOptions& options,
                                 const RunContext& /*context*/) {
  if (options.period && !options.by) throw OptionError("period requires by, the column of dates to group by");
  if (options.period) find_option_value("period", *options.period, list_period_names());
  ExportOptions resolved = options;
  if (!resolved.target && source.schema.outcome.name != Outcome{}.name) resolved.target = source.schema.outcome.name;
  return SqlMonitorGenerator(source, resolved).generate();
}

}  // namespace boxwood::exports
