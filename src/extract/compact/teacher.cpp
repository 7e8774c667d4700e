#include "extract/compact/teacher.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "boxwood/learn/learners.hpp"
#include "extract/compact/feature_probe.hpp"
#include "extract/compact/rejections.hpp"
#include "models/accepted_rows.hpp"
#include "rules/matching.hpp"

namespace boxwood::compact {
namespace {

constexpr std::size_t max_sample_bytes = 900'000'000;
constexpr std::size_t max_synthetic_rows = 2'000'000;
/// Beyond this ratio, the search only fits the row generator's distribution.
constexpr std::size_t max_synthetic_per_real_row = 128;
constexpr std::size_t max_rejection_diagnoses = 8;
constexpr std::size_t min_validation_rows = 3072;
constexpr std::size_t min_rows_to_find_boundaries = 32768;

/// A black box exposes no thresholds, and quantiles miss those in the tails. A tree fitted to its predictions finds
/// them.
std::vector<FeatureUsage> find_boundaries(const Outcome& outcome, Table rows, std::vector<double> predictions,
                                          const std::vector<bool>& used, std::uint64_t seed,
                                          const RunContext& context) {
  std::vector<FeatureUsage> uses(used.size());
  Table used_columns;
  std::vector<std::size_t> positions;
  for (std::size_t index = 0; index < used.size(); ++index) {
    uses[index].used = used[index];
    if (!used[index]) continue;
    used_columns.add(std::move(rows.features[index]), rows.columns[index]);
    positions.push_back(index);
  }
  if (std::ranges::all_of(used_columns.features, &Feature::is_nominal)) return uses;
  if (outcome.task == Task::classification) std::ranges::replace(predictions, -1.0, 0.0);
  const ModelPtr tree = make_learner("tree", {{"max_leaf_nodes", 128}})
                            ->fit(used_columns, {outcome, std::move(predictions)}, seed, context);
  std::vector<FeatureUsage> found = tree->get_feature_usage().value();
  for (std::size_t index = 0; index < positions.size(); ++index)
    uses[positions[index]].cuts = std::move(found[index].cuts);
  return uses;
}

}  // namespace

Teacher::Teacher(const Model& model, const Table& real, std::span<const double> predictions,
                 const ResolvedConstraints& constraints, std::size_t initial_row_count, std::uint64_t seed,
                 const RunContext& context)
    : model_(model), context_(context) {
  const Outcome& outcome = model.schema().outcome;
  std::optional<std::vector<FeatureUsage>> uses = model.get_feature_usage();
  const bool is_black_box = !uses;
  std::vector<bool> used;
  if (is_black_box) used = probe_features(model, real, predictions, seed, context);
  if (!is_black_box) std::ranges::transform(*uses, std::back_inserter(used), &FeatureUsage::used);

  ResolvedConstraints generator_constraints = constraints;
  generator_constraints.accepts_any_number = !is_black_box;
  generator_.emplace(real, predictions, outcome.task, used, seed, context, generator_constraints);
  const std::size_t max_row_count = max_sample_bytes / (24 * real.columns.size());
  const Batch first = generate_batch(
      std::min(std::max(initial_row_count, is_black_box ? min_rows_to_find_boundaries : 0), max_row_count));
  validation_ = generate_batch(std::min(min_validation_rows, max_row_count));
  if (is_black_box) uses = find_boundaries(outcome, first.rows.table, first.predictions, used, seed, context);
  sample_.emplace(choose_bins(real, *uses, is_black_box, context, constraints), outcome, real, predictions, context,
                  constraints);
  sample_->add_synthetic_rows(first.rows.table, first.predictions, first.rows.weights, context);
}

Teacher::Batch Teacher::generate_batch(std::size_t count) {
  context_.report_progress("predicting " + format_count(count, "synthetic row"));
  while (true) {
    const Deadline clock;
    SyntheticRows rows = generator_->generate(count, context_);
    bool can_drop_rows = false;
    try {
      std::vector<double> predictions = model_.predict(rows.table, context_);
      seconds_per_row_ = clock.elapsed_seconds() / static_cast<double>(count);
      return {std::move(rows), std::move(predictions)};
    } catch (const RejectedRowsError& error) {
      if (are_all_pinned_) throw;  // these are real rows
      can_drop_rows = !error.rows().empty() && 2 * error.rows().size() <= count;
    }
    if (!can_drop_rows && diagnosis_count_++ < max_rejection_diagnoses) {
      if (const auto column = find_rejected_column(model_, generator_->real_rows(), rows, context_)) {
        generator_->pin_column(*column);
        continue;
      }
    }
    AcceptedPredictions accepted = predict_accepted_rows(model_, rows.table, context_);
    seconds_per_row_ = clock.elapsed_seconds() / static_cast<double>(count);
    if (4 * accepted.rows.size() >= count) {
      return {{rows.table.take(accepted.rows, context_), gather(rows.weights, accepted.rows),
               gather(rows.bases, accepted.rows)},
              std::move(accepted.predictions)};
    }
    context_.log_notice("the model rejects most synthetic rows, so the rules are fitted on real rows only");
    for (std::size_t column = 0; column < rows.table.columns.size(); ++column) generator_->pin_column(column);
    are_all_pinned_ = true;
  }
}

bool Teacher::grow_sample(std::size_t count, const Deadline& deadline) {
  const std::size_t synthetic_count = sample_->size() - sample_->real_row_count();
  const std::size_t max_useful_count =
      std::clamp<std::size_t>(max_synthetic_per_real_row * sample_->real_row_count(), 65536, max_synthetic_rows);
  count = std::min({count, max_useful_count, max_sample_bytes / sample_->bytes_per_row()});
  const double max_count_in_time =
      static_cast<double>(synthetic_count) + (std::max(deadline.remaining_seconds(), 0.0) / 2 / seconds_per_row_);
  if (max_count_in_time < static_cast<double>(count)) count = static_cast<std::size_t>(max_count_in_time);
  if (count <= synthetic_count + (synthetic_count / 8)) return false;
  const Batch batch = generate_batch(count - synthetic_count);
  sample_->add_synthetic_rows(batch.rows.table, batch.predictions, batch.rows.weights, context_);
  if (count / 32 > validation_.predictions.size()) validation_ = generate_batch(count / 12);
  return true;
}

double Teacher::compute_validation_error(std::span<const Rule> rules) const {
  const std::vector<std::uint32_t> deciding =
      find_first_matches(rules.first(rules.size() - 1), validation_.rows.table, context_);
  double error_sum = 0;
  double weight_sum = 0;
  for (std::size_t row = 0; row < deciding.size(); ++row) {
    const double residual = (rules[deciding[row]].prediction - validation_.predictions[row]) / sample_->scale();
    const double weight = validation_.rows.weights[row] * sample_->get_class_weight(validation_.predictions[row]);
    error_sum += weight * (sample_->is_regression() ? residual * residual : static_cast<double>(residual != 0));
    weight_sum += weight;
  }
  return error_sum / weight_sum;
}

}  // namespace boxwood::compact
