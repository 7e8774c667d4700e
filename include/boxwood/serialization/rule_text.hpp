#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "boxwood/rules/rule_set.hpp"

namespace boxwood {

/// For a schema without names: the columns of the user's table, in their order.
std::vector<std::string> get_columns_by_position(const Schema& schema);

/// A name as rules print it: bare if it is one plain word, else in double quotes with JSON's escapes.
std::string format_name(std::string_view name);

/// A number at round-trip precision, or a date.
std::string format_threshold(const Feature& feature, double threshold);

/// "age > 54 and thal in {fixed, reversible}". Two bounds on a feature print as one interval, "40 < age <= 54".
/// A rule with no conditions gives "true".
std::string format_conditions(const Rule& rule, const Schema& schema);

/// "Decision: default when its score >= 0.3", which `parse_rules` reads back.
std::string format_decision(const DecisionPolicy& decision);

/// The mean score, the observed value and the lift as (name, value) pairs, omitting those that are unknown.
std::vector<std::pair<std::string, std::string>> format_rates(const Rates& rates, const DecisionPolicy& decision);

/// The target and the evaluation order, plus one line each for a decision list and a decision policy.
std::string format_rules_heading(const RuleSet& rules);

/// The rules in order, each followed by its metrics, if any, in a comment that starts with #.
/// `parse_rules` reads them back.
std::string format_rules(const RuleSet& rules);

}  // namespace boxwood
