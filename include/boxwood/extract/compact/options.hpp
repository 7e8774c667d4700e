#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "boxwood/base/option.hpp"
#include "boxwood/rules/rule_set.hpp"

namespace boxwood {

/// Constraints on rules and synthetic rows. A feature is named by its column or its one-hot group; a name that
/// the model does not read has no effect.
struct Constraints {
  std::vector<std::string> excluded;  ///< the model may read them, but no rule tests them
  /// +1 if a higher value may only give a later class or a higher prediction, -1 for the opposite. These override
  /// the model's constraints, so 0 removes one.
  std::vector<std::pair<std::string, int>> monotone;
  std::vector<std::pair<std::string, std::vector<double>>> special_codes;  ///< sentinel values
  std::vector<std::vector<std::string>> linked;  ///< a synthetic row takes each group from one real row
  /// Per class, the relative cost of disagreeing with the model when it predicts that class.
  std::vector<std::pair<std::string, double>> class_weights;
  bool balance_classes = false;  ///< give each class the same total weight
  /// Per feature, the levels that rules may name. `extract` sets it, counting the rows that it holds out too.
  std::vector<std::vector<bool>> nameable_levels;

  [[nodiscard]] std::vector<std::string> list_referenced_features() const;

  bool operator==(const Constraints&) const = default;
};

/// The options of the method `compact`. With neither `max_rules` nor `fidelity`, the price decides the size.
struct CompactOptions {
  RuleForm form = RuleForm::set;
  /// The complexity penalty per rule or condition: this fraction of a constant prediction's disagreement with the
  /// model, divided by the number of classes after the first.
  std::optional<double> price;
  std::optional<std::size_t> max_rules;
  /// Add rules until held-out real rows reach this fidelity, both overall and averaged over the classes.
  std::optional<double> fidelity;
  /// Features tested by one rule; 0 for no limit.
  std::size_t max_rule_length = 6;
  /// Real rows covered by each rule. By default 5, and fewer on tiny tables.
  std::optional<std::size_t> min_support;
  /// The class of the rows that no rule covers. By default, whichever gives the shortest rules.
  std::optional<std::string> otherwise;
  /// In seconds. When it expires, the best rules found are returned with an unmet target.
  std::optional<double> time_limit;
  Constraints constraints;
  /// The prediction thresholds a score, and `otherwise` is the class below it. Such rules must fit an alert
  /// budget and are reviewed one by one, so a flagged row counts more, a condition costs more, and more rows are
  /// generated.
  bool describes_flag = false;

  /// Throws an `OptionError` for a value out of range, or two that contradict each other.
  void validate() const;

  bool operator==(const CompactOptions&) const = default;
};

OptionTable declare_options(CompactOptions& options);

/// The names and values that the provenance stores.
NamedValues<std::string> format_saved_options(CompactOptions options);

/// Throws an `OptionError` unless `name` is "set" or "list".
RuleForm parse_form(const std::string& name);

}  // namespace boxwood
