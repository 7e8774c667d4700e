#include "targets.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <set>

#include "base/text.hpp"
#include "boxwood/data/conform.hpp"
#include "boxwood/report/text/summary_text.hpp"
#include "boxwood/rules/evaluator.hpp"
#include "boxwood/serialization/model_file.hpp"
#include "boxwood/serialization/rule_file.hpp"
#include "boxwood/serialization/rule_reader.hpp"
#include "checks.hpp"
#include "data/convert.hpp"
#include "importers/format_detection.hpp"
#include "serialization/claim_file.hpp"
#include "serialization/explainer_file.hpp"

namespace boxwood::fuzz {
namespace {

/// Enough rows for a model's fast path: missing values, levels, and values on and just above each feature's `cuts`.
Table make_boundary_rows(const Schema& schema, const std::vector<FeatureUsage>& uses) {
  constexpr std::size_t rows = 13;
  Table table{.row_count = rows, .named = schema.named};
  for (std::size_t index = 0; index < schema.features.size(); ++index) {
    const Feature& feature = schema.features[index];
    const std::vector<double>& cuts = uses[index].cuts;
    std::vector<double> values(rows, missing_value);
    for (std::size_t row = 1; row < rows; ++row) {
      const std::size_t pick = (row * (index + 1)) % rows;
      if (feature.is_nominal()) {
        if (!feature.levels.empty()) values[row] = static_cast<double>(pick % feature.levels.size());
      } else if (!cuts.empty()) {
        const double cut = cuts[(pick / 2) % cuts.size()];
        values[row] = pick % 2 == 0 ? cut : std::nextafter(cut, std::numeric_limits<double>::max());
      }
    }
    table.add(feature, Column(std::move(values)));
  }
  return table;
}

void fuzz_model(std::string_view bytes) {
  const RunContext context(1);
  ImportOptions options;
  if (bytes.ends_with("\n\n\n")) options.rounds = 1;
  if (bytes.size() % 8 == 0 && bytes.find("learner") != std::string_view::npos) options.missing = 0;
  const auto loaded = try_read([&] { return parse_model(bytes, "the input", options, context); });
  if (!loaded || !is_small_schema((*loaded)->schema())) return;
  const Model& model = **loaded;
  const Table table = make_boundary_rows(model.schema(), model.get_feature_usage().value());
  const std::vector<double> predictions = model.predict(table, context);
  const ModelPtr saved = parse_model(serialize_model(model), "the saved model", {}, context);
  require(saved->schema() == model.schema(), "the saved model has another schema");
  const Table small_table = table.slice(0, 11);
  require(are_equal_with_nan(saved->predict(small_table, context), std::span(predictions).first(small_table.row_count)),
          "the saved model's reference traversal and the fast path predict differently");
  require(model.compute_scores(table, context).values.size() >= table.row_count, "scores are missing");
}

/// Rule text omits untested columns and levels, so it cannot distinguish an untested level "1.0" from "1".
bool has_ambiguous_names(const Schema& schema) {
  const std::vector<std::string> columns = get_column_names(schema.features);
  const auto has_equal_levels = [](const Feature& feature) {
    std::set<double> values;
    return std::ranges::any_of(feature.levels, [&](const std::string& level) {
      const auto value = parse_boolean(level) ? std::optional<double>(*parse_boolean(level)) : parse_number(level);
      return value && !std::isnan(*value) && !values.insert(*value).second;
    });
  };
  return std::set(columns.begin(), columns.end()).size() < columns.size() ||
         std::ranges::any_of(schema.features, has_equal_levels);
}

void check_rule_round_trips(const RuleSet& rules) {
  if (!is_small_schema(rules.schema)) return;
  const RunContext context(1);
  std::vector<FeatureUsage> uses(rules.schema.features.size());
  for (const Rule& rule : rules.rules) {
    for (const Condition& condition : rule.conditions) uses[condition.feature].cuts.push_back(condition.threshold);
  }
  const Table table = make_boundary_rows(rules.schema, uses);
  const std::vector<std::uint32_t> deciding = evaluate_rules(rules, table, context).deciding_rules.value();
  if (rules.schema.outcome.task == Task::classification)
    std::ignore = RuleEvaluator(rules, table).predict_probabilities(context);

  const std::string json = rules_to_json(rules);
  const RuleSet saved = read_rules(json, "the saved rules");
  require(saved.rules == rules.rules && saved.otherwise == rules.otherwise, "the saved rules differ:\n" + json);
  const std::string text = format_summary(rules, Frontend::command_line);
  const RuleSet printed = read_rules(text, "the printed rules");
  require(printed.rules.size() == rules.rules.size() &&
              (has_ambiguous_names(rules.schema) || evaluate_rules(printed, table, context).deciding_rules == deciding),
          "the printed rules predict differently:\n" + text);
}

void fuzz_rules(std::string_view bytes) {
  if (const auto rules = try_read([&] { return read_rules(bytes, "the input"); })) check_rule_round_trips(*rules);
  if (const auto claims = try_read([&] { return read_claims(bytes, "the input"); })) {
    const std::size_t count = claims->rules.rules.size();
    require(claims->claims.size() == count || claims->claims.size() == count + 1, "claims and rules differ in number");
  }
}

void fuzz_explainer(std::string_view bytes) {
  const auto explainer = try_read([&] { return vision::explainer_from_json(bytes, "the input"); });
  if (!explainer) return;
  const std::string json = vision::explainer_to_json(*explainer);
  require(vision::explainer_from_json(json, "the saved explainer").find_used_maps() == explainer->find_used_maps(),
          "the saved explainer uses other maps");
  require(explainer->dataset.make_training_weights().size() == explainer->dataset.size(), "an image has no weight");
}

}  // namespace

void try_lightgbm(std::string_view bytes) {
  if (is_lightgbm_model(bytes)) fuzz_model(bytes);
}

void try_onnx(std::string_view bytes) {
  if (bytes.starts_with('\x08')) fuzz_model(bytes);
}

void try_json(std::string_view bytes) {
  if (bytes.find("boxwood-vision") != std::string_view::npos) return fuzz_explainer(bytes);
  (contains_rules(bytes) ? fuzz_rules : fuzz_model)(bytes);
}

void try_rule_text(std::string_view bytes) { fuzz_rules(bytes); }

}  // namespace boxwood::fuzz
