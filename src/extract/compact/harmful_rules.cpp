#include "extract/compact/harmful_rules.hpp"

#include <algorithm>
#include <map>

#include "rules/matching.hpp"

namespace boxwood::compact {
namespace {

/// Regression rules are all examined, so their rows are strided to about this many.
constexpr std::size_t max_regression_check_rows = 16384;

class HarmfulRuleRemover {
 public:
  HarmfulRuleRemover(Task task, const Table& rows, std::span<const double> predictions, std::span<const double> weights)
      : task_(task), rows_(rows), predictions_(predictions), weights_(weights) {}

  [[nodiscard]] double compute_loss(double prediction, RowIndex row) const {
    const double difference = prediction - predictions_[row];
    return weights_[row] * (task_ == Task::regression ? difference * difference : difference != 0);
  }

  /// One pass from the last rule to the first. `decided` holds the rows of each rule, and is kept up to date.
  bool remove_harmful(std::vector<Rule>& rules, std::vector<RowIndices>& decided) const {
    const std::size_t initial_count = rules.size();
    for (std::size_t position = rules.size() - 1; position-- > 0;) {
      double loss = 0;
      double weight = 0;
      for (const RowIndex row : decided[position]) {
        loss += compute_loss(rules[position].prediction, row);
        weight += weights_[row];
      }
      // Later rules could improve on one that is this accurate only marginally, and finding them is the costly step.
      if (loss == 0 || (task_ == Task::classification && loss < 0.05 * weight)) continue;
      RowIndices successors;
      double successor_loss = 0;
      for (const RowIndex row : decided[position]) {
        successors.push_back(find_successor(rules, position, row));
        successor_loss += compute_loss(rules[successors.back()].prediction, row);
      }
      if (successor_loss >= loss) continue;
      for (std::size_t index = 0; index < successors.size(); ++index)
        decided[successors[index]].push_back(decided[position][index]);
      rules.erase(rules.begin() + static_cast<std::ptrdiff_t>(position));
      decided.erase(decided.begin() + static_cast<std::ptrdiff_t>(position));
    }
    return rules.size() < initial_count;
  }

 private:
  [[nodiscard]] RowIndex find_successor(const std::vector<Rule>& rules, std::size_t position, RowIndex row) const {
    const auto holds = [&](const Condition& condition) {
      return condition.holds(rows_.columns[condition.feature][row]);
    };
    ++position;
    while (!std::ranges::all_of(rules[position].conditions, holds)) ++position;
    return static_cast<RowIndex>(position);
  }

  Task task_;
  const Table& rows_;
  std::span<const double> predictions_;
  std::span<const double> weights_;
};

}  // namespace

void remove_harmful_rules(std::vector<Rule>& rules, Task task, const Table& rows, std::span<const double> predictions,
                          std::span<const double> weights, bool is_otherwise_fixed, const RunContext& context) {
  const std::vector<std::uint32_t> deciding =
      find_first_matches(std::span(rules).first(rules.size() - 1), rows, context);
  const std::size_t stride = task == Task::regression ? 1 + (deciding.size() / max_regression_check_rows) : 1;
  std::vector<RowIndices> decided(rules.size());
  for (std::size_t row = 0; row < deciding.size(); row += stride)
    decided[deciding[row]].push_back(static_cast<RowIndex>(row));
  const HarmfulRuleRemover remover(task, rows, predictions, weights);
  while (remover.remove_harmful(rules, decided)) context.check_cancelled();
  if (task == Task::regression) return;

  double agreeing_weight = 0;
  std::map<double, double> class_weights;
  for (std::size_t position = 0; position < rules.size(); ++position) {
    for (const RowIndex row : decided[position]) {
      agreeing_weight += predictions[row] == rules[position].prediction ? weights[row] : 0;
      if (predictions[row] >= 0) class_weights[predictions[row]] += weights[row];
    }
  }
  double constant = rules.back().prediction;
  class_weights.try_emplace(constant);
  if (!is_otherwise_fixed)
    constant = std::ranges::max_element(class_weights, {}, [](const auto& entry) { return entry.second; })->first;
  if (agreeing_weight < class_weights[constant] * (1 - 1e-9)) rules = {Rule{.prediction = constant}};
}

}  // namespace boxwood::compact
