#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "boxwood/data/schema.hpp"
#include "boxwood/rules/rule.hpp"

namespace boxwood {

/// Conditions that must all hold, merged so that each feature has at most two bounds or one set of levels.
class Conjunction {
 public:
  /// Returns false if the conjunction has become unsatisfiable.
  bool add(const Condition& condition, const Feature& feature);

  /// In the order in which their features were first tested.
  [[nodiscard]] std::vector<Condition> conditions() const;

 private:
  using Levels = std::vector<std::uint32_t>;

  /// The values of one feature that satisfy the conditions.
  struct FeatureConstraint {
    std::size_t feature = 0;
    bool accepts_missing = true;
    bool accepts_present = true;
    std::optional<Condition> lower, upper;
    bool is_allow_list = false;  ///< whether `levels` lists the accepted levels, or the rejected ones
    Levels levels;

    [[nodiscard]] double get_min_value() const;
    [[nodiscard]] double get_max_value() const;
    void intersect(const Condition& condition, FeatureKind kind);
    void intersect_levels(const Levels& tested_levels, bool is_allowed);
    void append_conditions(std::vector<Condition>& conditions) const;
  };

  std::vector<FeatureConstraint> constraints_;
};

}  // namespace boxwood
