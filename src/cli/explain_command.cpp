#include <cmath>
#include <memory>

#include "base/text.hpp"
#include "boxwood/base/error.hpp"
#include "boxwood/base/files.hpp"
#include "boxwood/explain/explain.hpp"
#include "boxwood/report/text/explanation_text.hpp"
#include "boxwood/serialization/rule_reader.hpp"
#include "cli/commands.hpp"
#include "cli/model_arguments.hpp"
#include "cli/scope_arguments.hpp"
#include "cli/table_arguments.hpp"
#include "models/decision_options.hpp"
#include "report/json/explanation_json.hpp"

namespace boxwood::cli {
namespace {

/// Parses one-based row numbers such as "3", "5-9" and "all".
RowIndices parse_row_ranges(const std::vector<std::string>& ranges, const Table& table) {
  RowIndices rows;
  for (const std::string& range : ranges) {
    const std::size_t dash = range.find('-');
    const auto count = static_cast<double>(table.row_count);
    const double first = range == "all" ? 1 : parse_number(range.substr(0, dash)).value_or(0);
    const double last = range == "all" ? count : parse_number(range.substr(dash + 1)).value_or(0);
    if (!(first >= 1 && first <= last && last <= count) || first != std::floor(first) || last != std::floor(last)) {
      throw OptionError("--row is " + quote(range) + "; " + table.source + " has " +
                        format_count(table.row_count, "row") + ", counted from 1, and a range is written 5-9");
    }
    for (auto row = static_cast<RowIndex>(first); row <= last; ++row) rows.push_back(row - 1);
  }
  return rows;
}

struct ExplainCommand {
  std::string path;
  std::string data_path;
  std::vector<std::string> row_ranges;
  std::optional<std::string> cases_path;
  std::optional<std::string> model_path;
  std::optional<std::string> target;
  std::size_t seed = 0;
  bool json = false;
  ExplainOptions base_options;
  ScopeArguments scope_arguments;
  ModelArguments model_arguments;
  TableArguments table_arguments;

  std::vector<Argument> declare_arguments() {
    ChangeOptions& changes = base_options.changes;
    std::vector<Argument> list{
        {.names = "FILE", .variable = &path, .help = "Rules, or a model", .required = true},
        {.names = "DATA", .variable = &data_path, .help = "The table, or - for standard input", .required = true},
        {"--row", &row_ranges, "The rows to explain, from 1: such as 3, 5-9 or all", "N,..."},
        {"--cases", &cases_path, "Explain the rows of this table, instead of those of DATA", "FILE"},
        {"--model", &model_path, "With rules, the model whose prediction is shown first", "FILE"},
        {"--target", &target, "A column of DATA that the model does not read", "COL"},
        {"--criterion", &base_options.criterion, "How a rule is found for a model", "", {"short", "fidex"}},
        {"--precision", &base_options.precision, "The fraction of covered rows that should have the row's prediction",
         "FRACTION"},
        {"--max-conditions", &base_options.max_conditions, "Maximum conditions in a short rule", "N"},
        {"--tolerance", &base_options.tolerance,
         "Maximum regression error inside the rule (default: half a standard deviation)", "X"},
        {"--proved", &base_options.proved, "Give a rule inside which the model's prediction cannot change"},
        {"--time-limit", &base_options.time_limit, "Seconds for each proved rule", "S"},
        {"--counterfactual", &base_options.counterfactual,
         "Find the smallest change that alters the model's prediction"},
        {"--to", &changes.to, "The target class of the counterfactual, or LOW,HIGH for regression", "PREDICTION"},
        {"--may-change", &changes.may_change, "Only these features may change", "COLS"},
        {"--fixed", &changes.fixed, "These may not change", "COLS"},
        {"--only-up", &changes.only_up, "These may not decrease", "COLS"},
        {"--only-down", &changes.only_down, "These may not increase", "COLS"},
        {"--ordered", &base_options.orders, "A category and its levels from low to high (default: as in the rules)",
         "COL=A,B,..."},
        {"--display-name", &base_options.display_names, "The name to show for a column (default: as in the rules)",
         "COL=NAME"},
        {"--test-share", &base_options.test_fraction, "The fraction of DATA held out to evaluate a rule", "FRACTION"},
        {"--seed", &seed, "Random seed; the same seed gives the same result", "N"},
        {"--json", &json, "Print one line of JSON for each row, instead of text"}};
    scope_arguments.add_to(list);
    add_options(list, declare_options(base_options.decision));
    model_arguments.add_to(list);
    table_arguments.add_to(list);
    return list;
  }

  [[nodiscard]] Explanations compute_explanations(const Console& console) const {
    const std::string bytes = read_file(path);
    std::optional<RuleSet> rules;
    if (contains_rules(bytes)) rules = read_rules(bytes, quote_path(path));
    if (!rules && model_path) throw OptionError("--model goes with rules, but " + quote_path(path) + " holds none");
    if (rules && !model_path) model_arguments.reject_if_specified();
    const ModelPtr model = rules && !model_path ? nullptr
                                                : model_arguments.load_model(model_path.value_or(path), data_path,
                                                                             table_arguments, console);

    Schema columns = model ? model->schema() : rules->schema;
    TableRequest request{.expected = &columns, .needed = model ? std::vector<bool>{} : rules->find_tested_features()};
    if (model && rules) add_tested_features(columns, request.needed, *rules);
    std::optional<Table> cases;
    if (cases_path) cases = table_arguments.load_table(*cases_path, request, console).table;
    request.target = target;
    if (model) request.task = model->schema().outcome.task;
    const Table data = table_arguments.load_table(data_path, request, console).table;
    const Table& source = cases ? *cases : data;
    const RowIndices rows = parse_row_ranges(row_ranges.empty() ? std::vector<std::string>{"all"} : row_ranges, source);

    ExplainOptions options = base_options;
    options.scope = scope_arguments.make_scope();
    options.one_hot = scope_arguments.make_one_hot_options();
    options.seed = seed;
    Explanations explanations = explain(model.get(), rules ? &*rules : nullptr, &data,
                                        source.take(rows, console.context), options, console.context);
    for (const RowIndex row : rows) explanations.row_numbers.push_back(row + 1);
    return explanations;
  }

  [[nodiscard]] int run(const Console& console) const {
    if (row_ranges.empty() && !cases_path)
      throw OptionError("name the rows to explain with --row, or supply them with --cases");
    const Explanations explanations = compute_explanations(console);
    for (std::size_t index = 0; index < explanations.items.size(); ++index)
      console.out << (json ? explanation_to_json(explanations, index) + "\n"
                           : (index > 0 ? "\n\n" : "") + build_explanation_document(explanations, index).to_text());
    return 0;
  }
};

}  // namespace

Command make_explain_command() {
  const auto state = std::make_shared<ExplainCommand>();
  return {"explain", "Explain a row's prediction, and find what would change it", state->declare_arguments(),
          [state](const Console& console) { return state->run(console); }};
}

}  // namespace boxwood::cli
