#include <cmath>
#include <memory>
#include <utility>

#include "base/text.hpp"
#include "boxwood/base/error.hpp"
#include "boxwood/base/files.hpp"
#include "boxwood/report/html/report.hpp"
#include "boxwood/report/text/summary_text.hpp"
#include "boxwood/serialization/model_file.hpp"
#include "boxwood/serialization/rule_file.hpp"
#include "cli/commands.hpp"
#include "cli/extract_arguments.hpp"
#include "cli/learner_arguments.hpp"
#include "cli/model_arguments.hpp"
#include "cli/table_arguments.hpp"
#include "data/row_sampler.hpp"
#include "extract/sampling.hpp"

namespace boxwood::cli {
namespace {

struct ExtractCommand {
  std::string data_path;
  std::optional<std::string> target;
  std::optional<std::string> task;
  std::optional<std::string> model_path;
  std::optional<std::string> test_path;
  std::optional<std::string> time_column;
  std::optional<std::string> sample;
  std::optional<std::string> rules_path;
  std::optional<std::string> saved_model_path;
  std::optional<std::string> report_path;
  std::optional<std::size_t> report_rows;
  bool json = false;
  AuxiliaryArguments auxiliary;
  ExtractArguments extraction;
  LearnerArguments learner;
  ModelArguments model_arguments;
  TableArguments table_arguments;

  std::vector<Argument> declare_arguments() {
    std::vector<Argument> list{
        {.names = "DATA", .variable = &data_path, .help = "The table, or - for standard input", .required = true},
        {"--target", &target, "The column that the model predicts; optional with --model", "COL"},
        {"--task", &task, "Default: the model's, or inferred from the target", "", {"classification", "regression"}},
        {"--model", &model_path, "The model to describe; without it, one is trained", "FILE"},
        {"--test", &test_path, "Test rows, used only for the reported metrics", "FILE"},
        {"--test-latest", &time_column, "Hold out the latest rows by this column instead of random ones", "COL"},
        {"--sample", &sample, "Rows to sample, or all (default: 200000 if the table is too large for memory)", "N"},
        {"--weight", &auxiliary.weight, "The column of row weights", "COL"},
        {"--groups", &auxiliary.groups, "Report flag rate and recall for each value of these columns", "COLS"},
        {"-o,--output", &rules_path, "Save the rules", "FILE"},
        {"--save-model", &saved_model_path, "Save the model", "FILE"},
        {"--report", &report_path, "Write a report, as one HTML file", "FILE"},
        {"--report-rows", &report_rows, "Show up to N rows on which rules and model differ in the report", "N"},
        {"--json", &json, "Print the rule file, with its summary, instead of text"}};
    extraction.add_to(list, declare_options);
    learner.add_to(list);
    model_arguments.add_to(list);
    table_arguments.add_streaming_to(list);
    return list;
  }

  void validate_arguments(const ExtractOptions& options) const {
    if (model_path && learner.is_specified())
      throw OptionError("--model supplies a trained model, so omit the learner's options");
    if (!model_path) model_arguments.reject_if_specified();
    if (!model_path && !target)
      throw OptionError("name the column to predict with --target, or supply a model with --model");
    if (test_path && options.test_fraction != ExtractOptions{}.test_fraction)
      throw OptionError("--test and --test-share both choose the test rows; give one of them");
    if (test_path && time_column)
      throw OptionError("--test and --test-latest both choose the test rows; give one of them");
    if (saved_model_path && learner.outputs_rules())
      throw OptionError("this learner keeps no model besides its rules; omit --save-model, and save them with -o");
    if (report_rows && !report_path) throw OptionError("--report-rows needs --report");
    check_outputs({rules_path, saved_model_path, report_path}, {data_path, test_path, model_path});
  }

  [[nodiscard]] ExtractData make_extract_data(const LabelledTable& labelled) const {
    ExtractData data{auxiliary.make_dataset(labelled)};
    if (time_column) {
      const std::size_t index = labelled.auxiliary.get_column_index(*time_column);
      data.times.add(labelled.auxiliary.features[index], labelled.auxiliary.columns[index]);
    }
    return data;
  }

