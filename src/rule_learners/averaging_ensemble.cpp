#include "rule_learners/averaging_ensemble.hpp"

#include <algorithm>
#include <span>
#include <utility>

namespace boxwood {

AveragingEnsemble::AveragingEnsemble(std::vector<ModelPtr> members, std::string description)
    : Model(members.at(0)->schema()), members_(std::move(members)), description_(std::move(description)) {}

std::optional<std::vector<FeatureUsage>> AveragingEnsemble::get_feature_usage() const {
  std::vector<FeatureUsage> uses(schema().features.size());
  for (const ModelPtr& member : members_) {
    const std::optional<std::vector<FeatureUsage>> member_uses = member->get_feature_usage();
    if (!member_uses) return std::nullopt;
    for (std::size_t index = 0; index < uses.size(); ++index) {
      std::vector<double>& cuts = uses[index].cuts;
      const auto added = cuts.insert(cuts.end(), (*member_uses)[index].cuts.begin(), (*member_uses)[index].cuts.end());
      std::ranges::inplace_merge(cuts, added);
      uses[index].used = uses[index].used || (*member_uses)[index].used;
    }
  }
  return uses;
}

std::vector<double> AveragingEnsemble::predict_rows(const Table& table, const RunContext& context) const {
  Scores scores = predict_scores(table, context);
  if (schema().outcome.task == Task::regression) return std::move(scores.values);
  std::vector<double> predictions(table.row_count);
  for (std::size_t row = 0; row < predictions.size(); ++row) {
    const auto probabilities = std::span(scores.values).subspan(row * scores.width, scores.width);
    predictions[row] = static_cast<double>(std::ranges::max_element(probabilities) - probabilities.begin());
  }
  return predictions;
}

Scores AveragingEnsemble::predict_scores(const Table& table, const RunContext& context) const {
  Scores mean;
  for (const ModelPtr& member : members_) {
    const Scores scores = member->compute_scores(table, context);
    mean.width = scores.width;
    mean.values.resize(scores.values.size());
    for (std::size_t index = 0; index < scores.values.size(); ++index)
      mean.values[index] += scores.values[index] / static_cast<double>(members_.size());
  }
  return mean;
}

}  // namespace boxwood
