#pragma once

#include <string>
#include <vector>

#include "boxwood/extract/extract.hpp"

namespace boxwood {

/// Validates one chunk of a table that is sampled for `extract`, and returns the columns whose rare classes the sample
/// must keep: the target, and the predictions of `model` if it is not null.
Table compute_sampling_labels(const ExtractData& chunk, const Model* model, DecisionOptions decision,
                              const RunContext& context);

}  // namespace boxwood
