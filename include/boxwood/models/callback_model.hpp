#pragma once

#include <functional>
#include <string>
#include <vector>

#include "boxwood/models/model.hpp"

namespace boxwood {

/// A black-box model backed by callbacks. They run on the calling thread, in batches whose bounds depend only on the
/// shape of the table, and their exceptions propagate. A callback rejects rows by predicting NaN for them, or by
/// throwing a `RejectedRowsError`.
class CallbackModel final : public Model {
 public:
  using Callback = std::function<std::vector<double>(const Table&)>;

  /// `predict_callback` returns one prediction per row, which is -1 for a label that is not among the classes.
  /// `score_callback` returns one probability per row and class, row-major; if it is empty, the predicted class has
  /// score 1.
  CallbackModel(Schema schema, std::string description, Callback predict_callback, Callback score_callback = {});

  [[nodiscard]] std::string description() const override { return description_; }
  [[nodiscard]] bool has_scores() const override {
    return score_callback_ || schema().outcome.task == Task::regression;
  }

 private:
  [[nodiscard]] std::vector<double> predict_rows(const Table& table, const RunContext& context) const override;
  [[nodiscard]] Scores predict_scores(const Table& table, const RunContext& context) const override;

  std::string description_;
  Callback predict_callback_;
  Callback score_callback_;
};

}  // namespace boxwood
