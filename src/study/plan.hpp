#pragma once

// A study in three steps, so that any scheduler can run it: make a `StudyPlan`, run each of its jobs, and merge the
// results.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "boxwood/data/folds.hpp"
#include "boxwood/learn/learners.hpp"
#include "models/tree_ensemble.hpp"
#include "study/study.hpp"

namespace boxwood {

/// A built-in learner or a callback. Either throws an `InputError` for data that it does not support, which excludes it
/// from the study.
struct StudyClassifier {
  /// Trains on the first table and predicts the second. It runs on the calling thread.
  using TrialCallback = std::function<ClassifierOutput(const Table&, const Target&, const Table&, std::uint64_t seed)>;

  std::string name;
  std::shared_ptr<const Learner> learner;
  TrialCallback callback;
  std::optional<std::size_t> max_depth;  ///< only for a tree on a depth curve
};

/// The learners that a study compares by default.
std::vector<std::string> list_study_learners();

/// The reduced network count of the default dimlp classifier on a large table, which is logged; otherwise nullopt.
std::optional<std::size_t> choose_study_network_count(std::size_t row_count, const RunContext& context);

/// The result of one classifier on one feature subset, in one job.
struct Trial {
  PerClassifierMetric<double> metrics;
  std::size_t leaf_count = 0;  ///< 0 unless the model is a single built-in tree
  std::string failure;         ///< the error message, or empty on success
};

struct StudyJob {
  std::size_t job = 0;
  std::vector<std::size_t> order;  ///< the features, ranked on the training rows
  std::vector<Trial> trials;       ///< subsets vary fastest
};

/// All classifiers use the same rows and seeds. Ranking and fitting use no test row.
class StudyPlan {
 public:
  /// Throws an `Error` if `options` are invalid for the data.
  StudyPlan(Table table, Target target, std::vector<StudyClassifier> classifiers, StudyOptions options);

  /// The folds of each repeat come first, then the random splits for the depth curves.
  [[nodiscard]] std::size_t job_count() const { return fold_count() + *options_.splits; }
  [[nodiscard]] RowIndices get_test_rows(std::size_t job) const { return make_split(job).test; }
  [[nodiscard]] StudyJob run_job(std::size_t job, const RunContext& context) const;
  /// Takes the results of all jobs, in any order. It also ranks the features and trains the chosen trees on all rows.
  [[nodiscard]] Study merge_results(std::vector<StudyJob> results, const RunContext& context) const;

  /// Runs and merges all jobs on the threads of `context`.
  [[nodiscard]] Study run_all_jobs(const RunContext& context) const;

 private:
  void resolve_counts();
  void resolve_names();
  [[nodiscard]] std::size_t fold_count() const { return *options_.repeats * options_.folds; }
  [[nodiscard]] RowSplit make_split(std::size_t job) const;
  /// A fold evaluates all classifiers; a split evaluates only the trees of each depth.
  [[nodiscard]] std::span<const StudyClassifier> get_job_classifiers(std::size_t job) const;
  /// Trains a tree on the first `feature_count` features of `order`. The model has the schema of the full table.
  [[nodiscard]] std::shared_ptr<const TreeEnsemble> train_on_all_rows(const Learner& learner,
                                                                      std::span<const std::size_t> order,
                                                                      std::size_t feature_count,
                                                                      const RunContext& context) const;

  Table table_;
  Target target_;
  std::vector<StudyClassifier> classifiers_;  ///< the specified ones, then the trees of each depth
  std::size_t specified_count_;
  StudyOptions options_;
  ClassifierMetric metric_ = ClassifierMetric::auc;
  std::optional<std::size_t> positive_;
  std::vector<std::size_t> fixed_order_;
  std::vector<std::size_t> subset_sizes_;
};

}  // namespace boxwood
