#pragma once

#include "boxwood/extract/extract.hpp"
#include "boxwood/learn/learner.hpp"

namespace boxwood {

/// The learner "ruleset": trains a strong model on all rows, extracts rules with `compact`, and keeps only the rules.
///
/// The model averages boosting, a forest and, for classification on a small table, DIMLP networks. `options.seed` and
/// `options.test_fraction` are ignored.
ModelPtr train_distilled(const TrainingData& training, const ExtractOptions& options, const RunContext& context);

}  // namespace boxwood
