#include "extract/compact/box_growth.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <optional>
#include <utility>

#include "base/cpu.hpp"
#include "extract/compact/row_buffer.hpp"
#include "extract/compact/row_gain.hpp"

namespace boxwood::compact {
namespace {

constexpr std::size_t rows_per_estimate = 250;
constexpr std::uint32_t no_feature = UINT32_MAX;

/// Within 0.0002 of log2. It uses no mathematics library, whose last digits differ between systems.
float approximate_log2(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  const auto mantissa = std::bit_cast<float>((bits & 0x007FFFFFU) | 0x3F800000U);
  const float ratio = (mantissa - 1) / (mantissa + 1);
  const float squared = ratio * ratio;
  return static_cast<float>(static_cast<int>(bits >> 23U) - 127) +
         (ratio * (2.88539F + (squared * (0.96179F + (squared * 0.6267F)))));
}

/// One of the set bits, all equally likely.
std::size_t sample_row(const Bitset& rows, std::size_t count, Random& random) {
  std::size_t skip = random.next_index(count);
  std::size_t index = 0;
  for (; static_cast<std::size_t>(std::popcount(rows[index])) <= skip; ++index)
    skip -= static_cast<std::size_t>(std::popcount(rows[index]));
  Word word = rows[index];
  for (; skip > 0; --skip) word &= word - 1;
  return (index * word_bits) + static_cast<std::size_t>(std::countr_zero(word));
}

/// Samples `trial_count` rows uniformly, then one of them with probability proportional to `score`.
template <class Score>
std::size_t sample_row_by_score(const Bitset& rows, int trial_count, Random& random, const Score& score) {
  return dispatch_simd([&] {
    const std::size_t count = count_bits(rows);
    std::size_t chosen = 0;
    double total = 0;
    for (int trial = 0; trial < trial_count; ++trial) {
      const std::size_t row = sample_row(rows, count, random);
      const double row_score = std::max(score(row), 0.0);
      total += row_score;
      if (random.next_uniform() * total <= row_score) chosen = row;
    }
    return chosen;
  });
}

/// The sum of the positive gains of some rows, and the magnitude of the sum of the negative ones.
struct GainTotals {
  float positive = 0;
  float negative = 0;
};

class BoxGrower {
 public:
  /// `candidate_rows` includes every row that could have a positive gain.
  BoxGrower(const BoxList& list, const Objective& objective, Box box, BoxId existing_id, std::size_t seed_row,
            Bitset candidate_rows, Random& random)
      : sample_(list.sample()),
        objective_(objective),
        box_(std::move(box)),
        direction_(list.get_direction(box_.prediction)),
        row_gain_(list, objective, box_, existing_id),
        seed_bins_(sample_.get_bins(seed_row)),
        random_(random),
        candidate_rows_(std::move(candidate_rows)),
        histogram_(sample_.bin_count()) {
    for (const FeatureBins& bins : sample_.features()) offsets_.push_back(static_cast<std::uint32_t>(bins.offset));
    covered_.resize(sample_.word_count());
    for (std::size_t word = 0; word < covered_.size(); ++word) covered_[word] = {word, ~Word{0}};
    intersect_cover(PassingRows(sample_.compute_cover(box_)));
  }

  /// The first step may not use `excluded_feature`. Returns an empty box if the gain cannot approach the penalty.
  Box grow(std::uint32_t excluded_feature) {
    constexpr int max_steps = 40;
    for (int step = 0; step < max_steps; ++step, excluded_feature = no_feature) {
      const std::optional<BinCondition> condition = dispatch_simd([&] {
        estimate_histogram();
        return total_.positive <= 0 || total_.negative < objective_.penalty ? std::nullopt
                                                                            : find_best_refinement(excluded_feature);
      });
      if (total_.positive < 0.7 * objective_.compute_penalty(box_, sample_.features())) return {};
      if (!condition) break;
      intersect_cover(sample_.get_passing_rows(*condition));
      if (!has_support()) break;
      box_.set_condition(*condition, sample_.features()[condition->feature]);
    }
    return std::move(box_);
  }

