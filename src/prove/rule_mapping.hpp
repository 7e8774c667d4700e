#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "boxwood/data/one_hot.hpp"
#include "boxwood/rules/claim.hpp"
#include "prove/space.hpp"

namespace boxwood::proof {

/// What the user calls each feature of the model, given the features of `select_model_columns`.
std::vector<std::string> get_user_column_names(const Model& model, const Table& columns);

/// Rules mapped to the features of a model. Throws an `InputError`, with the rule number, for a feature that the model
/// lacks or a condition that is incompatible with its kind.
class RuleMapping {
 public:
  /// `data` may be null. Besides the rules' own one-hot groups, those that `one_hot` finds in it are used.
  RuleMapping(const RuleSet& rules, const Model& model, const Table* data, const OneHotOptions& one_hot,
              const RunContext& context);

  [[nodiscard]] const FeatureLayout& layout() const { return layout_; }
  /// The data on the layout's features: one table, or none.
  [[nodiscard]] const std::vector<Table>& data() const { return data_; }
  /// Per feature, the thresholds of the rules.
  [[nodiscard]] std::vector<std::vector<double>> collect_cuts() const;
  /// For a space with this layout and those cuts.
  [[nodiscard]] Region make_rule_region(std::size_t rule, const InputSpace& space) const;

 private:
  struct MappedCondition {
    Condition condition;                     ///< its feature is the axis
    std::optional<std::uint32_t> indicator;  ///< it reads the 0/1 column of this level
    std::vector<double> level_values;        ///< instead of its levels: their codes, or their values

    [[nodiscard]] bool matches(double value) const;
  };

  MappedCondition map_condition(const Condition& condition, const Feature& rule_feature);

  FeatureLayout layout_;
  std::vector<Table> data_;
  std::vector<std::vector<MappedCondition>> rules_;
};

}  // namespace boxwood::proof
