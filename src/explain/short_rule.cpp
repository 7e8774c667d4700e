#include "explain/short_rule.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <optional>
#include <utility>

#include "base/cpu.hpp"
#include "data/round_numbers.hpp"
#include "explain/ranking.hpp"
#include "extract/float32.hpp"

namespace boxwood::local {
namespace {

using compact::Bin;
using compact::BinCondition;
using compact::FeatureBins;

constexpr std::size_t beam_width = 4;
constexpr double z_score = 1.5;

struct alignas(16) PrecisionAccumulator {
  float weight = 0;
  float agreeing = 0;
  float squared_weight = 0;  ///< of the weights
  float rows = 0;

  PrecisionAccumulator& operator+=(const PrecisionAccumulator& other) {
    return *this = {weight + other.weight, agreeing + other.agreeing, squared_weight + other.squared_weight,
                    rows + other.rows};
  }
  PrecisionAccumulator operator-(const PrecisionAccumulator& other) const {
    return {weight - other.weight, agreeing - other.agreeing, squared_weight - other.squared_weight, rows - other.rows};
  }

  [[nodiscard]] double precision() const { return rows > 0 && weight > 0 ? std::min(agreeing / weight, 1.0F) : 0; }

  /// The Wilson lower bound, for the effective sample size of the weighted rows.
  [[nodiscard]] double compute_precision_lower_bound() const {
    const double proportion = precision();
    if (proportion <= 0 || squared_weight <= 0) return 0;
    const double variance_term = z_score * z_score / std::min(weight * weight / squared_weight, rows);
    return (proportion + (variance_term / 2) -
            std::sqrt(variance_term * ((proportion * (1 - proportion)) + (variance_term / 4)))) /
           (1 + variance_term);
  }
};

/// Each predicate is one condition.
struct ShortRuleCandidate {
  std::vector<BinCondition> predicates;
  PrecisionAccumulator totals;
  double score = -1;  ///< above 1 once it reaches the target precision
};

class ShortRuleSearch {
 public:
  ShortRuleSearch(const compact::BinnedSample& sample, std::span<const double> row, const ShortRuleOptions& options)
      : sample_(sample), row_(row), options_(options), row_totals_(sample.size()) {
    PrecisionAccumulator overall;
    for (std::size_t row_index = 0; row_index < row_totals_.size(); ++row_index) {
      const float weight = sample.labels()[row_index].weight * static_cast<float>(sample.size());
      overall += row_totals_[row_index] = {weight, options.claim.accepts(sample.get_prediction(row_index)) ? weight : 0,
                                           weight * weight, 1};
    }
    const double target_precision = std::max(options.precision, (1 + overall.precision()) / 2);
    // No rule can have a higher bound than one that agrees with the entire sample.
    target_precision_ = std::min(target_precision, std::max(options.precision, 1 - (100.0 / overall.rows)));
    best_ = {{}, overall, overall.agreeing == overall.weight ? 2 : overall.compute_precision_lower_bound()};
    for (const FeatureBins& bins : sample.features()) row_bins_.push_back(find_row_bin(bins));
  }

  void run() {
    std::vector<ShortRuleCandidate> beam{best_};
    for (std::size_t length = 1; length <= options_.max_conditions && best_.score <= 1 && !beam.empty(); ++length) {
      std::vector<ShortRuleCandidate> extended;
      for (const ShortRuleCandidate& candidate : beam) extend_rule(candidate.predicates, extended);
      std::ranges::stable_sort(extended, std::greater{}, &ShortRuleCandidate::score);
      const auto key = [](const ShortRuleCandidate& candidate) {
        return std::pair{candidate.totals.rows, std::round(candidate.score * 1e4)};
      };
      extended.erase(std::ranges::unique(extended, {}, key).begin(), extended.end());
      extended.resize(std::min(extended.size(), beam_width));
      beam = std::move(extended);
      // Refining the best candidate often reaches the target precision with one condition fewer.
      if (length > 1 && !beam.empty()) refine_rule(beam[0]);
      if (!beam.empty() && beam[0].score > best_.score + 0.002) best_ = beam[0];
      if (!beam.empty() && beam[0].score > 1) best_ = beam[0];
    }
  }

  [[nodiscard]] LocalRule convert_to_rule(const std::vector<Feature>& features) const {
    LocalRule local{.rule = {.prediction = options_.claim.prediction}, .is_target_reached = best_.score > 1};
    PrecisionAccumulator totals = best_.totals;
    for (std::size_t position = 0; position < best_.predicates.size(); ++position) {
      Condition condition = to_condition(best_.predicates[position]);
      const Feature& feature = features[condition.feature];
      if (condition.is_comparison() && !feature.is_nominal())
        round_threshold(position, feature.kind, condition, totals);
      add_condition(local.rule.conditions, std::move(condition));
    }
    convert_bounds_to_levels(local.rule, features);
    rank_features(local, [&](std::size_t column) {
      std::vector<BinCondition> remaining = best_.predicates;
      std::erase_if(remaining, [&](const BinCondition& predicate) {
        return sample_.features()[predicate.feature].column == column;
      });
      PrecisionAccumulator covered_totals;
      for_each_set_bit(compute_coverage(remaining),
                       [&](std::size_t row_index) { covered_totals += row_totals_[row_index]; });
      return covered_totals.precision();
    });
    return local;
  }

