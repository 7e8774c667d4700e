#pragma once

// The last steps of every rule learner.

#include <span>
#include <vector>

#include "boxwood/learn/learner.hpp"
#include "boxwood/rules/rule_set.hpp"

namespace boxwood {

/// Simplifies a conjunction without changing which of a table's rows satisfy it.
class ConditionSimplifier {
 public:
  explicit ConditionSimplifier(const Table& table);

  [[nodiscard]] std::vector<Condition> simplify(std::span<const Condition> conditions) const;

 private:
  const std::vector<Feature>& features_;
  std::vector<bool> has_missing_;
};

/// The rules as a `RuleModel`. A rule's class probabilities come from the training rows that it decides, smoothed by
/// those that it covers; if another class is more probable, the rule's class is raised to just above it.
ModelPtr make_rule_model(RuleSet rules, const TrainingData& training, const RunContext& context);

}  // namespace boxwood
