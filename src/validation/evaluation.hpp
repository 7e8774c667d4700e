#pragma once

// Repeated stratified cross-validation in three steps, so that any scheduler can run the folds: construct a
// `CrossValidationPlan`, run each job, and merge the results.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "boxwood/data/folds.hpp"
#include "boxwood/extract/extract.hpp"
#include "boxwood/learn/learners.hpp"
#include "metrics/fold_metrics.hpp"
#include "metrics/significance.hpp"

namespace boxwood {

/// A learner implemented by a callback. Like every callback, it runs on the calling thread.
class CallbackLearner final : public Learner {
 public:
  using FitFunction = std::function<ModelPtr(const Table&, const Target&, std::uint64_t seed)>;
  explicit CallbackLearner(FitFunction fit) : fit_(std::move(fit)) {}

 private:
  [[nodiscard]] ModelPtr train(const TrainingData& training, const RunContext& /*context*/) const override {
    return fit_(training.table, training.target, training.seed);
  }
  FitFunction fit_;
};

/// A learner and the options for extracting rules from its models.
struct Experiment {
  std::string learner_name;
  /// Consecutive experiments with the same learner reuse its fitted models. If null, the model is the vote of the
  /// preceding experiments' rule sets.
  std::shared_ptr<const Learner> learner;
  ExtractOptions extraction;  ///< its seed and test fraction are ignored
  bool uses_callbacks = false;

  [[nodiscard]] std::string get_name() const { return learner_name + ", " + extraction.method; }
};

/// DIMLP networks, a forest and boosting, each extracted with the method `dimlp`; then the vote of those three rule
/// sets, extracted with `vote_extraction`. Only `smote` and `members` may be set in `options`.
std::vector<Experiment> make_vote_experiments(const LearnerOptions& options, const ExtractOptions& vote_extraction);

struct FoldOptions {
  std::size_t folds = 10;
  std::size_t repeats = 1;
  std::uint64_t seed = 0;
};

struct ExperimentResult {
  std::string name;
  /// The mean and standard deviation of `samples`.
  PerFoldMetric<SampleSummary> summary;
  /// Each repeat's mean over its folds; with only one repeat, each fold's own value. Undefined values are left out of
  /// every mean.
  PerFoldMetric<std::vector<double>> samples;
  std::vector<FoldMetrics> folds;  ///< ordered by repeat, then by fold
};

struct PairedComparison {
  double difference = 0;  ///< the candidate's mean minus the baseline's
  HypothesisTestResult welch;
  HypothesisTestResult wilcoxon;
  HypothesisTestResult corrected;  ///< the only test that corrects for overlapping training sets
};

struct Evaluation {
  FoldOptions options;
  Task task = Task::classification;
  std::size_t row_count = 0;
  std::vector<ExperimentResult> experiments;
  /// The experiments that `compare_experiments` tests: the first against the last or, after a vote, the vote against
  /// the most accurate single rule set.
  std::size_t candidate_index = 0;
  std::size_t baseline_index = 0;

  [[nodiscard]] PairedComparison compare_experiments(FoldMetric measure) const;
};

/// All experiments use the same folds and seeds. Fitting, including SMOTE and scaling, uses no test row.
class CrossValidationPlan {
 public:
  /// Throws an `Error` if `options` are invalid for the row count.
  CrossValidationPlan(Table table, Target target, std::vector<Experiment> experiments, const FoldOptions& options);

  /// One job is one fold of one repeat.
  [[nodiscard]] std::size_t job_count() const { return options_.repeats * options_.folds; }
  [[nodiscard]] RowIndices get_test_rows(std::size_t job) const { return make_split(job).test; }
  /// Returns one result per experiment.
  [[nodiscard]] std::vector<FoldMetrics> run_job(std::size_t job, const RunContext& context) const;
  /// `results` holds the result of every job, in job order.
  [[nodiscard]] Evaluation merge_results(std::vector<std::vector<FoldMetrics>> results) const;

  /// Runs and merges all jobs on the threads of `context`.
  [[nodiscard]] Evaluation run_all_jobs(const RunContext& context) const;

 private:
  [[nodiscard]] RowSplit make_split(std::size_t job) const;

  Table table_;
  Target target_;
  std::vector<Experiment> experiments_;
  FoldOptions options_;
};

}  // namespace boxwood
