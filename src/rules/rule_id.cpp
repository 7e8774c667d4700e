#include "rules/rule_id.hpp"

#include <algorithm>
#include <bit>
#include <tuple>
#include <unordered_map>

#include "base/cpu.hpp"
#include "base/hash.hpp"
#include "boxwood/data/folds.hpp"
#include "boxwood/rules/evaluator.hpp"

namespace boxwood {
namespace {

/// Overlaps are estimated from a sample of a larger table.
constexpr std::size_t max_sample_size = 65536;

std::uint64_t hash_condition(const Condition& condition, const Feature& feature) {
  Hash hash;
  hash.add(feature.name);
  hash.add(get_op_name(condition.op));
  if (condition.is_comparison()) hash.add(condition.threshold);
  std::vector<std::string> levels = gather(feature.levels, condition.levels);
  std::ranges::sort(levels);
  for (const std::string& level : levels) hash.add(level);
  hash.add(condition.has_explicit_or_missing() ? 1 : 0);
  return hash.value();
}

struct RuleSignature {
  std::string id;
  std::string class_name;  ///< empty for regression
  /// The words of the bitset of its rows that are not zero, with their indices.
  std::vector<std::pair<std::size_t, Word>> coverage_words;
  std::size_t row_count = 0;
};

std::vector<RuleSignature> compute_signatures(const RuleSet& rules, const Table& table, const RunContext& context) {
  const Outcome& outcome = rules.schema.outcome;
  std::vector<RuleSignature> signatures;
  signatures.reserve(rules.rules.size());
  for (const Rule& rule : rules.rules)
    signatures.push_back({compute_rule_id(rule, rules.schema),
                          outcome.task == Task::regression ? "" : outcome.format_prediction(rule.prediction)});
  RuleEvaluator(rules, table)
      .for_each_coverage(context, [&](std::size_t rule_index, std::size_t first_row, std::span<const Word> words) {
        signatures[rule_index].row_count += count_bits(words);
        for (std::size_t index = 0; index < words.size(); ++index) {
          if (words[index] != 0)
            signatures[rule_index].coverage_words.emplace_back((first_row / word_bits) + index, words[index]);
        }
      });
  return signatures;
}

/// `lhs_rows` is the dense bitset of `lhs`. Returns 0 if the row counts alone put the overlap below `min_overlap`.
double compute_overlap(const RuleSignature& lhs, const Bitset& lhs_rows, const RuleSignature& rhs, double min_overlap) {
  const auto [smaller_count, larger_count] = std::minmax(lhs.row_count, rhs.row_count);
  if (larger_count == 0 || static_cast<double>(smaller_count) / static_cast<double>(larger_count) < min_overlap)
    return 0;
  const std::size_t shared_count = dispatch_simd([&] {
    std::size_t count = 0;
    for (const auto& [word_index, word] : rhs.coverage_words)
      count += static_cast<std::size_t>(std::popcount(word & lhs_rows[word_index]));
    return count;
  });
  return static_cast<double>(shared_count) / static_cast<double>(smaller_count + larger_count - shared_count);
}

}  // namespace

std::string compute_rule_id(const Rule& rule, const Schema& schema) {
  std::vector<std::uint64_t> condition_hashes;
  condition_hashes.reserve(rule.conditions.size());
  for (const Condition& condition : rule.conditions)
    condition_hashes.push_back(hash_condition(condition, schema.features[condition.feature]));
  std::ranges::sort(condition_hashes);
  Hash hash;
  for (const std::uint64_t condition_hash : condition_hashes) hash.add(condition_hash);
  if (schema.outcome.task == Task::classification) hash.add(schema.outcome.format_prediction(rule.prediction));
  return "r" + hash.format_hex(8);  // the letter keeps a spreadsheet from reading a number
}

std::vector<std::optional<RuleMatch>> match_rules(const RuleSet& lhs, const RuleSet& rhs, const Table& table,
                                                  double min_overlap, const RunContext& context) {
  const Table rows =
      table.row_count > max_sample_size ? table.take(sample_rows(table.row_count, max_sample_size, 0), context) : table;
  const std::vector<RuleSignature> lhs_signatures = compute_signatures(lhs, rows, context);
  const std::vector<RuleSignature> rhs_signatures = compute_signatures(rhs, rows, context);
  std::vector<std::optional<RuleMatch>> matches(lhs_signatures.size());
  std::vector<bool> is_matched(rhs_signatures.size());
  std::unordered_map<std::string, std::vector<std::size_t>> indices_by_id;
  for (std::size_t rhs_index = 0; rhs_index < rhs_signatures.size(); ++rhs_index)
    indices_by_id[rhs_signatures[rhs_index].id + rhs_signatures[rhs_index].class_name].push_back(rhs_index);
  for (std::size_t lhs_index = lhs_signatures.size(); lhs_index-- > 0;) {
    std::vector<std::size_t>& identical =
        indices_by_id[lhs_signatures[lhs_index].id + lhs_signatures[lhs_index].class_name];
    if (identical.empty()) continue;
    matches[lhs_index] = {identical.back(), 1};
    is_matched[identical.back()] = true;
    identical.pop_back();
  }

  using Pair = std::tuple<double, std::size_t, std::size_t>;  // the overlap, and the two rule indices
  std::vector<std::vector<Pair>> candidates(lhs_signatures.size());
  context.parallel_for(lhs_signatures.size(), [&](std::size_t lhs_index) {
    if (matches[lhs_index]) return;
    Bitset lhs_rows(count_words(rows.row_count));
    for (const auto& [word_index, word] : lhs_signatures[lhs_index].coverage_words) lhs_rows[word_index] = word;
    for (std::size_t rhs_index = 0; rhs_index < rhs_signatures.size(); ++rhs_index) {
      if (is_matched[rhs_index] || lhs_signatures[lhs_index].class_name != rhs_signatures[rhs_index].class_name)
        continue;
      const double overlap =
          compute_overlap(lhs_signatures[lhs_index], lhs_rows, rhs_signatures[rhs_index], min_overlap);
      if (overlap >= min_overlap) candidates[lhs_index].emplace_back(overlap, lhs_index, rhs_index);
    }
  });
  std::vector<Pair> pairs;
  for (const std::vector<Pair>& rule_pairs : candidates)
    pairs.insert(pairs.end(), rule_pairs.begin(), rule_pairs.end());
  std::ranges::sort(pairs, std::greater{});
  for (const auto& [overlap, lhs_index, rhs_index] : pairs) {
    if (matches[lhs_index] || is_matched[rhs_index]) continue;
    matches[lhs_index] = {rhs_index, overlap};
    is_matched[rhs_index] = true;
  }
  return matches;
}

}  // namespace boxwood
