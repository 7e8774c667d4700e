#pragma once

#include <string>
#include <vector>

#include "boxwood/models/model.hpp"
#include "boxwood/rules/rule_set.hpp"

namespace boxwood {

/// Several rule sets as one model, which `compact` can shrink, as Bologna (2021) proposes in its conclusion. Each set
/// has one vote, and the earliest breaks a tie. A class's score is its fraction of the votes.
class VotingModel final : public Model {
 public:
  /// Throws an `InputError` unless there are sets, and all are for the same classes and columns.
  explicit VotingModel(std::vector<RuleSet> rule_sets);

  [[nodiscard]] std::string description() const override;
  [[nodiscard]] std::optional<std::vector<FeatureUsage>> get_feature_usage() const override;

 private:
  [[nodiscard]] std::vector<std::vector<double>> predict_members(const Table& table, const RunContext& context) const;
  [[nodiscard]] std::vector<double> predict_rows(const Table& table, const RunContext& context) const override;
  [[nodiscard]] Scores predict_scores(const Table& table, const RunContext& context) const override;

  std::vector<RuleSet> rule_sets_;
};

}  // namespace boxwood
