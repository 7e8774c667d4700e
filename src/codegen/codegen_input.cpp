#include "codegen/codegen_input.hpp"

#include <algorithm>
#include <unordered_map>

#include "base/text.hpp"
#include "base/version.hpp"
#include "codegen/decision.hpp"
#include "codegen/names.hpp"
#include "extract/paths/paths.hpp"
#include "metrics/measure.hpp"
#include "models/level_matching.hpp"
#include "rules/learned.hpp"
#include "serialization/missing_values_text.hpp"
#include "serialization/rule_text.hpp"

namespace boxwood::exports {
namespace {

/// Per feature, the codes of the levels that are tested.
using TestedCodes = std::vector<std::set<std::uint32_t>>;

TestedCodes collect_tested_codes(const RuleSet& rules) {
  TestedCodes codes(rules.schema.features.size());
  for (const Rule& rule : rules.rules) {
    for (const Condition& condition : rule.conditions)
      codes[condition.feature].insert(condition.levels.begin(), condition.levels.end());
  }
  return codes;
}

TestedCodes collect_tested_codes(const TreeEnsemble& ensemble) {
  TestedCodes codes(ensemble.schema().features.size());
  for (const Tree& tree : ensemble.trees()) {
    for (const TreeNode& node : tree.nodes) {
      if (node.is_leaf() || node.slot == TreeNode::none) continue;
      const std::vector<std::uint32_t>& levels = tree.left_levels[static_cast<std::size_t>(node.slot)];
      codes[static_cast<std::size_t>(node.feature)].insert(levels.begin(), levels.end());
    }
  }
  return codes;
}

std::vector<Input> inputs_of(const Schema& schema, const std::vector<bool>& tested, const TestedCodes& codes,
                             LevelMatching matching) {
  std::unordered_map<std::string, std::size_t> positions;
  for (const std::string& name : columns_by_position(schema)) positions.emplace(name, positions.size());
  Identifiers identifiers;
  std::vector<Input> inputs;
  for (std::size_t at = 0; at < tested.size(); ++at) {
    if (!tested[at]) continue;
    const Feature& feature = schema.features[at];
    Input& input = inputs.emplace_back(Input{at, identifiers.add(feature.name)});
    for (std::size_t level = 0; level < feature.indicators.size(); ++level) {
      const std::string& column = feature.indicators[level];
      if (column.empty()) {
        if (input.other_level.empty()) input.other_level = feature.levels[level];
        continue;
      }
      input.fields.push_back({Feature::boolean(column), identifiers.add(column), positions[column]});
      input.field_levels.push_back(feature.levels[level]);
    }
    if (feature.kind == FeatureKind::category) input.levels = make_level_plan(feature, codes[at], matching);
    if (input.other_level.empty()) input.other_level = "(none set)";
    if (input.fields.empty()) input.fields.push_back({feature, input.identifier, positions[feature.name]});
  }
  return inputs;
}

}  // namespace

Subject::Subject(const RuleSet& of_rules)
    : schema(of_rules.schema),
      rules(&of_rules),
      inputs(inputs_of(schema, of_rules.tested_features(), collect_tested_codes(of_rules), LevelMatching::normalized)) {
}

Subject::Subject(const TreeEnsemble& of_ensemble)
    : schema(of_ensemble.schema()),
      ensemble(&of_ensemble),
      inputs(inputs_of(schema, of_ensemble.features_read(), collect_tested_codes(of_ensemble),
                       get_level_matching(of_ensemble))) {
  if (of_ensemble.trees().size() == 1) leaves = leaf_answers(of_ensemble);
}

bool Subject::reads(FeatureKind kind) const {
  return std::ranges::any_of(inputs, [&](const Input& input) {
    return schema.features[input.feature].kind == kind || input.fields[0].column.kind == kind;
  });
}

std::vector<std::string> Subject::heading() const {
  const std::string target = name_text(schema.outcome.name);
  std::vector<std::string> lines{"Written by boxwood " + std::string(version) + "."};
  if (ensemble != nullptr) {
    const bool target_is_named = schema.outcome.name != Outcome().name;
    lines.push_back("The model" + (target_is_named ? " for " + target : "") + ": " + ensemble->description() + ".");
  } else {
    lines.push_back(count_text(rules->rules.size(), "rule") + " for " + target +
                    (rules->record ? ", from " + rules->record->model : "") + ". The first that fires decides.");
  }
  if (const std::string policy = rules != nullptr ? describe_missing_values(*rules) : ""; !policy.empty())
    lines.push_back(policy + ".");
  if (rules != nullptr && rules->decision) lines.push_back(decision_text(*rules->decision));
  if (rules != nullptr && rules->record && !are_learned(*rules))
    lines.push_back("The model's hash: " + rules->record->model_hash + ".");
  if (rules != nullptr && rules->record && rules->record->on_test_rows) {
    const Figures& figures = *rules->record->on_test_rows;
    lines.push_back(
        (are_learned(*rules) ? "Accuracy on " : "Fidelity to the model on ") +
        count_text(figures.rows, rules->record->test_rows == TestRows::synthetic ? "synthetic row" : "test row") +
        (figures.effective_rows ? ", weighted: " : ": ") + (has_classes() ? "" : "R2 ") +
        score_text(figures.fidelity, schema.outcome.task) + ".");
  }
  std::ranges::transform(lines, lines.begin(), comment_text);
  return lines;
}

std::string Subject::rule_number(std::size_t position) const {
  if (is_no_prediction(*rules, position)) return "-1";
  return std::to_string(position < rules->rules.size() ? position + 1 : 0);
}

std::vector<double> trees_per_output(const TreeEnsemble& ensemble) {
  std::vector<double> counts(ensemble.combination().base.size());
  for (const Tree& tree : ensemble.trees()) {
    for (std::size_t at = 0; at < tree.width; ++at) ++counts[tree.first_output + at];
  }
  std::ranges::replace(counts, 0.0, 1.0);
  return counts;
}

bool has_boundary(const TreeEnsemble& ensemble) {
  return ensemble.combination().base.size() < ensemble.schema().outcome.classes.size();
}

}  // namespace boxwood::exports
