#include <memory>

#include "base/text.hpp"
#include "boxwood/base/files.hpp"
#include "boxwood/rule_learners/rule_learners.hpp"
#include "boxwood/serialization/model_file.hpp"
#include "cli/commands.hpp"
#include "cli/rank_arguments.hpp"
#include "report/json/study_json.hpp"
#include "report/text/study_text.hpp"
#include "study/plan.hpp"

namespace boxwood::cli {
namespace {

struct StudyCommand {
  RankArguments shared;
  StudyOptions options;
  std::vector<std::string> learners;
  std::string page_path = "study.html";
  std::optional<std::string> model_path;

  std::vector<Argument> declare_arguments() {
    std::string default_names;
    for (const std::string& name : list_study_learners()) default_names += (default_names.empty() ? "" : ",") + name;
    return shared.declare_arguments(
        {{"-o,--report", &page_path, "The HTML page to write", "FILE"},
         {"--save-model", &model_path, "Save the chosen tree, trained on all rows", "FILE"},
         {"--learners", &learners, "The classifiers to compare (default: " + default_names + ")", "NAMES"},
         {"--folds", &options.folds, "Number of stratified folds", "N"},
         {"--repeats", &options.repeats, "Repetitions of the cross-validation (default: 10, fewer above 1,000 rows)",
          "N"},
         {"--splits", &options.splits, "Splits for the curves of depth (default: 100, fewer above 1,000 rows)", "N"},
         {"--max-depth", &options.max_depth, "Maximum depth on the curves", "N"},
         {"--metric",
          &options.metric,
          "The metric for model selection",
          "",
          {classifier_metric_names.begin(), classifier_metric_names.end()}},
         {"--positive", &options.positive,
          "The positive class (default: of two, the rarer string or the higher number)", "CLASS"},
         {"--order", &options.order, "Take the features in this order, and do not rank them in each fold", "COLS"}});
  }

  [[nodiscard]] int run(const Console& console) {
    check_outputs({page_path, shared.csv_path, model_path}, {shared.data_path});
    options.ranking = shared.make_options();
    LabelledTable data = shared.load_table(console);
    std::vector<StudyClassifier> classifiers;
    for (const std::string& name : learners.empty() ? list_study_learners() : learners) {
      LearnerOptions learner_options;
      if (learners.empty() && name == "dimlp") {
        if (const auto network_count = choose_study_network_count(data.table.row_count, console.context))
          learner_options["n_estimators"] = *network_count;
      }
      classifiers.push_back({name, make_any_learner(name, learner_options, {})});
    }
    const Study study = StudyPlan(std::move(data.table), std::move(*data.target), std::move(classifiers), options)
                            .run_all_jobs(console.context);
    write_file(page_path, render_study_page(study));
    if (shared.csv_path) write_file(*shared.csv_path, study_to_csv(study));
    if (model_path) write_file(*model_path, serialize_model(*study.tree.model));
    console.out << (shared.json ? study_to_json(study) : format_study(study));
    console.context.log_notice("the plots are in " + quote_path(page_path));
    return 0;
  }
};

}  // namespace

Command make_study_command() {
  const auto state = std::make_shared<StudyCommand>();
  return {"study", "Find how few features, and how small a model, a table needs", state->declare_arguments(),
          [state](const Console& console) { return state->run(console); }};
}

}  // namespace boxwood::cli
