#include <algorithm>

#include "boxwood/base/error.hpp"
#include "serialization/rule_json.hpp"

namespace boxwood {
namespace {

std::size_t parse_bounded_index(const Json& json, std::size_t end) {
  if (!json.is_number_unsigned() || json.get<std::size_t>() >= end)
    throw InputError(R"("overview" does not match the schema; remove it)");
  return json;
}

std::vector<std::uint32_t> levels_from_json(const Json& json, const Feature& feature) {
  std::vector<std::uint32_t> levels;
  for (const Json& level : json)
    levels.push_back(static_cast<std::uint32_t>(parse_bounded_index(level, feature.levels.size())));
  return levels;
}

Json disagreements_to_json(const std::vector<ErrorTotals>& list) {
  Json json = Json::array();
  for (const ErrorTotals& disagreement : list)
    json.push_back({weighted_count_to_json(disagreement.row_weight), weighted_count_to_json(disagreement.error)});
  return json;
}

std::vector<ErrorTotals> disagreements_from_json(const Json& json, std::size_t count) {
  std::vector<ErrorTotals> list(count);
  for (std::size_t index = 0; index < count; ++index)
    list[index] = {json.at(index).at(0), error_from_json(json.at(index).at(1))};
  return list;
}

Rule rule_from_compact_json(const Json& json, const Schema& schema) {
  Rule rule{.prediction = json.at(1)};
  if (schema.outcome.task == Task::classification) parse_bounded_index(json.at(1), schema.outcome.classes.size());
  for (const Json& entry : json.at(0)) {
    Condition condition{
        parse_bounded_index(entry.at(0), schema.features.size()),
        static_cast<Op>(parse_bounded_index(entry.at(1), static_cast<std::size_t>(Op::is_not_missing) + 1))};
    if (condition.is_comparison()) condition.threshold = entry.at(2);
    if (condition.is_level_test()) condition.levels = levels_from_json(entry.at(2), schema.features[condition.feature]);
    condition.or_missing = entry.at(3) != 0;
    condition.missing_is_implied = entry.at(3) == 2;
    rule.conditions.push_back(std::move(condition));
  }
  return rule;
}

FeatureProfile profile_from_json(const Json& json, const Schema& schema) {
  FeatureProfile profile{parse_bounded_index(json.at("feature"), schema.features.size()), json.at("edges"),
                         json.at("whole")};
  const Feature& feature = schema.features[profile.feature];
  profile.levels = levels_from_json(json.at("levels"), feature);
  const std::size_t bin_count = feature.is_nominal() ? profile.levels.size() + 2 : profile.edges.size();
  for (std::size_t index = 0; index < bin_count; ++index)
    profile.training_rows.push_back(json.at("search_rows").at(index));
  profile.reported = disagreements_from_json(json.at("reported"), bin_count);
  return profile;
}

}  // namespace

Json rule_to_compact_json(const Rule& rule, const RuleMetrics* metrics, Task task) {
  Json conditions = Json::array();
  for (const Condition& condition : rule.conditions) {
    conditions.push_back(Json::array({condition.feature, static_cast<int>(condition.op),
                                      condition.is_level_test() ? Json(condition.levels) : Json(condition.threshold),
                                      int{condition.or_missing} + int{condition.missing_is_implied}}));
  }
  const bool is_classification = task == Task::classification;
  Json json = Json::array({std::move(conditions), is_classification ? Json(static_cast<std::size_t>(rule.prediction))
                                                                    : Json(rule.prediction)});
  if (metrics == nullptr) return json;
  json.insert(json.end(),
              {metrics->covered_count, metrics->decided_count,
               weighted_count_to_json(is_classification ? metrics->agreeing_weight : metrics->squared_error),
               weighted_count_to_json(metrics->weight)});
  const Rates& rates = metrics->rates;
  json.push_back({optional_to_json(rates.mean_score), optional_to_json(rates.observed), optional_to_json(rates.lift)});
  json.insert(json.end(),
              {weighted_count_to_json(metrics->decided_weight), weighted_count_to_json(metrics->decided_error)});
  return json;
}

Json report_statistics_to_json(const RuleSet& rules) {
  const ReportStatistics& statistics = *rules.provenance->report_statistics;
  std::vector<ErrorTotals> decided;
  for (const RuleMetrics& rule : rules.provenance->get_reported_metrics().rules)
    decided.push_back({rule.decided_weight, rule.decided_error});
  Json json{{"features", Json::array()},
            {"confusions", Json::array()},
            {"decided", disagreements_to_json(decided)},
            {"path", Json::array()}};
  for (const FeatureProfile& profile : statistics.features) {
    Json training_row_counts = Json::array();
    for (const double rows : profile.training_rows) training_row_counts.push_back(weighted_count_to_json(rows));
    json["features"].push_back({{"feature", profile.feature},
                                {"edges", profile.edges},
                                {"whole", profile.is_integer},
                                {"levels", profile.levels},
                                {"search_rows", std::move(training_row_counts)},
                                {"reported", disagreements_to_json(profile.reported)}});
  }
  for (const Confusion& confusion : statistics.confusions)
    json["confusions"].push_back(
        {confusion.by_model, confusion.by_rules, weighted_count_to_json(confusion.row_weight)});
  for (std::size_t point = 0; point < statistics.path_metrics.size(); ++point) {
    Json list = Json::array();
    for (const RuleMetrics& metrics : statistics.path_metrics[point])
      list.push_back(
          rule_to_compact_json(rules.provenance->path[point].rules[list.size()], &metrics, rules.schema.outcome.task));
    json["path"].push_back({{"rules", std::move(list)}});
  }
  return json;
}

void read_report_statistics(const Json& json, const RuleSet& rules, Provenance& provenance) {
  const Schema& schema = rules.schema;
  ReportStatistics& statistics = provenance.report_statistics.emplace();
  for (const Json& profile : json.at("features")) statistics.features.push_back(profile_from_json(profile, schema));
  const std::size_t class_count = schema.outcome.classes.size();
  for (const Json& confusion : json.at("confusions"))
    statistics.confusions.push_back({parse_bounded_index(confusion.at(0), class_count),
                                     parse_bounded_index(confusion.at(1), class_count), confusion.at(2)});
  std::vector<RuleMetrics>& reported =
      (provenance.test_metrics ? *provenance.test_metrics : provenance.training_metrics).rules;
  for (std::size_t position = 0;
       const auto [weight, error] : disagreements_from_json(json.at("decided"), reported.size())) {
    reported[position].decided_weight = weight;
    reported[position++].decided_error = error;
  }
  for (PathPoint& point : provenance.path) {
    const Json& list = json.at("path").at(statistics.path_metrics.size()).at("rules");
    std::vector<RuleMetrics>& metrics = statistics.path_metrics.emplace_back();
    for (const Json& rule : list) {
      point.rules.push_back(rule_from_compact_json(rule, schema));
      metrics.push_back({count_from_json(rule.at(2)), count_from_json(rule.at(3)), rule.at(5)});
      if (rule.size() > 6)
        metrics.back().rates = {optional_from_json(rule[6].at(0)), optional_from_json(rule[6].at(1)),
                                optional_from_json(rule[6].at(2))};
      if (rule.size() > 7) {
        metrics.back().decided_weight = rule[7];
        metrics.back().decided_error = error_from_json(rule.at(8));
      }
      if (class_count > 0) metrics.back().agreeing_weight = rule.at(4);
      if (class_count == 0) metrics.back().squared_error = error_from_json(rule.at(4));
    }
  }
}

}  // namespace boxwood
