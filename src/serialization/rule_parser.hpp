#pragma once

#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "boxwood/rules/rule_set.hpp"
#include "serialization/rule_lexer.hpp"

namespace boxwood {

struct ParsedCondition {
  Token feature;
  Op op = Op::is_missing;
  std::vector<Token> values;
  bool or_missing = false;
};

struct ParsedRule {
  std::vector<ParsedCondition> conditions;
  Token prediction;
  bool negated = false;            ///< claims any class but `prediction`
  std::optional<Token> range_end;  ///< claims the range [`prediction`, `range_end`]
};

/// The syntax tree of rule text, before names and types are resolved.
struct ParsedRules {
  std::optional<std::string> target;
  std::optional<Task> task;
  RuleForm form = RuleForm::set;
  std::optional<DecisionPolicy> decision;
  std::size_t decision_offset = 0;
  std::vector<Feature> one_hot_groups;
  std::vector<Feature> declared_features;                      ///< ordered categories, and numbers
  std::map<std::string, std::string> columns_by_display_name;  ///< by display name
  std::optional<std::vector<std::string>> columns_by_position;
  std::vector<ParsedRule> rules;  ///< the last is `otherwise`, if there is one
  bool has_otherwise = true;
  std::vector<std::pair<Token, Token>> substitutes;  ///< a feature, and its imputed value
  std::vector<Token> required_features;
};

/// Whether `text` starts with a rule heading or a rule, or has a line that starts with "if", "otherwise" or "else".
bool looks_like_rule_text(std::string_view text);

/// Follows the grammar in docs/reference/rule-language.md. `lexer` tokenizes `text`. With `allow_claims`, a rule may
/// use "not" or "between", and `otherwise` is optional.
ParsedRules parse_rule_text(std::string_view text, const RuleLexer& lexer, bool allow_claims = false);

}  // namespace boxwood
