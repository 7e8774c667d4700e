#include <memory>

#include "base/text.hpp"
#include "boxwood/base/error.hpp"
#include "boxwood/base/files.hpp"
#include "boxwood/report/export.hpp"
#include "boxwood/report/text/text_table.hpp"
#include "boxwood/serialization/model_file.hpp"
#include "boxwood/serialization/rule_reader.hpp"
#include "boxwood/table_io/table_reader.hpp"
#include "cli/commands.hpp"
#include "cli/model_arguments.hpp"
#include "data/grouping.hpp"

namespace boxwood::cli {
namespace {

struct ExportCommand {
  std::string path;
  std::optional<std::string> output_path;
  std::optional<std::string> data_path;
  NamedValues<std::string> columns;
  ExportOptions options;
  ModelArguments model_arguments;

  std::vector<Argument> declare_arguments() {
    std::vector<Argument> list{
        {.names = "FILE", .variable = &path, .help = "Rules, or a tree ensemble", .required = true},
        {"--to", &options.to, "html is the report, and svg a tree diagram (default: from the output's extension)", "",
         list_export_targets()},
        {"--dialect", &options.dialect, "The SQL dialect (default: sqlite)", "", list_sql_dialects()},
        {"--table", &options.table, "The table that sql reads (default: data)", "NAME"},
        {"--columns", &columns, "The names that columns have in that table, if they differ", "OLD=NEW,..."},
        {"--duration-unit", &options.duration_unit, "The unit of durations that the table stores as numbers", "",
         list_duration_units()},
        {"--target", &options.target, "For sql-monitor: the column of labels (default: the rules' own)", "COL"},
        {"--by", &options.by, "For sql-monitor: count for each value of this column", "COL"},
        {"--period", &options.period, "For sql-monitor: the period that groups the dates of --by", "",
         list_period_names()},
        {"--weight", &options.weight, "For sql-monitor: the column of weights", "COL"},
        {"--name", &options.name, "The prefix in C, the namespace in C++, the class in Java, as in com.example.Risk",
         "NAME"},
        {"--data", &data_path, "A table of the model's columns, for the names that its file omits", "FILE"},
        {"-o,--output", &output_path, "Write to a file instead of standard output", "FILE"}};
    model_arguments.add_to(list);
    return list;
  }

  [[nodiscard]] int run(const Console& console) {
    check_outputs({output_path}, {path, data_path});
    if (output_path) infer_export_options(options, *output_path);
    if (options.to.empty()) throw OptionError("--to is missing; expected one of " + join(list_export_targets()));
    for (const auto& [name, sql_name] : columns) options.columns[name] = sql_name;
    if (data_path)
      model_arguments.options.columns =
          read_table(*data_path, {.external_readers = console.extensions.formats}, console.context).features;
    const std::string bytes = read_file(path);
    if (contains_rules(bytes)) {
      model_arguments.reject_if_specified();
      if (data_path) throw OptionError("--data applies only to a model file, but " + quote_path(path) + " holds rules");
    }
    const std::string text =
        contains_rules(bytes)
            ? export_rules(read_rules(bytes, quote_path(path)), options, console.context)
            : export_model(*parse_model(bytes, quote_path(path), model_arguments.make_options(), console.context),
                           options, console.context);
    if (output_path) write_file(*output_path, text);
    if (!output_path) console.out << text;
    return 0;
  }
};

}  // namespace

Command make_export_command() {
  const auto state = std::make_shared<ExportCommand>();
  return {"export", "Write rules or trees as text, a table, SQL, code or a report", state->declare_arguments(),
          [state](const Console& console) { return state->run(console); }};
}

}  // namespace boxwood::cli
