#include <algorithm>
#include <filesystem>
#include <memory>
#include <utility>

#include "base/accumulator.hpp"
#include "base/text.hpp"
#include "boxwood/base/files.hpp"
#include "boxwood/rules/evaluator.hpp"
#include "boxwood/serialization/rule_reader.hpp"
#include "cli/commands.hpp"
#include "cli/model_arguments.hpp"
#include "cli/table_arguments.hpp"
#include "rules/unseen_values.hpp"
#include "table_io/csv/csv_writer.hpp"

namespace boxwood::cli {
namespace {

/// Buffers the predictions. No output is visible before `commit`, since a later row may still be invalid.
class PredictionWriter {
 public:
  PredictionWriter(std::optional<std::string> path, std::size_t max_buffer_bytes)
      : path_(std::move(path)), max_buffer_bytes_(max_buffer_bytes) {}

  /// Discards what was written.
  void start(std::string_view header) {
    std::error_code ignored;
    if (path_ && !std::filesystem::is_other(*path_, ignored)) file_.emplace(*path_);
    spool_.emplace(max_buffer_bytes_);
    write(header);
  }

  void write(std::string_view lines) { file_ ? file_->write(lines) : spool_->write(lines); }

  void commit(std::ostream& out) {
    if (path_ && !file_) file_.emplace(*path_);  // a pipe or a device
    const tables::ByteSource spooled = spool_->finish("the predictions");
    spooled.for_each_block(spooled.size(), [&](std::string_view block) {
      if (file_) file_->write(block);
      if (!file_) out << block;
    });
    if (file_) file_->commit();
  }

 private:
  std::optional<std::string> path_;
  std::size_t max_buffer_bytes_;
  std::optional<OutputFile> file_;
  std::optional<tables::Spool> spool_;
};

/// If lines of the input are left out, a first column gives the line of each prediction.
std::string format_header(const TableStream& table, std::string_view columns) {
  return std::string(table.has_omitted_lines() ? "line," : "").append(columns).append("\n");
}

void append_line_number(std::string& text, const TableStream& table, std::size_t row) {
  if (table.has_omitted_lines()) text.append(std::to_string(table.chunk_line_numbers()[row])).push_back(',');
}

std::string format_prediction(const Outcome& outcome, double prediction) {
  const std::string text = outcome.format_prediction(prediction);
  return outcome.task == Task::regression ? text : format_csv_field(escape_formula(text));
}

void predict_with_rules(const RuleSet& rules, TableStream table, PredictionWriter& writer, const RunContext& context) {
  std::vector<std::string> lines;
  for (std::size_t position = 0; position <= rules.rules.size(); ++position) {
    lines.push_back(format_prediction(rules.schema.outcome, rules.at(position).prediction) + "," +
                    (position < rules.rules.size() ? std::to_string(position + 1) : "otherwise") + "\n");
  }
  lines.emplace_back(",\n");  // for a row that gets no prediction
  std::vector<UnseenValueCounts> unseen_values;
  std::string text;
  const auto start = [&] {
    writer.start(format_header(table, "prediction,rule"));
    unseen_values.clear();
  };
  table.for_each_chunk(start, [&](const LabelledTable& chunk) {
    const RuleEvaluator evaluator(rules, chunk.table);
    merge_accumulators(unseen_values, count_unseen_values(rules, evaluator.table()));
    const std::vector<std::uint32_t> positions = evaluator.predict(context).deciding_rules.value();
    text.clear();
    for (std::size_t row = 0; row < positions.size(); ++row) {
      append_line_number(text, table, row);
      text += lines[positions[row]];
    }
    writer.write(text);
  });
  log_unseen_values(rules, unseen_values, context);
}

void predict_with_model(const Model& model, TableStream table, PredictionWriter& writer, const RunContext& context) {
  std::string text;
  table.for_each_chunk([&] { writer.start(format_header(table, "prediction")); },
                       [&](const LabelledTable& chunk) {
                         const std::vector<double> predictions = model.predict(chunk.table, context);
                         text.clear();
                         for (std::size_t row = 0; row < predictions.size(); ++row) {
                           append_line_number(text, table, row);
                           text.append(format_prediction(model.schema().outcome, predictions[row])).push_back('\n');
                         }
                         writer.write(text);
                       });
}

struct PredictCommand {
  std::string path;
  std::string data_path;
  std::optional<std::string> output_path;
  ModelArguments model_arguments;
  TableArguments table_arguments;

  std::vector<Argument> declare_arguments() {
    std::vector<Argument> list{
        {.names = "FILE", .variable = &path, .help = "Rules, or a model", .required = true},
        {.names = "DATA", .variable = &data_path, .help = "The table, or - for standard input", .required = true},
        {"-o,--output", &output_path, "Write to a file instead of standard output", "FILE"}};
    model_arguments.add_to(list);
    table_arguments.add_streaming_to(list);
    return list;
  }

  void predict(PredictionWriter& writer, const Console& console) const {
    const std::string bytes = read_file(path);
    if (contains_rules(bytes)) {
      const RuleSet rules = read_rules(bytes, quote_path(path));
      const TableRequest request{
          .expected = &rules.schema, .needed = rules.find_tested_features(), .keeps_empty_rows = true};
      return predict_with_rules(rules, table_arguments.open_stream(data_path, request, console), writer,
                                console.context);
    }
    const ModelPtr model = model_arguments.load_for_prediction(bytes, path, data_path, table_arguments, console);
    const TableRequest request{
        .expected = &model->schema(), .needed = model->get_used_features(), .keeps_empty_rows = true};
    predict_with_model(*model, table_arguments.open_stream(data_path, request, console), writer, console.context);
  }

  [[nodiscard]] int run(const Console& console) const {
    check_outputs({output_path}, {path, data_path});
    PredictionWriter writer(output_path, table_arguments.chunk_size);
    predict(writer, console);
    writer.commit(console.out);
    return 0;
  }
};

}  // namespace

Command make_predict_command() {
  const auto state = std::make_shared<PredictCommand>();
  return {"predict", "Predict each row of a table with rules or a model, as CSV", state->declare_arguments(),
          [state](const Console& console) { return state->run(console); }};
}

}  // namespace boxwood::cli
