#include "extract/compact/coordinate_ascent.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/cpu.hpp"
#include "extract/compact/row_buffer.hpp"
#include "extract/compact/row_gain.hpp"

namespace boxwood::compact {
namespace {

/// Kadane's algorithm for the best interval of bins with at least one bound, where each bound costs `penalty`.
ScoredCondition find_best_interval(const FeatureBins& bins, std::span<const double> bin_gains, double penalty,
                                   int direction) {
  Bin best_low = 1;
  Bin best_high = 0;
  double best = -INFINITY;
  double prefix = 0;
  double min_start_cost = 0;
  Bin low = 0;
  for (Bin bin = 0; bin < bins.count; ++bin) {
    if (bin > 0 && direction >= 0 && prefix + penalty < min_start_cost) {
      min_start_cost = prefix + penalty;
      low = bin;
    }
    prefix += bin_gains[bin] + (penalty * 1e-8);  // the wider interval wins a tie
    const bool last = bin + 1 == bins.count;
    const double gain = prefix - min_start_cost - (last ? 0 : penalty);
    if (gain > best && !(last && low == 0) && (last || direction <= 0)) {
      best = gain;
      best_low = low;
      best_high = bin;
    }
  }
  return {{.low = best_low, .high = best_high}, best};
}

/// The better of an inclusion list and an exclusion list, with at least one level.
ScoredCondition find_best_levels(const FeatureBins& bins, std::span<const double> bin_gains, double total,
                                 double penalty) {
  const auto nameable = bin_gains.first(bins.levels.size());
  const auto score_level_list = [&](double sign) {
    double gain = 0;
    double largest = -INFINITY;
    for (const double level : nameable) {
      gain += std::max((sign * level) - penalty, 0.0);
      largest = std::max(largest, sign * level);
    }
    return std::pair{gain > 0 ? gain : largest - penalty, largest};
  };
  const auto [include_gain, max_included] = score_level_list(1);
  const auto [exclude_gain, max_excluded] = score_level_list(-1);
  // Of two levels, either can be named. "= a" reads better than "!= b".
  const bool is_exclusion = bins.count > 2 && total + exclude_gain > include_gain + (penalty * 1e-6);
  ScoredCondition best{.gain = is_exclusion ? total + exclude_gain : include_gain};
  if (is_exclusion) best.condition = {.low = 0, .high = static_cast<Bin>(bins.count - 1)};
  const double largest = is_exclusion ? max_excluded : max_included;
  for (std::size_t bin = 0; bin < nameable.size(); ++bin) {
    const double level = is_exclusion ? -nameable[bin] : nameable[bin];
    if (level > penalty || (largest <= penalty && level == largest && best.condition.listed_bins.empty()))
      best.condition.listed_bins.push_back(static_cast<Bin>(bin));
  }
  return best;
}

/// Coordinate ascent over a box's conditions. For each feature it maintains a histogram of the gain of the rows that
/// satisfy all other conditions, which gives the exact best condition on every feature at once.
class CoordinateAscent {
 public:
  CoordinateAscent(const BoxList& list, const Objective& objective, Box box, BoxId existing_id)
      : list_(list), sample_(list.sample()), objective_(objective), box_(std::move(box)), existing_id_(existing_id) {
    for (const FeatureBins& bins : sample_.features()) offsets_.push_back(static_cast<std::uint32_t>(bins.offset));
    for (const BinCondition& condition : box_.conditions)
      passing_.push_back({condition.feature, sample_.get_passing_rows(condition)});
    relevant_rows_ = find_relevant_rows();
  }

  BoxCandidate optimize() {
    const int max_rounds = sample_.is_regression() ? 4 : 3;
    for (int round = 1;; ++round) {
      const RowGain row_gain(list_, objective_, box_, existing_id_);
      histogram_.assign(sample_.bin_count(), 0);
      covered_gain_ = 0;
      dispatch_simd(
          [&] { update_histogram(row_gain, {sample_.all_rows_mask(), true}, {sample_.all_rows_mask(), false}); });
      while (take_best_step(row_gain)) {
      }
      Bitset rows = intersect_passing_rows(sample_.word_count());
      const double improvement = dispatch_simd([&] { return optimize_priority_and_prediction(row_gain, rows); });
      if (improvement < objective_.penalty / 4 || round == max_rounds) {
        const double gain = covered_gain_ + improvement - objective_.compute_penalty(box_, sample_.features());
        return {std::move(box_), std::move(rows), gain};
      }
    }
  }

