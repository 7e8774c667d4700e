#include "boxwood/rules/rule.hpp"

#include <array>

namespace boxwood {

std::string_view get_op_name(Op op) {
  constexpr std::array<std::string_view, 8> names{"<", "<=", ">", ">=", "in", "not in", "is missing", "is not missing"};
  return names.at(static_cast<std::size_t>(op));
}

void set_range_bounds(Condition& condition, std::size_t level_count) {
  const std::vector<std::uint32_t>& levels = condition.levels;
  const bool is_range = condition.op == Op::in && levels.size() > 1 && levels.back() - levels[0] + 1 == levels.size();
  condition.range_bounds = is_range ? (levels[0] > 0 ? 1 : 0) + (levels.back() + 1 < level_count ? 1 : 0) : 0;
}

std::size_t Rule::count_conditions() const {
  std::size_t count = 0;
  for (auto condition = conditions.begin(); condition != conditions.end(); ++condition) {
    count += condition->range_bounds > 0 ? condition->range_bounds : std::max<std::size_t>(condition->levels.size(), 1);
    const auto also_accepts_missing = [&](const Condition& other) {
      return other.feature == condition->feature && other.has_explicit_or_missing();
    };
    if (condition->has_explicit_or_missing() && std::none_of(conditions.begin(), condition, also_accepts_missing))
      ++count;
  }
  return count;
}

std::size_t count_conditions(std::span<const Rule> rules) {
  std::size_t count = 0;
  for (const Rule& rule : rules) count += rule.count_conditions();
  return count;
}

}  // namespace boxwood
