#include "boxwood/serialization/rule_reader.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_map>
#include <unordered_set>

#include "base/dates.hpp"
#include "base/text.hpp"
#include "boxwood/base/error.hpp"
#include "boxwood/base/files.hpp"
#include "boxwood/data/conform.hpp"
#include "boxwood/serialization/model_file.hpp"
#include "boxwood/serialization/rule_file.hpp"
#include "data/convert.hpp"
#include "rules/missing_values.hpp"
#include "rules/rule_builder.hpp"
#include "serialization/rule_parser.hpp"
#include "table_io/csv/encoding.hpp"

namespace boxwood {
namespace {

/// Limits memory use: a bound on an ordered category expands to a list of levels.
constexpr std::size_t max_range_levels = 50'000'000;

bool is_boolean_literal(const Token& token) { return token.matches("true") || token.matches("false"); }

std::optional<double> parse_finite_number(const Token& token) {
  const auto number = token.kind == Token::Kind::bare ? parse_number(token.text) : std::nullopt;
  return number && std::isfinite(*number) ? number : std::nullopt;
}

bool is_comparison(const ParsedCondition& condition) { return Condition{.op = condition.op}.is_comparison(); }

/// The first bound on a feature determines its kind. Without a bound it is a category, or boolean if it is only tested
/// against true and false.
std::vector<Feature> infer_tested_features(const ParsedRules& parsed) {
  std::vector<Feature> features;
  std::unordered_map<std::string, std::size_t> positions;
  std::unordered_set<std::string> has_non_boolean_levels;
  for (const ParsedRule& rule : parsed.rules) {
    for (const ParsedCondition& condition : rule.conditions) {
      const std::string& name = condition.feature.text;
      const auto [entry, is_new] = positions.emplace(name, features.size());
      if (is_new) features.push_back(Feature::category(name, {}));
      Feature& feature = features[entry->second];
      if (!feature.is_nominal() || condition.values.empty()) continue;
      if (!std::ranges::all_of(condition.values, is_boolean_literal)) has_non_boolean_levels.insert(name);
      if (is_comparison(condition)) {
        feature = parse_iso_date(condition.values[0].text) ? Feature::date(name) : Feature::number(name);
      } else {
        feature = has_non_boolean_levels.contains(name) ? Feature::category(name, {}) : Feature::boolean(name);
      }
    }
  }
  for (const Feature& declared : parsed.declared_features) {
    if (positions.contains(declared.name)) features[positions[declared.name]] = declared;
  }
  return features;
}

/// Infers regression if any prediction is a non-integer number, unless the text declares the task.
Outcome infer_outcome(const ParsedRules& parsed) {
  const auto all_predictions_match = [&](const auto& predicate) {
    return std::ranges::all_of(parsed.rules, predicate, &ParsedRule::prediction);
  };
  const auto is_integer = [](const Token& token) {
    return parse_finite_number(token) && token.text.find_first_not_of("-0123456789") == std::string::npos;
  };
  const auto is_numeric = [](const Token& token) {
    return parse_finite_number(token) && !is_digit_identifier(token.text);
  };
  Outcome outcome{.name = parsed.target.value_or(Outcome{}.name)};
  if (parsed.decision && !parsed.decision->is_flag()) return parsed.decision->make_outcome(outcome);
  if (all_predictions_match(is_numeric))
    outcome.label_type = all_predictions_match(is_integer) ? LabelType::integer : LabelType::real;
  if (all_predictions_match(is_boolean_literal)) outcome.label_type = LabelType::boolean;
  const bool has_decimals =
      !all_predictions_match([&](const Token& token) { return !is_numeric(token) || is_integer(token); });
  outcome.task = parsed.task.value_or(has_decimals ? Task::regression : Task::classification);
  return outcome;
}

std::string normalize_class_name(const Token& token, LabelType type) {
  if (type == LabelType::real) return format_round_trip(parse_finite_number(token).value_or(0));
  return type == LabelType::boolean ? to_lower_case(token.text) : token.text;
}

/// Sorts the classes like those of a target, so that their order is independent of the rule order.
void add_classes(Outcome& outcome, const ParsedRules& parsed) {
  if (outcome.task == Task::regression || !outcome.classes.empty()) return;
  std::vector<std::string>& classes = outcome.classes;
  for (const ParsedRule& rule : parsed.rules)
    classes.push_back(normalize_class_name(rule.prediction, outcome.label_type));
  std::ranges::sort(classes);
  classes.erase(std::ranges::unique(classes).begin(), classes.end());
  if (outcome.label_type != LabelType::text) std::ranges::stable_sort(classes, {}, parse_number);
}

Schema infer_schema(const ParsedRules& parsed) {
  Schema schema{parsed.one_hot_groups, infer_outcome(parsed), !parsed.columns_by_position};
  add_classes(schema.outcome, parsed);
  std::unordered_map<std::string_view, const Feature*> declared;
  for (const Feature& feature : parsed.declared_features) declared[feature.name] = &feature;
  for (Feature& group : schema.features)
    group.ordered = declared.contains(group.name) && declared[group.name]->levels == group.levels;
  std::unordered_set<std::string> added_names;
  for (const std::string& name : get_feature_names(schema.features)) added_names.insert(name);
  const std::vector<Feature> tested = infer_tested_features(parsed);
  if (schema.named) {
    std::ranges::copy_if(tested, std::back_inserter(schema.features),
                         [&](const Feature& feature) { return !added_names.contains(feature.name); });
    return schema;
  }
  for (const std::string& name : get_column_names(schema.features)) added_names.insert(name);
  std::unordered_map<std::string_view, const Feature*> by_name;
  for (const Feature& feature : tested) by_name.emplace(feature.name, &feature);
  for (const std::string& name : *parsed.columns_by_position) {
    if (!added_names.insert(name).second) continue;
    schema.features.push_back(by_name.contains(name) ? *by_name[name] : Feature::number(name));
  }
  return schema;
}

class RuleResolver {
 public:
  RuleResolver(const ParsedRules& parsed, const RuleLexer& lexer) : lexer_(lexer), builder_(infer_schema(parsed)) {}

