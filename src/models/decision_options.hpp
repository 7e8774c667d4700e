#pragma once

#include "boxwood/base/option.hpp"
#include "boxwood/models/decision.hpp"

namespace boxwood {

/// `threshold` and `bands` have no range here, because theirs depends on the model's task.
inline OptionTable declare_options(DecisionOptions& options) {
  return {
      {"positive", &options.positive, "The class whose score is thresholded; alone, describe this class only", "CLASS"},
      {"threshold", &options.threshold, "Predict the positive class at or above this probability", "P"},
      {"flag_rate",
       &options.flag_rate,
       "Choose the threshold that flags at most this fraction of the rows",
       "FRACTION",
       {.min = 0, .max = 1, .excludes_min = true, .excludes_max = true, .example = "0.05"}},
      {"bands", &options.bands, "Predict the band of the score; these are the band boundaries", "CUT,..."},
      {"band_names", &options.band_names, "The names of the bands, from low to high", "NAME,..."}};
}

}  // namespace boxwood
