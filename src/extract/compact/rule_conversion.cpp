#include "extract/compact/rule_conversion.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/cpu.hpp"
#include "data/round_numbers.hpp"
#include "extract/compact/thresholds.hpp"

namespace boxwood::compact {
namespace {

/// A condition that excludes no real row must gain this multiple of its penalty.
constexpr double synthetic_only_penalty_factor = 2;

Condition make_level_range(const BinCondition& bin_condition, const FeatureBins& bins, std::size_t level_count) {
  const std::size_t begin =
      bin_condition.low == 0 ? 0 : static_cast<std::size_t>(bins.cuts[bin_condition.low - 1U]) + 1;
  const std::size_t end =
      bin_condition.high + 1 == bins.count ? level_count : static_cast<std::size_t>(bins.cuts[bin_condition.high]) + 1;
  Condition condition{.feature = bins.column, .op = Op::in, .or_missing = bin_condition.accepts_missing};
  Condition complement{.feature = bins.column, .op = Op::not_in, .or_missing = bin_condition.accepts_missing};
  for (std::uint32_t level = 0; level < level_count; ++level)
    (begin <= level && level < end ? condition : complement).levels.push_back(level);
  // A level that may not be named counts as unseen, so it passes only the complement. Either form omits it.
  const auto is_private = [&](std::uint32_t level) { return !bins.may_name(level); };
  const bool range_has_private_level = std::erase_if(condition.levels, is_private) > 0;
  const bool complement_has_private_level = std::erase_if(complement.levels, is_private) > 0;
  if (range_has_private_level && !complement.levels.empty() &&
      (!complement_has_private_level || condition.levels.empty()))
    return complement;
  if (condition.levels.empty()) return {.feature = bins.column, .op = Op::is_not_missing};
  set_range_bounds(condition, level_count);
  return condition;
}

/// Converts the bin conditions of one box to conditions on feature values.
class BoxConverter {
 public:
  BoxConverter(const BoxList& list, const Objective& objective, BoxId id)
      : sample_(list.sample()),
        objective_(objective),
        bin_conditions_(list.box(id).conditions),
        row_gain_(list, objective, list.box(id), id) {
    for (const BinCondition& bin_condition : bin_conditions_)
      sample_.get_passing_rows(bin_condition, passing_.emplace_back());
    drop_inactive_conditions();
  }

  /// The most selective conditions come first.
  std::vector<Condition> build_conditions(const std::vector<Feature>& features) {
    std::vector<std::pair<std::size_t, std::size_t>> by_passing;
    by_passing.reserve(bin_conditions_.size());
    for (std::size_t index = 0; index < bin_conditions_.size(); ++index)
      by_passing.emplace_back(sample_.count_real_rows(passing_[index]), index);
    std::ranges::sort(by_passing);
    std::vector<Condition> conditions;
    for (const auto& [support, index] : by_passing) add_conditions(index, features, conditions);
    return conditions;
  }

  [[nodiscard]] Bitset intersect_passing_rows(std::size_t skipped) const {
    Bitset rows = sample_.all_rows_mask();
    for (std::size_t index = 0; index < passing_.size(); ++index) {
      if (index != skipped)
        dispatch_simd([&] { std::ranges::transform(rows, passing_[index], rows.begin(), std::bit_and{}); });
    }
    return rows;
  }

 private:
  /// The rows that fail exactly one condition.
  [[nodiscard]] Bitset find_single_failures() const {
    Bitset no_failure = sample_.all_rows_mask();
    Bitset one_failure(no_failure.size());
    for (const Bitset& passing : passing_) {
      dispatch_simd([&, words = no_failure.size()] {
        for (std::size_t index = 0; index < words; ++index) {
          one_failure[index] = (one_failure[index] & passing[index]) | (no_failure[index] & ~passing[index]);
          no_failure[index] &= passing[index];
        }
      });
    }
    return one_failure;
  }

  void drop_inactive_conditions() {
    Bitset single_failures = find_single_failures();
    Bitset excluded(single_failures.size());
    for (std::size_t index = bin_conditions_.size(); index-- > 0 && bin_conditions_.size() > 1;) {
      std::ranges::transform(single_failures, passing_[index], excluded.begin(),
                             [](Word rows, Word passing_word) { return rows & ~passing_word; });
      const auto condition_count = static_cast<double>(
          bin_conditions_[index].condition_count(sample_.features()[bin_conditions_[index].feature]));
      if (sample_.count_real_rows(excluded) > 0 ||
          -row_gain_.sum_over(excluded) > synthetic_only_penalty_factor * objective_.penalty * condition_count)
        continue;
      bin_conditions_.erase(bin_conditions_.begin() + static_cast<std::ptrdiff_t>(index));
      passing_.erase(passing_.begin() + static_cast<std::ptrdiff_t>(index));
      single_failures = find_single_failures();
    }
  }

