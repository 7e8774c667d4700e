#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

namespace boxwood {

/// The weighted metrics of the rules and the model on one group or period. Each is absent if its inputs are unknown.
struct Segment {
  std::string column;
  std::string value;
  std::size_t row_count = 0;
  std::optional<double> fidelity;
  std::optional<double> accuracy;

  // These refer to the class that `flagged_answer` returns.
  std::optional<double> observed_rate;
  std::optional<double> model_flag_rate;
  std::optional<double> rules_flag_rate;
  std::optional<double> model_recall;  ///< of the rows with that label
  std::optional<double> rules_recall;
  std::optional<double> model_flag_recall;  ///< of the rows that the model flags, those that the rules flag

  /// Per rule and `otherwise`: the fraction of the segment that it decides, and there the `observed_rate` or else the
  /// accuracy. They are not saved with rules.
  std::vector<double> decided_fractions;
  std::vector<std::optional<double>> hit_rates;
};

}  // namespace boxwood
