#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>
#include <utility>

#include "base/text.hpp"
#include "boxwood/base/error.hpp"
#include "study/plan.hpp"

namespace boxwood {
namespace {

/// Mathematically equal means can differ by rounding error.
constexpr double mean_tolerance = 1e-12;

/// The results of one classifier on one feature subset, over all folds or all splits.
struct TrialSeries {
  const StudyClassifier* classifier;
  ClassifierResult result;
  PerClassifierMetric<std::vector<double>> values;

  [[nodiscard]] double get_mean(ClassifierMetric metric) const { return result.metrics[metric].summary.mean; }
};

/// The distribution of the means of consecutive groups of `group_size` values.
MetricDistribution compute_metric_distribution(std::span<const double> values, std::size_t group_size) {
  std::vector<double> means;
  for (std::size_t first = 0; first < values.size(); first += group_size)
    means.push_back(summarize_sample(values.subspan(first, group_size)).mean);
  MetricDistribution distribution{.summary = summarize_sample(means)};
  distribution.interval = compute_mean_interval(distribution.summary);
  std::ranges::sort(means);
  for (std::size_t index = 0; index < distribution.quartiles.size(); ++index)
    distribution.quartiles[index] = compute_quantile(means, static_cast<double>(index) / 4);
  return distribution;
}

/// A classifier that failed on a subset in any job is excluded for that subset, and recorded in `study.failures`.
std::vector<TrialSeries> collect_series(std::span<const StudyJob> jobs, std::span<const StudyClassifier> classifiers,
                                        std::size_t group_size, Study& study) {
  std::vector<TrialSeries> all_series;
  for (std::size_t index = 0; index < jobs.front().trials.size(); ++index) {
    const StudyClassifier& classifier = classifiers[index / study.subset_sizes.size()];
    TrialSeries series{&classifier,
                       {classifier.name, classifier.max_depth, study.subset_sizes[index % study.subset_sizes.size()]}};
    const auto failed =
        std::ranges::find_if(jobs, [&](const StudyJob& job) { return !job.trials[index].failure.empty(); });
    if (failed != jobs.end()) {
      const std::string message = classifier.name + " on " + format_count(series.result.feature_count, "feature") +
                                  " is left out: " + failed->trials[index].failure;
      if (classifier.max_depth) throw InputError(message);
      study.failures.push_back(message);
      continue;
    }
    std::size_t leaves = 0;
    for (const StudyJob& job : jobs) {
      leaves += job.trials[index].leaf_count;
      for (std::size_t metric = 0; metric < classifier_metric_names.size(); ++metric)
        series.values.values[metric].push_back(job.trials[index].metrics.values[metric]);
    }
    if (leaves > 0) series.result.mean_leaf_count = static_cast<double>(leaves) / static_cast<double>(jobs.size());
    for (std::size_t metric = 0; metric < classifier_metric_names.size(); ++metric)
      series.result.metrics.values[metric] = compute_metric_distribution(series.values.values[metric], group_size);
    all_series.push_back(std::move(series));
  }
  return all_series;
}

MetricGap compute_metric_gap(std::span<const double> values, std::span<const double> best, std::size_t folds) {
  std::vector<double> gaps(values.size());
  std::ranges::transform(best, values, gaps.begin(), std::minus{});
  const SampleSummary summary = summarize_sample(gaps);
  return {summary.mean, compute_mean_interval(summary, 1 / static_cast<double>(folds - 1))};
}

/// The index of the eligible series with the highest mean; the first one on a tie.
template <class Filter>
std::size_t find_best_series(const std::vector<TrialSeries>& all_series, ClassifierMetric metric,
                             const Filter& is_eligible) {
  std::optional<std::size_t> best;
  for (std::size_t index = 0; index < all_series.size(); ++index) {
    if (is_eligible(all_series[index].result) &&
        (!best || all_series[index].get_mean(metric) > all_series[*best].get_mean(metric) + mean_tolerance))
      best = index;
  }
  return best.value();
}

ModelSelection select_model(const std::vector<TrialSeries>& all_series, const Study& study, bool trees_only) {
  const auto is_eligible = [&](const ClassifierResult& result) { return result.mean_leaf_count || !trees_only; };
  const auto get_size_key = [&](std::size_t index) {
    const ClassifierResult& result = all_series[index].result;
    return std::tuple(result.mean_leaf_count.value_or(infinity), result.feature_count,
                      -all_series[index].get_mean(study.metric), result.max_depth.value_or(SIZE_MAX));
  };
  const std::size_t best = find_best_series(all_series, study.metric, is_eligible);
  ModelSelection selection{best, best};
  for (std::size_t index = 0; index < all_series.size(); ++index) {
    if (!is_eligible(all_series[index].result) || get_size_key(index) >= get_size_key(selection.smallest)) continue;
    const MetricGap gap = compute_metric_gap(all_series[index].values[study.metric],
                                             all_series[best].values[study.metric], study.options.folds);
    if (!gap.is_significant()) selection = {best, index, gap};
  }
  return selection;
}

std::vector<std::vector<double>> compute_inclusion_rates(std::span<const StudyJob> folds,
                                                         std::span<const std::size_t> subsets) {
  std::vector<std::vector<double>> rates(subsets.back(), std::vector<double>(subsets.size()));
  for (const StudyJob& fold : folds) {
    for (std::size_t subset = 0; subset < subsets.size(); ++subset) {
      for (const std::size_t feature : std::span(fold.order).first(subsets[subset])) ++rates.at(feature)[subset];
    }
  }
  for (std::vector<double>& feature : rates) {
    for (double& rate : feature) rate /= static_cast<double>(folds.size());
  }
  return rates;
}

}  // namespace

Study StudyPlan::merge_results(std::vector<StudyJob> results, const RunContext& context) const {
  std::ranges::sort(results, {}, &StudyJob::job);
  bool is_complete = results.size() == job_count();
  for (std::size_t job = 0; is_complete && job < results.size(); ++job) {
    is_complete = results[job].job == job && results[job].order.size() == table_.features.size() &&
                  results[job].trials.size() == get_job_classifiers(job).size() * subset_sizes_.size();
  }
  if (!is_complete)
    throw InputError("the plan has " + format_count(job_count(), "job") + "; expected one result per job");

  Study study{.options = options_,
              .metric = metric_,
              .ranking = rank_features(table_, target_, options_.ranking, context),
              .subset_sizes = subset_sizes_};
  study.order = fixed_order_.empty() ? study.ranking.order : fixed_order_;
  study.distributions = compute_distributions(table_, target_, study.order, context);
  const auto folds = std::span(results).first(fold_count());
  study.inclusion_rates = compute_inclusion_rates(folds, subset_sizes_);

  const auto fold_series = collect_series(folds, classifiers_, study.uses_repeat_means() ? options_.folds : 1, study);
  const auto split_series =
      collect_series(std::span(results).subspan(fold_count()), get_job_classifiers(fold_count()), 1, study);
  for (const TrialSeries& series : fold_series) study.comparison.push_back(series.result);
  for (const TrialSeries& series : split_series) study.curves.push_back(series.result);
  for (const std::string& message : study.failures) context.log_notice(message);
  study.selection = select_model(fold_series, study, false);
  study.tree_selection = select_model(fold_series, study, true);

  const auto train_final_tree = [&](const TrialSeries& series) {
    const auto model =
        train_on_all_rows(*series.classifier->learner, study.order, series.result.feature_count, context);
    return FinalTree{series.result, model, summarise_tree(model->trees().front(), table_, target_)};
  };
  const TrialSeries& smallest = fold_series[study.selection.smallest];
  study.tree =
      train_final_tree(smallest.result.mean_leaf_count ? smallest : fold_series[study.tree_selection.smallest]);
  for (const ClassifierResult& start : study.curves) {
    if (start.max_depth != 1U) continue;
    const auto is_on_curve = [&](const ClassifierResult& point) {
      return point.classifier == start.classifier && point.feature_count == start.feature_count;
    };
    study.best_per_curve.push_back(
        train_final_tree(split_series[find_best_series(split_series, ClassifierMetric::auc, is_on_curve)]));
  }
  return study;
}

}  // namespace boxwood