  void add_conditions(std::size_t index, const std::vector<Feature>& features, std::vector<Condition>& conditions) {
    const BinCondition& bin_condition = bin_conditions_[index];
    const FeatureBins& bins = sample_.features()[bin_condition.feature];
    const std::size_t before = conditions.size();
    if (!bin_condition.listed_bins.empty()) {
      Condition condition{.feature = bins.column,
                          .op = bin_condition.has_empty_range() ? Op::in : Op::not_in,
                          .or_missing = bin_condition.accepts_missing};
      for (const Bin bin : bin_condition.listed_bins) condition.levels.push_back(bins.levels[bin]);
      conditions.push_back(std::move(condition));
    } else if (features[bins.column].is_nominal()) {
      const bool bounded =
          !bin_condition.has_empty_range() && (bin_condition.low > 0 || bin_condition.high + 1 < bins.count);
      if (bounded) conditions.push_back(make_level_range(bin_condition, bins, features[bins.column].levels.size()));
    } else if (!bin_condition.has_empty_range()) {
      const Bitset others = intersect_passing_rows(index);
      for (const Side side : {Side::lower, Side::is_upper}) {
        if (side == Side::lower ? bin_condition.low == 0 : bin_condition.high + 1 == bins.count) continue;
        const std::size_t support = sample_.count_real_rows(intersect_passing_rows(SIZE_MAX));
        const Bound bound{bin_condition, side, features[bins.column].kind, others,
                          support - std::min(support, objective_.min_support)};
        conditions.push_back(fit_threshold(sample_, row_gain_, objective_.penalty, bound, passing_[index]));
      }
    }
    if (conditions.size() == before)
      conditions.push_back(
          {.feature = bins.column, .op = bin_condition.accepts_missing ? Op::is_missing : Op::is_not_missing});
  }

