#pragma once

#include <string>
#include <vector>

#include "boxwood/rules/rule_set.hpp"
#include "codegen/level_plan.hpp"
#include "models/tree_ensemble.hpp"

namespace boxwood::exports {

/// A column of the user's table that exported code reads.
struct InputColumn {
  Feature feature;  ///< the indicator of a one-hot group is a boolean
  std::string identifier;
  std::size_t position = 0;  ///< the index in the table, if its columns have no names
};

/// A feature that exported code tests. It has one column or, as a one-hot group, one indicator column per level.
struct InputFeature {
  std::size_t feature = 0;
  std::string identifier;
  std::vector<InputColumn> columns;
  std::vector<std::string> column_levels;  ///< for a group: the level of each column
  std::string baseline_level;              ///< for a group: the level of rows that set no column
  LevelPlan levels;                        ///< for a category

  [[nodiscard]] bool is_group() const { return !column_levels.empty(); }
};

/// What is exported: rules or an ensemble, never both.
struct CodegenInput {
  explicit CodegenInput(const RuleSet& rule_set);
  explicit CodegenInput(const TreeEnsemble& model);

  const Schema& schema;
  const RuleSet* rules = nullptr;
  const TreeEnsemble* ensemble = nullptr;
  std::vector<InputFeature> inputs;
  /// For an ensemble of one tree, which is written without sums: each leaf's prediction.
  std::vector<Rule> leaves;

  [[nodiscard]] bool has_sums() const { return ensemble != nullptr && leaves.empty(); }
  [[nodiscard]] bool has_classes() const { return schema.outcome.task == Task::classification; }
  [[nodiscard]] bool reads_kind(FeatureKind kind) const;
  /// The lines of the header comment, escaped.
  [[nodiscard]] std::vector<std::string> format_header_lines() const;
  /// As printed, from 1; 0 for `otherwise`, and -1 for no prediction.
  [[nodiscard]] std::string format_rule_number(std::size_t position) const;
  /// Whether a row can get no prediction.
  [[nodiscard]] bool has_required_features() const { return rules != nullptr && !rules->required_features.empty(); }
};

/// Per output, the number of trees that add to it, and at least 1.
std::vector<double> count_trees_per_output(const TreeEnsemble& ensemble);

/// Whether the class is one output compared with `OutputAggregation::boundary`, and not the argmax of the outputs.
bool has_boundary(const TreeEnsemble& ensemble);

/// `value` rounded to float32 if the ensemble sums in single precision.
inline double round_to_sum_precision(const OutputAggregation& combination, double value) {
  return combination.single_precision ? static_cast<float>(value) : value;
}

}  // namespace boxwood::exports
