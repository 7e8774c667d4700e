#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "boxwood/models/model.hpp"
#include "boxwood/rules/decision_policy.hpp"

namespace boxwood {

/// The decision to explain. At most one of `threshold`, `flag_rate` and `bands` is set.
struct DecisionOptions {
  /// The positive class. If no other option is set, the decision is whether the model predicts this class.
  std::optional<std::string> positive;
  std::optional<double> threshold;
  std::optional<double> flag_rate;  ///< the maximum fraction of rows that the threshold may flag
  std::vector<double> bands;        ///< the thresholds between bands
  std::vector<std::string> band_names;

  [[nodiscard]] bool has_any_option() const {
    return positive || threshold || flag_rate || !bands.empty() || !band_names.empty();
  }
};

/// The index of `class_name`. Without a name, the second of two classes if it is 1, true, or a text label that the
/// model predicts no more often than the other on `rows`. Throws an `OptionError` in every other case.
std::size_t resolve_positive_class(const Model& model, const std::optional<std::string>& class_name, const Table& rows,
                                   const RunContext& context);

/// Returns nullopt if no option is set. `rows` and `weights` determine the threshold for a flag rate. Throws an
/// `OptionError` for options that contradict each other or the model.
std::optional<DecisionPolicy> choose_decision(const Model& model, const DecisionOptions& options, const Table& rows,
                                              std::span<const double> weights, const RunContext& context);

/// A model that predicts by thresholding the score of another model, which must outlive it.
class ThresholdedModel final : public Model {
 public:
  ThresholdedModel(const Model& model, DecisionPolicy decision);

  [[nodiscard]] const Model& scoring_model() const { return model_; }
  [[nodiscard]] const DecisionPolicy& decision() const { return decision_; }

  struct ScoredPredictions {
    std::vector<double> predictions;
    std::vector<double> scores;  ///< empty if the model has none
  };
  [[nodiscard]] ScoredPredictions predict_with_scores(const Table& table, const RunContext& context) const;

  [[nodiscard]] std::string description() const override { return model_.description(); }
  [[nodiscard]] bool has_scores() const override { return false; }
  [[nodiscard]] std::vector<bool> get_used_features() const override { return model_.get_used_features(); }
  [[nodiscard]] std::optional<std::vector<FeatureUsage>> get_feature_usage() const override {
    return model_.get_feature_usage();
  }
  [[nodiscard]] bool is_black_box() const override { return model_.is_black_box(); }
  [[nodiscard]] std::vector<int> get_monotone_constraints() const override;
  [[nodiscard]] bool rejects_missing(std::size_t feature) const override { return model_.rejects_missing(feature); }

 private:
  [[nodiscard]] std::vector<double> predict_rows(const Table& table, const RunContext& context) const override;
  [[nodiscard]] Scores predict_scores(const Table& table, const RunContext& context) const override;

  const Model& model_;
  DecisionPolicy decision_;
  std::size_t score_index_ = 0;  ///< the column of the wrapped model's scores that is thresholded
};

}  // namespace boxwood
