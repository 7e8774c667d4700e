#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "validation/evaluation.hpp"

namespace boxwood {

/// A table with a column for each experiment, followed by significance tests if there are several.
std::string format_evaluation(const Evaluation& evaluation);

/// The same metrics, overall and per fold. Undefined values are null.
std::string evaluation_to_json(const Evaluation& evaluation);

/// One rule of one fold, evaluated in isolation on that fold's test rows. Numbers are 1-based.
struct RuleActivation {
  std::string experiment;
  std::size_t repeat = 0;
  std::size_t fold = 0;
  std::size_t rule = 0;
  std::string conditions;
  std::string prediction;
  std::size_t covered = 0;
  std::optional<std::size_t> agreeing;  ///< with the model; like `correct`, for classes only
  std::optional<std::size_t> correct;
};

std::vector<RuleActivation> collect_activations(const Evaluation& evaluation);
std::string activations_to_csv(const Evaluation& evaluation);

}  // namespace boxwood
