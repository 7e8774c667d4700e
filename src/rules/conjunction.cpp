#include "rules/conjunction.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>

#include "boxwood/data/table.hpp"

namespace boxwood {

bool Conjunction::add(const Condition& condition, const Feature& feature) {
  auto constraint = std::ranges::find(constraints_, condition.feature, &FeatureConstraint::feature);
  if (constraint == constraints_.end()) constraint = constraints_.insert(constraint, {.feature = condition.feature});
  constraint->intersect(condition, feature.kind);
  return constraint->accepts_present || constraint->accepts_missing;
}

std::vector<Condition> Conjunction::conditions() const {
  std::vector<Condition> conditions;
  for (const FeatureConstraint& constraint : constraints_) constraint.append_conditions(conditions);
  return conditions;
}

double Conjunction::FeatureConstraint::get_min_value() const {
  if (!lower) return -infinity;
  return lower->op == Op::greater ? std::nextafter(lower->threshold, infinity) : lower->threshold;
}

double Conjunction::FeatureConstraint::get_max_value() const {
  if (!upper) return infinity;
  return upper->op == Op::less ? std::nextafter(upper->threshold, -infinity) : upper->threshold;
}

void Conjunction::FeatureConstraint::intersect(const Condition& condition, FeatureKind kind) {
  accepts_missing = accepts_missing && condition.holds(missing_value);
  if (condition.op == Op::is_missing) accepts_present = false;
  if (condition.op == Op::is_missing || condition.op == Op::is_not_missing) return;
  if (kind == FeatureKind::boolean) {
    Levels accepted_levels;
    std::ranges::copy_if(Levels{0, 1}, std::back_inserter(accepted_levels),
                         [&](double value) { return condition.holds(value); });
    intersect_levels(accepted_levels, true);
  } else if (condition.is_level_test()) {
    intersect_levels(condition.levels, condition.op == Op::in);
  } else if (condition.op == Op::less || condition.op == Op::less_equal) {
    if (!condition.holds(get_max_value())) upper = condition;
  } else if (!condition.holds(get_min_value())) {
    lower = condition;
  }
  accepts_present = accepts_present && get_min_value() <= get_max_value() && !(is_allow_list && levels.empty());
}

void Conjunction::FeatureConstraint::intersect_levels(const Levels& tested_levels, bool is_allowed) {
  Levels result;
  const auto out = std::back_inserter(result);
  if (is_allow_list && is_allowed) std::ranges::set_intersection(levels, tested_levels, out);
  if (is_allow_list != is_allowed)
    std::ranges::set_difference(is_allow_list ? levels : tested_levels, is_allow_list ? tested_levels : levels, out);
  if (!is_allow_list && !is_allowed) std::ranges::set_union(levels, tested_levels, out);
  levels = std::move(result);
  is_allow_list = is_allow_list || is_allowed;
}

void Conjunction::FeatureConstraint::append_conditions(std::vector<Condition>& conditions) const {
  const std::size_t first = conditions.size();
  if (!accepts_present) return conditions.push_back({feature, Op::is_missing});
  if (lower) conditions.push_back(*lower);
  if (upper) conditions.push_back(*upper);
  if (!levels.empty()) conditions.push_back({feature, is_allow_list ? Op::in : Op::not_in, 0, levels});
  if (conditions.size() == first && !accepts_missing) conditions.push_back({feature, Op::is_not_missing});
  for (std::size_t index = first; index < conditions.size(); ++index) conditions[index].or_missing = accepts_missing;
}

}  // namespace boxwood
