#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "extract/compact/box_search.hpp"
#include "extract/compact/teacher.hpp"

namespace boxwood::compact {

/// Prices on the path are relative, as in `CompactOptions::price`.
inline constexpr double default_price = 0.001;
inline constexpr double first_price = 16 * default_price;

/// The number of synthetic rows and the penalty along the path.
struct PathSchedule {
  std::size_t real_row_count = 0;
  bool describes_flag = false;

  /// The lower the price, the more rows are needed to distinguish a gain from sampling noise.
  [[nodiscard]] std::size_t get_synthetic_row_count(double price, std::size_t class_count) const;
  /// The penalty at a price of 1, as a fraction of a constant prediction's disagreement per class after the first.
  [[nodiscard]] double get_class_price_factor() const;
};

/// Follows the size-fidelity path: each step warm-starts from the current rules, at a lower price and with more
/// synthetic rows. A step depends only on its price, so any point is reproducible from its price.
class RegularizationPath {
 public:
  /// The penalty of `objective` is ignored. `otherwise` is the class that the user specified, if any.
  RegularizationPath(Teacher& teacher, const std::vector<Feature>& features, Objective objective,
                     std::optional<float> otherwise, PathSchedule schedule, std::uint64_t seed,
                     const Deadline& deadline, const RunContext& context);

  /// Stops adding rules at `max_rule_count`.
  void step_to(double price, std::size_t max_rule_count);
  /// Prunes to a budget, then looks for better rules within it if `thorough`.
  void prune_to(std::size_t max_rule_count, bool thorough);

  [[nodiscard]] std::size_t rule_count() const { return searches_.front().list().size(); }
  /// The current rules, with `otherwise` last.
  [[nodiscard]] std::vector<Rule> build_rules() const;

 private:
  void sort_searches();

  Teacher& teacher_;
  const std::vector<Feature>& features_;
  PathSchedule schedule_;
  const Deadline& deadline_;
  const RunContext& context_;
  std::size_t class_count_ = 2;  // classes that the model predicts
  double penalty_scale_ = 0;
  std::vector<BoxSearch> searches_;  // competing searches; the best is first
};

}  // namespace boxwood::compact
