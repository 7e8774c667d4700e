#include "study/plan.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/random.hpp"
#include "base/text.hpp"
#include "boxwood/base/error.hpp"
#include "learn/dimlp/dimlp.hpp"
#include "validation/jobs.hpp"

namespace boxwood {
namespace {

constexpr std::size_t max_jobs = 100'000;
constexpr std::size_t max_curve_depth = 30;
constexpr std::size_t max_network_rows = 250'000;
constexpr std::size_t min_study_networks = 3;
/// With fewer rows of a class, a split's test set could lack that class.
constexpr std::size_t min_class_rows = 4;

void check_count(const char* option_name, std::size_t count, std::size_t minimum, std::size_t maximum) {
  if (count >= minimum && count <= maximum) return;
  throw OptionError(option_name + (" is " + format_count(count)) + "; expected an integer from " +
                    format_count(minimum) + " to " + format_count(maximum));
}

void check_class_sizes(const Target& target, std::size_t folds) {
  const std::vector<std::size_t> sizes = count_class_rows(target);
  const auto rarest = std::ranges::min_element(sizes);
  if (*rarest >= std::max(folds, min_class_rows)) return;
  const std::string problem = "the class " + quote(target.outcome.classes[rarest - sizes.begin()]) + " of " +
                              quote(target.outcome.name) + " has " + format_count(*rarest, "row");
  const std::string remedy = "merge the class with another, or remove its rows";
  if (*rarest < min_class_rows) {
    throw InputError(problem + ", and a study needs " + format_count(std::max(folds, min_class_rows)) +
                     " of each class; " + remedy);
  }
  throw InputError(problem + ", too few to have one in each of " + format_count(folds, "fold") + "; use at most " +
                   format_count(*rarest, "fold") + ", " + remedy);
}

void check_predictions(const ClassifierOutput& predictions, std::size_t row_count, std::size_t class_count) {
  const auto is_class = [&](double prediction) {
    return prediction >= 0 && prediction < static_cast<double>(class_count);
  };
  if (predictions.predictions.size() != row_count || !std::ranges::all_of(predictions.predictions, is_class))
    throw InputError("it did not predict a valid class for each row");
  if (predictions.scores.width != class_count || predictions.scores.values.size() != row_count * class_count ||
      std::ranges::any_of(predictions.scores.values, [](double score) { return std::isnan(score); }))
    throw InputError("it did not return a non-NaN score for each row and class");
}

/// The first `count` features of `order`, sorted by column index, so that the model does not depend on their ranks.
std::vector<std::size_t> select_top_features(std::span<const std::size_t> order, std::size_t count) {
  std::vector<std::size_t> positions(order.begin(), order.begin() + static_cast<std::ptrdiff_t>(count));
  std::ranges::sort(positions);
  return positions;
}

Table project_columns(const Table& table, std::span<const std::size_t> positions) {
  Table projected{.named = table.named, .source = table.source, .is_from_file = table.is_from_file};
  for (const std::size_t index : positions) projected.add(table.features[index], table.columns[index]);
  return projected;
}

std::size_t count_leaves(const Model& model) {
  const auto* ensemble = dynamic_cast<const TreeEnsemble*>(&model);
  if (ensemble == nullptr || ensemble->trees().size() != 1) return 0;
  return static_cast<std::size_t>(std::ranges::count_if(ensemble->trees().front().nodes, &TreeNode::is_leaf));
}

/// One job's rows, with one subset of the features.
struct TrialData {
  Table training;
  const Target& target;
  Table test;
  std::span<const double> test_labels;
};

Trial run_trial(const StudyClassifier& classifier, const TrialData& rows, std::optional<std::size_t> positive,
                std::uint64_t seed, const RunContext& context) {
  Trial trial;
  try {
    ClassifierOutput predictions;
    if (classifier.learner) {
      const ModelPtr model = classifier.learner->fit(rows.training, rows.target, seed, context);
      predictions = {model->predict(rows.test, context), model->compute_scores(rows.test, context)};
      trial.leaf_count = count_leaves(*model);
    } else {
      predictions = classifier.callback(rows.training, rows.target, rows.test, seed);
    }
    check_predictions(predictions, rows.test.row_count, rows.target.outcome.classes.size());
    trial.metrics = compute_classifier_metrics(predictions, rows.test_labels, positive);
  } catch (const Error& error) {
    trial.failure = error.what();
  }
  return trial;
}

}  // namespace

std::vector<std::string> list_study_learners() { return {"cart", "ctree", "forest", "boosting", "dimlp"}; }

std::optional<std::size_t> choose_study_network_count(std::size_t row_count, const RunContext& context) {
  const std::size_t default_count = DimlpOptions{}.networks;
  if (row_count <= max_network_rows / default_count) return std::nullopt;
  const std::size_t network_count = std::max(max_network_rows / row_count, min_study_networks);
  context.log_notice("dimlp is slow on " + format_count(row_count, "row") +
                     ", so among the default classifiers it has " + format_count(network_count, "network") +
                     " instead of " + format_count(default_count));
  return network_count;
}

StudyPlan::StudyPlan(Table table, Target target, std::vector<StudyClassifier> classifiers, StudyOptions options)
    : table_(std::move(table)),
      target_(std::move(target)),
      classifiers_(std::move(classifiers)),
      specified_count_(classifiers_.size()),
      options_(std::move(options)),
      subset_sizes_(compute_subset_sizes(table_.features.size())) {
  check_ranking_inputs(table_, target_, options_.ranking);
  resolve_counts();
  check_class_sizes(target_, options_.folds);
  resolve_names();
  for (const char* name : {"cart", "ctree"}) {
    for (std::size_t depth = 1; depth <= options_.max_depth; ++depth)
      classifiers_.push_back({.name = name, .learner = make_learner(name, {{"max_depth", depth}}), .max_depth = depth});
  }
}

void StudyPlan::resolve_counts() {
  // Split variance decreases with the row count, so large tables need fewer splits.
  if (!options_.repeats) options_.repeats = std::clamp<std::size_t>(10'000 / table_.row_count, 1, 10);
  if (!options_.splits) options_.splits = std::clamp<std::size_t>(100'000 / table_.row_count, 5, 100);
  check_count("folds", options_.folds, 2, max_jobs);
  check_count("repeats", *options_.repeats, 1, max_jobs / options_.folds);
  check_count("splits", *options_.splits, 2, max_jobs);
  check_count("max_depth", options_.max_depth, 1, max_curve_depth);
}

void StudyPlan::resolve_names() {
  const std::vector<std::string> metrics(classifier_metric_names.begin(), classifier_metric_names.end());
  const auto metric = std::ranges::find(metrics, options_.metric);
  if (metric == metrics.end())
    throw OptionError("there is no metric " + quote(options_.metric) + "; " + suggest_name(options_.metric, metrics));
  metric_ = static_cast<ClassifierMetric>(metric - metrics.begin());

  const Outcome& outcome = target_.outcome;
  if (options_.positive) {
    positive_ = find_class(outcome, *options_.positive);
    if (!positive_) {
      throw OptionError("the target " + quote(outcome.name) + " has no class " + quote(*options_.positive) + "; " +
                        suggest_name(*options_.positive, outcome.classes));
    }
  } else if (outcome.classes.size() == 2) {
    const std::vector<std::size_t> sizes = count_class_rows(target_);
    positive_ = outcome.label_type == LabelType::text && sizes[0] < sizes[1] ? 0 : 1;
  }
  if (positive_) options_.positive = outcome.classes[*positive_];

  for (const StudyClassifier& classifier : classifiers_) {
    if (std::ranges::count(classifiers_, classifier.name, &StudyClassifier::name) > 1)
      throw OptionError("two classifiers are named " + quote(classifier.name) + "; names must be unique");
  }
  std::vector<bool> is_listed(table_.features.size());
  for (const std::string& name : options_.order) {
    const std::size_t index = fixed_order_.emplace_back(table_.get_column_index(name));
    if (is_listed[index]) throw OptionError("order lists " + quote(name) + " twice; expected each feature once");
    is_listed[index] = true;
  }
  for (std::size_t index = 0; index < is_listed.size() && !options_.order.empty(); ++index) {
    if (!is_listed[index]) fixed_order_.push_back(index);
  }
}

RowSplit StudyPlan::make_split(std::size_t job) const {
  check_job_index(job, job_count());
  const std::uint64_t seed = options_.ranking.seed;
  if (job < fold_count()) return make_fold_split(target_.labels, options_.folds, seed, job);
  return split_stratified(target_.labels, split_test_fraction, Random::for_task(seed, ~(job - fold_count())).next());
}

std::span<const StudyClassifier> StudyPlan::get_job_classifiers(std::size_t job) const {
  return std::span(classifiers_).subspan(job < fold_count() ? 0 : specified_count_);
}

StudyJob StudyPlan::run_job(std::size_t job, const RunContext& context) const {
  const auto [train, test] = make_split(job);
  const Table training_table = table_.take(train, context);
  const Table test_table = table_.take(test, context);
  const Target target = target_.take(train);
  const std::vector<double> test_labels = gather(target_.labels, test);
  const std::uint64_t seed = derive_job_seed(options_.ranking.seed, job < fold_count() ? job : ~(job - fold_count()));

  StudyJob result{.job = job, .order = fixed_order_};
  RankOptions ranking = options_.ranking;
  ranking.seed = seed;
  if (result.order.empty()) result.order = rank_features(training_table, target, ranking, context).order;
  std::vector<TrialData> subsets;
  subsets.reserve(subset_sizes_.size());
  for (const std::size_t size : subset_sizes_) {
    const std::vector<std::size_t> positions = select_top_features(result.order, size);
    subsets.push_back(
        {project_columns(training_table, positions), target, project_columns(test_table, positions), test_labels});
  }
  for (const StudyClassifier& classifier : get_job_classifiers(job)) {
    for (const TrialData& rows : subsets) {
      context.check_cancelled();
      context.report_progress(classifier.name + " on " + format_count(rows.test.features.size(), "feature"));
      result.trials.push_back(run_trial(classifier, rows, positive_, seed, context));
    }
  }
  return result;
}

std::shared_ptr<const TreeEnsemble> StudyPlan::train_on_all_rows(const Learner& learner,
                                                                 std::span<const std::size_t> order,
                                                                 std::size_t feature_count,
                                                                 const RunContext& context) const {
  const std::vector<std::size_t> positions = select_top_features(order, feature_count);
  const ModelPtr model = learner.fit(project_columns(table_, positions), target_, options_.ranking.seed, context);
  const auto& subset_model = dynamic_cast<const TreeEnsemble&>(*model);
  std::vector<Tree> trees = subset_model.trees();
  for (TreeNode& node : trees.front().nodes) {
    if (!node.is_leaf()) node.feature = static_cast<std::int32_t>(positions[node.feature]);
  }
  return std::make_shared<TreeEnsemble>(Schema{table_.features, target_.outcome, table_.named}, std::move(trees),
                                        subset_model.aggregation(), subset_model.description(), std::vector<int>{},
                                        InputPolicy{.level_matching = subset_model.input_policy().level_matching});
}

Study StudyPlan::run_all_jobs(const RunContext& context) const {
  std::vector<StudyJob> results(job_count());
  const bool in_parallel = can_run_jobs_in_parallel(table_);
  const bool uses_callbacks =
      std::ranges::any_of(classifiers_, [](const StudyClassifier& classifier) { return !classifier.learner; });
  const auto make_job_runner = [&](std::size_t first) {
    return [&, first](std::size_t index, const RunContext& job_context) {
      results[first + index] = run_job(first + index, job_context);
    };
  };
  // The jobs' notices are discarded, because ranking on all rows logs them again.
  run_jobs("fold", fold_count(), in_parallel && !uses_callbacks, context, make_job_runner(0));
  run_jobs("split", *options_.splits, in_parallel, context, make_job_runner(fold_count()));
  return merge_results(std::move(results), context);
}

}  // namespace boxwood
