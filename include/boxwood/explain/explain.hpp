#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "boxwood/data/one_hot.hpp"
#include "boxwood/explain/explanation.hpp"
#include "boxwood/models/decision.hpp"

namespace boxwood {

/// Constraints on a counterfactual. Features are named as in the rules.
struct ChangeOptions {
  std::vector<std::string> may_change;  ///< empty means all
  std::vector<std::string> fixed;
  std::vector<std::string> only_up;
  std::vector<std::string> only_down;
  /// The target class, or the two bounds of a target range for regression. By default, any other prediction.
  std::vector<std::string> to;
};

struct ExplainOptions {
  std::string criterion = "short";  ///< or "fidex"
  double precision = 0.95;
  std::size_t max_conditions = 8;
  /// The maximum distance of regression predictions from the row's. By default half their standard deviation.
  std::optional<double> tolerance;
  bool proved = false;
  Scope scope;
  double time_limit = 5;  ///< seconds for each row's proof
  bool counterfactual = false;
  ChangeOptions changes;
  DecisionOptions decision;  ///< a threshold or bands that override those of the rules
  OneHotOptions one_hot;
  /// Besides those of the rules: categories with their levels from low to high, and display names of columns.
  std::vector<std::pair<std::string, std::vector<std::string>>> orders;
  std::vector<std::pair<std::string, std::string>> display_names;
  double test_fraction = 0.2;
  std::uint64_t seed = 0;
};

/// Explains each of `rows`, by the rules, by the model, or by both; one of the two may be null. `data` are rows like
/// those that the model is used on, of which a fraction is held out to measure local rules. The rules alone need none.
Explanations explain(const Model* model, const RuleSet* rules, const Table* data, const Table& rows,
                     const ExplainOptions& options, const RunContext& context);

}  // namespace boxwood
