#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace boxwood {

enum class Op : std::uint8_t { less, less_equal, greater, greater_equal, in, not_in, is_missing, is_not_missing };

/// The operator as written in a rule file: "<=", "not in", "is missing".
std::string_view get_op_name(Op op);

/// A test on one feature. A missing value fails it unless `or_missing` is set; an unseen level passes only `not_in`.
struct Condition {
  std::size_t feature = 0;  ///< its index in the schema
  Op op = Op::is_missing;
  double threshold = 0;               ///< for the four comparisons, in the user's units
  std::vector<std::uint32_t> levels;  ///< for `in` and `not_in`: sorted codes
  bool or_missing = false;
  /// For `in` on an ordered category, if its levels are a range: how many of its two bounds exclude levels.
  std::uint8_t range_bounds = 0;
  /// `or_missing` follows from `RuleSet::substitutes`, so it is neither printed with the condition nor counted.
  bool missing_is_implied = false;

  [[nodiscard]] bool has_explicit_or_missing() const { return or_missing && !missing_is_implied; }
  [[nodiscard]] bool is_comparison() const { return op <= Op::greater_equal; }
  [[nodiscard]] bool is_level_test() const { return op == Op::in || op == Op::not_in; }

  [[nodiscard]] bool holds(double value) const {
    if (std::isnan(value)) return or_missing || op == Op::is_missing;
    switch (op) {
      case Op::less:
        return value < threshold;
      case Op::less_equal:
        return value <= threshold;
      case Op::greater:
        return value > threshold;
      case Op::greater_equal:
        return value >= threshold;
      case Op::in:
      case Op::not_in:
        return std::ranges::binary_search(levels, static_cast<std::uint32_t>(value)) == (op == Op::in);
      default:
        return op == Op::is_not_missing;
    }
  }

  bool operator==(const Condition&) const = default;
};

/// Sets `range_bounds`, for a condition on an ordered category with `level_count` levels.
void set_range_bounds(Condition& condition, std::size_t level_count);

struct Rule {
  std::vector<Condition> conditions;  ///< all must hold; a rule with none always fires
  double prediction = 0;
  /// The estimated probability of each class where this rule decides. Empty means 1 for `prediction`.
  std::vector<double> class_probabilities;

  /// A bound counts 1, also of a range of levels, a level test as many as it names, and `is missing` 1. `or missing`
  /// counts 1 per feature, so an interval that takes missing values counts 3.
  [[nodiscard]] std::size_t count_conditions() const;

  bool operator==(const Rule&) const = default;
};

std::size_t count_conditions(std::span<const Rule> rules);

}  // namespace boxwood
