#include "boxwood/learn/learners.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "boxwood/base/error.hpp"
#include "learn/ctree/ctree.hpp"
#include "learn/dimlp/dimlp.hpp"
#include "learn/oversampling.hpp"
#include "learn/rare_levels.hpp"
#include "learn/tree/boosting.hpp"
#include "learn/tree/cart.hpp"
#include "learn/tree/forest.hpp"

namespace boxwood {
namespace {

class RegisteredLearner final : public Learner {
 public:
  explicit RegisteredLearner(LearnerSpec spec) : spec_(std::move(spec)) {}

 private:
  [[nodiscard]] ModelPtr train(const TrainingData& training, const RunContext& context) const override {
    return spec_.train(training, context);
  }

  LearnerSpec spec_;
};

LearnerSpec pool_rare_levels(LearnerSpec spec) {
  spec.train = [train = std::move(spec.train)](const TrainingData& training, const RunContext& context) {
    return learn::train_with_pooled_levels(training,
                                           [&](const TrainingData& pooled) { return train(pooled, context); });
  };
  return spec;
}

const Option* find_option(const OptionTable& table, const std::string& name) {
  const auto found = std::ranges::find_if(table, [&](const Option& option) { return name == option.name; });
  return found == table.end() ? nullptr : &*found;
}

/// The remedy for an option that the chosen learner lacks.
std::string suggest_learners(const std::string& option_name, std::span<const LearnerSpec> learners) {
  std::vector<std::string> names;
  for (const LearnerSpec& learner : learners) {
    if (find_option(learner.options, option_name) != nullptr) names.emplace_back(learner.name);
  }
  return names.empty() ? "omit it" : "omit it, or use " + join(names, " or ");
}

}  // namespace

std::vector<LearnerSpec> list_model_learners() {
  return {
      pool_rare_levels(define_learner("forest", train_forest)),
      pool_rare_levels(define_learner("boosting", train_boosting)),
      define_learner("dimlp", train_dimlp),
      define_learner("tree", train_tree),
      define_learner("cart", train_cart),
      define_learner("ctree", train_ctree),
  };
}

OptionTable declare_options(CommonLearnerOptions& options) {
  return {{"smote", &options.smote, "Balance the classes by SMOTE before training"}};
}

std::vector<std::string> list_learner_names(std::span<const LearnerSpec> learners) {
  std::vector<std::string> names;
  names.reserve(learners.size());
  for (const LearnerSpec& learner : learners) names.emplace_back(learner.name);
  return names;
}

std::unique_ptr<Learner> make_learner(std::string_view name, const LearnerOptions& options,
                                      std::vector<LearnerSpec> learners) {
  const auto spec = std::ranges::find(learners, name, &LearnerSpec::name);
  if (spec == learners.end())
    throw OptionError("there is no learner " + quote(name) + "; " + suggest_name(name, list_learner_names(learners)));
  CommonLearnerOptions common;
  const OptionTable table = concatenate_options(spec->options, declare_options(common));
  for (const auto& [option_name, value] : options) {
    const std::string& label = value.label.empty() ? option_name : value.label;
    const Option* const declared = find_option(table, option_name);
    if (declared == nullptr) {
      throw OptionError(label + " does not apply to the learner " + quote(name) + "; " +
                        suggest_learners(option_name, learners));
    }
    Option option = *declared;
    option.name = label.c_str();
    parse_option(option, {&value.text, 1});
    validate_option(option);
  }
  auto learner = std::make_unique<RegisteredLearner>(std::move(*spec));
  if (common.smote) return std::make_unique<SmoteLearner>(std::move(learner));
  return learner;
}

}  // namespace boxwood
