#include "extract/compact/box_search.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/cpu.hpp"
#include "base/text.hpp"
#include "extract/compact/box_growth.hpp"
#include "extract/compact/row_gain.hpp"

namespace boxwood::compact {

BoxSearch::BoxSearch(const BinnedSample& sample, Objective objective, float otherwise, bool otherwise_is_fixed,
                     std::uint64_t seed, const Deadline& deadline, const RunContext& context)
    : list_(sample, otherwise),
      objective_(objective),
      otherwise_is_fixed_(otherwise_is_fixed),
      random_(seed),
      deadline_(&deadline),
      context_(&context) {}

double BoxSearch::compute_cost() const {
  const BinnedSample& sample = list_.sample();
  std::vector<double> partial_costs(list_.size() + 1);
  context_->parallel_for(partial_costs.size(), [&](std::size_t index) {
    const BoxId id = index == 0 ? otherwise_id : list_.order()[index - 1];
    const Box& box = list_.box(id);
    const RowGain row_gain(list_, objective_, box, id);
    const Bitset rows = index == 0 ? list_.mispredicted_rows() : sample.compute_cover(box);
    double partial_cost = index == 0 ? 0 : objective_.compute_penalty(box, sample.features());
    dispatch_simd([&] {
      for_each_set_bit(rows, [&](std::size_t row) {
        const auto [label, weight] = sample.labels()[row];
        partial_cost +=
            weight * (index == 0 ? row_gain.compute_loss(label, list_.box(list_.covering_boxes()[row].first).prediction)
                                 : row_gain.compute_impurity_penalty(row_gain.compute_loss(label, box.prediction)));
      });
    });
    partial_costs[index] = partial_cost;
  });
  return std::accumulate(partial_costs.begin(), partial_costs.end(), 0.0);
}

double BoxSearch::compute_gain(const Box& box, BoxId existing_id, const Bitset& rows) const {
  const RowGain row_gain(list_, objective_, box, existing_id);
  return dispatch_simd([&] { return row_gain.sum_over(rows); }) -
         objective_.compute_penalty(box, list_.sample().features());
}

// The boxes of a batch do not see each other's changes, so a short list takes few at a time.
std::size_t BoxSearch::batch_size() const { return std::clamp<std::size_t>(2 * (list_.size() / 12), 2, 32); }

bool BoxSearch::overlaps_recent(const Box& box) const {
  return std::ranges::any_of(recent_changes_, [&](const Box& other) {
    return count_disjoint_features(box, other, list_.sample().features()) == 0;
  });
}

void BoxSearch::record_change(const Box& box) {
  recent_changes_.push_back(box);
  is_refined_.resize(list_.id_count());
  for (const BoxId id : list_.order()) {
    if (is_refined_[id] && count_disjoint_features(box, list_.box(id), list_.sample().features()) < 2)
      is_refined_[id] = false;
  }
}

void BoxSearch::remove(BoxId id) {
  record_change(list_.box(id));
  list_.remove(id, list_.sample().compute_cover(list_.box(id)));
}

void BoxSearch::cover_new_rows() {
  list_.cover_new_rows(*context_);
  is_refined_.assign(list_.id_count(), false);
}

std::size_t BoxSearch::add_boxes(std::size_t max_count) {
  // Without the cap, each box of a long list would cost more tries than the last.
  const std::size_t max_failed_attempts = std::min<std::size_t>(3 + (list_.size() / 4), 128);
  std::size_t added = 0;
  for (std::size_t failures = 0; failures < max_failed_attempts && added < max_count && !deadline_->is_expired();) {
    const Bitset correctable = find_correctable_rows(list_, objective_);
    if (std::ranges::all_of(correctable, [](Word word) { return word == 0; })) break;
    list_.renumber_priorities();
    const std::uint64_t seed = random_.next();
    std::vector<BoxCandidate> candidates(std::max<std::size_t>(batch_size(), 3));
    context_->parallel_for(candidates.size(), [&](std::size_t index) {
      Random random = Random::for_task(seed, index);
      Box box = grow_box(list_, objective_, correctable, random);
      if (!box.conditions.empty()) candidates[index] = refine_box(list_, objective_, std::move(box), no_box);
    });
    std::ranges::stable_sort(candidates, std::greater{}, &BoxCandidate::gain);
    failures += candidates.size();
    recent_changes_.clear();
    for (BoxCandidate& candidate : candidates) {
      if (candidate.gain <= 0 || added == max_count) break;
      if (candidate.box.conditions.empty()) continue;
      if (overlaps_recent(candidate.box) && compute_gain(candidate.box, no_box, candidate.rows) < 0.8 * candidate.gain)
        continue;
      const BoxId id = list_.insert(std::move(candidate.box), candidate.rows);
      record_change(list_.box(id));
      is_refined_[id] = recent_changes_.size() == 1;
      ++added;
      failures = 0;
    }
  }
  return added;
}

void BoxSearch::refit_batch(std::span<const BoxId> ids, bool regrow) {
  list_.renumber_priorities();
  const std::uint64_t seed = random_.next();
  std::vector<BoxCandidate> refitted(ids.size());
  std::vector<Bitset> old_rows(ids.size());
  context_->parallel_for(ids.size(), [&](std::size_t index) {
    const BoxId id = ids[index];
    const Box& box = list_.box(id);
    BoxCandidate& best = refitted[index];
    if (is_refined_[id]) {
      best = {box, list_.sample().compute_cover(box)};
      best.gain = compute_gain(box, id, best.rows);
    } else {
      best = refine_box(list_, objective_, box, id);
    }
    old_rows[index] = best.box.conditions == box.conditions ? best.rows : list_.sample().compute_cover(box);
    if (!regrow) return;
    Random random = Random::for_task(seed, index);
    Box grown = regrow_box(list_, objective_, id, old_rows[index], random);
    if (grown.conditions.empty() || grown.conditions == box.conditions) return;
    BoxCandidate alternative = refine_box(list_, objective_, std::move(grown), id);
    if (alternative.gain > best.gain + (objective_.penalty * 1e-3) && !alternative.box.conditions.empty())
      best = std::move(alternative);
  });

  recent_changes_.clear();
  for (const BoxId id : ids) is_refined_[id] = true;
  for (std::size_t index = 0; index < ids.size(); ++index) {
    const BoxId id = ids[index];
    BoxCandidate& best = refitted[index];
    const Box old = list_.box(id);
    if (best.box == old && best.gain > 0) continue;
    const bool stale = overlaps_recent(old) || overlaps_recent(best.box);
    if (stale) {
      best.gain = compute_gain(best.box, id, best.rows);
      const double old_gain = compute_gain(old, id, old_rows[index]);
      if (old_gain > 0 && old_gain >= best.gain) continue;
    }
    record_change(old);
    // A box without conditions would duplicate `otherwise`.
    if (best.gain <= 0 || best.box.conditions.empty()) {
      list_.remove(id, old_rows[index]);
      continue;
    }
    record_change(best.box);
    list_.replace(id, old_rows[index], std::move(best.box), best.rows);
    is_refined_[id] = !stale;
  }
}

void BoxSearch::set_otherwise(float prediction) {
  list_.set_otherwise(prediction);
  for (const BoxId id : std::vector(list_.order())) {
    const Box& box = list_.box(id);
    if ((!objective_.allows_exceptions && box.prediction == prediction) || list_.violates_monotonicity(box)) remove(id);
  }
}

void BoxSearch::refit_otherwise() {
  if (otherwise_is_fixed_) return;
  const BinnedSample& sample = list_.sample();
  std::vector<double> class_weights(sample.class_count());
  double weight_sum = 0;
  double label_sum = 0;
  for (std::size_t row = 0; row < sample.size(); ++row) {
    if (list_.covering_boxes()[row].first != otherwise_id) continue;
    const auto [label, weight] = sample.labels()[row];
    weight_sum += weight;
    label_sum += static_cast<double>(weight) * label;
    if (!sample.is_regression() && label >= 0) class_weights[static_cast<std::size_t>(label)] += weight;
  }
  if (weight_sum == 0) return;
  const auto best = static_cast<float>(
      sample.is_regression() ? label_sum / weight_sum
                             : static_cast<double>(std::ranges::max_element(class_weights) - class_weights.begin()));
  const float change = best - list_.box(otherwise_id).prediction;
  if (change == 0) return;
  set_otherwise(best);
  if (!sample.is_regression() || weight_sum * change * change > objective_.penalty / 16)
    is_refined_.assign(list_.id_count(), false);
}

void BoxSearch::sweep(bool regrow) {
  if (deadline_->is_expired()) return;
  refit_otherwise();
  std::vector<BoxId> pending = list_.order();
  random_.shuffle(pending);
  while (!pending.empty() && !deadline_->is_expired()) {
    std::vector<BoxId> batch;
    for (; !pending.empty() && batch.size() < batch_size(); pending.pop_back()) {
      if (regrow || !is_refined_[pending.back()]) batch.push_back(pending.back());
    }
    refit_batch(batch, regrow);
    context_->report_progress("searching, with " + format_count(list_.size(), "rule") + " so far");
  }
}

void BoxSearch::optimize_at_penalty(double penalty, std::size_t max_boxes) {
  objective_.penalty = penalty;
  is_refined_.assign(list_.id_count(), false);
  sweep(false);
  for (int round = 0; round < 6 && list_.size() < max_boxes; ++round) {
    const std::size_t added = add_boxes(std::min(max_boxes - list_.size(), 4 + (list_.size() / 2)));
    sweep(false);
    if (added <= list_.size() / 6) break;
  }
}

void BoxSearch::prune_to(std::size_t max_boxes) {
  while (list_.size() > max_boxes) {
    std::vector<std::pair<double, BoxId>> ranked(list_.size());
    context_->parallel_for(ranked.size(), [&](std::size_t index) {
      const BoxId id = list_.order()[index];
      ranked[index] = {compute_gain(list_.box(id), id, list_.sample().compute_cover(list_.box(id))), id};
    });
    std::ranges::sort(ranked);
    const std::size_t excess = list_.size() - max_boxes;
    // Each round ends in a sweep. In a long list few of the boxes dropped are near each other, so it takes more at
    // once.
    const std::size_t min_removal_count = 1 + (list_.size() / (list_.size() > long_list_threshold ? 8 : 25));
    const std::size_t target_size = list_.size() - std::min(excess, std::max(min_removal_count, excess / 3));
    recent_changes_.clear();
    for (const auto& [gain, id] : ranked) {
      if (list_.size() == target_size) break;
      // Of two redundant boxes, each has a low gain only while the other remains.
      const bool stale = overlaps_recent(list_.box(id));
      if (!stale || compute_gain(list_.box(id), id, list_.sample().compute_cover(list_.box(id))) <=
                        (1.5 * gain) + objective_.penalty)
        remove(id);
    }
    sweep(false);
  }
}

void BoxSearch::try_another_otherwise(std::size_t max_boxes) {
  if (otherwise_is_fixed_ || list_.size() == 0 || deadline_->is_expired()) return;
  std::vector<double> decided_weights(list_.id_count());
  for (std::size_t row = 0; row < list_.covering_boxes().size(); ++row)
    decided_weights[list_.covering_boxes()[row].first] += list_.sample().labels()[row].weight;
  const BoxId heaviest = std::ranges::max(list_.order(), {}, [&](BoxId id) { return decided_weights[id]; });
  BoxSearch trial = *this;
  trial.remove(heaviest);
  trial.set_otherwise(list_.box(heaviest).prediction);
  trial.otherwise_is_fixed_ = true;
  trial.optimize_at_penalty(objective_.penalty, max_boxes);
  trial.otherwise_is_fixed_ = false;
  trial.sweep(false);
  if (trial.compute_cost() < compute_cost()) *this = std::move(trial);
}

void BoxSearch::try_purer_boxes(std::size_t max_boxes) {
  if (objective_.allows_exceptions || list_.size() == 0 || list_.size() >= max_boxes || deadline_->is_expired()) return;
  // If false negatives and false positives are about equal, the cause is a noisy boundary, not an enclosed region.
  double error_weight = 0;
  double false_cover_weight = 0;
  for_each_set_bit(list_.mispredicted_rows(), [&](std::size_t row) {
    const auto [label, weight] = list_.sample().labels()[row];
    error_weight += weight;
    false_cover_weight += label == list_.box(otherwise_id).prediction ? weight : 0;
  });
  if (false_cover_weight <= std::max(0.75 * error_weight, objective_.penalty)) return;
  BoxSearch trial = *this;
  trial.objective_.impurity_penalty = 16;
  trial.is_refined_.assign(list_.id_count(), false);
  trial.sweep(false);
  trial.add_boxes(std::min(max_boxes - trial.list_.size(), 4 + (list_.size() / 2)));
  trial.objective_ = objective_;
  trial.is_refined_.assign(trial.list_.id_count(), false);
  trial.sweep(false);
  if (trial.compute_cost() < compute_cost()) *this = std::move(trial);
}

// In regression, part of a new box's gain comes from refitting the other predictions, which shows only after it is
// inserted. So boxes are inserted at half the penalty, and kept if they then justify the full penalty.
void BoxSearch::grow_at_half_penalty() {
  const double penalty = std::exchange(objective_.penalty, objective_.penalty / 2);
  add_boxes(4 + (list_.size() / 3));
  sweep(true);
  objective_.penalty = penalty;
  is_refined_.assign(list_.id_count(), false);
  sweep(false);
}

void BoxSearch::perturb_and_reoptimize(std::size_t max_boxes) {
  if (list_.size() == 0 || deadline_->is_expired()) return;
  const bool is_small = list_.size() < 24;
  BoxSearch trial = *this;
  if (is_small) {
    for (std::size_t remaining = 1 + trial.random_.next_index(2); remaining > 0 && trial.list_.size() > 0;
         --remaining) {
      trial.remove(trial.list_.order()[trial.random_.next_index(trial.list_.size())]);
    }
    if (trial.random_.next_index(2) == 0) trial.sweep(false);
  }
  if (list_.sample().is_regression()) {
    trial.grow_at_half_penalty();
  } else {
    trial.add_boxes(2 + (list_.size() / 10));
    trial.sweep(true);
  }
  trial.prune_to(max_boxes);
  if (is_small) trial.sweep(false);
  random_ = trial.random_;
  if (trial.compute_cost() < compute_cost()) *this = std::move(trial);
}

}  // namespace boxwood::compact
