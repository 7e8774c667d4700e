#pragma once

#include <vector>

#include "boxwood/models/model.hpp"
#include "boxwood/rules/rule_set.hpp"

namespace boxwood {

/// Sets `substitutes` and `required_features` for the tested features that are too rarely missing in `rows` for the
/// search to have learned the model's treatment of them, by querying the model on rows with that value removed.
///
/// `model` and `rows` have the schema of the rules. `is_rejected` marks the features whose missing values the model's
/// source library rejects, although `model` predicts for them.
void choose_missing_value_policy(RuleSet& rules, const Model& model, const Table& rows,
                                 const std::vector<bool>& is_rejected, const RunContext& context);

}  // namespace boxwood
