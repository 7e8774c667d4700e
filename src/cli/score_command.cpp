#include <exception>
#include <filesystem>
#include <memory>
#include <utility>

#include "boxwood/base/error.hpp"
#include "boxwood/report/text/score_text.hpp"
#include "boxwood/serialization/rule_reader.hpp"
#include "cli/commands.hpp"
#include "cli/model_arguments.hpp"
#include "cli/table_arguments.hpp"
#include "data/grouping.hpp"
#include "metrics/streaming_scorer.hpp"
#include "models/decision_options.hpp"

namespace boxwood::cli {
namespace {

struct ScoreCommand {
  std::string rules_path;
  std::string data_path;
  std::optional<std::string> target;
  std::optional<std::string> model_path;
  std::string period = "month";
  bool json = false;
  AuxiliaryArguments auxiliary;
  DecisionOptions decision;
  ModelArguments model_arguments;
  TableArguments table_arguments;

  std::vector<Argument> declare_arguments() {
    std::vector<Argument> list{
        {.names = "RULES", .variable = &rules_path, .help = "A rule file, or rules as text", .required = true},
        {.names = "DATA", .variable = &data_path, .help = "The table, or - for standard input", .required = true},
        {"--target", &target, "The column of labels (default: the one that the rules were made for)", "COL"},
        {"--model", &model_path, "Measure fidelity to this model too", "FILE"},
        {"--weight", &auxiliary.weight, "The column of row weights", "COL"},
        {"--by,--groups", &auxiliary.groups, "Report the metrics for each value, period or quintile of these columns",
         "COLS"},
        {"--period", &period, "The period that groups the dates of --by", "", list_period_names()},
        {"--json", &json, "Print JSON instead of text"}};
    add_options(list, declare_options(decision));
    model_arguments.add_to(list);
    table_arguments.add_streaming_to(list);
    return list;
  }

  /// The result of one pass over the table. An error that does not come from reading the file is deferred.
  struct ScoringPass {
    StreamingScorer::Accumulator accumulator;
    std::exception_ptr error;
  };

  [[nodiscard]] ScoringPass run_pass(TableStream& table, const StreamingScorer& scoring,
                                     const RunContext& context) const {
    ScoringPass pass;
    pass.error = table.try_for_each_chunk(
        [&] { pass.accumulator = {}; },
        [&](LabelledTable chunk) {
          pass.accumulator.merge(scoring.accumulate(auxiliary.make_dataset(std::move(chunk)), context));
        });
    return pass;
  }

  /// Opens the table too. Without --target, rows that lack the rules' own target are scored without it.
  [[nodiscard]] ScoringPass run_first_pass(std::optional<TableStream>& table, TableRequest request,
                                           const StreamingScorer& scoring, const Console& console) const {
    const auto run_with_target = [&](const std::optional<std::string>& name) {
      request.target = name;
      return run_pass(table.emplace(table_arguments.open_stream(data_path, request, console)), scoring,
                      console.context);
    };
    const std::string& default_target = request.expected->outcome.name;
    if (!target && default_target != Outcome{}.name && std::filesystem::is_regular_file(data_path)) {
      try {
        return run_with_target(default_target);
      } catch (const InputError& error) {
        ScoringPass pass = run_with_target(std::nullopt);
        console.context.log_notice(std::string("accuracy is not measured: ") + error.what());
        return pass;
      }
    }
    if (!target) console.context.log_notice("to measure accuracy, name the column of labels with --target");
    return run_with_target(target);
  }

  [[nodiscard]] ScoreReport compute_report(const TableRequest& request, StreamingScorer scoring,
                                           const Console& console) const {
    std::optional<TableStream> table;
    for (ScoringPass pass = run_first_pass(table, request, scoring, console);;
         pass = run_pass(*table, scoring, console.context)) {
      if (pass.error) std::rethrow_exception(pass.error);
      if (std::optional<ScoreReport> result = scoring.finalize(pass.accumulator, console.context))
        return std::move(*result);
    }
  }

  [[nodiscard]] int run(const Console& console) const {
    if (!model_path) model_arguments.reject_if_specified();
    if (period != "month" && auxiliary.groups.empty())
      throw OptionError("--period groups the dates of --by; give --by, or omit it");
    const RuleSet rules = load_rules(rules_path);
    const ModelPtr model =
        model_path ? model_arguments.load_model(*model_path, data_path, table_arguments, console) : nullptr;
    Schema columns = model ? model->schema() : rules.schema;
    TableRequest request{.expected = &columns,
                         .needed = model ? std::vector<bool>{} : rules.find_tested_features(),
                         .auxiliary = auxiliary.list_columns()};
    if (model) add_tested_features(columns, request.needed, rules);
    // The target holds what the model predicts, not the bands.
    columns.outcome = rules.schema.outcome;
    if (rules.decision && !rules.decision->is_flag())
      columns.outcome = {columns.outcome.name, rules.decision->get_model_task()};
    const ScoreReport result =
        compute_report(request, {rules, model.get(), decision, period, console.context}, console);
    console.out << (json ? score_to_json(result, rules) : format_score_report(result, rules));
    return 0;
  }
};

}  // namespace

Command make_score_command() {
  const auto state = std::make_shared<ScoreCommand>();
  return {"score", "Measure any rules on any rows, rule by rule", state->declare_arguments(),
          [state](const Console& console) { return state->run(console); }};
}

}  // namespace boxwood::cli