  Rule resolve_rule(const ParsedRule& parsed) {
    Rule rule{.prediction = resolve_prediction(parsed.prediction)};
    for (const ParsedCondition& condition : parsed.conditions) {
      const std::size_t first = rule.conditions.size();
      add_condition(condition, rule.conditions);
      for (std::size_t index = first; index < rule.conditions.size(); ++index)
        rule.conditions[index].or_missing = condition.or_missing;
    }
    return rule;
  }

  void add_decision_classes(const DecisionPolicy& decision, std::size_t offset) {
    run_with_location({.offset = offset}, [&] { builder_.add_decision_classes(decision); });
  }

  /// An entry for a feature that no rule tests is ignored, so that a rule can be deleted without editing that line.
  void add_missing_value_policy(const ParsedRules& parsed, RuleSet& rules) {
    rules.schema = schema();
    const std::vector<bool> is_tested = rules.find_tested_features();
    for (const Token& name : parsed.required_features) {
      if (const auto feature = builder_.find_feature(name.text)) rules.required_features.push_back(*feature);
    }
    for (const auto& entry : parsed.substitutes) {
      const std::optional<std::size_t> feature = builder_.find_feature(entry.first.text);
      if (!feature || !is_tested[*feature]) continue;
      rules.substitutes.push_back(
          run_with_location(entry.second, [&] { return builder_.make_substitute(*feature, entry.second.text); }));
    }
  }

  [[nodiscard]] const Schema& schema() const { return builder_.schema(); }

 private:
  double resolve_prediction(const Token& token) {
    const Outcome& outcome = schema().outcome;
    if (outcome.task == Task::classification)
      return run_with_location(token, [&] {
        return builder_.find_or_add_class(normalize_class_name(token, outcome.label_type), outcome.label_type);
      });
    const std::optional<double> number = parse_finite_number(token);
    if (!number) {
      lexer_.fail(token.offset, "regression rules predict numbers, but " + quote(token.text) +
                                    " is not one; for classes, start with 'answers are classes'");
    }
    return *number;
  }

  /// Adds the token's line and column to the errors of `build`.
  template <class Build>
  auto run_with_location(const Token& token, const Build& build) -> decltype(build()) {
    try {
      return build();
    } catch (const InputError& error) {
      lexer_.fail(token.offset, error.what());
    }
  }

