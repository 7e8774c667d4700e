#include "rules/unseen_values.hpp"

#include <algorithm>
#include <cmath>

#include "base/cpu.hpp"
#include "base/text.hpp"

namespace boxwood {
namespace {

const char* describe_missing_value_effect(const RuleSet& rules, std::size_t feature) {
  if (std::ranges::binary_search(rules.required_features, feature))
    return "the model rejects such a row, so it gets no prediction";
  if (std::ranges::binary_search(rules.substitutes, feature, {}, &Substitute::feature))
    return "a missing value counts as the value stated under the rules";
  return "a missing value fails every condition on it";
}

}  // namespace

std::vector<UnseenValueCounts> count_unseen_values(const RuleSet& rules, const Table& table) {
  if (rules.had_missing.empty()) return {};
  const std::vector<bool> is_tested = rules.find_tested_features();
  std::vector<UnseenValueCounts> feature_counts(is_tested.size());
  for (std::size_t feature = 0; feature < is_tested.size(); ++feature) {
    if (!is_tested[feature]) continue;
    const std::span<const double> values = table.columns[feature].values();
    const auto count = [&](const auto& predicate) {
      return dispatch_simd([&] { return static_cast<std::size_t>(std::ranges::count_if(values, predicate)); });
    };
    UnseenValueCounts& counts = feature_counts[feature];
    if (!rules.had_missing[feature]) counts.missing_count = count([](double value) { return std::isnan(value); });
    const std::size_t known_level_count = rules.schema.features[feature].levels.size();
    const std::vector<std::string>& levels = table.features[feature].levels;
    if (levels.size() == known_level_count) continue;
    const auto is_unseen = [end = static_cast<double>(known_level_count)](double code) { return code >= end; };
    counts.unseen_count = count(is_unseen);
    if (counts.unseen_count > 0)
      counts.example = quote(levels[static_cast<std::size_t>(*std::ranges::find_if(values, is_unseen))]);
  }
  return feature_counts;
}

void log_unseen_values(const RuleSet& rules, const std::vector<UnseenValueCounts>& feature_counts,
                       const RunContext& context) {
  for (std::size_t feature = 0; feature < feature_counts.size(); ++feature) {
    const auto& [missing_count, unseen_count, example] = feature_counts[feature];
    const std::string& name = rules.schema.features[feature].name;
    if (missing_count > 0) {
      context.log_notice(quote(name) + " is missing in " + format_count(missing_count, "row") +
                         ", but in none of the training rows; " + describe_missing_value_effect(rules, feature));
    }
    if (unseen_count > 0) {
      const char* status =
          rules.schema.features[feature].has_omitted_levels ? "new to the rules or rare" : "new to the rules";
      context.log_notice(quote(name) + " has a value that is " + status + ", such as " + example + ", in " +
                         format_count(unseen_count, "row") + "; it passes 'not in' and fails 'in'");
    }
  }
}

}  // namespace boxwood