 private:
  struct ConditionRows {
    std::uint32_t feature;
    PassingRows rows;
  };
  struct RowEntry {
    const Bin* bins;
    double gain;
  };

  [[nodiscard]] Bitset intersect_passing_rows(std::size_t words, std::uint32_t excluded_feature = UINT32_MAX) const {
    Bitset rows(sample_.all_rows_mask().begin(), sample_.all_rows_mask().begin() + static_cast<std::ptrdiff_t>(words));
    for (const ConditionRows& passing : passing_) {
      if (passing.feature != excluded_feature) passing.rows.intersect(rows);
    }
    return rows;
  }

  /// Excludes the rows that other boxes already assign correctly to this box's class, since their gain is 0.
  [[nodiscard]] Bitset find_relevant_rows() const {
    if (sample_.is_regression()) return sample_.all_rows_mask();
    Bitset rows = existing_id_ == no_box ? Bitset(sample_.word_count())
                  : list_.box(existing_id_).conditions == box_.conditions
                      ? intersect_passing_rows(sample_.word_count())
                      : sample_.compute_cover(list_.box(existing_id_));
    const Word* const mispredicted = list_.mispredicted_rows().data();
    const Word* const all = sample_.all_rows_mask().data();
    const Word* const same_class = sample_.get_class_rows(static_cast<std::size_t>(box_.prediction)).data();
    for (std::size_t index = 0, end = rows.size(); index < end; ++index)
      rows[index] |= mispredicted[index] | (all[index] ^ same_class[index]);
    return rows;
  }

  /// Adds the rows that pass only `after` to the histogram, and subtracts those that pass only `before`. A row that
  /// satisfies every condition in `passing_` counts for all features; one that fails a single condition counts only for
  /// its feature.
  void update_histogram(const RowGain& row_gain, const PassingRows& before, const PassingRows& after) {
    constexpr std::size_t chunk = 64;
    double* const histogram = histogram_.data();
    const std::uint32_t* const offsets = offsets_.data();
    const std::size_t width = offsets_.size();
    const auto get_signed_gain = [&](std::size_t row) {
      return row_gain(row) * ((2 * static_cast<double>(after[row / word_bits] >> (row % word_bits) & 1U)) - 1);
    };
    double covered_gain = 0;
    for (std::size_t begin = 0; begin < relevant_rows_.size(); begin += chunk) {
      const std::size_t count = std::min(chunk, relevant_rows_.size() - begin);
      std::array<Word, chunk> no_failure{};
      std::array<Word, chunk> one_failure{};
      for (std::size_t index = 0; index < count; ++index)
        no_failure[index] = (before[begin + index] ^ after[begin + index]) & relevant_rows_[begin + index];
      for (const ConditionRows& passing : passing_) {
        for (std::size_t index = 0; index < count; ++index) {
          const Word passes = passing.rows[begin + index];
          one_failure[index] = (one_failure[index] & passes) | (no_failure[index] & ~passes);
          no_failure[index] &= passes;
        }
      }
      const auto list_rows = [&](const std::array<Word, chunk>& words) {
        Word nonzero_words = 0;
        for (std::size_t index = 0; index < chunk; ++index)
          nonzero_words |= static_cast<Word>(words[index] != 0) << index;
        row_buffer_.clear();
        for_each_set_bit(nonzero_words, 0, [&](std::size_t index) { row_buffer_.add(words[index], begin + index); });
        return row_buffer_.rows();
      };
      const bool has_single_failure = std::reduce(one_failure.begin(), one_failure.end(), Word{0}, std::bit_or{}) != 0;
      for (const ConditionRows& passing : std::span(passing_).first(has_single_failure ? passing_.size() : 0)) {
        std::array<Word, chunk> failing{};
        for (std::size_t index = 0; index < count; ++index)
          failing[index] = one_failure[index] & ~passing.rows[begin + index];
        double* const feature_bins = histogram + offsets[passing.feature];
        for (const RowIndex row : list_rows(failing))
          feature_bins[sample_.get_bins(row)[passing.feature]] += get_signed_gain(row);
      }
      const std::span<const RowIndex> covered = list_rows(no_failure);
      entries_.resize(std::max(entries_.size(), covered.size()));
      std::size_t entry_count = 0;
      for (const RowIndex row : covered) {
        const double value = get_signed_gain(row);
        __builtin_prefetch(sample_.get_bins(row));
        entries_[entry_count] = {sample_.get_bins(row), value};
        entry_count += value != 0 ? 1 : 0;  // 0 where another box gives the same prediction
      }
      for (const auto [bins, value] : std::span(entries_).first(entry_count)) {
        covered_gain += value;
#pragma GCC unroll 4
        for (std::size_t feature = 0; feature < width; ++feature) histogram[offsets[feature] + bins[feature]] += value;
      }
    }
    covered_gain_ += covered_gain;
  }

