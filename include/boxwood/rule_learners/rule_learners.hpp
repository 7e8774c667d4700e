#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "boxwood/extract/extract.hpp"
#include "boxwood/learn/learners.hpp"

namespace boxwood {

/// Whether this names a learner whose model is its rules, which `train_and_extract` returns unchanged.
bool is_rule_learner(std::string_view name);

/// The learners of models, then those of rules.
std::vector<LearnerSpec> list_all_learners(const ExtractOptions& extraction = {});

/// Makes a model or rule learner. "ruleset" extracts its rules with `extraction`. For the other rule learners, any
/// extraction option is an `OptionError`.
std::unique_ptr<Learner> make_any_learner(std::string_view name, const LearnerOptions& options,
                                          const ExtractOptions& extraction);

/// Throws an `OptionError` if any extraction option other than `seed` and `test_fraction` is set.
void reject_extraction_options(const ExtractOptions& extraction, const std::string& reason);

}  // namespace boxwood
