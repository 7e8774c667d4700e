#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "extract/memorization/memorization.hpp"
#include "metrics/record_metrics.hpp"

namespace boxwood {

struct SyntheticHoldoutOptions {
  std::vector<Feature> features;  ///< the columns, with one-hot groups merged
  std::vector<std::vector<std::string>> linked;
  std::optional<double> flag_rate;
  std::uint64_t seed = 0;
};

/// Tests a table for memorization by the model and, if that is detected, supplies synthetic rows to use instead.
class SyntheticHoldout {
 public:
  /// For rows that are assumed to be new to the model.
  SyntheticHoldout() = default;
  SyntheticHoldout(const Model& model, const Dataset& rows, const SyntheticHoldoutOptions& options,
                   const RunContext& context);

  [[nodiscard]] bool is_memorized() const { return memorization_ != Memorization::not_detected; }

  /// `boxwood::choose_decision`, with a flag rate that holds for new rows. `rows` are those of the constructor.
  [[nodiscard]] std::optional<DecisionPolicy> choose_decision(const Model& model, const DecisionOptions& options,
                                                              const Dataset& rows, const RunContext& context) const;

  /// Rows on which the search checks its rules; empty if the real rows are usable.
  [[nodiscard]] std::optional<EvaluationDataset> generate_training_rows(const Model& model,
                                                                        const std::optional<DecisionPolicy>& decision,
                                                                        const Outcome& outcome,
                                                                        const RunContext& context) const;
  /// Independent rows for the reported metrics; empty if the real rows are usable.
  [[nodiscard]] std::optional<SyntheticTestRows> generate_test_rows(const Model& model,
                                                                    const std::optional<DecisionPolicy>& decision,
                                                                    const Outcome& outcome,
                                                                    const RunContext& context) const;

 private:
  enum class Stream : std::uint8_t { search = 1, test, threshold };

  /// Calls `use` with synthetic rows, and again without the rejected ones if the model rejects any.
  template <class Use>
  auto use_synthetic_rows(const Model& model, Stream stream, const RunContext& context, const Use& use) const;

  Memorization memorization_ = Memorization::not_detected;
  std::optional<RowRecombiner> recombiner_;
  std::size_t row_count_ = 0;
};

}  // namespace boxwood
