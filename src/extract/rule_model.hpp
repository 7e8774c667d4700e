#pragma once

#include <optional>
#include <string>

#include "boxwood/metrics/dataset.hpp"
#include "boxwood/models/model.hpp"
#include "boxwood/rules/rule_set.hpp"

namespace boxwood {

/// The model that a rule learner trains. `extract` evaluates its rules and returns them unchanged.
class RuleModel final : public Model {
 public:
  /// `rules` has a provenance with its method, description, options and unmet targets, but no metrics.
  RuleModel(Schema columns, RuleSet rules) : Model(std::move(columns)), rules_(std::move(rules)) {}

  [[nodiscard]] std::string description() const override { return rules_.provenance.value().model; }

  /// The rules, with their metrics against the labels. `provenance` says where the test rows came from.
  [[nodiscard]] RuleSet evaluate_rules(Dataset training, std::optional<Dataset> test, Provenance provenance,
                                       const RunContext& context) const;

 private:
  [[nodiscard]] std::vector<double> predict_rows(const Table& table, const RunContext& context) const override;
  [[nodiscard]] Scores predict_scores(const Table& table, const RunContext& context) const override;

  RuleSet rules_;
};

}  // namespace boxwood