  [[nodiscard]] std::span<double> get_bin_gains(std::uint32_t feature) {
    return std::span(histogram_).subspan(offsets_[feature], sample_.features()[feature].count + 1U);
  }

  bool take_best_step(const RowGain& row_gain) {
    std::vector<ScoredCondition> steps;
    for (std::uint32_t feature = 0; feature < offsets_.size(); ++feature) {
      const FeatureBins& bins = sample_.features()[feature];
      const BinCondition* current = box_.find_condition(feature);
      if (current == nullptr && box_.conditions.size() >= objective_.max_feature_count) continue;
      ScoredCondition step = find_best_condition(feature, bins, get_bin_gains(feature), objective_.penalty,
                                                 bins.direction * list_.get_direction(box_.prediction));
      step.gain -= covered_gain_ -
                   (current == nullptr ? 0 : objective_.penalty * static_cast<double>(current->condition_count(bins)));
      if (step.gain > objective_.penalty * 1e-5) steps.push_back(std::move(step));
    }
    std::ranges::stable_sort(steps, std::greater{}, &ScoredCondition::gain);
    return std::ranges::any_of(steps,
                               [&](const ScoredCondition& step) { return try_condition(step.condition, row_gain); });
  }

  /// Applies the condition unless the box would cover fewer than `min_support` real rows.
  bool try_condition(const BinCondition& condition, const RowGain& row_gain) {
    const std::uint32_t feature = condition.feature;
    PassingRows after = sample_.get_passing_rows(condition);
    Bitset real = intersect_passing_rows(count_words(sample_.real_row_count()), feature);
    after.intersect(real);
    if (sample_.count_real_rows(real) < objective_.min_support) return false;

    const auto old = std::ranges::find(passing_, feature, &ConditionRows::feature);
    const PassingRows before = old == passing_.end() ? PassingRows(sample_.all_rows_mask(), false) : old->rows;
    if (old != passing_.end()) passing_.erase(old);
    // A feature's own histogram does not depend on its own condition.
    const std::vector<double> feature_bins(get_bin_gains(feature).begin(), get_bin_gains(feature).end());
    dispatch_simd([&] { update_histogram(row_gain, before, after); });
    std::ranges::copy(feature_bins, get_bin_gains(feature).begin());

    box_.set_condition(condition, sample_.features()[feature]);
    if (box_.find_condition(feature) != nullptr) passing_.push_back({feature, std::move(after)});
    return true;
  }

