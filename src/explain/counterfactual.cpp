#include "explain/counterfactual.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "explain/ranking.hpp"
#include "models/accepted_rows.hpp"

namespace boxwood::local {
namespace {

constexpr std::size_t max_single_values = 256;
constexpr std::size_t values_per_step = 12;
constexpr std::size_t max_steps = 12;
constexpr std::size_t nearest_row_count = 256;
constexpr std::size_t max_shrink_starts = 12;
constexpr std::size_t max_batch_cells = 8'000'000;

using Change = Counterfactual::Change;
using proof::ClaimLiteral;

struct ChangeCandidate {
  std::vector<Change> changes;
  double cost = 0;
};

/// At most `count` of the values, evenly spread, with the first and the last.
std::vector<double> sample_evenly(std::span<const double> values, std::size_t count) {
  if (values.size() <= count) return {values.begin(), values.end()};
  std::vector<double> sampled(count);
  for (std::size_t index = 0; index < count; ++index)
    sampled[index] = values[index * (values.size() - 1) / (count - 1)];
  return sampled;
}

}  // namespace

/// The search for one row: it collects changes that satisfy the target, and then shrinks the cheapest of them.
class CounterfactualSearch::RowSearch {
 public:
  RowSearch(const CounterfactualSearch& search, std::span<const double> row, const ClaimLiteral& target,
            const RunContext& context)
      : search_(search), row_(row), target_(target), context_(context), allowed_(row.size()) {
    for (std::size_t feature = 0; feature < row.size(); ++feature) {
      std::ranges::copy_if(search.values_[feature], std::back_inserter(allowed_[feature]),
                           [&](double value) { return is_allowed(feature, value); });
    }
    const ChangeCandidate unchanged;
    if (search.domain_.contains(make_table({&unchanged, 1}), 0)) domain_ = search.domain_;
  }

  std::optional<Counterfactual> find_best() {
    collect_valid({ChangeCandidate{}});
    if (valid_candidates_.empty()) {
      collect_valid(make_single_changes({}, max_single_values));
      try_nearest_rows();
      run_hill_climbing();
    }
    if (valid_candidates_.empty()) return std::nullopt;
    std::ranges::stable_sort(valid_candidates_, {}, &ChangeCandidate::cost);
    shrink_candidates(select_distinct_starts());
    ChangeCandidate best = std::ranges::min(valid_candidates_, {}, &ChangeCandidate::cost);
    const Table changed = make_table({&best, 1});
    const double prediction = search_.model_.predict(changed, context_)[0];
    if (!target_.is_satisfied_by(prediction)) return std::nullopt;
    std::ranges::stable_sort(best.changes, std::greater{}, [&](const Change& change) { return compute_cost(change); });
    const std::vector<double> scores = proof::compute_decision_scores(search_.model_, changed, context_);
    return Counterfactual{std::move(best.changes), prediction,
                          scores.empty() ? std::nullopt : std::optional(scores[0])};
  }

 private:
  [[nodiscard]] bool is_ordered(std::size_t feature) const {
    return is_ordinal(search_.rows_.features[feature]) && std::isfinite(row_[feature]);
  }

  [[nodiscard]] bool is_allowed(std::size_t feature, double value) const {
    const ChangeConstraint constraint = search_.constraints_[feature];
    if (constraint == ChangeConstraint::fixed || !std::isfinite(value) || value == row_[feature]) return false;
    return constraint == ChangeConstraint::free ||
           (constraint == ChangeConstraint::only_up ? value > row_[feature] : value < row_[feature]);
  }

  [[nodiscard]] double compute_cost(const Change& change) const {
    const std::size_t feature = change.feature;
    return 1 +
           (is_ordered(feature) ? std::abs(change.value - row_[feature]) / search_.standard_deviations_[feature] : 1);
  }

  /// The row's own value undoes a change.
  [[nodiscard]] ChangeCandidate apply_change(ChangeCandidate candidate, std::size_t feature, double value) const {
    std::erase_if(candidate.changes, [&](const Change& change) { return change.feature == feature; });
    if (is_allowed(feature, value)) candidate.changes.push_back({feature, value});
    candidate.cost = 0;
    for (const Change& change : candidate.changes) candidate.cost += compute_cost(change);
    return candidate;
  }

  [[nodiscard]] Table make_table(std::span<const ChangeCandidate> candidates) const {
    std::vector<std::vector<double>> columns;
    columns.reserve(row_.size());
    for (const double value : row_) columns.emplace_back(candidates.size(), value);
    for (std::size_t index = 0; index < candidates.size(); ++index) {
      for (const Change& change : candidates[index].changes) columns[change.feature][index] = change.value;
    }
    Table table{.named = search_.rows_.named, .source = "the changed rows"};
    for (std::size_t index = 0; index < columns.size(); ++index)
      table.add(search_.rows_.features[index], Column(std::move(columns[index])));
    return table;
  }

