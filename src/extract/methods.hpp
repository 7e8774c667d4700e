#pragma once

// The registry of extraction methods.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "boxwood/extract/extract.hpp"

namespace boxwood {

struct MethodInput {
  const Model& model;
  const Model& view;      ///< the model after the decision, over the features that rules test
  const Schema& columns;  ///< of `search.rows`
  const EvaluationDataset& search;
  const std::optional<EvaluationDataset>&
      stand_ins;  ///< synthetic validation rows, if the model has memorized `search`
  const ExtractOptions& options;
};

struct MethodTraits {
  /// It trades fidelity for size. Large tables are subsampled for it, and its rules test one-hot groups and ranges of
  /// ordered categories.
  bool minimizes_size = false;
  /// Its rules equal the model on every input and do not depend on the rows, so none are held out.
  bool is_exact = false;
};

struct Method {
  std::string_view name;
  /// Returns rules whose provenance lists the unmet targets, and stores its other results in `provenance`.
  RuleSet (*extract)(const MethodInput& input, Provenance& provenance, const RunContext& context);
  /// The options that it accepts besides `method`, `seed`, `test_fraction` and `display_names`.
  std::vector<std::string> option_names;
  MethodTraits traits;
};

std::vector<std::string> list_method_names();

/// Throws an `OptionError` for an unknown name.
const Method& get_method(std::string_view name);

/// All false for a name that is not a method's, such as a rule learner's.
MethodTraits get_method_traits(std::string_view name);

/// Throws an `OptionError` for an option that differs from its default and that the chosen method would ignore.
void reject_unsupported_options(const ExtractOptions& options);

/// The options that differ from their defaults, other than `seed` and `test_fraction`.
std::vector<std::string> list_specified_options(const ExtractOptions& options);

}  // namespace boxwood
