#include "models/decision_threshold.hpp"

#include <cmath>

#include "base/text.hpp"
#include "boxwood/base/error.hpp"
#include "data/round_numbers.hpp"
#include "models/decision_options.hpp"

namespace boxwood {

void check_decision_options(const DecisionOptions& options, const Model& model) {
  const int specified_count =
      (options.threshold ? 1 : 0) + (options.flag_rate ? 1 : 0) + (options.bands.empty() ? 0 : 1);
  if (specified_count > 1)
    throw OptionError("threshold, flag_rate and bands are mutually exclusive; specify one of them");
  if (options.bands.empty() && !options.band_names.empty())
    throw OptionError("band_names requires bands, the thresholds between the bands");
  if (model.schema().outcome.task == Task::regression) {
    if (!options.positive && !options.bands.empty()) return;
    throw OptionError(
        "the model is a regression model, which has no positive class and no probability threshold; "
        "specify the thresholds as bands" +
        (options.threshold ? ", here " + format_round_trip(*options.threshold) : "") +
        ", or set the task to classification if its predictions are probabilities");
  }
  validate_options(options);
  for (const double cut : options.threshold ? std::vector{*options.threshold} : options.bands) {
    if (cut > 0 && cut <= 1) continue;
    throw OptionError((options.threshold ? "threshold is " : "bands contains ") + format_round_trip(cut) +
                      "; expected a probability above 0 and at most 1");
  }
}

bool is_positive_class_ambiguous(const Outcome& outcome, const std::optional<std::string>& class_name) {
  return !class_name && outcome.classes.size() == 2 && outcome.label_type == LabelType::text;
}

void throw_ambiguous_positive_class(const Outcome& outcome) {
  throw OptionError("the positive class is ambiguous; specify it with positive; " + suggest_name("", outcome.classes));
}

double choose_threshold_above(double max_unflagged_score, std::optional<double> min_flagged_score, double rate) {
  if (!min_flagged_score) {
    throw OptionError("no threshold flags as few as " + format_percent(rate) +
                      " of the rows, because more are tied at the " + "highest score, " +
                      format_round_trip(max_unflagged_score) +
                      "; increase flag_rate, or use that score as the threshold");
  }
  // The middle of the gap, so that a score rounded to single precision stays on its side.
  const double margin = (*min_flagged_score - max_unflagged_score) / 4;
  return find_roundest_value(std::nextafter(max_unflagged_score + margin, 2.0), max_unflagged_score + (3 * margin),
                             FeatureKind::number)
      .value;
}

}  // namespace boxwood
