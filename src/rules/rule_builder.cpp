#include "rules/rule_builder.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <unordered_set>
#include <utility>

#include "base/dates.hpp"
#include "base/text.hpp"
#include "boxwood/base/error.hpp"
#include "boxwood/data/conform.hpp"
#include "data/convert.hpp"

namespace boxwood {
namespace {

/// Limits, because classes and bands are found by linear search.
constexpr std::size_t max_rule_classes = 10'000;
constexpr std::size_t max_bands = 1000;

std::string describe_feature_kind(FeatureKind kind) {
  constexpr std::array<const char*, 4> descriptions{"numbers", "categories", "true or false", "dates"};
  return descriptions.at(static_cast<std::size_t>(kind));
}

}  // namespace

LabelType infer_label_type(const std::string& name, LabelType type) {
  if (type == LabelType::boolean) return name == "true" || name == "false" ? type : LabelType::text;
  const std::optional<double> number = parse_number(name);
  if (!number || !std::isfinite(*number)) return LabelType::text;
  return type == LabelType::integer && *number != std::floor(*number) ? LabelType::real : type;
}

void validate_display_names(const RuleSet& rules) {
  const std::vector<bool> is_tested = rules.find_tested_features();
  std::unordered_map<std::string, std::string> name_by_display_name;
  for (std::size_t index = 0; index < is_tested.size(); ++index) {
    const Feature& feature = rules.schema.features[index];
    if (!is_tested[index] || name_by_display_name.emplace(feature.get_display_name(), feature.name).second) continue;
    throw InputError(quote(name_by_display_name[feature.get_display_name()]) + " and " + quote(feature.name) +
                     " would both be shown as " + quote(feature.get_display_name()) +
                     "; give one of them another display name");
  }
}

RuleBuilder::RuleBuilder(Schema schema) : schema_(std::move(schema)), is_kind_resolved_(schema_.features.size(), true) {
  for (const Feature& feature : schema_.features) feature_indices_.emplace(feature.name, feature_indices_.size());
  if (schema_.named) return;
  std::unordered_set<std::string> columns;
  for (const std::string& column : get_column_names(schema_.features)) {
    if (!columns.insert(column).second)
      throw InputError("the column " + quote(column) + " has two uses, so columns cannot be matched by position");
  }
}

std::size_t RuleBuilder::find_or_add_feature(const std::string& feature) {
  const auto [entry, is_new] = feature_indices_.try_emplace(feature, schema_.features.size());
  if (!is_new) return entry->second;
  if (!schema_.named) {
    throw InputError("there is no feature " + quote(feature) + "; " +
                     suggest_name(feature, get_feature_names(schema_.features)));
  }
  // Any column can be read as categories, which serves a feature that is only ever tested for missing values.
  schema_.features.push_back(Feature::category(feature, {}));
  is_kind_resolved_.push_back(false);
  return entry->second;
}

std::size_t RuleBuilder::resolve_feature(const std::string& feature, FeatureKind kind) {
  const std::size_t feature_index = find_or_add_feature(feature);
  Feature& schema_feature = schema_.features[feature_index];
  if (!is_kind_resolved_[feature_index])
    schema_feature = kind == FeatureKind::boolean ? Feature::boolean(feature) : Feature{feature, kind};
  is_kind_resolved_[feature_index] = true;
  const bool both_nominal =
      schema_feature.is_nominal() && (kind == FeatureKind::category || kind == FeatureKind::boolean);
  if (schema_feature.kind != kind && !both_nominal) {
    throw InputError(quote(feature) + " holds " + describe_feature_kind(schema_feature.kind) +
                     ", but is tested against " + describe_feature_kind(kind));
  }
  return feature_index;
}

Condition RuleBuilder::make_comparison(const std::string& feature, Op op, FeatureKind kind, double threshold) {
  if (kind == FeatureKind::date && !parse_iso_date(format_date(threshold)))
    throw InputError("the bound on " + quote(feature) + " is outside the years 0 to 9999 in UTC");
  return {.feature = resolve_feature(feature, kind), .op = op, .threshold = threshold};
}

Condition RuleBuilder::make_level_test(const std::string& feature, Op op, FeatureKind kind,
                                       const std::vector<std::string>& levels) {
  if (levels.empty()) throw InputError("the test on " + quote(feature) + " names no value");
  Condition condition{.feature = resolve_feature(feature, kind), .op = op};
  Feature& schema_feature = schema_.features[condition.feature];
  auto& codes = level_codes_[condition.feature];
  while (codes.size() < schema_feature.levels.size()) codes.emplace(schema_feature.levels[codes.size()], codes.size());
  for (const std::string& level : levels) {
    const auto [entry, is_new] = codes.try_emplace(level, schema_feature.levels.size());
    if (is_new &&
        (schema_feature.kind == FeatureKind::boolean || schema_feature.ordered || !schema_feature.indicators.empty())) {
      throw InputError(quote(feature) + " cannot be " + quote(level) + "; " +
                       suggest_name(level, schema_feature.levels));
    }
    if (is_new) schema_feature.levels.push_back(level);
    condition.levels.push_back(entry->second);
  }
  std::ranges::sort(condition.levels);
  condition.levels.erase(std::ranges::unique(condition.levels).begin(), condition.levels.end());
  if (schema_feature.ordered) set_range_bounds(condition, schema_feature.levels.size());
  return condition;
}

Condition RuleBuilder::make_missing_test(const std::string& feature, Op op) {
  return {.feature = find_or_add_feature(feature), .op = op};
}

std::optional<std::size_t> RuleBuilder::find_feature(const std::string& name) const {
  const auto entry = feature_indices_.find(name);
  return entry == feature_indices_.end() ? std::nullopt : std::optional(entry->second);
}

Substitute RuleBuilder::make_substitute(std::size_t feature, const std::string& value) {
  const std::string name = schema_.features[feature].name;
  const FeatureKind kind = schema_.features[feature].kind;
  if (schema_.features[feature].is_nominal()) {
    const std::string level = kind == FeatureKind::boolean ? to_lower_case(value) : value;
    return {feature, static_cast<double>(make_level_test(name, Op::in, kind, {level}).levels[0])};
  }
  const std::optional<double> number = kind == FeatureKind::date ? parse_iso_date(value) : parse_number(value);
  if (!number || !std::isfinite(*number)) {
    throw InputError(quote(name) + " holds " + describe_feature_kind(kind) + ", so a missing value cannot count as " +
                     quote(value));
  }
  return {feature, *number};
}

double RuleBuilder::find_or_add_class(const std::string& name, LabelType type) {
  Outcome& outcome = schema_.outcome;
  const auto found = std::ranges::find(outcome.classes, name);
  if (outcome.classes.size() + (found == outcome.classes.end() ? 1 : 0) > max_rule_classes)
    throw InputError("the rules have more than " + format_count(max_rule_classes) +
                     " classes; for regression, start with 'answers are numbers'");
  if (found != outcome.classes.end()) return static_cast<double>(found - outcome.classes.begin());
  type = infer_label_type(name, type);
  const auto is_number = [](LabelType label_type) {
    return label_type == LabelType::integer || label_type == LabelType::real;
  };
  if (outcome.classes.empty()) outcome.label_type = type;
  if (outcome.label_type != type)
    outcome.label_type = is_number(type) && is_number(outcome.label_type) ? LabelType::real : LabelType::text;
  outcome.classes.push_back(name);
  return static_cast<double>(outcome.classes.size() - 1);
}

void RuleBuilder::add_decision_classes(const DecisionPolicy& decision) {
  if (decision.bands.size() > max_bands) throw InputError("there are more than " + format_count(max_bands, "band"));
  Outcome& outcome = schema_.outcome;
  if (outcome.task == Task::classification) {
    for (const std::string& name : decision.is_flag() ? std::vector{decision.positive.value_or("")} : decision.bands) {
      if (!find_class(outcome, name)) find_or_add_class(name, outcome.label_type);
    }
    if (outcome.classes.size() == 1) find_or_add_class("not " + outcome.classes[0], LabelType::text);
  }
  decision.validate(outcome);
}

}  // namespace boxwood
