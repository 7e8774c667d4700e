#pragma once

#include <span>

#include "boxwood/models/model.hpp"
#include "boxwood/rules/rule_set.hpp"

namespace boxwood::dimlp {

/// The method `dimlp` (Bologna 2021, section 3.1): unordered rules that cover every row and give each the model's
/// class. Every threshold is one of the model's own hyperplanes.
///
/// `rows` is the result of `select_model_columns`, `columns` describes it, and `predictions` are the model's for it.
/// Throws an `OptionError` for regression, and for a model that is neither trees nor DIMLP networks.
RuleSet extract(const Model& model, const Schema& columns, const Table& rows, std::span<const double> predictions,
                const RunContext& context);

}  // namespace boxwood::dimlp
