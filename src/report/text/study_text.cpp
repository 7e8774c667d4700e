#include "report/text/study_text.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "boxwood/report/text/text_table.hpp"
#include "boxwood/serialization/rule_text.hpp"
#include "report/text/ranking_text.hpp"

namespace boxwood {
namespace {

std::string format_study_metric(double value) { return format_fixed(value, 3); }

std::string format_result_with_metric(const ClassifierResult& result, const Study& study) {
  const std::string leaves =
      result.mean_leaf_count ? ", " + format_fixed(*result.mean_leaf_count, 1) + " leaves on average" : "";
  return format_classifier_result(result) + " (" + get_metric_label(study.options.metric) + " " +
         format_study_metric(result.metrics[study.metric].summary.mean) + leaves + ")";
}

/// `kind` names the candidates: "model" or "tree".
std::string describe_smallest_model(const ModelSelection& selection, const std::string& kind, const Study& study) {
  if (selection.smallest == selection.best) return "Every smaller " + kind + " is clearly worse.";
  const MetricGap& gap = selection.gap;
  return "The smallest " + kind + " not clearly worse is " +
         format_result_with_metric(study.comparison[selection.smallest], study) + ": it trails by " +
         format_study_metric(gap.mean) + ", with a 95% interval from " + format_study_metric(gap.interval.low) +
         " to " + format_study_metric(gap.interval.high) + ".";
}

TextTable build_comparison_table(const Study& study) {
  TextTable table{.rows = {{"classifier", "features"}}, .left_aligned_columns = {0}};
  for (const std::string_view name : classifier_metric_names) table.rows[0].push_back(get_metric_label(name));
  std::string previous;
  for (const ClassifierResult& result : study.comparison) {
    if (result.max_depth) continue;
    const bool is_repeated = std::exchange(previous, result.classifier) == result.classifier;
    std::vector<std::string> row{is_repeated ? "" : result.classifier, format_count(result.feature_count)};
    for (const MetricDistribution& distribution : result.metrics.values)
      row.push_back(format_study_metric(distribution.summary.mean));
    table.rows.push_back(std::move(row));
  }
  return table;
}

TextTable build_curves_table(const Study& study) {
  TextTable table{.rows = {{"tree", "features"}}, .left_aligned_columns = {0}};
  for (std::size_t depth = 1; depth <= study.options.max_depth; ++depth)
    table.rows[0].push_back("depth " + format_count(depth));
  for (const FinalTree& best_tree : study.best_per_curve) {
    const ClassifierResult& curve = best_tree.result;
    std::vector<std::string> row{curve.feature_count == study.subset_sizes.front() ? curve.classifier : "",
                                 format_count(curve.feature_count)};
    for (const ClassifierResult& point : study.curves) {
      if (point.classifier != curve.classifier || point.feature_count != curve.feature_count) continue;
      const MetricDistribution& auc = point.metrics[ClassifierMetric::auc];
      row.push_back(format_study_metric(auc.summary.mean) + " ±" +
                    format_study_metric(auc.interval.high - auc.summary.mean));
    }
    table.rows.push_back(std::move(row));
  }
  return table;
}

TextTable build_tree_table(const FinalTree& tree, const Schema& schema) {
  TextTable table{.rows = {{"if", "then", "rows", "accuracy"}}, .left_aligned_columns = {0, 1}};
  for (const BranchSummary& branch : tree.branches) {
    std::vector<std::string>& row = table.rows.emplace_back();
    row.push_back(std::string(2 * branch.depth, ' ') + format_branch(branch, schema));
    if (!branch.prediction) continue;
    row.insert(row.end(),
               {format_name(schema.outcome.classes[*branch.prediction]), format_count(branch.row_count),
                format_percent(static_cast<double>(branch.correct_count) / static_cast<double>(branch.row_count))});
  }
  return table;
}

void append_result_rows(TextTable& table, const std::string& evaluation, const std::vector<ClassifierResult>& results) {
  for (const ClassifierResult& result : results) {
    for (std::size_t metric = 0; metric < classifier_metric_names.size(); ++metric) {
      const MetricDistribution& distribution = result.metrics.values[metric];
      table.rows.push_back({evaluation, result.classifier, result.max_depth ? std::to_string(*result.max_depth) : "",
                            std::to_string(result.feature_count),
                            result.mean_leaf_count ? format_round_trip(*result.mean_leaf_count) : "",
                            std::string(classifier_metric_names[metric]), format_round_trip(distribution.summary.mean),
                            format_round_trip(distribution.summary.standard_deviation),
                            format_round_trip(distribution.interval.low),
                            format_round_trip(distribution.interval.high)});
    }
  }
}

}  // namespace

std::string get_metric_label(std::string_view name) {
  if (name == "auc") return "AUC";
  return name == "mcc" ? "MCC" : std::string(name);
}

std::string format_classifier_result(const ClassifierResult& result) {
  return result.classifier + (result.max_depth ? " of depth " + format_count(*result.max_depth) : "") + " on " +
         format_count(result.feature_count, "feature");
}

std::string format_branch(const BranchSummary& branch, const Schema& schema) {
  if (!branch.condition) return "any row";
  const Condition& condition = *branch.condition;
  if (branch.omitted_level_count == 0) return format_conditions({{condition}}, schema);
  const bool is_included = condition.op == Op::in;
  const std::string rare =
      (is_included ? "among " : "not among ") + format_count(branch.omitted_level_count, "rare level");
  if (!condition.levels.empty())
    return format_conditions({{condition}}, schema) + (is_included ? " or " : " and ") + rare;
  return format_name(schema.features[condition.feature].get_display_name()) + " is " + rare +
         (condition.or_missing ? " or missing" : "");
}

std::vector<std::string> format_conclusion(const Study& study) {
  std::vector<std::string> sentences{"The best model is " +
                                     format_result_with_metric(study.comparison[study.selection.best], study) + ". " +
                                     describe_smallest_model(study.selection, "model", study)};
  if (!study.comparison[study.selection.smallest].mean_leaf_count) {
    sentences.push_back("Every single tree is clearly worse than that best model. The best tree is " +
                        format_result_with_metric(study.comparison[study.tree_selection.best], study) + ". " +
                        describe_smallest_model(study.tree_selection, "tree", study));
  }
  return sentences;
}

StudyMethodDescription describe_method(const Study& study) {
  const StudyOptions& options = study.options;
  StudyMethodDescription method;
  method.subsets =
      options.order.empty()
          ? "Each fold and split ranks the features on its own training rows. On all rows, the subsets are:"
          : "Every fold and split takes the features in the order given. The subsets are:";
  method.comparison =
      "Means over " + format_count(*options.repeats) + " x " + format_count(options.folds) +
      "-fold cross-validation. Precision, sensitivity, specificity and AUC are " +
      (options.positive ? "for the class " + format_name(*options.positive) : "means over the classes") + ".";
  method.curves = "Mean AUC and its 95% interval over " + format_count(*options.splits, "split") + " that test on " +
                  format_round_trip(100 * split_test_fraction) + "% of the rows.";
  return method;
}

std::string format_study(const Study& study) {
  const Schema& schema = study.ranking.schema;
  const StudyMethodDescription method = describe_method(study);
  std::string text = "A study of " + format_name(schema.outcome.name) + " on " +
                     format_count(study.ranking.row_count, "row") + " and " +
                     format_count(schema.features.size(), "feature") + "\n\n" + method.subsets + "\n" +
                     format_subsets(schema, study.order);
  const TextTable comparison = build_comparison_table(study);
  if (comparison.rows.size() > 1) text += "\n" + method.comparison + "\n" + comparison.to_text();
  for (const std::string& failure : study.failures) text += "  " + failure + "\n";
  text += "\n" + method.curves + "\n" + build_curves_table(study).to_text();
  for (const std::string& sentences : format_conclusion(study)) text += "\n" + sentences + "\n";
  return text + "\nTrained on all rows, " + format_classifier_result(study.tree.result) + " is:\n" +
         build_tree_table(study.tree, schema).to_text();
}

std::string study_to_csv(const Study& study) {
  TextTable table{.rows = {{"evaluation", "classifier", "max_depth", "features", "leaves", "metric", "mean",
                            "deviation", "low", "high"}}};
  append_result_rows(table, "comparison", study.comparison);
  append_result_rows(table, "curves", study.curves);
  return table.to_csv();
}

}  // namespace boxwood
