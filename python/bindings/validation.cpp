#include <nanobind/stl/array.h>
#include <nanobind/stl/function.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "bindings.hpp"
#include "boxwood/base/error.hpp"
#include "boxwood/rule_learners/rule_learners.hpp"
#include "boxwood/serialization/rule_file.hpp"
#include "learn/oversampling.hpp"
#include "models/interpretable_mlp.hpp"
#include "models/voting_model.hpp"
#include "report/text/evaluation_text.hpp"

namespace boxwood::python {
namespace {

using namespace nb::literals;

void bind_setups(nb::module_& module) {
  nb::class_<Experiment>(module, "Setup").def("with_extraction", [](Experiment setup, ExtractOptions extraction) {
    setup.extraction = std::move(extraction);
    return setup;
  });
  module.def("make_native_setup",
             [](const std::string& learner, const LearnerOptions& options, const ExtractOptions& extraction) {
               return Experiment{learner, make_any_learner(learner, options, extraction), extraction};
             });
  module.def("make_callback_setup", [](std::string label, std::function<ModelPtr(Table, Target, std::uint64_t)> fit,
                                       bool smote) {
    std::shared_ptr<const Learner> learner = std::make_shared<CallbackLearner>(std::move(fit));
    if (smote) learner = std::make_shared<SmoteLearner>(std::move(learner));
    return Experiment{.learner_name = std::move(label), .learner = std::move(learner), .uses_callbacks = true};
  });
  module.def("make_vote_setups", &make_vote_experiments);
  module.def("rule_vote",
             [](std::vector<RuleSet> voters) -> ModelPtr { return std::make_shared<VotingModel>(std::move(voters)); });
}

void bind_plan(nb::module_& module) {
  using PickleState = std::tuple<decltype(PerFoldMetric<double>::values), std::string, std::vector<std::size_t>>;
  nb::class_<FoldMetrics>(module, "FoldScores")
      .def("__getstate__",
           [](const FoldMetrics& scores) {
             return PickleState{scores.metrics.values, rules_to_json(scores.rules), scores.correct_counts};
           })
      .def("__setstate__",
           [](FoldMetrics& scores, const PickleState& state) {
             const auto& [measures, rules, correct] = state;
             new (&scores) FoldMetrics{{measures}, parse_rule_file(rules, "the pickled rules"), correct};
           })
      .def_prop_ro("measures", [](const FoldMetrics& scores) {
        nb::dict measures;
        for (std::size_t index = 0; index < fold_metric_names.size(); ++index)
          measures[fold_metric_names[index].data()] =
              scores.metrics.values[index];  // NOLINT(bugprone-suspicious-stringview-data-usage): literals
        return measures;
      });
  nb::class_<CrossValidationPlan>(module, "CrossValidationPlan")
      .def("__init__",
           [](CrossValidationPlan* plan, Table table, Target target, std::vector<Experiment> setups, std::size_t folds,
              std::size_t repeats, std::uint64_t seed) {
             new (plan)
                 CrossValidationPlan(std::move(table), std::move(target), std::move(setups), {folds, repeats, seed});
           })
      .def_prop_ro("job_count", &CrossValidationPlan::job_count)
      .def("test_rows",
           [](const CrossValidationPlan& plan, std::size_t job) { return to_array(plan.get_test_rows(job)); })
      .def(
          "run_job",
          [](const CrossValidationPlan& plan, std::size_t job, Threads threads) {
            return run_without_gil(threads, [&](const RunContext& context) { return plan.run_job(job, context); });
          },
          "job"_a, "threads"_a.none())
      .def("merge", &CrossValidationPlan::merge_results)
      .def(
          "run_all",
          [](const CrossValidationPlan& plan, Threads threads) {
            return run_without_gil(threads, [&](const RunContext& context) { return plan.run_all_jobs(context); });
          },
          "threads"_a.none());
  nb::class_<Evaluation>(module, "Evaluation")
      .def("text", &format_evaluation)
      .def("to_json", &evaluation_to_json)
      .def("activations", [](const Evaluation& evaluation) {
        nb::list rows;
        for (const RuleActivation& row : collect_activations(evaluation)) {
          rows.append(nb::make_tuple(row.experiment, row.repeat, row.fold, row.rule, row.conditions, row.prediction,
                                     row.covered, row.agreeing, row.correct));
        }
        return rows;
      });
}

void bind_mlp(nb::module_& module) {
  using Step = InterpretableMlp::StepUnit;
  using And = InterpretableMlp::AndUnit;
  nb::class_<Step>(module, "StepUnit")
      .def_ro("feature", &Step::feature)
      .def_ro("threshold", &Step::threshold)
      .def_ro("low_levels", &Step::low_levels)
      .def_ro("missing_is_high", &Step::missing_is_high);
  nb::class_<And>(module, "AndUnit")
      .def_ro("steps", &And::steps)
      .def_ro("weights", &And::weights)
      .def_ro("bias", &And::bias)
      .def_ro("coefficients", &And::coefficients)
      .def_ro("first_output", &And::first_output);
  nb::class_<InterpretableMlp, Model>(module, "InterpretableMlp")
      .def("__init__",
           [](InterpretableMlp* network, const ModelPtr& model) {
             auto trees = std::dynamic_pointer_cast<const TreeEnsemble>(model);
             if (!trees) throw InputError("only trees can be converted, and this is " + model->description());
             new (network) InterpretableMlp(std::move(trees));
           })
      .def_prop_ro("step_units", &InterpretableMlp::step_units, nb::rv_policy::copy)
      .def_prop_ro("and_units", &InterpretableMlp::and_units, nb::rv_policy::copy)
      .def_prop_ro("output_biases", &InterpretableMlp::output_biases);
}

}  // namespace

void bind_validation(nb::module_& module) {
  bind_setups(module);
  bind_plan(module);
  bind_mlp(module);
}

}  // namespace boxwood::python
