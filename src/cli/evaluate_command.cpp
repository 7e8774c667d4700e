#include <memory>

#include "boxwood/base/error.hpp"
#include "boxwood/base/files.hpp"
#include "cli/commands.hpp"
#include "cli/extract_arguments.hpp"
#include "cli/learner_arguments.hpp"
#include "cli/table_arguments.hpp"
#include "extract/methods.hpp"
#include "report/text/evaluation_text.hpp"

namespace boxwood::cli {
namespace {

struct EvaluateCommand {
  std::string data_path;
  std::optional<std::string> target;
  std::optional<std::string> task;
  FoldOptions folds;
  std::optional<std::string> baseline_learner;
  std::optional<std::string> baseline_method;
  bool vote = false;
  std::optional<std::string> activations_path;
  bool json = false;
  ExtractArguments extraction;
  LearnerArguments learner;
  TableArguments table_arguments;

  std::vector<Argument> declare_arguments() {
    std::vector<Argument> list{
        {"DATA", &data_path, "The table to cross-validate on", "FILE", {}, true},
        {"--target", &target, "The column to predict", "COL", {}, true},
        {"--task", &task, "Default: inferred from the target", "", {"classification", "regression"}},
        {"--folds", &folds.folds, "Number of stratified folds", "N"},
        {"--repeats", &folds.repeats, "Repetitions of the cross-validation", "N"},
        {"--versus-learner", &baseline_learner, "Test against this learner, at its defaults", "",
         list_learner_names(list_all_learners())},
        {"--versus-method", &baseline_method, "Test against this method, at its defaults", "", list_method_names()},
        {"--vote", &vote, "Let the rules of networks, a forest and boosting vote, and shrink the result"},
        {"--activations", &activations_path, "Save every fold's rules with the test rows that each covers, as CSV",
         "FILE"},
        {"--json", &json, "Print JSON instead of text"}};
    learner.add_to(list);
    extraction.add_to(list);
    table_arguments.add_to(list);
    return list;
  }

  [[nodiscard]] std::vector<Experiment> make_setups() const {
    if (vote && (learner.name || baseline_learner || baseline_method)) {
      throw OptionError("--vote has its own learners and baselines, so omit --learner and --versus-...");
    }
    if (vote) return make_vote_experiments(learner.make_options(), extraction.make_options());
    std::vector<Experiment> list{
        {learner.name.value_or("forest"), learner.make_learner(extraction.make_options()), extraction.make_options()}};
    if (!baseline_learner && !baseline_method) return list;
    Experiment baseline = list.front();
    if (baseline_learner)
      baseline = {*baseline_learner, make_any_learner(*baseline_learner, {}, {}), baseline.extraction};
    if (baseline_method && is_rule_learner(baseline.learner_name))
      throw OptionError(
          "the baseline is a rule learner, so omit --versus-method, or name a model learner with --versus-learner");
    if (baseline_method) baseline.extraction = {.method = *baseline_method};
    list.push_back(std::move(baseline));
    return list;
  }

  [[nodiscard]] int run(const Console& console) {
    check_outputs({activations_path}, {data_path});
    std::vector<Experiment> setups = make_setups();
    folds.seed = extraction.make_options().seed;
    TableRequest request{.target = target};
    if (task) request.task = *task == "regression" ? Task::regression : Task::classification;
    LabelledTable data = table_arguments.load_table(data_path, request, console);
    const Evaluation evaluation =
        CrossValidationPlan(std::move(data.table), std::move(*data.target), std::move(setups), folds)
            .run_all_jobs(console.context);
    if (activations_path) write_file(*activations_path, activations_to_csv(evaluation));
    console.out << (json ? evaluation_to_json(evaluation) : format_evaluation(evaluation));
    return 0;
  }
};

}  // namespace

Command make_evaluate_command() {
  const auto state = std::make_shared<EvaluateCommand>();
  return {"evaluate", "Cross-validate a learner and its rules, alone or against another", state->declare_arguments(),
          [state](const Console& console) { return state->run(console); }};
}

}  // namespace boxwood::cli