  /// Optimizes the box's priority and, for regression, its prediction. Returns the increase in gain.
  double optimize_priority_and_prediction(const RowGain& row_gain, const Bitset& rows) {
    const double improvement = optimize_priority(row_gain, rows);
    if (!sample_.is_regression()) return improvement;
    double weight_sum = 0;
    double label_sum = 0;
    for_each_set_bit(rows, [&](std::size_t row) {
      const auto [label, weight] = sample_.labels()[row];
      const bool is_penalized = row_gain.compute_impurity_penalty(row_gain.compute_loss(label, box_.prediction)) > 0;
      const double effective_weight =
          weight * ((list_.box(row_gain.get_fallback_box(row)).priority >= box_.priority ? 1.0 : 0.0) +
                    (is_penalized ? objective_.impurity_penalty : 0));
      weight_sum += effective_weight;
      label_sum += effective_weight * label;
    });
    if (weight_sum == 0) return improvement;
    const float old_prediction = std::exchange(box_.prediction, static_cast<float>(label_sum / weight_sum));
    const double refit_improvement =
        list_.violates_monotonicity(box_)
            ? improvement
            : RowGain(list_, objective_, box_, existing_id_).sum_over(rows) - covered_gain_;
    if (refit_improvement <= improvement) box_.prediction = old_prediction;
    return std::max(refit_improvement, improvement);
  }

  double optimize_priority(const RowGain& row_gain, const Bitset& rows) {
    if (std::ranges::all_of(list_.order(), [&](BoxId id) { return list_.box(id).prediction == box_.prediction; }))
      return 0;
    std::vector<double> precedence_gains(list_.id_count());  // the gain from preceding each box
    for_each_set_bit(rows, [&](std::size_t row) {
      const auto [label, weight] = sample_.labels()[row];
      const BoxId fallback = row_gain.get_fallback_box(row);
      precedence_gains[fallback] += weight * (row_gain.compute_loss(label, list_.box(fallback).prediction) -
                                              row_gain.compute_loss(label, box_.prediction));
    });
    const std::vector<BoxId>& order = list_.order();
    double gain = 0;
    double current_gain = 0;
    double best = 0;
    double best_priority = order.empty() ? 0 : list_.box(order.back()).priority + 1;
    for (std::size_t index = order.size(); index-- > 0;) {
      const double priority = list_.box(order[index]).priority;
      gain += precedence_gains[order[index]];
      if (priority >= box_.priority) current_gain = gain;
      if (gain <= best) continue;
      best = gain;
      best_priority = index == 0 ? priority - 1 : (priority + list_.box(order[index - 1]).priority) / 2;
    }
    if (best - current_gain < objective_.penalty * 1e-3) return 0;
    box_.priority = best_priority;
    return best - current_gain;
  }

  const BoxList& list_;
  const BinnedSample& sample_;
  const Objective& objective_;
  Box box_;
  BoxId existing_id_;
  std::vector<std::uint32_t> offsets_;
  std::vector<ConditionRows> passing_;
  Bitset relevant_rows_;
  RowBuffer row_buffer_;
  std::vector<RowEntry> entries_;
  std::vector<double> histogram_;
  double covered_gain_ = 0;  // the gain of the covered rows
};

}  // namespace

ScoredCondition find_best_condition(std::uint32_t feature, const FeatureBins& bins, std::span<const double> bin_gains,
                                    double penalty, int direction) {
  double present = 0;
  for (const double bin : bin_gains.first(bins.count)) present += bin;
  const double missing = bin_gains[bins.missing_bin()];

  ScoredCondition best{BinCondition::make_unbounded(feature, bins), present + missing};
  const auto update_best = [&](BinCondition condition, double gain) {
    if (gain <= best.gain) return;
    condition.feature = feature;
    best = {std::move(condition), gain};
  };
  if (bins.has_missing) {
    update_best({.accepts_missing = true}, missing - penalty);
    update_best({.low = 0, .high = static_cast<Bin>(bins.count - 1)}, present - penalty);
  }
  if (bins.count < 2) return best;
  ScoredCondition bounded = bins.nominal ? find_best_levels(bins, bin_gains, present, penalty)
                                         : find_best_interval(bins, bin_gains, penalty, direction);
  bounded.condition.accepts_missing = bins.has_missing && missing > penalty;
  const double gain = bounded.gain + (bounded.condition.accepts_missing ? missing - penalty : 0);
  update_best(std::move(bounded.condition), gain);
  return best;
}

BoxCandidate refine_box(const BoxList& list, const Objective& objective, Box box, BoxId existing_id) {
  return CoordinateAscent(list, objective, std::move(box), existing_id).optimize();
}

}  // namespace boxwood::compact
