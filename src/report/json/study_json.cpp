#include "report/json/study_json.hpp"

#include "base/dates.hpp"
#include "base/text.hpp"
#include "report/html/page.hpp"
#include "report/text/study_text.hpp"
#include "serialization/json.hpp"

namespace boxwood {
namespace {

template <class Value>
Json value_or_null(const std::optional<Value>& value) {
  return value ? Json(*value) : Json();
}

Json subsets_to_json(const Schema& schema, std::span<const std::size_t> order) {
  Json subsets = Json::array();
  for (const std::size_t size : compute_subset_sizes(order.size())) {
    Json& names = subsets.emplace_back(Json::array());
    for (const std::size_t feature_index : order.first(size)) names.push_back(schema.features[feature_index].name);
  }
  return subsets;
}

Json build_ranking_json(const Ranking& ranking) {
  Json json;
  json["target"] = ranking.schema.outcome.name;
  json["rows"] = ranking.row_count;
  for (const std::size_t feature_index : ranking.order) {
    const FeatureImportance& importance = ranking.features[feature_index];
    const Feature& feature = ranking.schema.features[feature_index];
    Json& entry = json["features"].emplace_back();
    entry["feature"] = feature.name;
    entry["rank"] = json["features"].size();
    entry["mean_rank"] = importance.mean_rank;
    for (std::size_t measure = 0; measure < importance_names.size(); ++measure) {
      const std::string name(importance_names[measure]);
      entry["ranks"][name] = importance.ranks[measure];
      entry["scores"][name] = importance.scores[measure];
    }
    if (feature.is_nominal()) continue;
    Json& cuts = entry["cuts"] = Json::array();
    for (const double cut : importance.cuts)
      cuts.push_back(feature.kind == FeatureKind::date ? Json(format_date(cut)) : Json(cut));
  }
  json["subsets"] = subsets_to_json(ranking.schema, ranking.order);
  return json;
}

Json interval_to_json(const MeanInterval& interval) { return Json::array({interval.low, interval.high}); }

Json classifier_result_to_json(const ClassifierResult& result) {
  Json json;
  json["classifier"] = result.classifier;
  json["max_depth"] = value_or_null(result.max_depth);
  json["features"] = result.feature_count;
  json["leaves"] = value_or_null(result.mean_leaf_count);
  for (std::size_t metric = 0; metric < classifier_metric_names.size(); ++metric) {
    const MetricDistribution& distribution = result.metrics.values[metric];
    Json& entry = json["metrics"][std::string(classifier_metric_names[metric])];
    entry["mean"] = distribution.summary.mean;
    entry["deviation"] = distribution.summary.standard_deviation;
    entry["interval"] = interval_to_json(distribution.interval);
    entry["quartiles"] = distribution.quartiles;
  }
  return json;
}

void add_model_selection(Json& json, const ModelSelection& selection, const std::string& key_suffix,
                         const Study& study) {
  json["best" + key_suffix] = classifier_result_to_json(study.comparison[selection.best]);
  Json& smallest = json["smallest" + key_suffix] = classifier_result_to_json(study.comparison[selection.smallest]);
  smallest["shortfall"]["mean"] = selection.gap.mean;
  smallest["shortfall"]["interval"] = interval_to_json(selection.gap.interval);
}

Json final_tree_to_json(const FinalTree& tree) {
  const Schema& schema = tree.model->schema();
  Json json = classifier_result_to_json(tree.result);
  json["title"] = format_classifier_result(tree.result);
  for (const BranchSummary& branch : tree.branches) {
    Json& entry = json["branches"].emplace_back();
    entry["depth"] = branch.depth;
    entry["if"] = format_branch(branch, schema);
    entry["rows"] = branch.row_count;
    if (!branch.prediction) continue;
    entry["then"] = schema.outcome.classes[*branch.prediction];
    entry["right"] = branch.correct_count;
  }
  return json;
}

Json build_study_json(const Study& study) {
  const StudyOptions& options = study.options;
  const Schema& schema = study.ranking.schema;
  Json json;
  json["target"] = schema.outcome.name;
  json["rows"] = study.ranking.row_count;
  json["positive"] = value_or_null(options.positive);
  json["folds"] = options.folds;
  json["repeats"] = value_or_null(options.repeats);
  json["splits"] = value_or_null(options.splits);
  json["seed"] = options.ranking.seed;
  json["metric"] = options.metric;
  json["spread_over"] = study.uses_repeat_means() ? "repeats" : "folds";
  json["ranked_in_folds"] = options.order.empty();
  add_model_selection(json, study.selection, "", study);
  add_model_selection(json, study.tree_selection, "_tree", study);
  json["subsets"] = subsets_to_json(schema, study.order);
  for (const std::size_t feature_index : study.order) {
    Json& entry = json["inclusion"].emplace_back();
    entry["feature"] = schema.features[feature_index].name;
    entry["shares"] = study.inclusion_rates[feature_index];
  }
  json["ranking"] = build_ranking_json(study.ranking);
  for (const ClassifierResult& result : study.comparison)
    json["comparison"].push_back(classifier_result_to_json(result));
  for (const ClassifierResult& result : study.curves) json["curves"].push_back(classifier_result_to_json(result));
  json["tree"] = final_tree_to_json(study.tree);
  for (const FinalTree& best_tree : study.best_per_curve) json["peaks"].push_back(final_tree_to_json(best_tree));
  json["failures"] = study.failures;
  return json;
}

Json distribution_to_json(const FeatureDistribution& distribution, const Feature& feature) {
  Json json;
  json["feature"] = feature.name;
  json["dates"] = feature.kind == FeatureKind::date;
  json["missing"] = distribution.missing_count;
  json["range"] = Json::array({distribution.low, distribution.high});
  for (const MosaicColumn& column : distribution.mosaic) {
    Json& entry = json["mosaic"].emplace_back();
    entry["name"] = column.name;
    entry["rows"] = column.row_counts;
  }
  for (std::vector<double> density : distribution.densities) {
    for (double& height : density) height = round_to_digits(height, 4);
    json["densities"].push_back(density);
  }
  return json;
}

}  // namespace

std::string ranking_to_json(const Ranking& ranking) { return dump_json(build_ranking_json(ranking), 2) + "\n"; }

std::string study_to_json(const Study& study) { return dump_json(build_study_json(study), 2) + "\n"; }

std::string render_study_page(const Study& study) {
  const Schema& schema = study.ranking.schema;
  const StudyMethodDescription method = describe_method(study);
  Json data = build_study_json(study);
  data["conclusion"] = format_conclusion(study);
  data["method"]["subsets"] = method.subsets;
  data["method"]["comparison"] = method.comparison;
  data["method"]["curves"] = method.curves;
  for (const std::string_view name : classifier_metric_names)
    data["labels"][std::string(name)] = get_metric_label(name);
  data["best"]["title"] = format_classifier_result(study.comparison[study.selection.best]);
  data["smallest"]["title"] = format_classifier_result(study.comparison[study.selection.smallest]);
  data["groups"] = study.distributions.groups;
  data["group_rows"] = study.distributions.group_row_counts;
  for (const FeatureDistribution& distribution : study.distributions.features)
    data["distributions"].push_back(distribution_to_json(distribution, schema.features[distribution.feature]));
  return render_page(
      {.title = "A study of " + schema.outcome.name,
       .body = embedded_file("study.html"),
       .data = dump_json(data),
       .style = std::string(embedded_file("study.css")),
       .script = std::string(embedded_file("study_charts.js")) + std::string(embedded_file("study.js"))});
}

}  // namespace boxwood