  Condition make_comparison(const Token& feature, Op op, const Token& value) {
    const std::optional<double> date = parse_iso_date(value.text);
    const std::optional<double> threshold = date ? date : parse_finite_number(value);
    if (!threshold) lexer_.fail(value.offset, quote(value.text) + " is neither a number nor a date such as 2024-01-31");
    const FeatureKind kind = date ? FeatureKind::date : FeatureKind::number;
    return run_with_location(feature, [&] { return builder_.make_comparison(feature.text, op, kind, *threshold); });
  }

  /// A bound on an ordered category becomes a test for the levels that satisfy it. Overlapping bounds merge into one
  /// range.
  void add_range(const ParsedCondition& parsed, std::size_t position, std::vector<Condition>& conditions) {
    const Token& value = parsed.values[0];
    const Condition level_condition = run_with_location(value, [&] {
      return builder_.make_level_test(parsed.feature.text, Op::in, FeatureKind::category, {value.text});
    });
    const Condition comparison{.op = parsed.op, .threshold = static_cast<double>(level_condition.levels[0])};
    const std::size_t count = schema().features[position].levels.size();
    range_levels_ += count;
    if (range_levels_ > max_range_levels)
      lexer_.fail(value.offset,
                  "the bounds on ordered categories span more than " + format_count(max_range_levels, "level"));
    Condition range{
        .feature = position, .op = Op::in, .levels = make_row_indices(count), .or_missing = parsed.or_missing};
    const auto is_excluded = [&](std::uint32_t level) { return !comparison.holds(level); };
    if (!conditions.empty() && conditions.back().feature == position && conditions.back().op == Op::in &&
        conditions.back().or_missing == parsed.or_missing &&
        !std::ranges::all_of(conditions.back().levels, is_excluded)) {
      range = std::move(conditions.back());
      conditions.pop_back();
    }
    std::erase_if(range.levels, is_excluded);
    if (range.levels.empty())
      lexer_.fail(value.offset, "no level of " + quote(parsed.feature.text) + " passes this test");
    set_range_bounds(range, count);
    conditions.push_back(std::move(range));
  }

  void add_condition(const ParsedCondition& parsed, std::vector<Condition>& conditions) {
    const Token& name = parsed.feature;
    Condition missing_condition =
        run_with_location(name, [&] { return builder_.make_missing_test(name.text, parsed.op); });
    if (is_comparison(parsed) && schema().features[missing_condition.feature].ordered)
      return add_range(parsed, missing_condition.feature, conditions);
    if (is_comparison(parsed)) return conditions.push_back(make_comparison(name, parsed.op, parsed.values[0]));
    if (parsed.values.empty()) return conditions.push_back(std::move(missing_condition));

    const FeatureKind kind = schema().features[missing_condition.feature].kind;
    if (!schema().features[missing_condition.feature].is_nominal()) {
      if (parsed.op != Op::in || parsed.values.size() > 1) {
        lexer_.fail(name.offset,
                    quote(name.text) + " is a number or a date in these rules; expected one of < <= > >= or =");
      }
      conditions.push_back(make_comparison(name, Op::greater_equal, parsed.values[0]));
      return conditions.push_back(make_comparison(name, Op::less_equal, parsed.values[0]));
    }
    std::vector<std::string> levels;
    for (const Token& value : parsed.values) {
      if (value.kind == Token::Kind::bare && value.text == "missing") {
        lexer_.fail(value.offset, R"(write 'is missing' or 'or missing'; for a category of that name, "missing")");
      }
      levels.push_back(kind == FeatureKind::boolean ? to_lower_case(value.text) : value.text);
    }
    conditions.push_back(
        run_with_location(name, [&] { return builder_.make_level_test(name.text, parsed.op, kind, levels); }));
  }