 private:
  struct RowWord {
    std::size_t word;
    Word rows;
  };

  void intersect_cover(const PassingRows& rows) {
    std::size_t kept_count = 0;
    for (const auto [word, covered] : covered_) {
      const Word remaining = covered & rows[word];
      covered_[kept_count] = {word, remaining};
      kept_count += remaining != 0 ? 1 : 0;
    }
    covered_.resize(kept_count);
  }

  [[nodiscard]] bool has_support() const {
    std::size_t support = 0;
    for (const auto [word, rows] : covered_) {
      if (support >= objective_.min_support || word * word_bits >= sample_.real_row_count()) break;
      for_each_set_bit(rows, word * word_bits,
                       [&](std::size_t row) { support += row < sample_.real_row_count() ? 1 : 0; });
    }
    return support >= objective_.min_support;
  }

  /// Estimates the histogram from a few hundred candidate rows, which may be rare, and as many of the others.
  void estimate_histogram() {
    std::ranges::fill(histogram_, GainTotals{});
    total_ = {};
    accumulate_rows(candidate_rows_, 0);
    if (!sample_.is_regression())
      accumulate_rows(sample_.get_class_rows(static_cast<std::size_t>(box_.prediction)), ~Word{0});
  }

  /// Accumulates a sample of the covered rows in `subset`, or of those outside it if all bits of `flip` are set.
  void accumulate_rows(const Bitset& subset, Word flip) {
    std::size_t count = 0;
    for (const auto [word, rows] : covered_)
      count += static_cast<std::size_t>(std::popcount(rows & (subset[word] ^ flip)));
    const std::size_t stride =
        std::bit_floor(1 + (count / static_cast<std::size_t>(rows_per_estimate * (sample_.is_regression() ? 2 : 1))));
    const std::size_t word_stride = std::max<std::size_t>(stride / word_bits, 1);
    const Word stride_pattern = stride >= word_bits ? 1 : ~Word{0} / ((Word{1} << stride) - 1);
    const Word sample_mask = std::rotl(stride_pattern, static_cast<int>(random_.next_index(word_bits)));
    sampled_rows_.clear();
    const std::size_t first_word = random_.next_index(word_stride);
    for (const auto [word, rows] : covered_) {
      if ((word & (word_stride - 1)) == first_word) sampled_rows_.add(rows & (subset[word] ^ flip) & sample_mask, word);
    }

    // A separate branchless loop, so that the memory loads overlap.
    const std::span<const RowIndex> rows = sampled_rows_.rows();
    values_.resize(rows.size());
    const std::size_t width = offsets_.size();
    for (std::size_t index = 0; index < rows.size(); ++index) {
      values_[index] = static_cast<float>(row_gain_(rows[index]) * static_cast<double>(stride));
      __builtin_prefetch(sample_.get_bins(rows[index]));
      __builtin_prefetch(sample_.get_bins(rows[index]) + width);
    }
    float* const histogram = &histogram_.data()->positive;
    const std::uint32_t* const offsets = offsets_.data();
    GainTotals total = total_;
    for (std::size_t index = 0; index < rows.size(); ++index) {
      const float value = values_[index];
      total = {total.positive + std::max(value, 0.0F), total.negative + std::max(-value, 0.0F)};
      const Bin* const bins = sample_.get_bins(rows[index]);
      float* const side = histogram + (value < 0 ? 1 : 0);
      const float magnitude = std::abs(value);
#pragma GCC unroll 4
      for (std::size_t feature = 0; feature < width; ++feature)
        side[2 * static_cast<std::size_t>(offsets[feature] + bins[feature])] += magnitude;
    }
    total_ = total;
  }

  /// A tighter condition on one feature that the seed row still satisfies.
  struct Refinement {
    enum class Kind : std::uint8_t { at_most, at_least, equal, not_equal };
    std::uint32_t feature;
    Bin bin;
    Kind kind;
  };

  void add_refinement(Refinement refinement, GainTotals retained) {
    refinements_.push_back(refinement);
    retained_.push_back(retained);
  }

