#include <memory>

#include "boxwood/base/files.hpp"
#include "boxwood/extract/compact/options.hpp"
#include "boxwood/report/text/proof_text.hpp"
#include "cli/commands.hpp"
#include "cli/model_arguments.hpp"
#include "cli/scope_arguments.hpp"
#include "cli/table_arguments.hpp"
#include "models/decision_options.hpp"
#include "report/json/explanation_json.hpp"
#include "serialization/claim_file.hpp"

namespace boxwood::cli {
namespace {

struct ProveCommand {
  std::string rules_path;
  std::string model_path;
  std::optional<std::string> data_path;
  std::optional<std::string> target;
  std::optional<std::string> form;
  std::optional<std::string> report_path;
  std::size_t seed = 0;
  bool json = false;
  ProveOptions base_options;
  ScopeArguments scope_arguments;
  ModelArguments model_arguments;
  TableArguments table_arguments;

  std::vector<Argument> declare_arguments() {
    std::vector<Argument> list{
        {.names = "RULES",
         .variable = &rules_path,
         .help = "Rules or claims, as a rule file or text",
         .required = true},
        {.names = "--model",
         .variable = &model_path,
         .help = "A tree ensemble or a DIMLP ensemble",
         .value_name = "FILE",
         .required = true},
        {"--data", &data_path, "Rows that give the range, one-hot groups and likely counterexamples", "DATA"},
        {"--target", &target, "A column of the data that the model does not read", "COL"},
        {"--form",
         &form,
         "Prove each rule alone, or given that no earlier rule matches (default: the rules' own)",
         "",
         {"set", "list"}},
        {"--tighten", &base_options.tighten, "Narrow each rule that is not proved until it is; needs --data"},
        {"--tolerance", &base_options.tolerance, "Maximum difference between a regression model and a rule's value",
         "X"},
        {"--time-limit", &base_options.time_limit, "Seconds for each rule, after which its verdict is unknown", "S"},
        {"--seed", &seed, "Chooses the rows on which tightened rules are measured", "N"},
        {"--report", &report_path, "Write the verdicts, in the report of the rules, as HTML", "FILE"},
        {"--json", &json, "Print JSON instead of text"}};
    scope_arguments.add_to(list);
    add_options(list, declare_options(base_options.decision));
    model_arguments.add_to(list);
    table_arguments.add_to(list);
    return list;
  }

  [[nodiscard]] int run(const Console& console) const {
    check_outputs({report_path}, {rules_path, model_path, data_path});
    if (target && !data_path) throw OptionError("--target names a column of --data; give --data, or omit it");
    ProveOptions options = base_options;
    options.scope = scope_arguments.make_scope();
    options.one_hot = scope_arguments.make_one_hot_options();
    options.seed = seed;
    if (form) options.form = parse_form(*form);
    Claims claims = load_claims(rules_path);
    const ModelPtr model = model_arguments.load_model(model_path, data_path.value_or(""), table_arguments, console);
    std::optional<Table> data;
    if (data_path)
      data = table_arguments.load_table(*data_path, {target, model->schema().outcome.task, &model->schema()}, console)
                 .table;
    const Proof proof = prove(std::move(claims), *model, data ? &*data : nullptr, options, console.context);
    if (report_path) write_file(*report_path, render_proof_page(proof));
    console.out << (json ? proof_to_json(proof) : format_proof(proof));
    return proof.are_all_proved() ? 0 : 1;
  }
};

}  // namespace

Command make_prove_command() {
  const auto state = std::make_shared<ProveCommand>();
  return {"prove", "Prove that a model never violates a rule, or find a counterexample", state->declare_arguments(),
          [state](const Console& console) { return state->run(console); }};
}

}  // namespace boxwood::cli
