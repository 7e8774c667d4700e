#pragma once

// JSON conversions for the components of a rule file.

#include <cmath>

#include "boxwood/rules/claim.hpp"
#include "serialization/json.hpp"

namespace boxwood {

inline Json optional_to_json(std::optional<double> value) { return value ? Json(*value) : Json(); }

inline std::optional<double> optional_from_json(const Json& json) {
  return json.is_null() ? std::nullopt : std::optional(json.get<double>());
}

/// JSON stores non-finite numbers as null.
inline double error_from_json(const Json& json) { return optional_from_json(json).value_or(INFINITY); }
inline double fidelity_from_json(const Json& json) { return optional_from_json(json).value_or(NAN); }

/// Throws an `InputError` unless `json` is an integer >= 0.
std::uint64_t count_from_json(const Json& json);

/// A weighted row count, written as an integer if it is one.
inline Json weighted_count_to_json(double rows) {
  return rows == std::floor(rows) && std::abs(rows) < 1e15 ? Json(static_cast<std::int64_t>(rows)) : Json(rows);
}

/// A cell in the user's type: a number, a boolean, a level, an ISO date, or null if it is missing.
Json value_to_json(const Feature& feature, double value);

/// Adds "mean_score", "observed" and "lift".
void add_rates(Json& json, const Rates& rates);
Json decision_to_json(const DecisionPolicy& decision);
/// Omits the per-rule metrics.
Json segment_to_json(const Segment& segment);

/// As `parse_rule_file`, for a document that has been parsed.
RuleSet rules_from_json(const Json& document, const std::string& source);

/// As `read_claims`, for a document that has been parsed.
Claims claims_from_json(Json document, const std::string& source);

/// {"if": [...], "then": ...}
Json rule_to_json(const Rule& rule, const Schema& schema);

/// Adds the provenance keys to a document that already has its "rules".
void add_provenance(Json& document, const RuleSet& rules);
Provenance provenance_from_json(const Json& document, const RuleSet& rules);

/// [conditions, prediction] and, with metrics, [..., covered, decided, agreeing or squared error, weight,
/// [mean score, observed, lift], decided weight, decided error]. A condition is [feature, op, threshold or levels,
/// or_missing], all numeric; or_missing is 2 if it is implied.
Json rule_to_compact_json(const Rule& rule, const RuleMetrics* metrics, Task task);

/// The report statistics, with the other rule sets on the regularization path.
Json report_statistics_to_json(const RuleSet& rules);
void read_report_statistics(const Json& json, const RuleSet& rules, Provenance& provenance);

}  // namespace boxwood
