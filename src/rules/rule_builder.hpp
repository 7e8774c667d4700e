#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "boxwood/data/schema.hpp"
#include "boxwood/rules/decision_policy.hpp"
#include "boxwood/rules/rule_set.hpp"

namespace boxwood {

/// `type` if `name` is a valid label of that type, and otherwise the narrowest type for which it is.
LabelType infer_label_type(const std::string& name, LabelType type);

/// Throws an `InputError` if two tested features would be printed under one name.
void validate_display_names(const RuleSet& rules);

/// Resolves the names in parsed rules to conditions and predictions, and adds unknown names to the schema.
/// A feature tested as two incompatible kinds, such as a number and a category, is an `InputError`.
class RuleBuilder {
 public:
  explicit RuleBuilder(Schema schema);

  /// `kind` is number or date.
  Condition make_comparison(const std::string& feature, Op op, FeatureKind kind, double threshold);
  /// `kind` is category or boolean.
  Condition make_level_test(const std::string& feature, Op op, FeatureKind kind,
                            const std::vector<std::string>& levels);
  Condition make_missing_test(const std::string& feature, Op op);
  /// The index of a feature that the schema has.
  [[nodiscard]] std::optional<std::size_t> find_feature(const std::string& name) const;
  /// Parses `value` as a level, a number or an ISO date, according to the feature's kind.
  Substitute make_substitute(std::size_t feature, const std::string& value);
  double find_or_add_class(const std::string& name, LabelType type);
  /// Adds the classes that the decision has and no rule predicts, then validates the decision.
  void add_decision_classes(const DecisionPolicy& decision);

  [[nodiscard]] const Schema& schema() const { return schema_; }

 private:
  std::size_t find_or_add_feature(const std::string& feature);
  std::size_t resolve_feature(const std::string& feature, FeatureKind kind);

  Schema schema_;
  std::unordered_map<std::string, std::size_t> feature_indices_;
  std::vector<bool> is_kind_resolved_;
  std::unordered_map<std::size_t, std::unordered_map<std::string, std::uint32_t>> level_codes_;
};

}  // namespace boxwood
