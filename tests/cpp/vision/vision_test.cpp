#include <doctest/doctest.h>

#include <cmath>
#include <numbers>

#include "base/random.hpp"
#include "boxwood/rules/evaluator.hpp"
#include "extract/rule_pruning.hpp"
#include "vision/dct.hpp"
#include "vision/explanation.hpp"

using namespace boxwood;

namespace {

constexpr std::size_t input_count = 4;

std::vector<Rule> make_random_comparison_rules(Random& random) {
  std::vector<Rule> rules(1 + random.next_index(8));
  for (Rule& rule : rules) {
    rule.prediction = static_cast<double>(1 + random.next_index(2));
    for (std::size_t count = 2 + random.next_index(3); count > 0; --count) {
      rule.conditions.push_back({random.next_index(input_count), static_cast<Op>(random.next_index(4)),
                                 static_cast<double>(random.next_index(5))});
    }
  }
  return rules;
}

std::vector<double> make_random_values(std::size_t count, Random& random) {
  std::vector<double> values(count);
  for (double& value : values) value = static_cast<double>(random.next_index(5));
  return values;
}

bool all_conditions_hold(const std::vector<Condition>& conditions, const std::vector<double>& values) {
  return std::ranges::all_of(conditions,
                             [&](const Condition& condition) { return condition.holds(values[condition.feature]); });
}

}  // namespace

TEST_CASE("CosineTransform maps a basis function to one coefficient equal to its norm") {
  constexpr std::size_t height = 6;
  constexpr std::size_t width = 10;
  const vision::CosineTransform transform(height, width, 3);
  const auto evaluate_basis = [](std::size_t frequency, std::size_t index, double side) {
    return std::cos(std::numbers::pi * static_cast<double>(frequency) * (static_cast<double>(index) + 0.5) / side);
  };
  for (std::size_t basis_index = 0; basis_index < 9; ++basis_index) {
    std::vector<double> block(height * width * 2);  // the signal is in the second of two channels
    double sum_of_squares = 0;
    for (std::size_t index = 0; index < height * width; ++index) {
      const double value = evaluate_basis(basis_index / 3, index / width, height) *
                           evaluate_basis(basis_index % 3, index % width, width);
      block[(2 * index) + 1] = value;
      sum_of_squares += value * value;
    }
    std::vector<float> coefficients(18);
    transform.apply(block.data(), 2 * width, 2, coefficients.data());
    for (std::size_t index = 0; index < coefficients.size(); ++index)
      CHECK(std::abs(coefficients[index] - (index == (2 * basis_index) + 1 ? std::sqrt(sum_of_squares) : 0)) < 1e-5);
  }
}

TEST_CASE("find_blocking_conditions returns conditions that hold and exclude every rule") {
  Random random(1);
  std::size_t checked_count = 0;
  for (int round = 0; round < 200; ++round) {
    const std::vector<Rule> rules = make_random_comparison_rules(random);
    const auto some_rule_fires = [&](const std::vector<double>& values) {
      return std::ranges::any_of(rules, [&](const Rule& rule) { return all_conditions_hold(rule.conditions, values); });
    };
    const std::vector<double> row_values = make_random_values(input_count, random);
    if (some_rule_fires(row_values)) continue;
    const std::vector<Condition> blocking = vision::find_blocking_conditions(rules, row_values);
    REQUIRE(all_conditions_hold(blocking, row_values));
    for (int trial = 0; trial < 50; ++trial) {
      const std::vector<double> values = make_random_values(input_count, random);
      if (!all_conditions_hold(blocking, values)) continue;
      REQUIRE_FALSE(some_rule_fires(values));
      ++checked_count;
    }
  }
  CHECK(checked_count > 1000);
}

TEST_CASE("rule pruning removes conditions and preserves correct predictions") {
  Random random(2);
  const RunContext context(1);
  std::size_t removed_count = 0;
  for (int round = 0; round < 50; ++round) {
    Table rows;
    for (std::size_t index = 0; index < input_count; ++index)
      rows.add(Feature::number(std::to_string(index)), Column(make_random_values(70, random)));
    RuleSet rules{.schema = {rows.features, {.classes = {"a", "b", "c"}}},
                  .rules = make_random_comparison_rules(random)};
    const auto predict_rows = [&] { return evaluate_rules(rules, rows, context).values; };
    const std::vector<double> before = predict_rows();
    std::vector<double> labels = before;
    for (int noise = 0; noise < 5; ++noise) labels[random.next_index(70)] = static_cast<double>(random.next_index(3));

    removed_count += count_conditions(rules.rules);
    prune_rules(rules, rows, labels, context);
    removed_count -= count_conditions(rules.rules);
    const std::vector<double> after = predict_rows();
    for (std::size_t row = 0; row < labels.size(); ++row)
      REQUIRE((after[row] == labels[row] || before[row] != labels[row]));
  }
  CHECK(removed_count > 100);
}
