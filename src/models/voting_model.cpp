#include "models/voting_model.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "base/text.hpp"
#include "boxwood/base/error.hpp"
#include "boxwood/rules/evaluator.hpp"

namespace boxwood {
namespace {

Schema get_common_schema(const std::vector<RuleSet>& rule_sets) {
  if (rule_sets.empty()) throw InputError("a vote needs at least one rule set");
  const Schema& first = rule_sets.front().schema;
  for (std::size_t index = 0; index < rule_sets.size(); ++index) {
    const Schema& schema = rule_sets[index].schema;
    const std::string name = "rule set " + format_count(index + 1);
    if (schema.outcome.task != Task::classification)
      throw InputError(name + " is for a regression; voting supports only classification");
    if (schema.outcome.classes != first.outcome.classes ||
        get_feature_names(schema.features) != get_feature_names(first.features)) {
      throw InputError(name + " has other classes or columns than the first; extract all of them from the same table");
    }
  }
  return first;
}

}  // namespace

VotingModel::VotingModel(std::vector<RuleSet> rule_sets)
    : Model(get_common_schema(rule_sets)), rule_sets_(std::move(rule_sets)) {}

std::string VotingModel::description() const { return "a vote of " + format_count(rule_sets_.size(), "rule set"); }

std::optional<std::vector<FeatureUsage>> VotingModel::get_feature_usage() const {
  std::vector<FeatureUsage> uses(schema().features.size());
  for (const RuleSet& rule_set : rule_sets_) {
    for (const Rule& rule : rule_set.rules) {
      for (const Condition& condition : rule.conditions) {
        uses[condition.feature].used = true;
        if (!condition.is_comparison()) continue;
        const bool cut_is_below = condition.op == Op::less || condition.op == Op::greater_equal;
        uses[condition.feature].cuts.push_back(
            cut_is_below ? std::nextafter(condition.threshold, std::numeric_limits<double>::lowest())
                         : condition.threshold);
      }
    }
  }
  for (FeatureUsage& use : uses) std::ranges::sort(use.cuts);
  return uses;
}

std::vector<std::vector<double>> VotingModel::predict_members(const Table& table, const RunContext& context) const {
  std::vector<std::vector<double>> member_predictions;
  member_predictions.reserve(rule_sets_.size());
  for (const RuleSet& rule_set : rule_sets_) {
    member_predictions.push_back(RuleEvaluator(rule_set, table, RequiredFeatures::ignore).predict(context).values);
  }
  return member_predictions;
}

std::vector<double> VotingModel::predict_rows(const Table& table, const RunContext& context) const {
  const auto member_predictions = predict_members(table, context);
  std::vector<double> predictions(table.row_count);
  for (std::size_t row = 0; row < predictions.size(); ++row) {
    const auto get_prediction = [&](const std::vector<double>& member_prediction) { return member_prediction[row]; };
    const auto count_votes = [&](const std::vector<double>& member_prediction) {
      return std::ranges::count(member_predictions, member_prediction[row], get_prediction);
    };
    predictions[row] = get_prediction(*std::ranges::max_element(member_predictions, {}, count_votes));
  }
  return predictions;
}

Scores VotingModel::predict_scores(const Table& table, const RunContext& context) const {
  const std::size_t width = schema().outcome.classes.size();
  Scores scores{width, std::vector<double>(table.row_count * width)};
  for (const std::vector<double>& member_prediction : predict_members(table, context)) {
    for (std::size_t row = 0; row < member_prediction.size(); ++row)
      ++scores.values[(row * width) + static_cast<std::size_t>(member_prediction[row])];
  }
  for (double& votes : scores.values) votes /= static_cast<double>(rule_sets_.size());
  return scores;
}

}  // namespace boxwood
