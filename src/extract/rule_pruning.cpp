#include "extract/rule_pruning.hpp"

#include <algorithm>
#include <cstddef>
#include <utility>
#include <vector>

#include "rules/matching.hpp"

namespace boxwood {
namespace {

template <class Item>
std::vector<Item> remove_item(std::vector<Item> items, std::size_t index) {
  items.erase(items.begin() + static_cast<std::ptrdiff_t>(index));
  return items;
}

/// The number of covered rows whose class differs from the rule's prediction.
std::size_t count_misclassified(const Rule& rule, const Table& rows, std::span<const double> predictions) {
  const Bitset covered = compute_coverage(rule, rows);
  std::size_t count = 0;
  for (std::size_t row = 0; row < predictions.size(); ++row)
    count += has_bit(covered, row) && predictions[row] != rule.prediction ? 1 : 0;
  return count;
}

void update_class_probabilities(RuleSet& rules, std::span<const std::uint32_t> deciding,
                                std::span<const double> predictions) {
  for (std::size_t index = 0; index <= rules.rules.size(); ++index) {
    const auto decided = static_cast<double>(std::ranges::count(deciding, index));
    if (decided == 0) continue;
    std::vector<double> probabilities(rules.schema.outcome.classes.size());
    for (std::size_t row = 0; row < predictions.size(); ++row)
      probabilities[static_cast<std::size_t>(predictions[row])] += deciding[row] == index ? 1 : 0;
    for (double& probability : probabilities) probability /= decided;
    (index < rules.rules.size() ? rules.rules[index] : rules.otherwise).class_probabilities = std::move(probabilities);
  }
}

/// `rows` already conforms, which saves the search from matching the columns for each candidate.
std::vector<double> predict_candidate(const RuleSet& rules, const Table& rows, const RunContext& context) {
  std::vector<double> predictions;
  predictions.reserve(rows.row_count);
  for (const std::uint32_t index : find_first_matches(rules.rules, rows, context))
    predictions.push_back(rules.at(index).prediction);
  return predictions;
}

}  // namespace

void prune_rules(RuleSet& rules, const Table& rows, std::span<const double> predictions, const RunContext& context) {
  for (Rule& rule : rules.rules) {
    const std::size_t allowed = count_misclassified(rule, rows, predictions);
    for (std::size_t index = rule.conditions.size(); index-- > 0 && rule.conditions.size() > 1;) {
      Rule shorter{remove_item(rule.conditions, index), rule.prediction};
      if (count_misclassified(shorter, rows, predictions) == allowed) rule = std::move(shorter);
    }
  }
  std::vector<double> current_predictions = predict_candidate(rules, rows, context);
  for (std::size_t index = rules.rules.size(); index-- > 0;) {
    std::vector<Rule> before = std::exchange(rules.rules, remove_item(rules.rules, index));
    const std::vector<double> without = predict_candidate(rules, rows, context);
    const auto becomes_misclassified = [&](RowIndex row) {
      return current_predictions[row] == predictions[row] && without[row] != predictions[row];
    };
    if (std::ranges::any_of(make_row_indices(predictions.size()), becomes_misclassified)) {
      rules.rules = std::move(before);
    } else {
      current_predictions = without;
    }
  }
  update_class_probabilities(rules, find_first_matches(rules.rules, rows, context), predictions);
}

}  // namespace boxwood
