#include "rules/matching.hpp"

#include <algorithm>

#include "base/cpu.hpp"
#include "boxwood/rules/block_matcher.hpp"
#include "data/level_matcher.hpp"

namespace boxwood {
namespace {

constexpr std::size_t rows_per_task = 8192;

/// Bit i is `predicate(values[i])`, for 64 values, in a loop that compilers vectorise.
template <class Predicate>
Word evaluate_word(const double* values, const Predicate& predicate) {
  Word bits = 0;
  for (Word index = 0; index < word_bits; ++index) bits |= static_cast<Word>(predicate(values[index])) << index;
  return bits;
}

Word evaluate_condition_word(const Condition& condition, const double* values) {
  const double threshold = condition.threshold;
  const auto present = [&] { return evaluate_word(values, [](double value) { return !std::isnan(value); }); };
  Word bits = 0;
  switch (condition.op) {
    case Op::less:
      bits = evaluate_word(values, [=](double value) { return value < threshold; });
      break;
    case Op::less_equal:
      bits = evaluate_word(values, [=](double value) { return value <= threshold; });
      break;
    case Op::greater:
      bits = evaluate_word(values, [=](double value) { return value > threshold; });
      break;
    case Op::greater_equal:
      bits = evaluate_word(values, [=](double value) { return value >= threshold; });
      break;
    case Op::is_missing:
      return ~present();
    case Op::is_not_missing:
      bits = present();
      break;
    case Op::in:
    case Op::not_in:
      for (const double level : condition.levels)
        bits |= evaluate_word(values, [=](double value) { return value == level; });
      if (condition.op == Op::not_in) bits = ~bits & present();
  }
  return condition.or_missing ? bits | ~present() : bits;
}

Word match_rule_word(const Rule& rule, const Table& table, std::size_t first_row, Word candidate_rows) {
  const bool is_full_word = first_row + word_bits <= table.row_count;
  for (const Condition& condition : rule.conditions) {
    if (candidate_rows == 0) break;
    const double* values = table.columns[condition.feature].values().data() + first_row;
    constexpr std::size_t sparse_limit = 8;
    if (is_full_word && static_cast<std::size_t>(std::popcount(candidate_rows)) > sparse_limit &&
        condition.levels.size() <= 2 * sparse_limit) {
      candidate_rows &= evaluate_condition_word(condition, values);
    } else {
      for_each_set_bit(candidate_rows, 0, [&](std::size_t index) {
        candidate_rows ^= static_cast<Word>(!condition.holds(values[index])) << index;
      });
    }
  }
  return candidate_rows;
}

Word make_row_mask(std::size_t first_row, std::size_t end) {
  return end - first_row >= word_bits ? ~Word{0} : (Word{1} << (end - first_row)) - 1;
}

void find_first_matches_by_block(std::span<const Rule> rules, const Table& table, const RunContext& context,
                                 std::span<std::uint32_t> first_matches) {
  const std::size_t blocks_per_thread = 1 + (table.row_count / BlockRuleMatcher::block_rows / context.threads());
  const std::size_t task_row_count = std::max(rows_per_task, blocks_per_thread * BlockRuleMatcher::block_rows);
  context.parallel_blocks(table.row_count, task_row_count, [&](std::size_t begin, std::size_t end) {
    BlockRuleMatcher matcher(rules, table);
    for (std::size_t first_row = begin; first_row < end; first_row += BlockRuleMatcher::block_rows) {
      context.check_cancelled();
      BlockRuleMatcher::Block undecided = matcher.load_block(first_row);
      for (std::uint32_t rule_index = 0; rule_index < rules.size(); ++rule_index) {
        BlockRuleMatcher::Block fired = undecided;
        if (!matcher.filter_covered_rows(rule_index, fired)) continue;
        for_each_set_bit(fired, [&](std::size_t index) { first_matches[first_row + index] = rule_index; });
        std::ranges::transform(undecided, fired, undecided.begin(), std::bit_xor{});
        if (undecided == BlockRuleMatcher::Block{}) break;
      }
    }
  });
}

}  // namespace

Word match_rule_rows(const Rule& rule, const Table& table, std::size_t first_row, Word candidate_rows) {
  return dispatch_simd([&] { return match_rule_word(rule, table, first_row, candidate_rows); });
}

Bitset compute_coverage(const Rule& rule, const Table& table) {
  Bitset rows = make_full_bitset(table.row_count);
  for (std::size_t index = 0; index < rows.size(); ++index)
    rows[index] = match_rule_rows(rule, table, index * word_bits, rows[index]);
  return rows;
}

Table conform_to_rules(const Table& table, const RuleSet& rules) {
  return conform(table, rules.schema, rules.find_tested_features(), LevelMatching::normalized);
}

std::vector<std::uint32_t> find_first_matches(std::span<const Rule> rules, const Table& table,
                                              const RunContext& context) {
  std::vector<std::uint32_t> first_matches(table.row_count, static_cast<std::uint32_t>(rules.size()));
  if (BlockRuleMatcher::is_beneficial(rules, table)) {
    find_first_matches_by_block(rules, table, context, first_matches);
    return first_matches;
  }
  context.parallel_blocks(table.row_count, rows_per_task, [&](std::size_t begin, std::size_t end) {
    dispatch_simd([&] {
      for (std::size_t first_row = begin; first_row < end; first_row += word_bits) {
        Word undecided = make_row_mask(first_row, end);
        for (std::uint32_t rule_index = 0; rule_index < rules.size() && undecided != 0; ++rule_index) {
          const Word fired = match_rule_word(rules[rule_index], table, first_row, undecided);
          for_each_set_bit(fired, first_row, [&](std::size_t row) { first_matches[row] = rule_index; });
          undecided ^= fired;
        }
      }
    });
  });
  return first_matches;
}

}  // namespace boxwood