  [[nodiscard]] std::optional<std::size_t> parse_sample_size() const {
    if (!sample) return std::nullopt;
    const double size = parse_number(*sample).value_or(0);
    if (!(size >= 1 && size <= 1e9) || size != std::floor(size))
      throw OptionError("--sample is " + quote(*sample) + "; expected an integer from 1 to 1000000000, or all");
    return static_cast<std::size_t>(size);
  }

  /// The whole table, or a sample of it.
  [[nodiscard]] ExtractData read_data(const std::string& path, const TableRequest& request, const Model* model,
                                      const DecisionOptions& decision, std::uint64_t seed,
                                      const Console& console) const {
    if (sample == "all") return make_extract_data(table_arguments.load_table(path, request, console));
    constexpr std::size_t max_in_memory_bytes = 100'000'000;  // bytes, of which a cell takes at least one
    const std::optional<std::size_t> requested_size = parse_sample_size();
    TableStream table = table_arguments.open_stream(path, request, console, requested_size ? 0 : max_in_memory_bytes);
    const std::size_t size = requested_size.value_or(RowSampler::get_default_size(table.count_read_columns()));
    if (table.row_count() <= size || (!requested_size && !table.is_large())) return make_extract_data(table.read_all());
    TableStream::Sample table_sample = table.draw_sample(size, seed, [&](const LabelledTable& chunk) {
      return compute_sampling_labels(make_extract_data(chunk), model, decision, console.context);
    });
    ExtractData data = make_extract_data(table_sample.read);
    data.sample = {std::move(table_sample.weights), std::move(table_sample.description)};
    return data;
  }

  [[nodiscard]] ExtractData load_request_data(const Model* model, const ExtractOptions& options,
                                              const Console& console) const {
    TableRequest request{.target = target, .auxiliary = auxiliary.list_columns()};
    if (time_column) request.auxiliary.push_back({*time_column});
    if (task) request.task = *task == "regression" ? Task::regression : Task::classification;
    if (model != nullptr) {
      if (request.task && request.task != model->schema().outcome.task)
        throw OptionError("--task is " + *task + ", but the model is not for that");
      request.task = model->schema().outcome.task;
      request.expected = &model->schema();
    }
    ExtractData data = read_data(data_path, request, model, options.decision, options.seed, console);
    if (!test_path) return data;

    const Dataset& search = data.search;
    const Schema columns{.features = search.rows.features, .named = search.rows.named};
    if (model == nullptr) request.expected = &columns;
    if (search.target) request.task = search.target->outcome.task;
    if (auxiliary.weight) request.auxiliary[0].required = !search.rows.named;
    ExtractData test = read_data(*test_path, request, model, options.decision, options.get_test_sample_seed(), console);
    data.test = std::move(test.search);
    data.test_sample = std::move(test.sample);
    return data;
  }

  [[nodiscard]] int run(const Console& console) const {
    const ExtractOptions options = extraction.make_options();
    validate_arguments(options);
    ModelAndRules result;
    if (model_path) result.model = model_arguments.load_model(*model_path, data_path, table_arguments, console);
    const auto trainer = model_path ? nullptr : learner.make_learner(options);
    const ExtractData data = load_request_data(result.model.get(), options, console);
    if (model_path) result.rules = extract(*result.model, data, options, console.context);
    if (!model_path) result = train_and_extract(*trainer, data, options, console.context);
    if (rules_path) write_file(*rules_path, rules_to_json(result.rules));
    if (saved_model_path) write_file(*saved_model_path, serialize_model(*result.model));
    if (report_path) {
      const ExampleRows examples = report_rows
                                       ? select_example_rows(result.rules, data.search.rows,
                                                             learner.outputs_rules() ? nullptr : result.model.get(),
                                                             *report_rows, console.context)
                                       : ExampleRows{};
      write_file(*report_path, render_report(result.rules, examples));
    }
    console.out << (json ? rules_to_json(result.rules) : format_summary(result.rules, Frontend::command_line));
    return 0;
  }
};

}  // namespace

Command make_extract_command() {
  const auto state = std::make_shared<ExtractCommand>();
  return {"extract", "Describe a model by a few rules; trains a forest if given none", state->declare_arguments(),
          [state](const Console& console) { return state->run(console); }};
}

}  // namespace boxwood::cli
