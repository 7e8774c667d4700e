#include "rule_learners/antecedents.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "base/text.hpp"
#include "boxwood/base/error.hpp"
#include "learn/tree/binned_table.hpp"
#include "rules/matching.hpp"

namespace boxwood::brute {
namespace {

constexpr std::size_t max_thresholds = 32;
constexpr std::size_t max_levels = 64;
constexpr std::size_t max_bytes = 2'000'000'000;

/// A tighter condition comes before those that it implies, which then keep all its rows and are skipped at once.
void add_conditions(std::size_t position, const learn::BinnedFeature& feature, std::vector<Condition>& conditions) {
  std::vector<double> thresholds;
  for (std::size_t bin = 1; bin < feature.lowest.size(); ++bin) {
    const double threshold = learn::find_round_midpoint(feature.highest[bin - 1], feature.lowest[bin], feature.kind);
    if (std::isfinite(threshold)) thresholds.push_back(threshold);
  }
  for (const double threshold : thresholds) conditions.push_back({position, Op::less_equal, threshold});
  for (const double threshold : std::views::reverse(thresholds))
    conditions.push_back({position, Op::greater, threshold});

  const auto frequent_levels = std::span(feature.levels).first(std::min(feature.levels.size(), max_levels));
  for (const std::uint32_t level : frequent_levels) conditions.push_back({position, Op::in, 0, {level}});
  if (frequent_levels.size() > 2) {
    for (const std::uint32_t level : frequent_levels) conditions.push_back({position, Op::not_in, 0, {level}});
  }
  if (std::ranges::count(feature.bins, feature.missing_bin) > 0)
    conditions.insert(conditions.end(), {{position, Op::is_missing}, {position, Op::is_not_missing}});
}

}  // namespace

Antecedents::Antecedents(const TrainingData& training, const RunContext& context) {
  const learn::BinnedTable binned = learn::bin_table(training.table, max_thresholds + 1, context);
  for (std::size_t position = 0; position < binned.size(); ++position)
    add_conditions(position, binned[position], conditions_);

  std::vector<RowIndices> by_class(training.target.outcome.classes.size());
  for (RowIndex row = 0; row < training.table.row_count; ++row)
    by_class[static_cast<std::size_t>(training.target.labels[row])].push_back(row);
  RowIndices order;  // row 0 fills the last word of each class, and `all_rows_mask_` masks it
  for (const RowIndices& rows : by_class) {
    const Bitset members = make_full_bitset(rows.size());
    all_rows_mask_.insert(all_rows_mask_.end(), members.begin(), members.end());
    starts_.push_back(word_count());
    order.insert(order.end(), rows.begin(), rows.end());
    order.resize(word_count() * word_bits);
  }
  if (size() * word_count() * sizeof(Word) > max_bytes) {
    throw InputError(training.table.source + " is too large for BruteDL, with " + format_count(size(), "condition") +
                     " to try on " + format_count(training.table.row_count, "row") +
                     "; use fewer rows or columns, or the learner ruleset");
  }
  const Table sorted = training.table.take(order, context);
  bits_.resize(size() * word_count());
  for (std::size_t index = 0; index < size(); ++index) {
    context.check_cancelled();
    const Rule single_condition{{conditions_[index]}};
    for (std::size_t word = 0; word < word_count(); ++word)
      bits_[(index * word_count()) + word] =
          match_rule_rows(single_condition, sorted, word * word_bits, all_rows_mask_[word]);
  }
}

}  // namespace boxwood::brute
