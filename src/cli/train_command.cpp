#include <memory>

#include "base/text.hpp"
#include "boxwood/base/error.hpp"
#include "boxwood/base/files.hpp"
#include "boxwood/report/text/summary_text.hpp"
#include "boxwood/serialization/model_file.hpp"
#include "boxwood/serialization/rule_file.hpp"
#include "cli/commands.hpp"
#include "cli/extract_arguments.hpp"
#include "cli/learner_arguments.hpp"
#include "cli/table_arguments.hpp"
#include "data/weights.hpp"

namespace boxwood::cli {
namespace {

struct TrainArguments {
  std::string data;
  std::string output;
  std::optional<std::string> target;
  std::optional<std::string> task;
  std::optional<std::string> weight;
  LearnerArguments learner;
  ExtractArguments extraction;
  TableArguments table;
};

int run_training(const TrainArguments& arguments, const Console& console) {
  ExtractOptions options = arguments.extraction.make_options();
  options.test_fraction = 0;
  const std::unique_ptr<Learner> learner = arguments.learner.make_learner(options);
  if (!arguments.learner.outputs_rules()) reject_extraction_options(options, "this learner gives a model and no rules");
  check_outputs({arguments.output}, {arguments.data});
  TableRequest request{.target = arguments.target};
  if (arguments.task) request.task = arguments.task == "regression" ? Task::regression : Task::classification;
  if (arguments.weight) request.auxiliary = {{*arguments.weight}};
  const auto [table, target, auxiliary] = arguments.table.load_table(arguments.data, request, console);
  const auto weights = arguments.weight ? get_weight_column(auxiliary, *arguments.weight) : std::vector<double>{};

  if (arguments.learner.outputs_rules()) {
    const RuleSet rules = train_and_extract(*learner, {{table, target, weights}}, options, console.context).rules;
    write_file(arguments.output, rules_to_json(rules));
    console.out << format_summary(rules, Frontend::command_line);
    console.context.log_notice("saved the rules to " + arguments.output);
    return 0;
  }
  const ModelPtr model = learner->fit(table, *target, options.seed, console.context, weights);
  write_file(arguments.output, serialize_model(*model));
  console.out << "Trained " << model->description() << " to predict " << quote(target->outcome.name) << " from "
              << format_count(table.features.size(), "feature") << ", on " << format_count(table.row_count, "row")
              << ".\nSaved it to " << arguments.output << ".\n";
  return 0;
}

}  // namespace

Command make_train_command() {
  const auto state = std::make_shared<TrainArguments>();
  std::vector<Argument> arguments{
      {"DATA", &state->data, "The table to learn from", "FILE", {}, true},
      {"--target", &state->target, "The column to predict", "COL", {}, true},
      {"-o,--output", &state->output, "Where to save the model or the rules", "FILE", {}, true},
      {"--task", &state->task, "Default: inferred from the target", "", {"classification", "regression"}},
      {"--weight", &state->weight, "The column of row weights", "COL"}};
  state->learner.add_to(arguments);
  state->extraction.add_to(arguments);
  state->table.add_to(arguments);
  return {"train", "Train a tree, an ensemble or a rule learner, and save the model or the rules", std::move(arguments),
          [state](const Console& console) { return run_training(*state, console); }};
}

}  // namespace boxwood::cli
