#include "serialization/missing_values_text.hpp"

#include "boxwood/serialization/rule_text.hpp"
#include "serialization/rule_lexer.hpp"

namespace boxwood {
namespace {

/// The parser drops a trailing period from a bare token in this line, so a name that has one is quoted.
std::string format_policy_name(const std::string& name) {
  return name.ends_with('.') ? quote_name(name) : format_name(name);
}

}  // namespace

std::string describe_missing_values(const RuleSet& rules) {
  std::string text;
  for (const auto& [index, value] : rules.substitutes) {
    const Feature& feature = rules.schema.features[index];
    text += (text.empty() ? "" : ", ") + format_policy_name(feature.get_display_name()) + " counts as ";
    text += feature.is_nominal() ? format_policy_name(feature.levels[static_cast<std::size_t>(value)])
                                 : format_threshold(feature, value);
  }
  const char* separator = text.empty() ? "no prediction without " : "; no prediction without ";
  for (const std::size_t index : rules.required_features) {
    text += separator + format_policy_name(rules.schema.features[index].get_display_name());
    separator = ", ";
  }
  return text.empty() ? text : "Missing values: " + text;
}

}  // namespace boxwood
