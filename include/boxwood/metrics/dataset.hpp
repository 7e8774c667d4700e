#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "boxwood/data/folds.hpp"
#include "boxwood/data/target.hpp"
#include "boxwood/models/decision.hpp"
#include "boxwood/rules/row_annotations.hpp"

namespace boxwood {

/// A table with its labels, weights and groups. All but the table may be empty.
struct Dataset {
  Table rows;
  std::optional<Target> target;
  std::vector<double> weights;
  Table groups;  ///< columns by whose values metrics are broken down

  [[nodiscard]] Dataset take(const RowIndices& indices, const RunContext& context) const;
  /// Throws an `InputError` if there are no rows, or the members differ in length.
  void validate() const;
};

/// Holds out the latest `test_fraction` of the rows by the only column of `times`, or a little more where they tie.
struct LatestSplit {
  RowSplit split;
  std::string period;  ///< as in `Provenance::test_period`
};
LatestSplit split_latest(const Table& times, double test_fraction);

/// The rows that rules are evaluated on, with the model's predictions and the labels after any `DecisionPolicy` is
/// applied.
struct EvaluationDataset {
  Table rows;
  std::optional<Target> predictions;
  std::optional<Target> labels;
  RowAnnotations annotations;
  Table groups;

  [[nodiscard]] EvaluationDataset take(const RowIndices& indices, const RunContext& context) const;
};

/// `decision_outcome` has the classes of `decision`, if any. If `model` is null, there are no predictions or scores.
EvaluationDataset make_evaluation_dataset(Dataset dataset, const Model* model,
                                          const std::optional<DecisionPolicy>& decision,
                                          const Outcome& decision_outcome, const RunContext& context);

}  // namespace boxwood
