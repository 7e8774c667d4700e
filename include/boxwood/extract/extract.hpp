#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "boxwood/data/one_hot.hpp"
#include "boxwood/extract/compact/options.hpp"
#include "boxwood/learn/learner.hpp"
#include "boxwood/metrics/dataset.hpp"
#include "boxwood/rules/rule_set.hpp"

namespace boxwood {

struct ExtractOptions {
  std::string method = "compact";  ///< one of `list_method_names`
  /// With two classes, its monotone directions refer to the score of the positive class.
  CompactOptions compact;
  DecisionOptions decision;
  OneHotOptions one_hot;
  NamedValues<std::vector<std::string>> level_orders;  ///< categories, with their levels from low to high
  NamedValues<std::string> display_names;
  /// The fraction of rows held out unless test rows are supplied. With 0, metrics come from the training rows.
  double test_fraction = 0.2;
  std::size_t seed = 0;
  std::size_t seeds = 1;  ///< with more, the search is repeated to count how often each rule recurs
  /// For `compact` classification with correlations that synthetic rows lack: keep only the rules and conditions
  /// that the real rows need. The provenance then has no regularization path.
  bool trim = false;
  /// Whether to query the model for its probabilities, its treatment of missing values and memorization of the rows.
  bool probes_model = true;

  /// For sampling a large test table; the training rows are sampled with `seed`.
  [[nodiscard]] std::uint64_t get_test_sample_seed() const { return seed + 1; }
};

/// The method and its options, which also apply to cross-validation and to the learner "ruleset". `one_hot` has no row,
/// because each front end has its own syntax for it.
OptionTable declare_search_options(ExtractOptions& options);

/// The search options, `test_fraction`, `seeds` and the decision options.
OptionTable declare_options(ExtractOptions& options);

/// How rows were sampled from a larger table. Empty if they were not.
struct SampleInfo {
  std::vector<double> weights;  ///< as in `RowSampler::Sample`; they multiply the rows' own weights
  std::string description;      ///< for the provenance
};

/// Targets serve only to report accuracy, and to train. Rows of weight 0 are dropped.
struct ExtractData {
  Dataset search;
  std::optional<Dataset> test;  ///< used only for the reported metrics
  Table times;                  ///< if it has a column, the latest rows by it are held out
  SampleInfo sample;
  SampleInfo test_sample;
};

/// Rules that describe the model, with their provenance.
RuleSet extract(const Model& model, ExtractData data, const ExtractOptions& options, const RunContext& context);

struct ModelAndRules {
  ModelPtr model;
  RuleSet rules;
};

/// Holds out the test rows, trains a model on the others, and extracts its rules.
ModelAndRules train_and_extract(const Learner& learner, ExtractData data, const ExtractOptions& options,
                                const RunContext& context);

}  // namespace boxwood
