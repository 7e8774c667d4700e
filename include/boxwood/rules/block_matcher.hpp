#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include "boxwood/base/bitset.hpp"
#include "boxwood/data/table.hpp"
#include "boxwood/rules/rule.hpp"

namespace boxwood {

/// The greatest value on the lower side of a comparison with a finite threshold.
double get_last_value_below(const Condition& comparison);

/// Matches large rule sets. The values of a block of rows are binned by the rules' thresholds once, after which a
/// comparison costs a few operations for the whole block. It holds scratch space, so each thread needs its own.
class BlockRuleMatcher {
 public:
  using Block = std::array<Word, 16>;
  static constexpr std::size_t block_rows = Block{}.size() * word_bits;

  /// Whether it is faster than testing one rule after another.
  static bool is_beneficial(std::span<const Rule> rules, const Table& table);

  /// The table conforms to the rules' schema, and outlives the matcher.
  BlockRuleMatcher(std::span<const Rule> rules, const Table& table);

  /// Loads the block that starts at `first_row`, and returns a bit for each of its rows.
  Block load_block(std::size_t first_row);
  /// Keeps those of `rows` for which the rule fires. Returns whether there are any.
  bool filter_covered_rows(std::size_t rule_index, Block& rows) const;

 private:
  struct ThresholdIndex {
    std::vector<double> edges;
    std::vector<Block> cumulative_rows;  ///< the rows at or below each edge, and then all that have a value
  };
  struct CompiledComparison {
    const Block* below;
    const Block* present;
    Word is_above;  ///< like the next, all bits or none
    Word or_missing;
  };
  struct CompiledRule {
    std::vector<CompiledComparison> comparisons;
    Rule residual;
  };

  const Table& table_;
  std::vector<ThresholdIndex> threshold_indices_;  ///< per feature
  std::vector<CompiledRule> rules_;
  std::size_t first_row_ = 0;
};

/// Receives a rule index, a first row, and a bit for each row from there on for which the rule fires.
using CoverageVisitor = std::function<void(std::size_t, std::size_t, std::span<const Word>)>;

/// Visits the rows of a conforming table that each rule covers, by the faster method. All visits of one rule are on one
/// thread, in row order.
void for_each_covered_block(std::span<const Rule> rules, const Table& table, const RunContext& context,
                            const CoverageVisitor& visit);

}  // namespace boxwood
