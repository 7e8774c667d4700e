#include "boxwood/extract/compact/options.hpp"

#include <string_view>

#include "base/text.hpp"
#include "boxwood/base/error.hpp"

namespace boxwood {

OptionTable declare_options(CompactOptions& options) {
  Constraints& constraints = options.constraints;
  return {
      {.name = "form",
       .variable = EnumVariable(&options.form),
       .help = "In a set, each rule is valid on its own; a list is shorter",
       .choices = {"set", "list"}},
      {"max_rule_length", &options.max_rule_length, "Maximum features tested by one rule; 0 for no limit", "N"},
      {"price", &options.price, "Complexity penalty per rule or condition; lower gives more rules (default: 0.001)",
       "FRACTION", make_positive_range(1, "0.001")},
      {"max_rules", &options.max_rules, "Maximize fidelity with at most this many rules", "N", {.min = 1}},
      {"fidelity", &options.fidelity, "Add rules until held-out rows reach this fidelity, such as 0.95", "FRACTION",
       make_positive_range(1, "0.95")},
      {"min_support",
       &options.min_support,
       "Minimum real rows per rule (default: 5, fewer on tiny tables)",
       "N",
       {.min = 1}},
      {"otherwise", &options.otherwise, "The default class, for rows that no rule covers", "CLASS"},
      {"time_limit", &options.time_limit, "Stop the search after this many seconds and return the best rules found",
       "S", make_positive_range()},
      {"exclude", &constraints.excluded, "Columns that the model may read but no rule may test", "COLS"},
      {"monotone",
       &constraints.monotone,
       "Monotonicity constraints on the positive class (default: the model's)",
       "COL=up|down|free,...",
       {.min = -1, .max = 1}},
      {"special", &constraints.special_codes, "Sentinel values of a numeric column", "COL=CODE,..."},
      {"linked", &constraints.linked, "Columns that a synthetic row copies together from one real row", "COL+COL,..."},
      {"class_weight",
       ClassWeightVariable{&constraints.class_weights, &constraints.balance_classes},
       "The cost of missing each class, or equal total weight for all",
       "CLASS=W,...|balanced",
       {.min = 1e-6, .max = 1e6}}};
}

std::vector<std::string> Constraints::list_referenced_features() const {
  std::vector<std::string> names = excluded;
  for (const auto& entry : monotone) names.push_back(entry.first);
  for (const auto& entry : special_codes) names.push_back(entry.first);
  for (const auto& group : linked) names.insert(names.end(), group.begin(), group.end());
  return names;
}

void CompactOptions::validate() const {
  validate_options(*this);
  if (constraints.balance_classes && !constraints.class_weights.empty())
    throw OptionError("class_weight has both 'balanced' and explicit weights; give one of them");
  for (const std::vector<std::string>& group : constraints.linked) {
    if (group.size() < 2)
      throw OptionError("linked has a group of " + format_count(group.size(), "column") + "; expected at least two");
  }
  if (price && (fidelity || max_rules))
    throw OptionError("price sets the size by itself; omit it when fidelity or max_rules is given");
}

NamedValues<std::string> format_saved_options(CompactOptions options) {
  NamedValues<std::string> saved;
  for (const Option& option : declare_options(options)) {
    if (option.name == std::string_view("form")) continue;  // a field of the rule set
    if (const std::optional<std::string> text = format_option(option)) saved.emplace_back(option.name, *text);
  }
  return saved;
}

RuleForm parse_form(const std::string& name) {
  CompactOptions options;
  parse_option(declare_options(options).front(), {&name, 1});
  return options.form;
}

}  // namespace boxwood
