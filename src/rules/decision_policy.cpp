#include "boxwood/rules/decision_policy.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/text.hpp"
#include "boxwood/base/error.hpp"

namespace boxwood {

std::size_t DecisionPolicy::find_band(double score) const {
  return static_cast<std::size_t>(std::ranges::upper_bound(cuts, score) - cuts.begin());
}

Outcome DecisionPolicy::make_outcome(const Outcome& model_outcome) const {
  if (is_flag() && model_outcome.classes.size() == 2) return model_outcome;
  return {.name = model_outcome.name, .classes = is_flag() ? std::vector{"not " + *positive, *positive} : bands};
}

std::size_t DecisionPolicy::get_flagged_class(const Outcome& decision_outcome) const {
  return find_class(decision_outcome, is_flag() ? *positive : bands.back()).value();
}

std::vector<double> DecisionPolicy::get_observed_values(const Target& labels) const {
  if (labels.outcome.task != get_model_task())
    throw InputError("the target " + quote(labels.outcome.name) +
                     " and the model have different tasks; both must be classification or both regression");
  if (!positive) return labels.labels;
  const std::optional<std::size_t> index = find_class(labels.outcome, *positive);
  // A target with one class may lack the positive class. With more classes, its absence means a naming mismatch.
  if (!index && labels.outcome.classes.size() > 1) {
    throw InputError("the target " + quote(labels.outcome.name) + " never holds the positive class " +
                     quote(*positive) + " (" + suggest_name(*positive, labels.outcome.classes) +
                     "); name the model's classes with the target's labels, using --classes or classes=");
  }
  std::vector<double> observed(labels.labels.size());
  std::ranges::transform(labels.labels, observed.begin(),
                         [&](double label) { return index && label == static_cast<double>(*index) ? 1 : 0; });
  return observed;
}

std::optional<Target> DecisionPolicy::convert_labels(const Target& labels, const Outcome& decision_outcome) const {
  if (positive && !is_flag()) return std::nullopt;
  Target target{decision_outcome, get_observed_values(labels)};
  std::vector<std::size_t> class_by_band;  // by band, or by whether it is positive
  class_by_band.reserve(bands.size());
  for (const std::string& band : bands) class_by_band.push_back(find_class(decision_outcome, band).value());
  if (is_flag()) class_by_band = {1 - get_flagged_class(decision_outcome), get_flagged_class(decision_outcome)};
  for (double& label : target.labels)
    label = static_cast<double>(class_by_band[is_flag() ? static_cast<std::size_t>(label) : find_band(label)]);
  return target;
}

void DecisionPolicy::validate(const Outcome& decision_outcome) const {
  const bool is_ascending = std::ranges::adjacent_find(cuts, std::greater_equal{}) == cuts.end();
  if (!is_ascending || !std::ranges::all_of(cuts, [](double cut) { return std::isfinite(cut); }))
    throw InputError("the thresholds between bands must be finite numbers, from low to high");
  if (is_flag()) {
    if (positive && cuts.size() <= 1 && decision_outcome.classes.size() == 2 && find_class(decision_outcome, *positive))
      return;
    throw InputError("a flag needs at most one threshold and exactly two classes, of which one is its positive class");
  }
  if (cuts.empty() || bands.size() != cuts.size() + 1 || std::set(bands.begin(), bands.end()).size() != bands.size())
    throw InputError(format_count(cuts.size(), "band threshold") + " need " + format_count(cuts.size() + 1) +
                     " different band names");
  if (!std::ranges::is_permutation(decision_outcome.classes, bands))
    throw InputError("the classes of the rules must be the names of the bands");
}

}  // namespace boxwood
