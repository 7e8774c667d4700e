#include "explain/fidex.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "data/round_numbers.hpp"
#include "explain/ranking.hpp"
#include "extract/float32.hpp"

namespace boxwood::local {
namespace {

constexpr std::size_t max_antecedents = 10;

struct CoverageCounts {
  std::size_t covered = 0;
  std::size_t agreeing = 0;

  void add(bool agrees) {
    ++covered;
    agreeing += agrees ? 1 : 0;
  }
  CoverageCounts operator-(const CoverageCounts& other) const {
    return {covered - other.covered, agreeing - other.agreeing};
  }
  [[nodiscard]] bool meets_fidelity(double fidelity) const {
    return static_cast<double>(agreeing) >= (fidelity * static_cast<double>(covered)) - 1e-9;
  }
};

}  // namespace

struct Fidex::GrowthState {
  Rule rule;
  std::vector<std::uint8_t> covered, agrees;
  CoverageCounts count;
  std::size_t min_coverage = 0;
};

struct Fidex::Candidate {
  std::optional<Condition> condition;
  CoverageCounts count;

  /// A higher fidelity wins, and then a larger coverage.
  [[nodiscard]] bool is_worse_than(const CoverageCounts& other, const GrowthState& state) const {
    if (other.covered < state.min_coverage || other.covered == state.count.covered) return false;
    const std::size_t other_product = other.agreeing * count.covered;
    const std::size_t current_product = count.agreeing * other.covered;
    return other_product > current_product ||
           (condition && other_product == current_product && other.covered > count.covered);
  }
};

Fidex::Fidex(Table rows, std::vector<double> predictions, std::optional<std::vector<FeatureUsage>> uses)
    : rows_(std::move(rows)), predictions_(std::move(predictions)), sorted_rows_(rows_.features.size()) {
  uses_ = uses ? std::move(*uses) : std::vector<FeatureUsage>(sorted_rows_.size(), {.used = true});
  for (std::size_t feature = 0; feature < sorted_rows_.size(); ++feature) {
    if (!uses_[feature].used || !is_ordinal(rows_.features[feature])) continue;
    const Column& column = rows_.columns[feature];
    RowIndices& order = sorted_rows_[feature] = make_row_indices(rows_.row_count);
    std::erase_if(order, [&](RowIndex row) { return std::isnan(column[row]); });
    std::ranges::sort(order, {}, [&](RowIndex row) { return column[row]; });
    const RowIndices codes = make_row_indices(rows_.features[feature].levels.size());
    if (!codes.empty()) uses_[feature].cuts.assign(codes.begin(), codes.end() - 1);
    for (std::size_t index = 1; !uses && codes.empty() && index < order.size(); ++index) {
      const double low = get_upper_float32_bound(column[order[index - 1]]);
      const double high = std::nextafter(get_lower_float32_bound(column[order[index]]), -INFINITY);
      if (low <= high && std::isfinite(low))
        uses_[feature].cuts.push_back(find_roundest_value(low, high, rows_.features[feature].kind).value);
    }
  }
}

void Fidex::scan_ordered(std::size_t feature, double row_value, const GrowthState& state, Candidate& best) const {
  const RowIndices& order = sorted_rows_[feature];
  CoverageCounts present;
  for (const RowIndex row : order) {
    if (state.covered[row] != 0) present.add(state.agrees[row] != 0);
  }
  CoverageCounts below;
  auto next = order.begin();
  for (const double cut : uses_[feature].cuts) {
    for (; next != order.end() && rows_.columns[feature][*next] <= cut; ++next) {
      if (state.covered[*next] != 0) below.add(state.agrees[*next] != 0);
    }
    const CoverageCounts retained = row_value <= cut ? below : present - below;
    if (best.is_worse_than(retained, state))
      best = {Condition{feature, row_value <= cut ? Op::less_equal : Op::greater, cut}, retained};
  }
}

/// Also serves an ordered feature that is missing in the row.
void Fidex::scan_nominal(std::size_t feature, double row_value, const GrowthState& state, Candidate& best) const {
  const bool nominal = rows_.features[feature].is_nominal();
  std::vector<CoverageCounts> levels(rows_.features[feature].levels.size());
  CoverageCounts missing;
  for (std::size_t row = 0; row < rows_.row_count; ++row) {
    const double value = rows_.columns[feature][row];
    if (state.covered[row] == 0 || (!nominal && !std::isnan(value))) continue;
    (std::isnan(value) ? missing : levels[static_cast<std::size_t>(value)]).add(state.agrees[row] != 0);
  }
  if (std::isnan(row_value)) {
    if (best.is_worse_than(missing, state)) best = {Condition{feature, Op::is_missing}, missing};
    return;
  }
  for (const bool is_equality : {true, false}) {
    for (std::uint32_t level = 0; level < levels.size(); ++level) {
      const CoverageCounts retained = is_equality ? levels[level] : state.count - missing - levels[level];
      if ((level == row_value) == is_equality && best.is_worse_than(retained, state))
        best = {Condition{feature, is_equality ? Op::in : Op::not_in, 0, {level}}, retained};
    }
  }
}

Fidex::GrowthState Fidex::grow_rule(std::span<const double> row, const Claim& claim, std::size_t min_coverage,
                                    double target_fidelity) const {
  GrowthState state{
      {.prediction = claim.prediction}, std::vector<std::uint8_t>(rows_.row_count, 1), {}, {}, min_coverage};
  for (const double prediction : predictions_)
    state.count.add(state.agrees.emplace_back(claim.accepts(prediction)) != 0);
  for (std::size_t added = 0; added < max_antecedents && !state.count.meets_fidelity(target_fidelity); ++added) {
    Candidate best{std::nullopt, state.count};
    for (std::size_t feature = 0; feature < row.size(); ++feature) {
      if (!uses_[feature].used) continue;
      const bool is_ordered_value = is_ordinal(rows_.features[feature]) && !std::isnan(row[feature]);
      is_ordered_value ? scan_ordered(feature, row[feature], state, best)
                       : scan_nominal(feature, row[feature], state, best);
    }
    if (!best.condition) break;
    const Condition& chosen = *best.condition;
    for (std::size_t index = 0; index < rows_.row_count; ++index)
      state.covered[index] &= static_cast<std::uint8_t>(chosen.holds(rows_.columns[chosen.feature][index]));
    std::erase_if(state.rule.conditions, [&](const Condition& existing) {
      return existing.feature == chosen.feature &&
             (chosen.op == Op::in || (chosen.is_comparison() && existing.op == chosen.op));
    });
    state.rule.conditions.push_back(chosen);
    state.count = best.count;
  }
  return state;
}

LocalRule Fidex::find_rule(std::span<const double> row, const Claim& claim) const {
  GrowthState state = grow_rule(row, claim, 2, 1);
  bool is_pure = state.count.meets_fidelity(1);
  for (int percent = 100; !is_pure && percent >= 75; percent -= 5) {
    state = grow_rule(row, claim, 1, percent / 100.0);
    is_pure = state.count.meets_fidelity(1);
    if (state.count.meets_fidelity(percent / 100.0)) break;
  }
  LocalRule local{.kind = LocalRule::Kind::fidex, .rule = std::move(state.rule), .is_target_reached = is_pure};
  convert_bounds_to_levels(local.rule, rows_.features);
  rank_features(local, claim, rows_, predictions_);
  return local;
}

}  // namespace boxwood::local