  void collect_refinements(std::uint32_t feature) {
    using Kind = Refinement::Kind;
    const FeatureBins& bins = sample_.features()[feature];
    const GainTotals* const bin_totals = &histogram_[bins.offset];
    const GainTotals present{total_.positive - bin_totals[bins.missing_bin()].positive,
                             total_.negative - bin_totals[bins.missing_bin()].negative};
    const Bin seed_bin = seed_bins_[feature];
    if (seed_bin == bins.missing_bin() || seed_bin < bins.levels.size())
      add_refinement({feature, seed_bin, Kind::equal}, bin_totals[seed_bin]);
    if (seed_bin == bins.missing_bin() || (bins.nominal && bins.count <= 2)) return;
    GainTotals below;
    for (Bin bin = 0; bin < bins.count; ++bin) {
      below = {below.positive + bin_totals[bin].positive, below.negative + bin_totals[bin].negative};
      if (bins.nominal) {
        if (bin == seed_bin || bin >= bins.levels.size() || bin_totals[bin].negative == 0) continue;
        add_refinement({feature, bin, Kind::not_equal},
                       {present.positive - bin_totals[bin].positive, present.negative - bin_totals[bin].negative});
      } else if (bin < seed_bin) {
        if (bin_totals[bin].negative > 0 && direction_ * bins.direction >= 0)
          add_refinement({feature, static_cast<Bin>(bin + 1), Kind::at_least},
                         {present.positive - below.positive, present.negative - below.negative});
      } else if (bin_totals[bin + 1].negative > 0 && direction_ * bins.direction <= 0) {
        add_refinement({feature, bin, Kind::at_most}, below);
      }
    }
  }

  std::optional<BinCondition> find_best_refinement(std::uint32_t excluded_feature) {
    refinements_.clear();
    retained_.clear();
    for (std::uint32_t feature = 0; feature < offsets_.size(); ++feature) {
      if (feature != excluded_feature &&
          (box_.conditions.size() < objective_.max_feature_count || box_.find_condition(feature) != nullptr))
        collect_refinements(feature);
    }
    const float before = approximate_log2(total_.positive / (total_.positive + total_.negative));
    gains_.resize(retained_.size());
    std::ranges::transform(retained_, gains_.begin(), [before](GainTotals retained) {
      const float positive = std::max(retained.positive, 1e-20F);
      return positive * (approximate_log2(positive / (positive + std::max(retained.negative, 0.0F))) - before);
    });
    const auto best = std::ranges::max_element(gains_);
    if (best == gains_.end() || *best <= 1e-3F * total_.positive) return std::nullopt;
    return make_condition(refinements_[static_cast<std::size_t>(best - gains_.begin())]);
  }

  [[nodiscard]] BinCondition make_condition(Refinement refinement) const {
    using Kind = Refinement::Kind;
    const auto [feature, bin, kind] = refinement;
    const FeatureBins& bins = sample_.features()[feature];
    if (kind == Kind::equal)
      return bin == bins.missing_bin() ? BinCondition{.feature = feature, .accepts_missing = true}
                                       : BinCondition{.feature = feature, .listed_bins = {bin}};
    const BinCondition* current = box_.find_condition(feature);
    BinCondition condition = current != nullptr ? *current : BinCondition::make_unbounded(feature, bins);
    condition.accepts_missing = false;
    if (kind == Kind::at_most) condition.high = std::min(condition.high, bin);
    if (kind == Kind::at_least) condition.low = std::max(condition.low, bin);
    if (kind == Kind::not_equal && std::erase(condition.listed_bins, bin) == 0)
      condition.listed_bins.insert(std::ranges::lower_bound(condition.listed_bins, bin), bin);
    return condition;
  }

