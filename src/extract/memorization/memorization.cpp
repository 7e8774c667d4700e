#include "extract/memorization/memorization.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "models/accepted_rows.hpp"
#include "models/tree_ensemble.hpp"

namespace boxwood {
namespace {

constexpr std::size_t min_detection_row_count = 40;

/// Means over the real rows, or over the synthetic rows of each real row.
struct ScoreProfile {
  double residual = 0;   ///< the squared distance of the scores from the neighbourhood's mean scores
  double impurity = 0;   ///< Gini impurity of the class probabilities
  double uncertain = 0;  ///< the fraction of rows whose two most probable classes are within 0.3
};

struct MemorizationEvidence {
  ScoreProfile real;
  ScoreProfile synthetic;
  double row_count = 0;
  double residual_z_score = 0;  ///< of the paired difference, real minus synthetic
  double score_variance = 0;
  // Squared errors against the target; all 0 without one.
  double model_loss = 0;
  double neighbourhood_loss = 0;
  double target_variance = 0;
};

std::span<const double> get_row_scores(const Scores& scores, std::size_t row) {
  return std::span(scores.values).subspan(row * scores.width, scores.width);
}

double compute_squared_distance(std::span<const double> lhs, std::span<const double> rhs) {
  double sum = 0;
  for (std::size_t index = 0; index < lhs.size(); ++index) sum += std::pow(lhs[index] - rhs[index], 2);
  return sum;
}

double compute_score_variance(const Scores& scores) {
  const std::size_t row_count = scores.values.size() / scores.width;
  std::vector<double> mean(scores.width);
  for (std::size_t index = 0; index < scores.values.size(); ++index)
    mean[index % scores.width] += scores.values[index] / static_cast<double>(row_count);
  double sum = 0;
  for (std::size_t row = 0; row < row_count; ++row) sum += compute_squared_distance(get_row_scores(scores, row), mean);
  return sum / static_cast<double>(row_count);
}

/// Adds one row with the given weight, and returns its residual.
double add_to_profile(ScoreProfile& profile, std::span<const double> scores, std::span<const double> neighbourhood,
                      double weight) {
  const double residual = compute_squared_distance(scores, neighbourhood);
  profile.residual += weight * residual;
  if (scores.size() < 2) return residual;
  const double highest = std::ranges::max(scores);
  const auto is_close = [&](double score) { return highest - score < 0.3; };
  profile.uncertain += std::ranges::count_if(scores, is_close) > 1 ? weight : 0;
  profile.impurity += weight * (1 - std::inner_product(scores.begin(), scores.end(), scores.begin(), 0.0));
  return residual;
}

/// The target in the layout of the model's scores; empty if there is none.
Scores encode_target(const std::optional<Target>& target, const Outcome& outcome) {
  if (!target || target->outcome.task != outcome.task) return {};
  if (outcome.task == Task::regression) return {1, target->labels};
  const auto is_known = [&](const std::string& name) { return find_class(outcome, name).has_value(); };
  if (std::ranges::none_of(target->outcome.classes, is_known)) return {};
  return make_one_hot_scores(align_labels(*target, outcome), outcome.classes.size());
}

MemorizationEvidence collect_evidence(const Scores& real, const AcceptedScores& synthetic, const Scores& target,
                                      const compact::Neighbours& neighbours) {
  const std::size_t base_count = neighbours.order.size();
  std::vector<RowIndices> generated_rows(base_count);
  for (RowIndex index = 0; index < synthetic.rows.size(); ++index)
    generated_rows[synthetic.rows[index] % base_count].push_back(index);

  MemorizationEvidence evidence;
  double squared_differences = 0;
  std::vector<double> neighbourhood(real.width);
  for (std::size_t row = 0; row < base_count; ++row) {
    std::ranges::fill(neighbourhood, 0);
    double count = 0;
    for (const RowIndex neighbour : neighbours.get_neighbours(row)) {
      for (const RowIndex index : generated_rows[neighbour]) {
        std::ranges::transform(neighbourhood, get_row_scores(synthetic.scores, index), neighbourhood.begin(),
                               std::plus{});
        ++count;
      }
    }
    if (count == 0 || generated_rows[row].empty()) continue;
    for (double& score : neighbourhood) score /= count;

    double difference = add_to_profile(evidence.real, get_row_scores(real, row), neighbourhood, 1);
    const double weight = 1 / static_cast<double>(generated_rows[row].size());
    for (const RowIndex index : generated_rows[row]) {
      difference -=
          weight * add_to_profile(evidence.synthetic, get_row_scores(synthetic.scores, index), neighbourhood, weight);
    }
    squared_differences += difference * difference;
    ++evidence.row_count;
    if (target.width == 0) continue;
    evidence.model_loss += compute_squared_distance(get_row_scores(real, row), get_row_scores(target, row));
    evidence.neighbourhood_loss += compute_squared_distance(neighbourhood, get_row_scores(target, row));
  }
  evidence.residual_z_score = (evidence.real.residual - evidence.synthetic.residual) / std::sqrt(squared_differences);
  evidence.score_variance = evidence.row_count * compute_score_variance(real);
  if (target.width > 0) evidence.target_variance = evidence.row_count * compute_score_variance(target);
  return evidence;
}

// The limits lie between the values that forests and boosted trees give on their training rows and on new rows.
// bench/training_rows.py counts the errors of both kinds.
Memorization classify_evidence(const MemorizationEvidence& evidence, Task task, bool is_tree_model) {
  const ScoreProfile& real = evidence.real;
  const ScoreProfile& synthetic = evidence.synthetic;
  const double residual_ratio = real.residual / synthetic.residual;
  const double z_score = evidence.residual_z_score;
  const bool has_soft_scores = synthetic.impurity > 0;
  const double min_residual_ratio = has_soft_scores ? 2.5 : task == Task::regression && is_tree_model ? 1.25 : 1.7;
  const bool is_outlier = residual_ratio >= min_residual_ratio && z_score >= 3 &&
                          real.residual - synthetic.residual >= 0.03 * evidence.score_variance;
  const bool is_overconfident =
      residual_ratio >= 1 && real.uncertain <= 0.3 * synthetic.uncertain &&
      synthetic.uncertain >= 0.015 * evidence.row_count &&
      synthetic.uncertain - real.uncertain >= 2.5 * std::sqrt(synthetic.uncertain + real.uncertain);
  if (is_outlier || is_overconfident) return Memorization::detected_from_scores;

  if (!(evidence.neighbourhood_loss > 0.1 * evidence.target_variance)) return Memorization::not_detected;
  const double loss_ratio = evidence.model_loss / evidence.neighbourhood_loss;
  // A model that returns only labels has no impurity to compare. On new rows, its z-score tends to be negative.
  if (task == Task::classification && !has_soft_scores) {
    return loss_ratio <= 0.2 && z_score >= 1.5 ? Memorization::detected_from_target : Memorization::not_detected;
  }
  // Where recombination blurs real structure, it raises the impurity and the neighbourhood's loss even for new rows.
  const double impurity_ratio = real.impurity / synthetic.impurity;
  const bool fits_noise = task == Task::regression
                              ? loss_ratio <= 0.2 && z_score >= 1.5 && (is_tree_model || residual_ratio >= 1.4)
                              : loss_ratio <= 0.6 * impurity_ratio * impurity_ratio && impurity_ratio < 0.93 &&
                                    (z_score >= 1 || (evidence.row_count >= 1000 && residual_ratio >= 0.95));
  return fits_noise ? Memorization::detected_from_target : Memorization::not_detected;
}

}  // namespace

Memorization detect_memorization(const Model& model, const RowRecombiner& recombiner, const RunContext& context) {
  const Dataset& real = recombiner.base_rows();
  if (real.rows.row_count < min_detection_row_count) return Memorization::not_detected;
  const Scores real_scores = model.compute_scores(real.rows, context);
  const AcceptedScores synthetic = score_accepted_rows(model, recombiner.generate(1000, 0, context).rows, context);
  const Outcome& outcome = model.schema().outcome;
  const MemorizationEvidence evidence =
      collect_evidence(real_scores, synthetic, encode_target(real.target, outcome), recombiner.neighbours());
  // If the model rejects most synthetic rows, the rest are not representative of new ones.
  if (2 * evidence.row_count < static_cast<double>(real.rows.row_count)) return Memorization::not_detected;
  return classify_evidence(evidence, outcome.task, dynamic_cast<const TreeEnsemble*>(&model) != nullptr);
}

}  // namespace boxwood
