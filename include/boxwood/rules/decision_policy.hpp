#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "boxwood/data/target.hpp"

namespace boxwood {

/// Maps a model's score to the classes that the rules predict: a flag at or above a threshold, or ordered bands.
struct DecisionPolicy {
  /// The class whose probability is the score. Without one, the score is a regression's value.
  std::optional<std::string> positive;
  /// Ascending thresholds; a score equal to one is above it. If empty, a row is flagged if the model predicts
  /// `positive`.
  std::vector<double> cuts;
  std::vector<std::string> bands;   ///< one more than the cuts; none for a flag
  std::optional<double> flag_rate;  ///< the fraction of rows that the threshold was chosen to flag

  [[nodiscard]] bool is_flag() const { return bands.empty(); }
  [[nodiscard]] Task get_model_task() const { return positive ? Task::classification : Task::regression; }
  /// The number of `cuts` at or below `score`.
  [[nodiscard]] std::size_t find_band(double score) const;

  /// The outcome that replaces the model's. A flag keeps two classes, and reduces more to "not A" and "A".
  [[nodiscard]] Outcome make_outcome(const Outcome& model_outcome) const;
  /// The class index of the flag, or of the highest band.
  [[nodiscard]] std::size_t get_flagged_class(const Outcome& decision_outcome) const;

  /// The labels as classes of `decision_outcome`. Bands of a probability have no labels.
  [[nodiscard]] std::optional<Target> convert_labels(const Target& labels, const Outcome& decision_outcome) const;
  /// What the score predicts: per row, 1 for the positive class and else 0, or a regression's true value.
  [[nodiscard]] std::vector<double> get_observed_values(const Target& labels) const;

  /// Throws an `InputError` if the members are inconsistent with each other or with `decision_outcome`.
  void validate(const Outcome& decision_outcome) const;

  bool operator==(const DecisionPolicy&) const = default;
};

}  // namespace boxwood