  /// Calls `callback(first, table)` for batches of the trials.
  template <class Callback>
  void for_each_batch(std::span<const ChangeCandidate> candidates, const Callback& callback) const {
    const std::size_t batch_size = 1 + (max_batch_cells / row_.size());
    for (std::size_t first = 0; first < candidates.size(); first += batch_size)
      callback(first, make_table(candidates.subspan(first, std::min(batch_size, candidates.size() - first))));
  }

  [[nodiscard]] std::vector<bool> evaluate_candidates(std::span<const ChangeCandidate> candidates) const {
    std::vector<bool> is_valid;
    for_each_batch(candidates, [&](std::size_t /*first*/, const Table& table) {
      for (const double prediction : predict_in_domain(search_.model_, domain_, table, context_))
        is_valid.push_back(!std::isnan(prediction) && target_.is_satisfied_by(prediction));
    });
    return is_valid;
  }

  bool collect_valid(const std::vector<ChangeCandidate>& candidates) {
    const std::vector<bool> is_valid = evaluate_candidates(candidates);
    for (std::size_t index = 0; index < candidates.size(); ++index) {
      if (is_valid[index]) valid_candidates_.push_back(candidates[index]);
    }
    return std::ranges::count(is_valid, true) > 0;
  }

  [[nodiscard]] std::vector<ChangeCandidate> make_single_changes(const ChangeCandidate& base,
                                                                 std::size_t per_feature) const {
    std::vector<ChangeCandidate> candidates;
    for (std::size_t feature = 0; feature < row_.size(); ++feature) {
      const std::span<const double> values = allowed_[feature];
      const bool nominal = !is_ordinal(search_.rows_.features[feature]);
      for (const double value : sample_evenly(nominal ? values.first(std::min(values.size(), 4 * per_feature)) : values,
                                              (nominal ? 4 : 1) * per_feature))
        candidates.push_back(apply_change(base, feature, value));
    }
    return candidates;
  }

  /// Copies the allowed values from the nearest real rows whose prediction satisfies the target.
  void try_nearest_rows() {
    const Table& rows = search_.rows_;
    std::vector<std::pair<double, std::size_t>> nearest;
    for (std::size_t index = 0; index < rows.row_count; ++index) {
      if (!target_.is_satisfied_by(search_.predictions_[index])) continue;
      double cost = 0;
      for (std::size_t feature = 0; feature < row_.size(); ++feature) {
        const double value = rows.columns[feature][index];
        if (std::isfinite(value) && value != row_[feature]) cost += compute_cost({feature, value});
      }
      nearest.emplace_back(cost, index);
    }
    std::ranges::sort(nearest);
    std::vector<ChangeCandidate> candidates(std::min(nearest.size(), nearest_row_count));
    for (std::size_t index = 0; index < candidates.size(); ++index) {
      for (std::size_t feature = 0; feature < row_.size(); ++feature) {
        const double value = rows.columns[feature][nearest[index].second];
        if (is_allowed(feature, value))
          candidates[index].cost += compute_cost(candidates[index].changes.emplace_back(Change{feature, value}));
      }
    }
    collect_valid(candidates);
  }

  /// Increases as the scores get closer to satisfying `score_target`.
  [[nodiscard]] static double compute_progress(const ClaimLiteral& score_target, std::span<const double> scores) {
    const Claim& claim = score_target.claim;
    const double score = scores[static_cast<std::size_t>(claim.prediction)];
    const double probability = std::clamp(score, 1e-9, 1 - 1e-9);
    const double margin = claim.kind == Claim::Kind::between
                              ? std::min(score - claim.low, claim.high - score)
                              : std::log(probability / (1 - probability)) + (8 * probability);
    return score_target.is_negated ? -margin : margin;
  }

  /// Repeatedly applies the change with the highest gain per cost.
  void run_hill_climbing() {
    // Thresholded predictions have no gradient to follow, but the underlying scores do.
    const Model& scorer = proof::get_scoring_model(search_.model_);
    ClaimLiteral score_target = proof::to_score_claim(search_.model_, target_.claim);
    score_target.is_negated = score_target.is_negated != target_.is_negated;
    ChangeCandidate current;
    for (std::size_t step = 0; step < max_steps; ++step) {
      std::vector<ChangeCandidate> candidates = make_single_changes(current, values_per_step);
      if (step > 0 && collect_valid(candidates)) return;
      candidates.push_back(current);
      std::vector<double> progress(candidates.size(), -infinity);
      for_each_batch(candidates, [&](std::size_t first, const Table& table) {
        const RowIndices contained = domain_.find_contained_rows(table);
        const auto [accepted, scores] = score_accepted_rows(scorer, table.take(contained, context_), context_);
        for (std::size_t index = 0; index < accepted.size(); ++index) {
          progress[first + contained[accepted[index]]] =
              compute_progress(score_target, std::span(scores.values).subspan(index * scores.width, scores.width));
        }
      });
      if (progress.back() == -infinity) return;
      const auto compute_gain_per_cost = [&](RowIndex index) {
        return (progress[index] - progress.back()) / std::max(candidates[index].cost - current.cost, 0.5);
      };
      const RowIndex best = std::ranges::max(make_row_indices(candidates.size()), {}, compute_gain_per_cost);
      if (!(compute_gain_per_cost(best) > 0)) return;
      current = candidates[best];
    }
  }

