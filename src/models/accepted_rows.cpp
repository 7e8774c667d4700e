#include "models/accepted_rows.hpp"

#include <algorithm>
#include <deque>
#include <functional>
#include <iterator>
#include <optional>

namespace boxwood {
namespace {

constexpr std::size_t single_row_probe_count = 6;

using ScoreFunction = std::function<Scores(const Table&)>;

/// Finds the accepted rows of a table that was rejected as a whole. It goes breadth first, so that the rows found
/// within the budget of calls are spread over the table.
class RowBisection {
 public:
  RowBisection(const ScoreFunction& score, const Table& table, std::size_t max_calls, const RunContext& context)
      : score_(score), table_(table), context_(context), remaining_calls_(max_calls), is_accepted_(table.row_count) {}

  AcceptedScores find_accepted_rows(const RejectedRowsError& error) {
    if (error.rows().empty() && rejects_single_rows()) return {};
    split_block(make_row_indices(table_.row_count), error);
    for (; !pending_.empty() && remaining_calls_ > 0; pending_.pop_front()) {
      if (const std::optional<RejectedRowsError> rejection = score_block(pending_.front()))
        split_block(pending_.front(), *rejection);
    }
    AcceptedScores accepted{.scores = {scores_.width}};
    for (RowIndex row = 0; row < table_.row_count; ++row) {
      if (!is_accepted_[row]) continue;
      accepted.rows.push_back(row);
      std::copy_n(&scores_.values[row * scores_.width], scores_.width, std::back_inserter(accepted.scores.values));
    }
    return accepted;
  }

 private:
  std::optional<RejectedRowsError> score_block(const RowIndices& block) {
    --remaining_calls_;
    try {
      const Scores scores = score_(table_.take(block, context_));
      scores_.width = scores.width;
      scores_.values.resize(table_.row_count * scores.width);
      for (std::size_t index = 0; index < block.size(); ++index) {
        is_accepted_[block[index]] = true;
        std::copy_n(&scores.values[index * scores.width], scores.width, &scores_.values[block[index] * scores.width]);
      }
      return std::nullopt;
    } catch (const RejectedRowsError& error) {
      return error;
    }
  }

  bool rejects_single_rows() {
    const std::size_t count = std::min({single_row_probe_count, table_.row_count, remaining_calls_});
    for (std::size_t index = 0; index < count; ++index) {
      if (!score_block({static_cast<RowIndex>((((2 * index) + 1) * table_.row_count) / (2 * count))})) return false;
    }
    return true;
  }

  void split_block(const RowIndices& block, const RejectedRowsError& error) {
    if (!error.rows().empty()) {
      RowIndices remaining_rows;
      std::ranges::set_difference(block, gather(block, error.rows()), std::back_inserter(remaining_rows));
      if (!remaining_rows.empty()) pending_.push_back(std::move(remaining_rows));
    } else if (block.size() > 1) {
      const auto middle = block.begin() + static_cast<std::ptrdiff_t>(block.size() / 2);
      pending_.emplace_back(block.begin(), middle);
      pending_.emplace_back(middle, block.end());
    }
  }

  const ScoreFunction& score_;
  const Table& table_;
  const RunContext& context_;
  std::size_t remaining_calls_;
  std::deque<RowIndices> pending_;
  std::vector<bool> is_accepted_;
  Scores scores_;  // for every row of the table
};

AcceptedScores apply_to_accepted_rows(const ScoreFunction& score, const Table& table, std::size_t max_calls,
                                      const RunContext& context) {
  try {
    Scores scores = score(table);
    return {make_row_indices(table.row_count), std::move(scores)};
  } catch (const RejectedRowsError& error) {
    return RowBisection(score, table, std::max<std::size_t>(max_calls, 1) - 1, context).find_accepted_rows(error);
  }
}

}  // namespace

AcceptedPredictions predict_accepted_rows(const Model& model, const Table& table, const RunContext& context,
                                          std::size_t max_calls) {
  const auto predict = [&](const Table& block) { return Scores{1, model.predict(block, context)}; };
  AcceptedScores accepted = apply_to_accepted_rows(predict, table, max_calls, context);
  return {std::move(accepted.rows), std::move(accepted.scores.values)};
}

AcceptedScores score_accepted_rows(const Model& model, const Table& table, const RunContext& context,
                                   std::size_t max_calls) {
  return apply_to_accepted_rows([&](const Table& block) { return model.compute_scores(block, context); }, table,
                                max_calls, context);
}

std::vector<double> predict_or_missing(const Model& model, const Table& table, const RunContext& context,
                                       std::size_t max_calls) {
  AcceptedPredictions accepted = predict_accepted_rows(model, table, context, max_calls);
  if (accepted.rows.size() == table.row_count) return std::move(accepted.predictions);
  std::vector<double> predictions(table.row_count, missing_value);
  for (std::size_t index = 0; index < accepted.rows.size(); ++index)
    predictions[accepted.rows[index]] = accepted.predictions[index];
  return predictions;
}

}  // namespace boxwood
