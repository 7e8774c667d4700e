#include "rules/missing_values.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "boxwood/base/error.hpp"

namespace boxwood {

void apply_substitutes(std::span<const Substitute> substitutes, std::span<Rule> rules) {
  for (Rule& rule : rules) {
    for (Condition& condition : rule.conditions) {
      if (!condition.is_comparison() && !condition.is_level_test()) continue;
      const auto substitute = std::ranges::lower_bound(substitutes, condition.feature, {}, &Substitute::feature);
      if (substitute == substitutes.end() || substitute->feature != condition.feature) continue;
      if (condition.holds(substitute->value)) condition.or_missing = condition.missing_is_implied = true;
    }
  }
}

void finalize_missing_value_policy(RuleSet& rules) {
  const std::vector<bool> is_tested = rules.find_tested_features();
  std::erase_if(rules.substitutes, [&](const Substitute& substitute) { return !is_tested[substitute.feature]; });
  std::erase_if(rules.required_features, [&](std::size_t feature) { return !is_tested[feature]; });
  std::ranges::sort(rules.substitutes, {}, &Substitute::feature);
  std::ranges::sort(rules.required_features);

  std::vector<std::size_t> features = rules.required_features;
  for (const Substitute& substitute : rules.substitutes) features.push_back(substitute.feature);
  std::ranges::sort(features);
  if (const auto repeated = std::ranges::adjacent_find(features); repeated != features.end()) {
    throw InputError("missing values of " + quote(rules.schema.features[*repeated].name) +
                     " are specified twice; remove one entry");
  }
  apply_substitutes(rules.substitutes, rules.rules);
}

}  // namespace boxwood
