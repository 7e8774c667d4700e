#pragma once

#include <optional>

#include "boxwood/metrics/dataset.hpp"
#include "boxwood/rules/rule_set.hpp"

namespace boxwood {

/// Rows that are reported on in place of memorized ones.
struct SyntheticTestRows {
  EvaluationDataset synthetic;
  EvaluationDataset bases;  ///< the real rows that they were generated from, without the model's predictions
};

/// Adds the metrics to the rules' provenance, and then removes private values. They are reported on `synthetic_test`,
/// else on `test`, else on `training`. Missing `target_fidelity` is recorded as an unmet target.
void record_metrics(RuleSet& rules, const EvaluationDataset& training, const EvaluationDataset* test,
                    std::optional<double> target_fidelity, const RunContext& context,
                    const SyntheticTestRows* synthetic_test = nullptr);

}  // namespace boxwood
