#include "learn/ctree/cut.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "learn/tree/binned_table.hpp"
#include "learn/tree/subsets.hpp"

namespace boxwood::learn {
namespace {

constexpr std::size_t max_exhaustive_levels = 18;
constexpr std::size_t max_level_orders = 4;

/// Tracks the best left side seen so far; the first wins a tie.
class BestSplitTracker {
 public:
  BestSplitTracker(const Responses& observed, double min_weight)
      : observed_(observed), min_weight_(min_weight * (1 - 1e-12)) {}

  bool update_if_better(const double* left) {
    const double right_weight = observed_.weight() - left[0];
    if (!(std::min(left[0], right_weight) > min_weight_)) return false;
    const double statistic = observed_.compute_quadratic_form(left) / (left[0] * right_weight);
    if (!(statistic > best_ * (1 + 1e-9))) return false;
    best_ = statistic;
    left_weight_ = left[0];
    return true;
  }

  [[nodiscard]] bool has_split() const { return best_ >= 0; }
  [[nodiscard]] bool left_is_heavier() const { return 2 * left_weight_ >= observed_.weight(); }
  [[nodiscard]] double lighter_weight() const { return std::min(left_weight_, observed_.weight() - left_weight_); }

 private:
  const Responses& observed_;
  double min_weight_;
  double best_ = -1;
  double left_weight_ = 0;
};

std::optional<FeatureCut> find_threshold_cut(const Responses& observed, const Column& column, double min_weight) {
  std::vector<KeyedRow> sorted;
  std::vector<KeyedRow> scratch;
  sorted.reserve(observed.rows().size());
  for (const RowIndex row : observed.rows()) sorted.push_back({to_sort_key(column[row]), row});
  sort_by_key(sorted, scratch);
  BestSplitTracker tracker(observed, min_weight);
  std::vector<double> left(observed.sums_size());
  double threshold = 0;
  for (std::size_t index = 0; index + 1 < sorted.size(); ++index) {
    observed.make_entry(sorted[index].row).add_to(left.data());
    if (sorted[index].key != sorted[index + 1].key && tracker.update_if_better(left.data()))
      threshold = column[sorted[index].row];
  }
  if (!tracker.has_split()) return std::nullopt;
  return FeatureCut{.threshold = threshold + 0.0, .missing_left = tracker.left_is_heavier()};
}

/// Finds subsets of levels, as positions in `level_sums_`.
class LevelSearch {
 public:
  LevelSearch(const Responses& observed, const Feature& feature, const Column& column)
      : observed_(observed), level_sums_(observed, column, feature.levels.size()), by_name_(level_sums_.levels.size()) {
    // Ties are broken by name, so that the result does not depend on the reader's level order.
    std::iota(by_name_.begin(), by_name_.end(), 0);
    std::ranges::sort(by_name_, {},
                      [&](std::size_t index) -> const auto& { return feature.levels[level_sums_.levels[index]]; });
  }

  std::optional<FeatureCut> find_best_cut(double min_weight) {
    if (observed_.degrees_of_freedom() == 1) {
      // For one output, the best of all subsets is a prefix of their order by mean (Fisher 1958).
      BestSplitTracker unconstrained(observed_, 0);
      try_prefixes(unconstrained, observed_.outputs().front());
      if (unconstrained.has_split() && unconstrained.lighter_weight() >= min_weight) return make_cut(unconstrained);
    }
    BestSplitTracker tracker(observed_, min_weight);
    if (by_name_.size() <= max_exhaustive_levels) {
      try_all_subsets(tracker);
    } else {
      const std::span<const std::size_t> outputs = observed_.outputs();
      for (const std::size_t output : outputs.first(std::min(outputs.size(), max_level_orders)))
        try_prefixes(tracker, output);
    }
    return tracker.has_split() ? std::optional(make_cut(tracker)) : std::nullopt;
  }

 private:
  void add_level_sums(std::size_t position, double sign, std::vector<double>& left) const {
    for (std::size_t index = 0; index < left.size(); ++index)
      left[index] += sign * level_sums_.get_sums(position)[index];
  }

  void try_prefixes(BestSplitTracker& tracker, std::size_t output) {
    std::vector<std::size_t> order = by_name_;
    std::ranges::stable_sort(order, {}, [&](std::size_t index) {
      return observed_.compute_deviation(level_sums_.get_sums(index), output) / level_sums_.get_sums(index)[0];
    });
    std::vector<double> left(observed_.sums_size());
    std::size_t length = 0;
    for (std::size_t index = 0; index + 1 < order.size(); ++index) {
      add_level_sums(order[index], 1, left);
      if (tracker.update_if_better(left.data())) length = index + 1;
    }
    if (length == 0) return;
    is_left_.assign(order.size(), false);
    for (const std::size_t position : std::span(order).first(length)) is_left_[position] = true;
  }

  void try_all_subsets(BestSplitTracker& tracker) {
    std::vector<double> left(observed_.sums_size());
    std::uint32_t best = 0;
    for_each_bipartition(by_name_.size(), [&](std::size_t item, double sign, std::uint32_t chosen) {
      add_level_sums(by_name_[item], sign, left);
      if (tracker.update_if_better(left.data())) best = chosen;
    });
    is_left_.assign(by_name_.size(), false);
    for (std::size_t item = 0; item < by_name_.size(); ++item) is_left_[by_name_[item]] = (best >> item & 1U) != 0;
  }

  /// A tree sends the levels that it does not list to the right, so the lighter side is listed.
  [[nodiscard]] FeatureCut make_cut(const BestSplitTracker& tracker) const {
    FeatureCut cut;
    for (std::size_t index = 0; index < is_left_.size(); ++index) {
      if (is_left_[index] != tracker.left_is_heavier()) cut.left_levels.push_back(level_sums_.levels[index]);
    }
    std::ranges::sort(cut.left_levels);
    return cut;
  }

  const Responses& observed_;
  LevelSums level_sums_;
  std::vector<std::size_t> by_name_;
  std::vector<bool> is_left_;
};

}  // namespace

std::optional<FeatureCut> find_cut(const Responses& responses, const Feature& feature, const Column& column,
                                   double min_weight) {
  RowIndices kept;
  const Responses observed = responses.drop_missing(column, kept);
  return feature.is_nominal() ? LevelSearch(observed, feature, column).find_best_cut(min_weight)
                              : find_threshold_cut(observed, column, min_weight);
}

}  // namespace boxwood::learn
