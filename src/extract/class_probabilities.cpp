#include "extract/class_probabilities.hpp"

#include <numeric>
#include <utility>

#include "boxwood/data/folds.hpp"
#include "boxwood/rules/evaluator.hpp"
#include "data/weights.hpp"

namespace boxwood {
namespace {

constexpr std::size_t max_scored_rows_per_rule = 256;

/// A random sample of the rows that each rule decides, which bounds the model's work.
RowIndices sample_decided_rows(std::span<const std::uint32_t> deciding, std::size_t rule_count) {
  std::vector<RowIndices> decided(rule_count + 1);
  for (RowIndex row = 0; row < deciding.size(); ++row) decided[deciding[row]].push_back(row);
  RowIndices sample;
  for (const RowIndices& rows : decided) {
    for (const RowIndex index : sample_rows(rows.size(), max_scored_rows_per_rule, 0)) sample.push_back(rows[index]);
  }
  return sample;
}

}  // namespace

void estimate_class_probabilities(RuleSet& rules, const Model& model, const EvaluationDataset& rows,
                                  const Table& model_rows, const RunContext& context) {
  const Outcome& outcome = rules.schema.outcome;
  const std::optional<DecisionPolicy>& decision = rules.decision;
  if (outcome.task == Task::regression || !model.has_scores() || (decision && !decision->is_flag())) return;
  const std::vector<std::uint32_t> deciding =
      RuleEvaluator(rules, rows.rows, RequiredFeatures::ignore).predict(context).deciding_rules.value();
  const RowIndices sample =
      decision ? make_row_indices(deciding.size()) : sample_decided_rows(deciding, rules.rules.size());
  const Scores scores = decision ? Scores{} : model.compute_scores(model_rows.take(sample, context), context);
  const std::size_t flagged = decision ? decision->get_flagged_class(outcome) : 0;

  std::vector sums(rules.rules.size() + 1, std::vector<double>(outcome.classes.size()));
  for (std::size_t index = 0; index < sample.size(); ++index) {
    const RowIndex row = sample[index];
    const double weight = get_row_weight(rows.annotations.weights, row);
    std::vector<double>& sum = sums[deciding[row]];
    if (decision) {
      sum[flagged] += weight * rows.annotations.scores[row];
      sum[1 - flagged] += weight * (1 - rows.annotations.scores[row]);
    }
    for (std::size_t label = 0; label < scores.width; ++label)
      sum[label] += weight * scores.values[(index * scores.width) + label];
  }
  for (std::size_t position = 0; position < sums.size(); ++position) {
    const double total = std::accumulate(sums[position].begin(), sums[position].end(), 0.0);
    if (!(total > 0)) continue;
    for (double& sum : sums[position]) sum /= total;
    (position < rules.rules.size() ? rules.rules[position] : rules.otherwise).class_probabilities =
        std::move(sums[position]);
  }
}

}  // namespace boxwood