 private:
  /// None if the sample has no row like it.
  [[nodiscard]] std::optional<Bin> find_row_bin(const FeatureBins& bins) const {
    const double value = row_[bins.column];
    if (std::isnan(value) ? !bins.has_missing
                          : bins.nominal && !std::ranges::binary_search(bins.levels, static_cast<std::uint32_t>(value)))
      return std::nullopt;
    Bin bin = 0;
    bins.assign_bins({&value, 1}, &bin, 1);
    return bin;
  }

  [[nodiscard]] double compute_score(const PrecisionAccumulator& totals) const {
    const double precision_bound = totals.compute_precision_lower_bound();
    return precision_bound >= target_precision_ ? 1 + (totals.weight / static_cast<double>(row_totals_.size()))
                                                : precision_bound;
  }

  [[nodiscard]] Bitset compute_coverage(std::span<const BinCondition> predicates) const {
    Bitset covered = sample_.all_rows_mask();
    Bitset passing;
    for (const BinCondition& predicate : predicates) {
      sample_.get_passing_rows(predicate, passing);
      for (std::size_t word = 0; word < covered.size(); ++word) covered[word] &= passing[word];
    }
    return covered;
  }

  /// Appends to `candidates` the best additional predicate on each feature. Returns the totals of `predicates` alone.
  PrecisionAccumulator extend_rule(const std::vector<BinCondition>& predicates,
                                   std::vector<ShortRuleCandidate>& candidates) const {
    std::vector<PrecisionAccumulator> histogram(sample_.bin_count());
    std::vector<std::uint32_t> offsets;
    for (const FeatureBins& bins : sample_.features()) offsets.push_back(static_cast<std::uint32_t>(bins.offset));
    const Bitset covered = compute_coverage(predicates);
    const PrecisionAccumulator overall = dispatch_simd([&] {
      PrecisionAccumulator total;
      for_each_set_bit(covered, [&](std::size_t row_index) {
        const Bin* const bins = sample_.get_bins(row_index);
        const PrecisionAccumulator totals = row_totals_[row_index];
        total += totals;
        for (std::size_t feature = 0; feature < offsets.size(); ++feature)
          histogram[offsets[feature] + bins[feature]] += totals;
      });
      return total;
    });
    for (std::uint32_t feature = 0; feature < offsets.size(); ++feature) {
      if (!row_bins_[feature]) continue;
      ShortRuleCandidate best = find_best_predicate(feature, &histogram[offsets[feature]], overall);
      if (best.predicates.empty()) continue;
      best.predicates.insert(best.predicates.begin(), predicates.begin(), predicates.end());
      candidates.push_back(std::move(best));
    }
    return overall;
  }

  [[nodiscard]] ShortRuleCandidate find_best_predicate(std::uint32_t feature, const PrecisionAccumulator* histogram,
                                                       const PrecisionAccumulator& overall) const {
    const FeatureBins& bins = sample_.features()[feature];
    const Bin row_bin = *row_bins_[feature];
    const auto last = static_cast<Bin>(bins.count - 1);
    ShortRuleCandidate best;
    const auto consider = [&](const PrecisionAccumulator& totals, const BinCondition& predicate) {
      if (totals.rows == overall.rows || totals.precision() <= std::min(best.score, target_precision_)) return;
      if (const double score = compute_score(totals); score > best.score) best = {{predicate}, totals, score};
    };
    if (row_bin == bins.missing_bin()) {
      consider(histogram[row_bin], {.feature = feature, .accepts_missing = true});
      return best;
    }
    const PrecisionAccumulator present = overall - histogram[bins.missing_bin()];
    consider(present, {feature, 0, last});
    if (bins.nominal) {
      consider(histogram[row_bin], {.feature = feature, .listed_bins = {row_bin}});
      for (Bin bin = 0; bin < bins.levels.size() && bins.count > 2; ++bin) {
        if (bin != row_bin) consider(present - histogram[bin], {feature, 0, last, false, {bin}});
      }
      return best;
    }
    PrecisionAccumulator below;
    for (Bin bin = 0; bin < last; ++bin) {
      below += histogram[bin];
      if (bin >= row_bin) consider(below, {feature, 0, bin});
      if (bin < row_bin) consider(present - below, {feature, static_cast<Bin>(bin + 1), last});
    }
    return best;
  }

  /// Removes each redundant predicate, and replaces each other one with the best alternative.
  void refine_rule(ShortRuleCandidate& candidate) const {
    std::size_t unchanged = 1;  // the last predicate is the best already
    for (std::size_t iteration = 0; unchanged < candidate.predicates.size() && iteration < 3 * options_.max_conditions;
         ++iteration) {
      std::vector<BinCondition> remaining(candidate.predicates.begin() + 1, candidate.predicates.end());
      std::vector<ShortRuleCandidate> candidates;
      const PrecisionAccumulator without = extend_rule(remaining, candidates);
      const auto best = std::ranges::max_element(candidates, {}, &ShortRuleCandidate::score);
      if (compute_score(without) > std::min(1.0, candidate.score - 1e-6)) {
        candidate = {std::move(remaining), without, compute_score(without)};
        unchanged = 0;
      } else if (best != candidates.end() && best->score > candidate.score + 1e-4) {
        candidate = std::move(*best);
        unchanged = 1;
      } else {
        std::ranges::rotate(candidate.predicates, candidate.predicates.begin() + 1);
        ++unchanged;
      }
    }
  }

