#include <memory>

#include "boxwood/report/text/diff_text.hpp"
#include "boxwood/serialization/rule_reader.hpp"
#include "cli/commands.hpp"
#include "cli/table_arguments.hpp"

namespace boxwood::cli {
namespace {

struct DiffCommand {
  std::string old_path;
  std::string new_path;
  std::string data_path;
  bool json = false;
  AuxiliaryArguments auxiliary;
  TableArguments table_arguments;

  std::vector<Argument> declare_arguments() {
    std::vector<Argument> list{
        {.names = "OLD", .variable = &old_path, .help = "A rule file, or rules as text", .required = true},
        {.names = "NEW", .variable = &new_path, .help = "The rules to compare with them", .required = true},
        {.names = "DATA", .variable = &data_path, .help = "The table, or - for standard input", .required = true},
        {"--weight", &auxiliary.weight, "The column of row weights", "COL"},
        {"--json", &json, "Print JSON, with every row that changed, instead of text"}};
    table_arguments.add_to(list);
    return list;
  }

  [[nodiscard]] int run(const Console& console) const {
    const RuleSet old_rules = load_rules(old_path);
    const RuleSet new_rules = load_rules(new_path);
    Schema columns = old_rules.schema;
    TableRequest request{
        .expected = &columns, .needed = old_rules.find_tested_features(), .auxiliary = auxiliary.list_columns()};
    add_tested_features(columns, request.needed, new_rules);
    const Dataset data = auxiliary.make_dataset(table_arguments.load_table(data_path, request, console));
    const RuleSetDiff result = compare_rule_sets(old_rules, new_rules, data.rows, data.weights, console.context);
    console.out << (json ? diff_to_json : format_diff)(result, old_rules, new_rules);
    return 0;
  }
};

}  // namespace

Command make_diff_command() {
  const auto state = std::make_shared<DiffCommand>();
  return {"diff", "Compare the rules and predictions of two rule sets", state->declare_arguments(),
          [state](const Console& console) { return state->run(console); }};
}

}  // namespace boxwood::cli