  const RuleLexer& lexer_;
  RuleBuilder builder_;
  std::size_t range_levels_ = 0;
};

/// Replaces the decoder's advice to set the encoding option, which exists only for tables.
std::string decode_utf8(std::string_view text, const std::string& source) {
  try {
    const tables::ByteSource bytes(tables::PaddedBuffer::from_string(std::string(text)), source);
    return std::string(tables::decode_text(bytes, "", tables::no_limit, RunContext(1)).read(0, bytes.size()).bytes);
  } catch (const InputError& error) {
    const std::string_view message = error.what();
    throw InputError(std::string(message.substr(0, message.rfind("; if the file"))) + "; save it as UTF-8");
  }
}

RuleSet resolve_rules(const ParsedRules& parsed, const RuleLexer& lexer) {
  RuleResolver resolver(parsed, lexer);
  RuleSet rules{.form = parsed.form};
  for (const ParsedRule& rule : parsed.rules) rules.rules.push_back(resolver.resolve_rule(rule));
  rules.otherwise = std::move(rules.rules.back());
  rules.rules.pop_back();
  rules.decision = parsed.decision;
  if (rules.decision) resolver.add_decision_classes(*rules.decision, parsed.decision_offset);
  resolver.add_missing_value_policy(parsed, rules);
  rules.schema = resolver.schema();
  finalize_missing_value_policy(rules);
  std::unordered_map<std::string, std::string> display_names;
  for (const auto& [display_name, column] : parsed.columns_by_display_name) display_names[column] = display_name;
  for (Feature& feature : rules.schema.features) {
    if (display_names.contains(feature.name)) feature.display_name = display_names[feature.name];
  }
  return rules;
}

ParsedClaim resolve_claim(const ParsedRule& rule, const RuleLexer& lexer) {
  if (!rule.range_end) return {{rule.negated ? Claim::Kind::is_not : Claim::Kind::is}, rule.prediction.text};
  const double low = parse_number(rule.prediction.text).value_or(NAN);
  const double high = parse_number(rule.range_end->text).value_or(NAN);
  if (!(low <= high))
    lexer.fail(rule.range_end->offset, "a range is two numbers with low <= high; inf leaves an end open");
  return {Claim::range(low, high)};
}

}  // namespace

RuleSet parse_rules(std::string_view text, const std::string& source) {
  const std::string decoded = decode_utf8(text, source);
  const RuleLexer lexer(decoded, source);
  return resolve_rules(parse_rule_text(decoded, lexer), lexer);
}

Claims parse_claims(std::string_view text, const std::string& source) {
  const std::string decoded = decode_utf8(text, source);
  const RuleLexer lexer(decoded, source);
  ParsedRules parsed = parse_rule_text(decoded, lexer, true);
  Claims claims;
  for (const ParsedRule& rule : parsed.rules) claims.claims.push_back(resolve_claim(rule, lexer));
  // Every rule needs a prediction, so range claims borrow one from another rule as a placeholder.
  const auto first_with_class =
      std::ranges::find_if(parsed.rules, [](const ParsedRule& rule) { return !rule.range_end; });
  Token placeholder =
      first_with_class == parsed.rules.end() ? Token{Token::Kind::bare, "0"} : first_with_class->prediction;
  if (parsed.decision && !parsed.decision->is_flag()) placeholder = {Token::Kind::quoted, parsed.decision->bands[0]};
  if (!parsed.has_otherwise) parsed.rules.push_back({.prediction = placeholder});
  for (ParsedRule& rule : parsed.rules) rule.prediction = rule.range_end ? placeholder : rule.prediction;
  claims.rules = resolve_rules(parsed, lexer);
  return claims;
}

bool contains_rules(std::string_view bytes) {
  // PowerShell redirects output as UTF-16, for which the rule reader has a specific error message.
  return is_rule_file(bytes) || bytes.starts_with("\xFF\xFE") || (!is_model_file(bytes) && looks_like_rule_text(bytes));
}

RuleSet read_rules(std::string_view bytes, const std::string& source) {
  if (looks_like_rule_text(bytes) && !is_model_file(bytes)) return parse_rules(bytes, source);
  if (is_rule_file(bytes)) return parse_rule_file(bytes, source);
  if (is_model_file(bytes)) throw InputError(source + " is a model, not rules; boxwood extract makes rules from it");
  return bytes.starts_with('{') ? parse_rule_file(bytes, source) : parse_rules(bytes, source);
}

RuleSet load_rules(const std::filesystem::path& path) { return read_rules(read_file(path), quote_path(path)); }

}  // namespace boxwood
