#pragma once

#include "boxwood/metrics/dataset.hpp"
#include "boxwood/rules/rule_set.hpp"

namespace boxwood {

/// Sets each rule's `class_probabilities` to the model's mean class probabilities on the rows that the rule decides.
/// Under a flag decision these are the probabilities of the positive class and of the rest. Bands, regression rules,
/// rules that decide no row and the rules of a model without probabilities are left unchanged.
///
/// `model_rows` are the same rows as the model reads them.
void estimate_class_probabilities(RuleSet& rules, const Model& model, const EvaluationDataset& rows,
                                  const Table& model_rows, const RunContext& context);

}  // namespace boxwood
