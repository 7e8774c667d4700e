#include "boxwood/rules/block_matcher.hpp"

#include <algorithm>
#include <cmath>

#include "base/binary_search.hpp"
#include "base/cpu.hpp"
#include "rules/matching.hpp"

namespace boxwood {
namespace {

constexpr std::size_t min_rule_count = 400;
/// One binary search among a feature's thresholds costs about as much as testing this many rules.
constexpr std::size_t min_rules_per_indexed_feature = 16;

bool is_indexable(const Condition& condition) {
  return condition.is_comparison() && std::isfinite(condition.threshold);
}

}  // namespace

double get_last_value_below(const Condition& comparison) {
  const bool belongs_above = comparison.op == Op::less || comparison.op == Op::greater_equal;
  return belongs_above ? std::nextafter(comparison.threshold, -infinity) : comparison.threshold;
}

bool BlockRuleMatcher::is_beneficial(std::span<const Rule> rules, const Table& table) {
  if (rules.size() < min_rule_count || table.row_count < block_rows) return false;
  Bitset compared(count_words(table.columns.size()));
  for (const Rule& rule : rules) {
    for (const Condition& condition : rule.conditions) {
      if (is_indexable(condition)) set_bit(compared, condition.feature);
    }
  }
  const std::size_t indexed_feature_count = count_bits(compared);
  return indexed_feature_count > 0 && indexed_feature_count * min_rules_per_indexed_feature <= rules.size();
}

BlockRuleMatcher::BlockRuleMatcher(std::span<const Rule> rules, const Table& table)
    : table_(table), threshold_indices_(table.columns.size()) {
  for (const Rule& rule : rules) {
    for (const Condition& condition : rule.conditions) {
      if (is_indexable(condition))
        threshold_indices_[condition.feature].edges.push_back(get_last_value_below(condition));
    }
  }
  for (auto& [edges, cumulative_rows] : threshold_indices_) {
    std::ranges::sort(edges);
    edges.erase(std::ranges::unique(edges).begin(), edges.end());
    if (!edges.empty()) cumulative_rows.resize(edges.size() + 1);
  }
  const auto make_mask = [](bool is_set) { return is_set ? ~Word{0} : 0; };
  for (const Rule& rule : rules) {
    CompiledRule& compiled = rules_.emplace_back();
    for (const Condition& condition : rule.conditions) {
      if (!is_indexable(condition)) {
        compiled.residual.conditions.push_back(condition);
        continue;
      }
      const ThresholdIndex& threshold_index = threshold_indices_[condition.feature];
      compiled.comparisons.push_back({&threshold_index.cumulative_rows[branchless_lower_bound(
                                          threshold_index.edges, get_last_value_below(condition))],
                                      &threshold_index.cumulative_rows.back(), make_mask(condition.holds(infinity)),
                                      make_mask(condition.or_missing)});
    }
  }
}

BlockRuleMatcher::Block BlockRuleMatcher::load_block(std::size_t first_row) {
  first_row_ = first_row;
  const std::size_t count = std::min(block_rows, table_.row_count - first_row);
  for (std::size_t feature = 0; feature < threshold_indices_.size(); ++feature) {
    ThresholdIndex& threshold_index = threshold_indices_[feature];
    if (threshold_index.edges.empty()) continue;
    std::ranges::fill(threshold_index.cumulative_rows, Block{});
    const std::span<const double> values = table_.columns[feature].values().subspan(first_row, count);
    for (std::size_t row = 0; row < count; ++row) {
      if (!std::isnan(values[row]))
        set_bit(threshold_index.cumulative_rows[branchless_lower_bound(threshold_index.edges, values[row])], row);
    }
    for (std::size_t index = 1; index < threshold_index.cumulative_rows.size(); ++index)
      std::ranges::transform(threshold_index.cumulative_rows[index], threshold_index.cumulative_rows[index - 1],
                             threshold_index.cumulative_rows[index].begin(), std::bit_or{});
  }
  Block rows{};
  std::ranges::copy(make_full_bitset(count), rows.begin());
  return rows;
}

bool BlockRuleMatcher::filter_covered_rows(std::size_t rule_index, Block& rows) const {
  const CompiledRule& rule = rules_[rule_index];
  const bool has_remaining = dispatch_simd([&] {
    Block remaining = rows;
    Word any = 1;
    for (auto comparison = rule.comparisons.begin(); any != 0 && comparison != rule.comparisons.end(); ++comparison) {
      any = 0;
      for (std::size_t index = 0; index < remaining.size(); ++index) {
        const Word present = (*comparison->present)[index];
        any |= remaining[index] &=
            (((*comparison->below)[index] ^ comparison->is_above) & present) | (comparison->or_missing & ~present);
      }
    }
    rows = remaining;
    return any != 0;
  });
  if (!has_remaining) return false;
  Word any = 0;
  for (std::size_t index = 0; index < rows.size(); ++index) {
    if (rows[index] != 0)
      any |= rows[index] = match_rule_rows(rule.residual, table_, first_row_ + (index * word_bits), rows[index]);
  }
  return any != 0;
}

void for_each_covered_block(std::span<const Rule> rules, const Table& table, const RunContext& context,
                            const CoverageVisitor& visit) {
  if (!BlockRuleMatcher::is_beneficial(rules, table)) {
    constexpr std::size_t cells_per_task = 100'000;
    context.parallel_blocks(rules.size(), 1 + (cells_per_task / (table.row_count + 1)), [&](auto begin, auto end) {
      for (std::size_t index = begin; index < end; ++index) visit(index, 0, compute_coverage(rules[index], table));
    });
    return;
  }
  const std::size_t task_rule_count = std::max(min_rule_count, 1 + (rules.size() / context.threads()));
  context.parallel_blocks(rules.size(), task_rule_count, [&](std::size_t begin, std::size_t end) {
    BlockRuleMatcher matcher(rules.subspan(begin, end - begin), table);
    for (std::size_t first_row = 0; first_row < table.row_count; first_row += BlockRuleMatcher::block_rows) {
      context.check_cancelled();
      const BlockRuleMatcher::Block all_block_rows = matcher.load_block(first_row);
      const std::size_t word_count = std::min(all_block_rows.size(), count_words(table.row_count - first_row));
      for (std::size_t index = begin; index < end; ++index) {
        BlockRuleMatcher::Block rows = all_block_rows;
        if (matcher.filter_covered_rows(index - begin, rows))
          visit(index, first_row, std::span(rows).first(word_count));
      }
    }
  });
}

}  // namespace boxwood
