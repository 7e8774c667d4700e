#include "cli/learner_arguments.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace boxwood::cli {
namespace {

/// "Step size [boosting: 0.1, dimlp: 0.1]", once for each meaning of the option.
std::string format_learner_help(const Option& shown, std::span<const LearnerSpec> learners) {
  NamedValues<std::vector<std::string>> meanings;
  for (const LearnerSpec& learner : learners) {
    for (const Option& option : learner.options) {
      if (std::string_view(option.name) != shown.name) continue;
      auto meaning = std::ranges::find_if(meanings, [&](const auto& entry) { return entry.first == option.help; });
      if (meaning == meanings.end()) meaning = meanings.insert(meaning, {option.help, {}});
      const std::optional<std::string> default_value = format_option(option);
      meaning->second.push_back(std::string(learner.name) + (default_value ? ": " + *default_value : ""));
    }
  }
  std::vector<std::string> parts;
  parts.reserve(meanings.size());
  for (const auto& [help, defaults] : meanings) parts.push_back(help + " [" + join(defaults) + "]");
  return parts.empty() ? shown.help : join(parts, ". ");
}

}  // namespace

void LearnerArguments::add_to(std::vector<Argument>& arguments) {
  const std::vector<LearnerSpec> learners = list_all_learners();
  arguments.push_back(
      {"--learner", &name,
       "The model or rule learner (default: forest). Its options list their learners and defaults in brackets", "",
       list_learner_names(learners)});
  OptionTable table;
  for (const LearnerSpec& learner : learners) table = concatenate_options(std::move(table), learner.options);
  CommonLearnerOptions common;
  for (const Option& option : concatenate_options(std::move(table), declare_options(common))) {
    if (values_.contains(option.name)) continue;
    RawValue& value = values_[option.name];
    const std::string flags = get_flag(option);
    value.flag = flags.substr(0, flags.find(','));
    const bool is_boolean = std::holds_alternative<bool*>(option.variable);
    arguments.push_back({flags, is_boolean ? OptionVariable(&value.is_set) : OptionVariable(&value.text),
                         format_learner_help(option, learners), option.value_name});
  }
}

LearnerOptions LearnerArguments::make_options() const {
  LearnerOptions options;
  for (const auto& [option_name, value] : values_) {
    if (!value.text && !value.is_set) continue;
    OptionValue& specified = options[option_name] = value.text.value_or("true");
    specified.label = value.flag;
  }
  return options;
}

}  // namespace boxwood::cli