  const BinnedSample& sample_;
  const Objective& objective_;
  std::vector<BinCondition> bin_conditions_;
  RowGain row_gain_;
  std::vector<Bitset> passing_;
};

/// Sets the prediction of a rule that decides the rows `decided` and, for classification, its class probabilities.
void set_prediction(Rule& rule, const BinnedSample& sample, float label, const RowIndices& decided) {
  if (!sample.is_regression()) {
    rule.prediction = label;
    rule.class_probabilities.resize(sample.class_count());
    for (const RowIndex row : decided) {
      if (sample.get_prediction(row) >= 0)
        rule.class_probabilities[static_cast<std::size_t>(sample.get_prediction(row))] +=
            sample.labels()[row].weight / sample.get_class_weight(sample.get_prediction(row));
    }
    const double total = std::accumulate(rule.class_probabilities.begin(), rule.class_probabilities.end(), 0.0);
    for (double& fraction : rule.class_probabilities) fraction /= total;
    if (total == 0) rule.class_probabilities.clear();
    return;
  }
  double weight_sum = 0;
  double sum = 0;
  for (const RowIndex row : decided) {
    weight_sum += sample.labels()[row].weight;
    sum += sample.labels()[row].weight * sample.get_prediction(row);
  }
  rule.prediction = weight_sum > 0 ? sum / weight_sum : sample.unscale_label(label);
  double absolute_deviations = 0;
  for (const RowIndex row : decided)
    absolute_deviations += sample.labels()[row].weight * std::abs(sample.get_prediction(row) - rule.prediction);
  const auto is_first_prediction = [&](RowIndex row) {
    return sample.get_prediction(row) == sample.get_prediction(decided.front());
  };
  if (!decided.empty() && std::ranges::all_of(decided, is_first_prediction)) {
    rule.prediction = sample.get_prediction(decided.front());
    return;
  }
  const double tolerance = weight_sum > 0 ? absolute_deviations / weight_sum / 50 : 0;
  rule.prediction =
      find_roundest_value(rule.prediction - tolerance, rule.prediction + tolerance, FeatureKind::number).value;
}

/// A rule, with the box that it was converted from.
struct ConvertedRule {
  Rule rule;
  const Box* box = nullptr;
  Bitset rows;
  std::size_t support = 0;
};

/// Whether some row could pass both rules. Refitting has moved thresholds, so the boxes are out of date.
bool may_overlap(const Rule& lhs, const Rule& rhs) {
  const auto are_disjoint = [](const Condition& first, const Condition& second) {
    if (first.feature != second.feature || (first.holds(missing_value) && second.holds(missing_value))) return false;
    if (first.op == Op::in)
      return std::ranges::none_of(first.levels, [&](double level) { return second.holds(level); });
    const bool opposed = (first.op == Op::less || first.op == Op::less_equal) &&
                         (second.op == Op::greater || second.op == Op::greater_equal);
    return first.op == Op::is_missing || (opposed && first.threshold <= second.threshold &&
                                          !(first.holds(first.threshold) && second.holds(first.threshold)));
  };
  return std::ranges::none_of(lhs.conditions, [&](const Condition& first) {
    return std::ranges::any_of(rhs.conditions, [&](const Condition& second) {
      return are_disjoint(first, second) || are_disjoint(second, first);
    });
  });
}

/// Moves each rule ahead of rules with lower support that have the same prediction or are disjoint from it. This
/// changes no prediction.
void put_broad_rules_first(std::vector<ConvertedRule>& converted) {
  const auto may_precede = [](const ConvertedRule& later, const ConvertedRule& earlier) {
    return later.support > earlier.support &&
           (later.box->prediction == earlier.box->prediction || !may_overlap(later.rule, earlier.rule));
  };
  for (std::size_t next = 1; next < converted.size(); ++next) {
    for (std::size_t index = next; index > 0 && may_precede(converted[index], converted[index - 1]); --index)
      std::swap(converted[index], converted[index - 1]);
  }
}

/// Such a rule cannot be validated. It is kept for a small table, which may lack rows even for necessary rules.
void drop_rules_that_decide_no_real_row(std::vector<ConvertedRule>& converted, const BinnedSample& sample) {
  constexpr std::size_t min_real_row_count = 1000;
  if (sample.real_row_count() < min_real_row_count) return;
  Bitset covered(count_words(sample.real_row_count()));
  std::size_t decided = 0;
  std::erase_if(converted, [&](const ConvertedRule& next) {
    std::transform(covered.begin(), covered.end(), next.rows.begin(), covered.begin(), std::bit_or{});
    const std::size_t before = std::exchange(decided, sample.count_real_rows(covered));
    return decided == before;
  });
}

}  // namespace

std::vector<Rule> convert_to_rules(const BoxList& list, const Objective& objective,
                                   const std::vector<Feature>& features, const RunContext& context) {
  const BinnedSample& sample = list.sample();
  std::vector<ConvertedRule> converted(list.size());
  context.parallel_for(converted.size(), [&](std::size_t index) {
    BoxConverter converter(list, objective, list.order()[index]);
    converted[index] = {{converter.build_conditions(features)},
                        &list.box(list.order()[index]),
                        converter.intersect_passing_rows(SIZE_MAX)};
    converted[index].support = sample.count_real_rows(converted[index].rows);
  });
  put_broad_rules_first(converted);
  drop_rules_that_decide_no_real_row(converted, sample);
  converted.push_back({{}, &list.box(otherwise_id), sample.all_rows_mask()});

  Bitset undecided = sample.all_rows_mask();
  for (ConvertedRule& next : converted) {
    dispatch_simd([&] {
      std::ranges::transform(next.rows, undecided, next.rows.begin(), std::bit_and{});
      std::ranges::transform(next.rows, undecided, undecided.begin(), std::bit_xor{});
    });
  }
  std::vector<Rule> rules(converted.size());
  context.parallel_for(converted.size(), [&](std::size_t index) {
    RowIndices decided;
    for_each_set_bit(converted[index].rows, [&](std::size_t row) { decided.push_back(static_cast<RowIndex>(row)); });
    rules[index] = std::move(converted[index].rule);
    set_prediction(rules[index], sample, converted[index].box->prediction, decided);
  });
  // Refitting must not take a value past `otherwise`, where its conditions would violate monotonicity.
  for (std::size_t index = 0; sample.is_regression() && index + 1 < rules.size(); ++index) {
    const auto is_directed = [&](const BinCondition& bin_condition) {
      return sample.features()[bin_condition.feature].direction != 0;
    };
    const bool crossed =
        (rules[index].prediction - rules.back().prediction) * list.get_direction(converted[index].box->prediction) < 0;
    if (crossed && std::ranges::any_of(converted[index].box->conditions, is_directed))
      rules[index].prediction = rules.back().prediction;
  }
  return rules;
}

}  // namespace boxwood::compact
