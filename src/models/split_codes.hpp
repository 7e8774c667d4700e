#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "models/tree.hpp"

namespace boxwood {

/// A split as a predicate on a column of small integers: a row goes right if `(code & mask) > limit`.
struct CodePredicate {
  std::uint32_t column = 0;
  std::int16_t mask = 0;
  std::int16_t limit = 0;
};

/// Turns rows into columns of 8-bit or 16-bit codes, on which every split of an ensemble is a `CodePredicate`.
///
/// The code of an ordered value is its rank among the feature's thresholds; a feature with more thresholds than a code
/// can count takes several columns. A missing value is -1, which a mask of -1 keeps below every limit and a mask
/// without the sign bit lifts above them. The code of a level has one bit for each of several splits.
class SplitCodes {
 public:
  /// Returns nullopt if the columns or the level lookup tables would exceed their size limits.
  static std::optional<SplitCodes> create(const Schema& schema, std::span<const Tree> trees, const RunContext& context);

  /// Whether codes are `std::int16_t` rather than `std::int8_t`.
  [[nodiscard]] bool is_wide() const { return is_wide_; }
  [[nodiscard]] std::size_t column_count() const { return column_count_; }

  /// Valid only before `release_predicates`.
  [[nodiscard]] CodePredicate get_predicate(std::size_t tree, std::size_t node, bool missing_left) const;
  void release_predicates();

  /// Writes the codes of rows [begin, end) of a conforming table; column c starts at `codes + c * stride`.
  template <class Code>
  void encode_rows(const Table& table, std::size_t begin, std::size_t end, Code* codes, std::size_t stride) const;

 private:
  struct OrderedEncoding {
    std::size_t feature = 0;
    std::size_t first_column = 0;
    std::size_t columns = 0;
    std::vector<double> cuts;  ///< sorted, and padded with infinity to one less than a power of two
  };
  struct NominalEncoding {
    std::size_t feature = 0;
    std::size_t first_column = 0;
    std::size_t levels = 0;
    std::vector<std::int16_t> codes;  ///< per column: for each level, then for unseen, then for missing
  };
  class Planner;

  bool is_wide_ = false;
  std::size_t column_count_ = 0;
  std::vector<OrderedEncoding> ordered_;
  std::vector<NominalEncoding> nominal_;
  std::vector<CodePredicate> predicates_;                  ///< one per distinct split
  std::vector<std::vector<std::uint32_t>> predicate_ids_;  ///< per tree and node
};

}  // namespace boxwood
