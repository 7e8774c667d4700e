#include "boxwood/rule_learners/rule_learners.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "boxwood/base/error.hpp"
#include "extract/methods.hpp"
#include "rule_learners/brutedl.hpp"
#include "rule_learners/distillation.hpp"
#include "rule_learners/skope.hpp"

namespace boxwood {
namespace {

/// The only learner that takes the extraction options, and none of its own.
constexpr std::string_view distillation_name = "ruleset";

LearnerSpec define_distillation(const ExtractOptions& extraction) {
  return {distillation_name, {}, [extraction](const TrainingData& training, const RunContext& context) {
            return train_distilled(training, extraction, context);
          }};
}

std::vector<LearnerSpec> list_rule_learners(const ExtractOptions& extraction = {}) {
  return {
      define_distillation(extraction),
      define_learner("skope", train_skope),
      define_learner("brutedl", train_brutedl),
      define_learner("brutedl+", train_brutedl, BruteOptions{.plus = true}),
  };
}

void validate_distillation(const ExtractOptions& extraction) {
  if (!get_method_traits(extraction.method).minimizes_size)
    throw OptionError("the learner 'ruleset' finds its rules by the method compact; omit method");
  if (extraction.decision.has_any_option() || extraction.seeds > 1) {
    throw OptionError(
        "the learner 'ruleset' keeps no model, so it takes no positive, threshold, flag_rate, bands or seeds; use "
        "another learner");
  }
  extraction.compact.validate();
}

}  // namespace

bool is_rule_learner(std::string_view name) {
  return std::ranges::count(list_rule_learners(), name, &LearnerSpec::name) > 0;
}

std::vector<LearnerSpec> list_all_learners(const ExtractOptions& extraction) {
  std::vector<LearnerSpec> learners = list_model_learners();
  for (LearnerSpec& learner : list_rule_learners(extraction)) learners.push_back(std::move(learner));
  return learners;
}

std::unique_ptr<Learner> make_any_learner(std::string_view name, const LearnerOptions& options,
                                          const ExtractOptions& extraction) {
  if (name == distillation_name) {
    validate_distillation(extraction);
  } else if (is_rule_learner(name)) {
    reject_extraction_options(extraction, "the learner " + quote(name) + " finds rules in its own way");
  }
  return make_learner(name, options, list_all_learners(extraction));
}

void reject_extraction_options(const ExtractOptions& extraction, const std::string& reason) {
  const std::vector<std::string> names = list_specified_options(extraction);
  if (names.empty()) return;
  throw OptionError(reason + ", so it takes no extraction options; omit " + join(names) +
                    ", or use the learner ruleset");
}

}  // namespace boxwood
