#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "models/tree_ensemble.hpp"

namespace boxwood {

/// A tree ensemble as a three-layer perceptron with the same outputs (Bologna 2021, section 3.2): a step unit for each
/// split, a sigmoid AND unit for each path, and a linear layer of leaf values.
class InterpretableMlp final : public Model {
 public:
  static constexpr double and_weight = 100;
  /// The pre-activation of an AND unit if every condition on its path is true. Otherwise it is at most this minus
  /// `and_weight`.
  static constexpr double and_margin = 10;

  /// 1 for a value above the threshold, or for a level that is not listed; else 0.
  struct StepUnit {
    std::size_t feature = 0;
    double threshold = 0;
    std::optional<std::vector<std::uint32_t>> low_levels;  ///< for a nominal feature; sorted
    bool missing_is_high = false;
  };

  struct AndUnit {
    std::vector<std::size_t> steps;
    /// `and_weight` for a step that must be 1 and its negative for one that must be 0. The paper has one step function
    /// for both sides, which loses a value equal to the threshold.
    std::vector<double> weights;
    double bias = and_margin;
    /// Weights to the outputs from `first_output` on: the leaf's values, divided by the unit's activation when it
    /// fires.
    std::vector<double> coefficients;
    std::size_t first_output = 0;
  };

  /// Throws an `InputError` for a weighted median, which no linear layer computes, and for trees of too many paths.
  explicit InterpretableMlp(std::shared_ptr<const TreeEnsemble> trees);

  /// The source trees, which have the same hyperplanes and predictions and are faster to evaluate.
  [[nodiscard]] const TreeEnsemble& trees() const { return *trees_; }
  [[nodiscard]] const std::vector<StepUnit>& step_units() const { return step_units_; }
  [[nodiscard]] const std::vector<AndUnit>& and_units() const { return and_units_; }
  [[nodiscard]] const std::vector<double>& output_biases() const { return trees_->aggregation().base; }
  [[nodiscard]] std::string description() const override { return "the interpretable MLP of " + trees_->description(); }
  [[nodiscard]] std::vector<bool> get_used_features() const override { return trees_->get_used_features(); }
  [[nodiscard]] std::optional<std::vector<FeatureUsage>> get_feature_usage() const override {
    return trees_->get_feature_usage();
  }
  [[nodiscard]] bool rejects_missing(std::size_t feature) const override { return trees_->rejects_missing(feature); }

  /// The last layer, before the ensemble's link, for a table that conforms to the schema.
  [[nodiscard]] std::vector<double> compute_row_outputs(const Table& table, std::size_t row) const;

 private:
  void add_tree(const Tree& tree, const std::vector<double>& divisors, std::size_t& weight_count);
  [[nodiscard]] std::vector<double> predict_rows(const Table& table, const RunContext& context) const override;
  [[nodiscard]] Scores predict_scores(const Table& table, const RunContext& context) const override;

  std::shared_ptr<const TreeEnsemble> trees_;
  std::vector<StepUnit> step_units_;
  std::vector<AndUnit> and_units_;
};

}  // namespace boxwood
