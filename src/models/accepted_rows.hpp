#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "boxwood/base/error.hpp"
#include "boxwood/models/model.hpp"

namespace boxwood {

/// A model has no prediction for some rows of a table: it raised an error for them, or predicted NaN.
class RejectedRowsError : public InputError {
 public:
  explicit RejectedRowsError(const std::string& message, RowIndices rows = {})
      : InputError(message), rows_(std::make_shared<const RowIndices>(std::move(rows))) {}

  /// The rejected rows in ascending order; empty if the model did not identify them.
  [[nodiscard]] const RowIndices& rows() const { return *rows_; }

 private:
  std::shared_ptr<const RowIndices> rows_;  // shared, so that copying the exception cannot throw
};

struct AcceptedPredictions {
  RowIndices rows;                  ///< ascending
  std::vector<double> predictions;  ///< one for each of `rows`
};

struct AcceptedScores {
  RowIndices rows;  ///< ascending
  Scores scores;
};

inline constexpr std::size_t default_max_model_calls = 64;

/// Predicts synthetic rows, and leaves out those for which the model throws a `RejectedRowsError`. Any other exception
/// passes through. Use `Model::predict` for the user's own rows, whose errors must be reported.
///
/// A model that accepts every row is called once. Otherwise the table is bisected with at most `max_calls` calls, and
/// rows that are still in a rejected block are left out too. A model that also rejects six single rows spread over the
/// table is taken to reject all.
AcceptedPredictions predict_accepted_rows(const Model& model, const Table& table, const RunContext& context,
                                          std::size_t max_calls = default_max_model_calls);

/// Like `predict_accepted_rows`, for `Model::compute_scores`.
AcceptedScores score_accepted_rows(const Model& model, const Table& table, const RunContext& context,
                                   std::size_t max_calls = default_max_model_calls);

/// One prediction per row of `table`, which is NaN for the rows that `predict_accepted_rows` leaves out.
std::vector<double> predict_or_missing(const Model& model, const Table& table, const RunContext& context,
                                       std::size_t max_calls = default_max_model_calls);

}  // namespace boxwood
