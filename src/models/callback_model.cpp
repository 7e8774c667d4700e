#include "boxwood/models/callback_model.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/text.hpp"
#include "boxwood/base/error.hpp"
#include "models/accepted_rows.hpp"

namespace boxwood {
namespace {

/// Large enough to amortize a call, and small enough for a kernel or nearest-neighbour model to fit in memory.
std::size_t compute_batch_size(const Table& table) {
  constexpr std::size_t max_cells = 4'000'000;
  return std::clamp<std::size_t>(max_cells / (table.features.size() + 1), 64, 16'384);
}

std::vector<double> invoke_in_batches(const CallbackModel::Callback& callback, const Table& table, std::size_t width,
                                      const RunContext& context) {
  std::vector<double> values;
  values.reserve(table.row_count * width);
  const std::size_t batch_size = compute_batch_size(table);
  for (std::size_t begin = 0; begin < table.row_count; begin += batch_size) {
    context.check_cancelled();
    context.report_progress("querying the model: " + format_count(begin) + " of " +
                            format_count(table.row_count, "row"));
    const std::size_t row_count = std::min(batch_size, table.row_count - begin);
    const std::vector<double> batch_values = callback(table.slice(begin, begin + row_count));
    if (batch_values.size() != row_count * width) {
      throw InputError("the model returned " + format_count(batch_values.size(), "value") + " for " +
                       format_count(row_count, "row") + "; expected " + format_count(width) + " per row");
    }
    values.insert(values.end(), batch_values.begin(), batch_values.end());
  }
  RowIndices rejected;
  for (std::size_t index = 0; index < values.size(); ++index) {
    if (std::isfinite(values[index])) continue;
    const auto row = static_cast<RowIndex>(index / width);
    if (rejected.empty() || rejected.back() != row) rejected.push_back(row);
  }
  if (!rejected.empty()) {
    const std::string message = "the model predicted NaN or infinity for " + format_count(rejected.size(), "row") +
                                " of " + table.source + "; expected a class or a finite number for every row";
    throw RejectedRowsError(message, std::move(rejected));
  }
  return values;
}

}  // namespace

CallbackModel::CallbackModel(Schema schema, std::string description, Callback predict_callback, Callback score_callback)
    : Model(std::move(schema)),
      description_(std::move(description)),
      predict_callback_(std::move(predict_callback)),
      score_callback_(std::move(score_callback)) {}

std::vector<double> CallbackModel::predict_rows(const Table& table, const RunContext& context) const {
  std::vector<double> predictions = invoke_in_batches(predict_callback_, table, 1, context);
  const Outcome& outcome = schema().outcome;
  if (outcome.task == Task::regression) return predictions;
  for (double& prediction : predictions) {
    if (prediction < 0 || prediction >= static_cast<double>(outcome.classes.size())) prediction = -1;
  }
  return predictions;
}

Scores CallbackModel::predict_scores(const Table& table, const RunContext& context) const {
  if (schema().outcome.task == Task::regression) return {1, predict_rows(table, context)};
  const std::size_t width = schema().outcome.classes.size();
  return score_callback_ ? Scores{width, invoke_in_batches(score_callback_, table, width, context)}
                         : make_one_hot_scores(predict_rows(table, context), width);
}

}  // namespace boxwood