  [[nodiscard]] Condition to_condition(const BinCondition& predicate) const {
    const FeatureBins& bins = sample_.features()[predicate.feature];
    if (!predicate.listed_bins.empty())
      return {
          bins.column, predicate.has_empty_range() ? Op::in : Op::not_in, 0, {bins.levels[predicate.listed_bins[0]]}};
    if (predicate.accepts_missing) return {bins.column, Op::is_missing};
    if (predicate.low > 0) return {bins.column, Op::greater, bins.cuts[predicate.low - 1]};
    if (predicate.high + 1 < bins.count) return {bins.column, Op::less_equal, bins.cuts[predicate.high]};
    return {bins.column, Op::is_not_missing};
  }

  static void add_condition(std::vector<Condition>& conditions, Condition added) {
    for (Condition& other : conditions) {
      if (other.feature != added.feature || other.op != Op::not_in || added.op != Op::not_in) continue;
      other.levels.insert(std::ranges::upper_bound(other.levels, added.levels[0]), added.levels[0]);
      return;
    }
    conditions.push_back(std::move(added));
  }

  /// Moves a threshold to the nearby number with the fewest digits that retains the row, the precision and 95% of the
  /// coverage.
  void round_threshold(std::size_t position, FeatureKind kind, Condition& condition,
                       PrecisionAccumulator& totals) const {
    const BinCondition& predicate = best_.predicates[position];
    const std::vector<double>& cuts = sample_.features()[predicate.feature].cuts;
    const std::size_t cut = predicate.low > 0 ? predicate.low - 1U : predicate.high;
    const double original_threshold = condition.threshold;
    const double step = std::max(std::abs(original_threshold), 1.0);
    double down = cut > 1 ? original_threshold - cuts[cut - 2] : step;
    double up = cut + 2 < cuts.size() ? cuts[cut + 2] - original_threshold : step;

    std::vector<BinCondition> remaining = best_.predicates;
    remaining.erase(remaining.begin() + static_cast<std::ptrdiff_t>(position));
    std::vector<std::pair<double, PrecisionAccumulator>> nearby_rows;
    for_each_set_bit(compute_coverage(remaining), [&](std::size_t row_index) {
      const Bin bin = sample_.get_bins(row_index)[predicate.feature];
      if (bin + 1U >= cut && bin <= cut + 2)
        nearby_rows.emplace_back(sample_.get_value(row_index, predicate.feature), row_totals_[row_index]);
    });
    const auto splits_readings = [&](double threshold) {
      const double value = static_cast<float>(std::clamp<double>(threshold, -FLT_MAX, FLT_MAX));
      if (threshold < get_lower_float32_bound(value) || threshold >= get_upper_float32_bound(value)) return false;
      return value == row_[condition.feature] ||
             std::ranges::any_of(nearby_rows, [&](const auto& entry) { return entry.first == value; });
    };
    if (splits_readings(original_threshold)) condition.threshold = get_upper_float32_bound(original_threshold);
    Condition trial_condition = condition;
    for (int iteration = 0; iteration < 30; ++iteration, down /= 2, up /= 2) {
      const double rounded = find_roundest_value(original_threshold - down, original_threshold + up, kind).value;
      if (rounded == std::exchange(trial_condition.threshold, rounded) ||
          !trial_condition.holds(row_[condition.feature]))
        continue;
      if (splits_readings(rounded)) continue;
      PrecisionAccumulator changed = totals;
      for (const auto& [value, row_totals] : nearby_rows) {
        if (trial_condition.holds(value) && !condition.holds(value)) changed += row_totals;
        if (!trial_condition.holds(value) && condition.holds(value)) changed = changed - row_totals;
      }
      if (changed.compute_precision_lower_bound() <
              std::min(target_precision_, totals.compute_precision_lower_bound()) ||
          changed.weight < 0.95 * totals.weight)
        continue;
      condition = std::move(trial_condition);
      totals = changed;
      return;
    }
  }

  const compact::BinnedSample& sample_;
  std::span<const double> row_;
  const ShortRuleOptions& options_;
  std::vector<PrecisionAccumulator> row_totals_;
  std::vector<std::optional<Bin>> row_bins_;
  double target_precision_ = 0;
  ShortRuleCandidate best_;
};

}  // namespace

LocalRule find_short_rule(const compact::BinnedSample& sample, const std::vector<Feature>& features,
                          std::span<const double> row, const ShortRuleOptions& options) {
  ShortRuleSearch search(sample, row, options);
  search.run();
  return search.convert_to_rule(features);
}

}  // namespace boxwood::local
