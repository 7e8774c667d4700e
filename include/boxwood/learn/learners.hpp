#pragma once

// The registry of learners.

#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "boxwood/base/option.hpp"
#include "boxwood/learn/learner.hpp"

namespace boxwood {

/// Option values by name, as in `{{"max_depth", 4}, {"smote", true}}`. An omitted option has the learner's default.
using LearnerOptions = std::map<std::string, OptionValue>;

/// An entry of the registry. It owns its options, which start at their defaults.
struct LearnerSpec {
  std::string_view name;
  OptionTable options;
  std::function<ModelPtr(const TrainingData&, const RunContext&)> train;
};

/// `Options` needs an overload of `declare_options`.
template <class Options>
LearnerSpec define_learner(std::string_view name,
                           ModelPtr (*train)(const TrainingData&, const Options&, const RunContext&),
                           Options defaults = {}) {
  const auto options = std::make_shared<Options>(std::move(defaults));
  return {name, declare_options(*options), [train, options](const TrainingData& training, const RunContext& context) {
            return train(training, *options, context);
          }};
}

/// The options that every learner accepts.
struct CommonLearnerOptions {
  bool smote = false;
};
OptionTable declare_options(CommonLearnerOptions& options);

/// The learners of models. `list_all_learners` adds those of rules.
std::vector<LearnerSpec> list_model_learners();

std::vector<std::string> list_learner_names(std::span<const LearnerSpec> learners = list_model_learners());

/// Throws an `OptionError` for an unknown name, and for an option that is out of range or does not apply.
std::unique_ptr<Learner> make_learner(std::string_view name, const LearnerOptions& options = {},
                                      std::vector<LearnerSpec> learners = list_model_learners());

}  // namespace boxwood