  const BinnedSample& sample_;
  const Objective& objective_;
  Box box_;
  int direction_;
  RowGain row_gain_;
  const Bin* seed_bins_;
  Random& random_;
  std::vector<RowWord> covered_;  // the words that are not 0, since a box soon covers few rows
  Bitset candidate_rows_;
  std::vector<std::uint32_t> offsets_;
  std::vector<GainTotals> histogram_;
  GainTotals total_;
  std::vector<Refinement> refinements_;
  std::vector<GainTotals> retained_;
  std::vector<float> gains_;
  RowBuffer sampled_rows_;
  std::vector<float> values_;
};

/// The subset of `rows` for which `prediction` is correct.
Bitset find_candidate_rows(const BinnedSample& sample, float prediction, Bitset rows) {
  if (sample.is_regression()) return sample.all_rows_mask();
  std::ranges::transform(rows, sample.get_class_rows(static_cast<std::size_t>(prediction)), rows.begin(),
                         std::bit_and{});
  return rows;
}

}  // namespace

Bitset find_correctable_rows(const BoxList& list, const Objective& objective) {
  Bitset rows = list.mispredicted_rows();
  if (objective.allows_exceptions) return rows;
  const Bitset& otherwise_rows =
      list.sample().get_class_rows(static_cast<std::size_t>(list.box(otherwise_id).prediction));
  std::ranges::transform(rows, otherwise_rows, rows.begin(),
                         [](Word mispredicted, Word other) { return mispredicted & ~other; });
  return rows;
}

Box grow_box(const BoxList& list, const Objective& objective, const Bitset& correctable, Random& random) {
  const BinnedSample& sample = list.sample();
  const auto get_deciding_box = [&](std::size_t row) -> const Box& {
    return list.box(list.covering_boxes()[row].first);
  };
  const std::size_t seed_row =
      sample_row_by_score(correctable, sample.is_regression() ? 8 : 3, random, [&](std::size_t row) {
        const auto [label, weight] = sample.labels()[row];
        const double error = sample.is_regression() ? label - get_deciding_box(row).prediction : 1;
        return weight * error * error;
      });

  // The box starts as late in the list as still lets it decide the seed row.
  const Box& deciding_box = get_deciding_box(seed_row);
  const double last_priority = list.size() == 0 ? 0 : list.box(list.order().back()).priority + 1;
  Box box{.prediction = sample.labels()[seed_row].label, .priority = std::min(deciding_box.priority, last_priority)};
  if (random.next_uniform() < 0.25 && list.size() > 0) box.priority = list.box(list.order().front()).priority;
  if (sample.is_regression()) {
    box.prediction = deciding_box.prediction + (static_cast<float>(0.5 + (random.next_uniform() / 2)) *
                                                (box.prediction - deciding_box.prediction));
  } else if (box.prediction < 0) {  // a label that is none of the model's classes
    box.prediction = deciding_box.prediction;
    return box;
  }
  Bitset candidate_rows = find_candidate_rows(sample, box.prediction, list.mispredicted_rows());
  return BoxGrower(list, objective, std::move(box), no_box, seed_row, std::move(candidate_rows), random)
      .grow(no_feature);
}

Box regrow_box(const BoxList& list, const Objective& objective, BoxId id, const Bitset& rows, Random& random) {
  Box box = list.box(id);
  const RowGain row_gain(list, objective, box, id);
  const std::size_t seed_row = sample_row_by_score(rows, 6, random, row_gain);
  std::uint32_t dropped = no_feature;
  for (std::size_t drop_count = 1 + random.next_index(1 + (box.conditions.size() / 2));
       drop_count > 0 && !box.conditions.empty(); --drop_count) {
    const auto condition =
        box.conditions.begin() + static_cast<std::ptrdiff_t>(random.next_index(box.conditions.size()));
    dropped = condition->feature;
    box.conditions.erase(condition);
  }
  Bitset relevant_rows = rows;
  std::ranges::transform(relevant_rows, list.mispredicted_rows(), relevant_rows.begin(), std::bit_or{});
  Bitset candidate_rows = find_candidate_rows(list.sample(), box.prediction, std::move(relevant_rows));
  return BoxGrower(list, objective, std::move(box), id, seed_row, std::move(candidate_rows), random).grow(dropped);
}

}  // namespace boxwood::compact