  /// The cheapest change to each set of features.
  [[nodiscard]] std::vector<ChangeCandidate> select_distinct_starts() const {
    std::vector<ChangeCandidate> starts;
    for (const ChangeCandidate& candidate : valid_candidates_) {
      const auto has_same_features = [&](const ChangeCandidate& other) {
        return std::ranges::is_permutation(candidate.changes, other.changes, {}, &Change::feature, &Change::feature);
      };
      if (starts.size() < max_shrink_starts && std::ranges::none_of(starts, has_same_features))
        starts.push_back(candidate);
    }
    return starts;
  }

  void add_cheaper_candidates(const ChangeCandidate& candidate, std::vector<ChangeCandidate>& candidates) const {
    for (const auto& [feature, value] : candidate.changes) {
      candidates.push_back(apply_change(candidate, feature, row_[feature]));
      if (!is_ordered(feature)) continue;
      const std::vector<double>& values = allowed_[feature];
      const std::span<const double> between(std::ranges::upper_bound(values, std::min(value, row_[feature])),
                                            std::ranges::lower_bound(values, std::max(value, row_[feature])));
      // The steps shorten towards the current value, so that the last round tries the adjacent value.
      for (std::size_t distance = 1; distance <= between.size(); distance += 1 + (distance / 2))
        candidates.push_back(apply_change(candidate, feature,
                                          between[value > row_[feature] ? between.size() - distance : distance - 1]));
    }
  }

  /// Shrinks all candidates in lockstep, each by its best step, so that the model is called once per round.
  void shrink_candidates(std::vector<ChangeCandidate> active) {
    while (!active.empty()) {
      context_.check_cancelled();
      std::vector<ChangeCandidate> candidates;
      std::vector<std::size_t> ends;
      for (const ChangeCandidate& candidate : active) {
        add_cheaper_candidates(candidate, candidates);
        ends.push_back(candidates.size());
      }
      const std::vector<bool> is_valid = evaluate_candidates(candidates);
      std::vector<ChangeCandidate> improved;
      for (std::size_t start = 0, index = 0; start < active.size(); ++start) {
        const ChangeCandidate* best = &active[start];
        for (; index < ends[start]; ++index)
          best = is_valid[index] && candidates[index].cost < best->cost ? &candidates[index] : best;
        (best == &active[start] ? valid_candidates_ : improved).push_back(*best);
      }
      active = std::move(improved);
    }
  }

  const CounterfactualSearch& search_;
  std::span<const double> row_;
  const ClaimLiteral& target_;
  const RunContext& context_;
  std::vector<std::vector<double>> allowed_;
  RowDomain domain_;  // without constraints if the row itself violates one
  std::vector<ChangeCandidate> valid_candidates_;
};

CounterfactualSearch::CounterfactualSearch(const Model& model, Table rows, std::vector<double> predictions,
                                           std::vector<ChangeConstraint> constraints)
    : model_(model),
      rows_(std::move(rows)),
      domain_(RowDomain::infer_domain(model, rows_)),
      predictions_(std::move(predictions)),
      constraints_(std::move(constraints)) {
  const std::optional<std::vector<FeatureUsage>> uses = model.get_feature_usage();
  for (std::size_t feature = 0; feature < constraints_.size(); ++feature) {
    if (uses && !(*uses)[feature].used) constraints_[feature] = ChangeConstraint::fixed;
    std::vector<double>& values = values_.emplace_back();
    std::ranges::copy_if(rows_.columns[feature].values(), std::back_inserter(values),
                         [](double value) { return std::isfinite(value); });
    std::ranges::sort(values);
    const double count = std::max(1.0, static_cast<double>(values.size()));
    const double mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
    double sum_of_squares = 0;
    std::vector<std::size_t> level_counts(is_ordinal(rows_.features[feature]) ? 0
                                                                              : rows_.features[feature].levels.size());
    for (const double value : values) {
      sum_of_squares += (value - mean) * (value - mean);
      if (!level_counts.empty()) ++level_counts[static_cast<std::size_t>(value)];
    }
    standard_deviations_.push_back(
        sum_of_squares > 0 && std::isfinite(sum_of_squares) ? std::sqrt(sum_of_squares / count) : 1);
    values.erase(std::ranges::unique(values).begin(), values.end());
    if (!level_counts.empty())
      std::ranges::stable_sort(values, std::greater{},
                               [&](double code) { return level_counts[static_cast<std::size_t>(code)]; });
  }
}

std::optional<Counterfactual> CounterfactualSearch::find(std::span<const double> row, const ClaimLiteral& target,
                                                         const RunContext& context) const {
  return RowSearch(*this, row, target, context).find_best();
}

}  // namespace boxwood::local
