#include "extract/memorization/synthetic_holdout.hpp"

#include <algorithm>

#include "models/accepted_rows.hpp"

namespace boxwood {
namespace {

/// Enough for a standard error of half a point, and for a flag rate to be met within a tenth of itself.
std::size_t choose_holdout_row_count(std::size_t real_row_count, std::optional<double> flag_rate) {
  const std::size_t count = std::max<std::size_t>(3000, real_row_count / 5);
  if (!flag_rate || !(*flag_rate > 0)) return count;
  return std::max(count, static_cast<std::size_t>(std::min(400 / *flag_rate, 100'000.0)));
}

}  // namespace

SyntheticHoldout::SyntheticHoldout(const Model& model, const Dataset& rows, const SyntheticHoldoutOptions& options,
                                   const RunContext& context)
    : row_count_(choose_holdout_row_count(rows.rows.row_count, options.flag_rate)) {
  const auto make_recombiner = [&](std::size_t max_row_count) {
    recombiner_.emplace(rows, options.features, options.linked, max_row_count, options.seed, context);
    if (model.is_black_box()) recombiner_->restrict_to_domain();
  };
  make_recombiner(memorization_sample_size);
  memorization_ = detect_memorization(model, *recombiner_, context);
  if (is_memorized() && rows.rows.row_count > memorization_sample_size) make_recombiner(row_count_);
}

template <class Use>
auto SyntheticHoldout::use_synthetic_rows(const Model& model, Stream stream, const RunContext& context,
                                          const Use& use) const {
  const Dataset rows = recombiner_->generate(stream == Stream::search ? row_count_ / 2 : row_count_,
                                             static_cast<std::uint64_t>(stream), context);
  try {
    return use(rows);
  } catch (const RejectedRowsError&) {
    return use(rows.take(predict_accepted_rows(model, rows.rows, context).rows, context));
  }
}

std::optional<DecisionPolicy> SyntheticHoldout::choose_decision(const Model& model, const DecisionOptions& options,
                                                                const Dataset& rows, const RunContext& context) const {
  const auto choose = [&](const Dataset& dataset) {
    return boxwood::choose_decision(model, options, dataset.rows, dataset.weights, context);
  };
  if (!options.flag_rate || memorization_ != Memorization::detected_from_scores) return choose(rows);
  return use_synthetic_rows(model, Stream::threshold, context, choose);
}

std::optional<EvaluationDataset> SyntheticHoldout::generate_training_rows(const Model& model,
                                                                          const std::optional<DecisionPolicy>& decision,
                                                                          const Outcome& outcome,
                                                                          const RunContext& context) const {
  if (memorization_ != Memorization::detected_from_scores) return std::nullopt;
  return use_synthetic_rows(model, Stream::search, context, [&](const Dataset& rows) {
    return make_evaluation_dataset(rows, &model, decision, outcome, context);
  });
}

std::optional<SyntheticTestRows> SyntheticHoldout::generate_test_rows(const Model& model,
                                                                      const std::optional<DecisionPolicy>& decision,
                                                                      const Outcome& outcome,
                                                                      const RunContext& context) const {
  if (!is_memorized()) return std::nullopt;
  return SyntheticTestRows{
      use_synthetic_rows(
          model, Stream::test, context,
          [&](const Dataset& rows) { return make_evaluation_dataset(rows, &model, decision, outcome, context); }),
      make_evaluation_dataset(recombiner_->base_rows(), nullptr, decision, outcome, context)};
}

}  // namespace boxwood
