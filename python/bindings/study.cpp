#include <nanobind/stl/array.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/function.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "bindings.hpp"
#include "boxwood/base/error.hpp"
#include "boxwood/base/files.hpp"
#include "boxwood/rule_learners/rule_learners.hpp"
#include "report/json/study_json.hpp"
#include "report/text/ranking_text.hpp"
#include "report/text/study_text.hpp"
#include "study/plan.hpp"

namespace boxwood::python {
namespace {

using namespace nb::literals;

/// A method that writes `Format(object)` to a file.
template <class Object, std::string (*Format)(const Object&)>
void save_as(const Object& object, const std::filesystem::path& path) {
  write_file(path, Format(object));
}

void bind_ranking(nb::module_& module) {
  nb::class_<RankOptions>(module, "RankOptions")
      .def(nb::init<std::size_t, std::uint64_t, std::optional<std::size_t>>(), nb::arg("trees"), nb::arg("seed"),
           nb::arg("tree_rows") = nb::none());
  nb::class_<Ranking>(module, "Ranking")
      .def("text", &format_ranking)
      .def("to_json", &ranking_to_json)
      .def("save_csv", &save_as<Ranking, ranking_to_csv>);
  module.def(
      "rank_features",
      [](const Table& table, const Target& target, const RankOptions& options, Threads threads) {
        return run_without_gil(
            threads, [&](const RunContext& context) { return rank_features(table, target, options, context); });
      },
      "table"_a, "target"_a, "options"_a, "threads"_a.none());
}

void bind_classifiers(nb::module_& module) {
  // The callback returns an error message (empty on success), the predictions and the scores.
  using CallbackResult = std::tuple<std::string, std::vector<double>, std::vector<double>>;
  const nb::class_<StudyClassifier> opaque(module, "Classifier");
  module.def("study_learner_names", &list_study_learners);
  module.def("study_networks", [](std::size_t rows) {
    return run_without_gil(1, [&](const RunContext& context) { return choose_study_network_count(rows, context); });
  });
  module.def("make_native_classifier", [](std::string name, const std::string& learner, const LearnerOptions& options,
                                          const ExtractOptions& extraction) {
    return StudyClassifier{std::move(name), make_any_learner(learner, options, extraction)};
  });
  module.def("make_callback_classifier",
             [](std::string name, std::function<CallbackResult(Table, Target, Table, std::uint64_t)> callback) {
               const auto trial = [callback = std::move(callback)](const Table& table, const Target& target,
                                                                   const Table& test, std::uint64_t seed) {
                 auto [failure, predictions, scores] = callback(table, target, test, seed);
                 if (!failure.empty()) throw InputError(failure);
                 return ClassifierOutput{std::move(predictions), {target.outcome.classes.size(), std::move(scores)}};
               };
               return StudyClassifier{.name = std::move(name), .callback = trial};
             });
}

void bind_study_jobs(nb::module_& module) {
  using PickledTrial = std::tuple<decltype(PerClassifierMetric<double>::values), std::size_t, std::string>;
  using PickledJob = std::tuple<std::size_t, std::vector<std::size_t>, std::vector<PickledTrial>>;
  nb::class_<StudyJob>(module, "StudyJob")
      .def_ro("order", &StudyJob::order)
      .def("__getstate__",
           [](const StudyJob& job) {
             std::vector<PickledTrial> trials;
             trials.reserve(job.trials.size());
             for (const Trial& trial : job.trials)
               trials.emplace_back(trial.metrics.values, trial.leaf_count, trial.failure);
             return PickledJob{job.job, job.order, trials};
           })
      .def("__setstate__", [](StudyJob& job, const PickledJob& state) {
        new (&job) StudyJob{std::get<0>(state), std::get<1>(state)};
        for (const auto& [metrics, leaves, failure] : std::get<2>(state))
          job.trials.push_back({{metrics}, leaves, failure});
      });
}

void bind_study_plan(nb::module_& module) {
  using Count = std::optional<std::size_t>;
  nb::class_<StudyOptions>(module, "StudyOptions")
      .def(nb::init<>())
      .def_rw("folds", &StudyOptions::folds)
      .def_rw("repeats", &StudyOptions::repeats)
      .def_rw("splits", &StudyOptions::splits)
      .def_rw("max_depth", &StudyOptions::max_depth)
      .def_rw("metric", &StudyOptions::metric)
      .def_rw("positive", &StudyOptions::positive)
      .def_rw("order", &StudyOptions::order)
      .def_rw("ranking", &StudyOptions::ranking);
  nb::class_<StudyPlan>(module, "StudyPlan")
      .def(nb::init<Table, Target, std::vector<StudyClassifier>, StudyOptions>())
      .def_prop_ro("job_count", &StudyPlan::job_count)
      .def("test_rows", [](const StudyPlan& plan, std::size_t job) { return to_array(plan.get_test_rows(job)); })
      .def(
          "run_job",
          [](const StudyPlan& plan, std::size_t job, Count threads) {
            return run_without_gil(threads, [&](const RunContext& context) { return plan.run_job(job, context); });
          },
          "job"_a, "threads"_a.none())
      .def(
          "merge",
          [](const StudyPlan& plan, const std::vector<StudyJob>& results, Count threads) {
            return run_without_gil(threads,
                                   [&](const RunContext& context) { return plan.merge_results(results, context); });
          },
          "results"_a, "threads"_a.none())
      .def(
          "run_all",
          [](const StudyPlan& plan, Count threads) {
            return run_without_gil(threads, [&](const RunContext& context) { return plan.run_all_jobs(context); });
          },
          "threads"_a.none());
  nb::class_<Study>(module, "Study")
      .def_ro("ranking", &Study::ranking)
      .def_prop_ro("tree", [](const Study& study) { return study.tree.model; })
      .def("text", &format_study)
      .def("to_json", &study_to_json)
      .def("save_csv", &save_as<Study, study_to_csv>)
      .def("save_html", &save_as<Study, render_study_page>);
}

}  // namespace

void bind_study(nb::module_& module) {
  bind_ranking(module);
  bind_classifiers(module);
  bind_study_jobs(module);
  bind_study_plan(module);
}

}  // namespace boxwood::python
