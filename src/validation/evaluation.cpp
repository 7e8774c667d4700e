#include "validation/evaluation.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/text.hpp"
#include "boxwood/base/error.hpp"
#include "extract/methods.hpp"
#include "models/voting_model.hpp"
#include "rules/learned.hpp"
#include "validation/jobs.hpp"

namespace boxwood {
namespace {

constexpr std::size_t max_total_folds = 100'000;

ModelPtr make_vote_model(const std::vector<FoldMetrics>& results) {
  std::vector<RuleSet> voters;
  voters.reserve(results.size());
  for (const FoldMetrics& result : results) voters.push_back(result.rules);
  return std::make_shared<VotingModel>(std::move(voters));
}

void log_rare_class(const Target& target, std::size_t folds, const RunContext& context) {
  for (std::size_t label = 0; label < target.outcome.classes.size(); ++label) {
    const auto row_count = static_cast<std::size_t>(std::ranges::count(target.labels, static_cast<double>(label)));
    if (row_count == 0 || row_count >= folds) continue;
    return context.log_notice("the class " + quote(target.outcome.classes[label]) + " has " +
                              format_count(row_count, "row") + ", so not all of the " + format_count(folds, "fold") +
                              " test it");
  }
}

SampleSummary summarise_non_missing(std::vector<double> values) {
  std::erase_if(values, [](double value) { return std::isnan(value); });
  return summarize_sample(values);
}

ExperimentResult merge_experiment(std::string name, std::vector<FoldMetrics> folds, const FoldOptions& options) {
  ExperimentResult result{.name = std::move(name), .folds = std::move(folds)};
  const std::size_t folds_per_sample = options.repeats > 1 ? options.folds : 1;
  for (std::size_t measure = 0; measure < fold_metric_names.size(); ++measure) {
    std::vector<double> values;
    for (const FoldMetrics& fold : result.folds) {
      values.push_back(fold.metrics.values[measure]);
      if (values.size() == folds_per_sample)
        result.samples.values[measure].push_back(summarise_non_missing(std::exchange(values, {})).mean);
    }
    result.summary.values[measure] = summarise_non_missing(result.samples.values[measure]);
  }
  return result;
}

}  // namespace

std::vector<Experiment> make_vote_experiments(const LearnerOptions& options, const ExtractOptions& vote_extraction) {
  if (options.size() > options.count("n_estimators") + options.count("smote"))
    throw OptionError("a vote accepts no learner options other than the number of members and smote");
  if (!get_method_traits(vote_extraction.method).minimizes_size)
    throw OptionError("method is " + quote(vote_extraction.method) +
                      ", but a vote requires the method 'compact'; omit it");
  std::vector<Experiment> experiments;
  for (const char* name : {"dimlp", "forest", "boosting"})
    experiments.push_back({name, make_learner(name, options), {.method = "dimlp"}});
  experiments.push_back({"vote", nullptr, vote_extraction});
  return experiments;
}

PairedComparison Evaluation::compare_experiments(FoldMetric measure) const {
  const HypothesisTestResult undefined_result{missing_value, missing_value};
  const ExperimentResult& candidate = experiments.at(candidate_index);
  const ExperimentResult& baseline = experiments.at(baseline_index);
  if (candidate.summary[measure].count == 0 || baseline.summary[measure].count == 0)
    return {missing_value, undefined_result, undefined_result, undefined_result};
  std::vector<double> differences(candidate.folds.size());
  for (std::size_t fold = 0; fold < differences.size(); ++fold)
    differences[fold] = candidate.folds[fold].metrics[measure] - baseline.folds[fold].metrics[measure];
  return {
      candidate.summary[measure].mean - baseline.summary[measure].mean,
      run_welch_test(candidate.summary[measure], baseline.summary[measure]),
      run_wilcoxon_test(candidate.samples[measure], baseline.samples[measure]),
      run_corrected_t_test(summarise_non_missing(std::move(differences)), 1 / static_cast<double>(options.folds - 1))};
}

CrossValidationPlan::CrossValidationPlan(Table table, Target target, std::vector<Experiment> experiments,
                                         const FoldOptions& options)
    : table_(std::move(table)), target_(std::move(target)), experiments_(std::move(experiments)), options_(options) {
  if (experiments_.empty() || !experiments_.front().learner)
    throw OptionError("there is nothing to evaluate; specify a learner");
  if (target_.labels.size() != table_.row_count) {
    throw InputError(table_.source + " has " + format_count(table_.row_count, "row") + ", but the target has " +
                     format_count(target_.labels.size()));
  }
  if (options.folds < 2 || options.folds > table_.row_count) {
    throw OptionError("folds is " + format_count(options.folds) +
                      "; expected an integer from 2 to the number of rows, " + format_count(table_.row_count));
  }
  if (options.repeats < 1 || options.repeats > max_total_folds / options.folds) {
    throw OptionError("repeats is " + format_count(options.repeats) + "; expected at least 1 repeat and at most " +
                      format_count(max_total_folds, "fold") + " in total");
  }
}

RowSplit CrossValidationPlan::make_split(std::size_t job) const {
  check_job_index(job, job_count());
  return make_fold_split(target_.labels, options_.folds, options_.seed, job);
}

std::vector<FoldMetrics> CrossValidationPlan::run_job(std::size_t job, const RunContext& context) const {
  const auto [train, test] = make_split(job);
  const ExtractData data{{table_.take(train, context), target_.take(train)},
                         Dataset{table_.take(test, context), target_.take(test)}};
  const std::uint64_t seed = derive_job_seed(options_.seed, job);
  std::vector<FoldMetrics> results;
  ModelPtr model;
  for (std::size_t index = 0; index < experiments_.size(); ++index) {
    const Experiment& experiment = experiments_[index];
    if (!experiment.learner) {
      model = make_vote_model(results);
    } else if (index == 0 || experiment.learner != experiments_[index - 1].learner) {
      model = experiment.learner->fit(data.search.rows, *data.search.target, seed, context);
    }
    ExtractOptions options = experiment.extraction;
    options.seed = seed;
    RuleSet rules = extract(*model, data, options, context);
    const std::vector<double> labels = align_labels(*data.test->target, rules.schema.outcome);
    results.push_back(compute_fold_metrics(std::move(rules), data.test->rows, model->predict(data.test->rows, context),
                                           labels, context));
  }
  return results;
}

Evaluation CrossValidationPlan::merge_results(std::vector<std::vector<FoldMetrics>> results) const {
  if (results.size() != job_count() ||
      std::ranges::any_of(results, [&](const auto& result) { return result.size() != experiments_.size(); })) {
    throw InputError("the plan has " + format_count(job_count(), "job") + " of " +
                     format_count(experiments_.size(), "experiment") + "; expected one result per job, in job order");
  }
  Evaluation evaluation{.options = options_,
                        .task = target_.outcome.task,
                        .row_count = table_.row_count,
                        .baseline_index = experiments_.size() - 1};
  for (std::size_t index = 0; index < experiments_.size(); ++index) {
    std::vector<FoldMetrics> folds;
    folds.reserve(results.size());
    for (std::vector<FoldMetrics>& result : results) folds.push_back(std::move(result[index]));
    std::string name =
        is_learned(folds.front().rules) ? experiments_[index].learner_name : experiments_[index].get_name();
    if (std::ranges::count(evaluation.experiments, name, &ExperimentResult::name) > 0)
      name += " (" + format_count(index + 1) + ")";
    evaluation.experiments.push_back(merge_experiment(std::move(name), std::move(folds), options_));
  }
  if (!experiments_.back().learner) {
    const auto single_results = std::span(evaluation.experiments).first(experiments_.size() - 1);
    const auto get_accuracy = [](const ExperimentResult& result) {
      return result.summary[FoldMetric::rule_accuracy].mean;
    };
    evaluation.candidate_index = single_results.size();
    evaluation.baseline_index =
        static_cast<std::size_t>(std::ranges::max_element(single_results, {}, get_accuracy) - single_results.begin());
  }
  return evaluation;
}

Evaluation CrossValidationPlan::run_all_jobs(const RunContext& context) const {
  log_rare_class(target_, options_.folds, context);
  std::vector<std::vector<FoldMetrics>> results(job_count());
  const bool in_parallel =
      std::ranges::none_of(experiments_, &Experiment::uses_callbacks) && can_run_jobs_in_parallel(table_);
  const auto run_fold = [&](std::size_t job, const RunContext& job_context) {
    results[job] = run_job(job, job_context);
  };
  for (const std::string& notice : run_jobs("fold", job_count(), in_parallel, context, run_fold))
    context.log_notice(notice);
  return merge_results(std::move(results));
}

}  // namespace boxwood
