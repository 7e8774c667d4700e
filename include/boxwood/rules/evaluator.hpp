#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "boxwood/base/bitset.hpp"
#include "boxwood/base/run_context.hpp"
#include "boxwood/data/table.hpp"
#include "boxwood/rules/block_matcher.hpp"
#include "boxwood/rules/rule_set.hpp"

namespace boxwood {

/// The output of a rule set, with one entry per row.
struct RulePredictions {
  std::vector<double> values;  ///< the class index or the regression value; NaN for a row without a prediction
  /// Present if a single rule decides each row: its index, `rules.size()` for `otherwise`, or
  /// `RuleSet::no_prediction_index()`.
  std::optional<std::vector<std::uint32_t>> deciding_rules;
};

/// How to treat a row in which one of `RuleSet::required_features` is missing.
enum class RequiredFeatures : std::uint8_t {
  enforce,  ///< the row gets no prediction
  ignore,   ///< the conditions are evaluated as for any other missing value
};

/// Defines the semantics of a rule set, by evaluating it on one table.
class RuleEvaluator {
 public:
  /// `table` needs only the columns that the rules test. `rules` must outlive the evaluator.
  RuleEvaluator(const RuleSet& rules, const Table& table, RequiredFeatures required = RequiredFeatures::enforce);

  [[nodiscard]] const RuleSet& rules() const { return rules_; }
  /// The table, conformed to the schema of the rules. The columns of untested features may be empty.
  [[nodiscard]] const Table& table() const { return table_; }

  [[nodiscard]] RulePredictions predict(const RunContext& context) const;
  /// Row-major; NaN for a row without a prediction. Throws an `OptionError` for regression.
  [[nodiscard]] std::vector<double> predict_probabilities(const RunContext& context) const;
  /// In ascending order.
  [[nodiscard]] RowIndices find_rows_without_prediction() const;

  /// The rows on which a rule fires, regardless of the other rules.
  [[nodiscard]] Bitset find_covered_rows(std::size_t rule_index) const;
  /// The same for all rules, in parallel. The visits of one rule are on one thread, in row order.
  void for_each_coverage(const RunContext& context, const CoverageVisitor& visit) const;

  /// Logs a notice for each tested feature with a missing value or a level that the training rows did not have.
  void log_unseen_values(const RunContext& context) const;

 private:
  [[nodiscard]] std::vector<std::uint32_t> find_deciding_rules(const RunContext& context) const;

  const RuleSet& rules_;
  Table table_;
  RequiredFeatures required_;
};

/// Predicts the rows of a user's table, with notices about unseen values.
RulePredictions evaluate_rules(const RuleSet& rules, const Table& table, const RunContext& context);

}  // namespace boxwood
