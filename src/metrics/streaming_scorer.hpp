#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "boxwood/metrics/dataset.hpp"
#include "data/quantile_search.hpp"
#include "metrics/metrics_accumulator.hpp"

namespace boxwood {

/// Scores rules on a table that is read in chunks, against the target and, if there is one, a model. The result does
/// not depend on the chunk boundaries.
///
/// In one pass, `accumulate` is called for each chunk, in any process and order; the accumulators are merged in row
/// order and passed to `finalize`. A flag rate and the quintiles of a group column need a few more passes.
class StreamingScorer {
 public:
  struct Accumulator {
    std::size_t row_count = 0;
    std::size_t rows_without_prediction = 0;
    CompensatedSum weights;
    MaxAccumulator max_weight;
    std::string target;
    std::map<std::string, MinAccumulator> label_classes;  ///< with the value of each that is a number
    std::vector<std::size_t> model_class_counts;  ///< per class of the model, if the positive class is ambiguous
    ValueHistogram scores;                        ///< negated, during the threshold search
    GroupAccumulators groups;
    MetricsAccumulator score;

    void merge(const Accumulator& next_chunk);
    static auto members(auto& self) {
      return std::tie(self.row_count, self.rows_without_prediction, self.weights, self.max_weight, self.target,
                      self.label_classes, self.model_class_counts, self.scores, self.groups, self.score);
    }
  };

  /// The decision is the one stored with the rules, unless `decision` states another. Groups that are dates are split
  /// by `period`. The model must outlive this object.
  StreamingScorer(RuleSet rules, const Model* model, DecisionOptions decision, std::string period,
                  const RunContext& context);

  [[nodiscard]] Accumulator accumulate(Dataset chunk, const RunContext& context) const;

  /// Nothing if another pass is needed.
  [[nodiscard]] std::optional<ScoreReport> finalize(const Accumulator& total, const RunContext& context);

 private:
  void accumulate_weights(Dataset& chunk, Accumulator& accumulator) const;
  void collect_classes(Dataset& chunk, Accumulator& accumulator) const;
  void remove_rows_without_prediction(Dataset& chunk, Accumulator& accumulator, const RunContext& context) const;
  void validate(const Accumulator& total) const;
  void refine_threshold(const ValueHistogram& scores);

  RuleSet rules_;
  const Model* model_;
  bool is_positive_class_ambiguous_ = false;
  std::optional<QuantileSearch> threshold_search_;
  std::optional<double> flag_budget_;
  std::optional<int> weight_exponent_;  ///< removed from the weights if their squares would overflow or underflow
  Segmenter grouping_;
};

}  // namespace boxwood
