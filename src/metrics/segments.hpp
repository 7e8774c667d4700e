#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "boxwood/rules/evaluator.hpp"
#include "data/grouping.hpp"
#include "metrics/accumulators.hpp"

namespace boxwood {

/// The class whose rate is reported: that of the decision or else, of two classes, the one that is not `otherwise`.
std::optional<std::size_t> find_flagged_class(const RuleSet& rules);

/// One value per row. The model's predictions and the labels may be empty.
struct SegmentPredictions {
  const RulePredictions& rules;
  std::span<const double> model;
  std::span<const double> labels;
  const RowAnnotations& annotations;
};

/// Accumulates a `Segment`.
struct SegmentAccumulator {
  MinAccumulator sort_key;  ///< as in `Part`
  std::size_t row_count = 0;
  std::size_t rows_with_hits = 0;
  std::vector<FractionAccumulator> hits;  ///< per rule, then `otherwise`
  AgreementAccumulator fidelity;
  AgreementAccumulator accuracy;
  FractionAccumulator observed_rate;
  FractionAccumulator model_rate;
  FractionAccumulator rules_rate;
  FractionAccumulator model_recall;
  FractionAccumulator rules_recall;
  FractionAccumulator model_flag_recall;

  static auto members(auto& self) {
    return std::tie(self.sort_key, self.row_count, self.rows_with_hits, self.hits, self.fidelity, self.accuracy,
                    self.observed_rate, self.model_rate, self.rules_rate, self.model_recall, self.rules_recall,
                    self.model_flag_recall);
  }
};

/// The segments of one column.
struct GroupAccumulator {
  std::string column;
  std::vector<ValueHistogram> values;  ///< for its `QuintileSearch`
  std::map<std::string, SegmentAccumulator> segments;
  SegmentAccumulator missing;

  void merge(const GroupAccumulator& next_chunk);
  static auto members(auto& self) { return std::tie(self.column, self.values, self.segments, self.missing); }
};

using GroupAccumulators = std::vector<GroupAccumulator>;

/// Splits rows that are read in chunks into segments. Finding the quintiles of a numeric column may take several
/// passes.
class Segmenter {
 public:
  explicit Segmenter(std::string period) : period_(std::move(period)) {}

  /// Creates the accumulators of a chunk, with its value histograms.
  [[nodiscard]] GroupAccumulators count_values(const Table& groups) const;
  /// If this is true for a chunk, it is true for the merged accumulators, which must then be passed to `refine`.
  [[nodiscard]] bool needs_another_pass(const GroupAccumulators& accumulators) const;
  void refine(const GroupAccumulators& totals);
  /// Completes the accumulators of a chunk that needs no further pass.
  void accumulate(const RuleSet& rules, const SegmentPredictions& predictions, const Table& groups,
                  GroupAccumulators& accumulators) const;

 private:
  [[nodiscard]] QuintileSearch get_search(std::size_t column) const {
    return column < searches_.size() ? searches_[column] : QuintileSearch();
  }

  std::string period_;
  std::vector<QuintileSearch> searches_;
};

std::vector<Segment> make_segments(const GroupAccumulators& accumulators, Task task);

/// The segments of each column of `groups` in turn, as `partition` splits it.
std::vector<Segment> compute_segments(const RuleSet& rules, const SegmentPredictions& predictions, const Table& groups,
                                      const std::string& period);

}  // namespace boxwood
