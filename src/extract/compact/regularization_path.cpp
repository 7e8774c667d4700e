#include "extract/compact/regularization_path.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "extract/compact/rule_conversion.hpp"

namespace boxwood::compact {
namespace {

/// A shorter list has too few boxes to parallelize over, so two competing searches run in parallel instead.
constexpr std::size_t max_rules_for_two_searches = 16;
constexpr double rows_at_default_price = 16000;
constexpr std::size_t max_rows_for_budget = 600000;
constexpr int perturbations_for_budget = 4;

}  // namespace

std::size_t PathSchedule::get_synthetic_row_count(double price, std::size_t class_count) const {
  const auto get_growth_factor = [](double inverse_price) { return std::pow(std::max(inverse_price, 0.125), 0.625); };
  const double default_count =
      rows_at_default_price * (describes_flag ? 2.5 : 1) *
      get_growth_factor(default_price * static_cast<double>(std::max<std::size_t>(class_count, 2) - 1) / price);
  // With fewer synthetic rows than real ones, a rule could overfit the gaps between them.
  const double table_count = std::min(3 * static_cast<double>(real_row_count), 100000.0) *
                             get_growth_factor(std::min(default_price / price, 1.0));
  return static_cast<std::size_t>(std::max(default_count, table_count));
}

double PathSchedule::get_class_price_factor() const { return describes_flag ? 0.9 : 0.68; }

RegularizationPath::RegularizationPath(Teacher& teacher, const std::vector<Feature>& features, Objective objective,
                                       std::optional<float> otherwise, PathSchedule schedule, std::uint64_t seed,
                                       const Deadline& deadline, const RunContext& context)
    : teacher_(teacher), features_(features), schedule_(schedule), deadline_(deadline), context_(context) {
  const BinnedSample& sample = teacher.sample();
  const auto add_search = [&](float prediction, bool fixed) {
    searches_.emplace_back(sample, objective, prediction, fixed, Random::mix(seed) + searches_.size(), deadline,
                           context);
  };
  if (sample.is_regression()) {
    penalty_scale_ = 1;  // labels are standardised
    add_search(0, false);
    add_search(0, false);
    return;
  }

  std::vector<double> fractions(sample.class_count());
  for (const auto [label, weight] : sample.labels()) {
    if (label >= 0) fractions[static_cast<std::size_t>(label)] += weight;
  }
  RowIndices by_frequency = make_row_indices(fractions.size());
  std::ranges::stable_sort(by_frequency, std::greater{}, [&](RowIndex index) { return fractions[index]; });
  class_count_ = std::max<std::size_t>(
      static_cast<std::size_t>(std::ranges::count_if(fractions, [](double fraction) { return fraction > 0; })), 2);
  penalty_scale_ = schedule.get_class_price_factor() * std::max(1 - fractions[by_frequency[0]], 1e-6) /
                   static_cast<double>(class_count_ - 1);

  // Rules for the larger of two classes are sometimes far shorter. A small class, though, is what readers want rules
  // for.
  const bool either_may_be_otherwise = by_frequency.size() > 1 && fractions[by_frequency[1]] >= 0.25;
  add_search(otherwise.value_or(by_frequency[0]), otherwise || class_count_ == 2);
  add_search(otherwise.value_or(by_frequency[either_may_be_otherwise ? 1 : 0]), otherwise || class_count_ == 2);
}

void RegularizationPath::sort_searches() {
  if (searches_.size() < 2) return;
  const double cost_difference = searches_[1].compute_cost() - searches_[0].compute_cost();
  if (cost_difference < 0) std::swap(searches_[0], searches_[1]);
  // Restart a search that is far behind from the best search's rules, with another seed.
  if (std::abs(cost_difference) > 4 * searches_[0].objective().penalty) {
    searches_[1] = searches_[0];
    searches_[1].reseed(1);
  }
}

void RegularizationPath::step_to(double price, std::size_t max_rule_count) {
  // Every run takes the step after the default price only to preview the gain from more rules, so it is kept cheap.
  const bool is_preview = price < default_price && price >= default_price / 2;
  if (rule_count() > max_rules_for_two_searches) searches_.erase(searches_.begin() + 1, searches_.end());
  const bool grew =
      !is_preview && teacher_.grow_sample(schedule_.get_synthetic_row_count(price, class_count_), deadline_);
  // Regression has many more local optima than classification.
  const int perturbation_count = price > default_price || is_preview ? 0 : teacher_.sample().is_regression() ? 3 : 1;
  context_.parallel_for(searches_.size(), [&](std::size_t index) {
    BoxSearch& search = searches_[index];
    if (grew) search.cover_new_rows();
    search.optimize_at_penalty(price * penalty_scale_, max_rule_count);
    if (index + 1 == searches_.size() && !is_preview && search.list().size() <= max_rules_for_two_searches)
      search.try_another_otherwise(max_rule_count);
    for (int remaining = perturbation_count; remaining > 0 && search.list().size() <= long_list_threshold; --remaining)
      search.perturb_and_reoptimize(max_rule_count);
  });
  sort_searches();
  if (perturbation_count > 0) searches_.front().try_purer_boxes(max_rule_count);
}

void RegularizationPath::prune_to(std::size_t max_rule_count, bool thorough) {
  // Once the number of rules is fixed, longer rules are what is left to gain, and those take more rows to get right.
  const std::size_t rows = teacher_.sample().size() - teacher_.sample().real_row_count();
  const bool grew = thorough && teacher_.grow_sample(std::min(4 * rows, max_rows_for_budget), deadline_);
  context_.parallel_for(searches_.size(), [&](std::size_t index) {
    BoxSearch& search = searches_[index];
    if (grew) search.cover_new_rows();
    search.prune_to(max_rule_count);
    if (!thorough) return;
    search.optimize_at_penalty(search.objective().penalty / 2, max_rule_count);
    for (int remaining = max_rule_count > long_list_threshold ? 1 : perturbations_for_budget; remaining > 0;
         --remaining)
      search.perturb_and_reoptimize(max_rule_count);
  });
  sort_searches();
}

std::vector<Rule> RegularizationPath::build_rules() const {
  return convert_to_rules(searches_.front().list(), searches_.front().objective(), features_, context_);
}

}  // namespace boxwood::compact
