#include <doctest/doctest.h>

#include <array>
#include <cmath>
#include <string>

#include "base/random.hpp"
#include "boxwood/base/error.hpp"
#include "boxwood/data/folds.hpp"
#include "boxwood/rules/block_matcher.hpp"
#include "boxwood/rules/evaluator.hpp"
#include "boxwood/serialization/rule_file.hpp"
#include "rules/matching.hpp"
#include "rules/privacy.hpp"

using namespace boxwood;

namespace {

Condition make_random_condition(Random& random) {
  Condition condition{.op = static_cast<Op>(random.next_index(8)), .or_missing = random.next_index(4) == 0};
  condition.feature = condition.is_level_test() ? 1 : condition.is_comparison() ? 0 : random.next_index(2);
  if (condition.is_comparison()) condition.threshold = static_cast<double>(random.next_index(30)) / 10;
  if (condition.is_level_test()) condition.levels = sample_rows(30, 1 + random.next_index(25), random.next());
  return condition;
}

Table make_random_matching_table(Random& random, std::size_t row_count) {
  std::vector<std::string> levels(30);
  for (std::size_t index = 0; index < levels.size(); ++index) levels[index] = make_positional_name(index);
  const auto make_column = [&](double divisor) {
    std::vector<double> values(row_count);
    for (double& value : values)
      value = random.next_index(8) == 0 ? missing_value : static_cast<double>(random.next_index(30)) / divisor;
    return Column(values);
  };
  Table table;
  table.add(Feature::number("x"), make_column(10));
  table.add(Feature::category("level", levels), make_column(1));
  return table;
}

bool rule_covers_row(const Rule& rule, const Table& table, std::size_t row) {
  return std::ranges::all_of(rule.conditions, [&](const Condition& condition) {
    return condition.holds(table.columns[condition.feature][row]);
  });
}

std::vector<std::uint32_t> find_first_rules_reference(const std::vector<Rule>& rules, const Table& table) {
  std::vector<std::uint32_t> first(table.row_count);
  for (std::size_t row = 0; row < first.size(); ++row) {
    while (first[row] < rules.size() && !rule_covers_row(rules[first[row]], table, row)) ++first[row];
  }
  return first;
}

RuleSet parse_rule_array(const std::string& rules) {
  return parse_rule_file(
      R"({"format": "boxwood-rules", "version": 1, "task": "classification", "otherwise": "no", "rules": )" + rules +
          "}",
      "the file");
}

}  // namespace

TEST_CASE("bitset rule matching equals per-row matching, and rules round-trip through JSON") {
  Random random(1);
  const Table table = make_random_matching_table(random, 203);
  for (int trial = 0; trial < 40; ++trial) {
    RuleSet rules{.schema = {table.features, {.classes = {"no", "yes"}}}};
    for (int count = 0; count < 4; ++count)
      rules.rules.push_back({{make_random_condition(random), make_random_condition(random)}, 1});
    REQUIRE(evaluate_rules(rules, table, RunContext(1)).deciding_rules.value() ==
            find_first_rules_reference(rules.rules, table));
    REQUIRE(parse_rule_file(rules_to_json(rules), "the file").rules == copy_without_private_values(rules).rules);
  }
}

TEST_CASE("block rule matching equals per-row matching on any thread count") {
  Random random(2);
  Table table = make_random_matching_table(random, (2 * BlockRuleMatcher::block_rows) + 75);
  const std::array edge_values{-infinity, -1.0, -0.0, 0.0, 1.0, infinity, missing_value};
  std::vector<double> edge_column(table.row_count);
  for (double& value : edge_column) value = edge_values[random.next_index(edge_values.size())];
  table.add(Feature::number("odd"), Column(edge_column));
  std::vector<Rule> rules(900);
  for (Rule& rule : rules) {
    for (int count = 0; count < 5; ++count) rule.conditions.push_back(make_random_condition(random));
    rule.conditions.push_back(
        {2, static_cast<Op>(random.next_index(4)), edge_values[random.next_index(edge_values.size() - 1)]});
  }
  REQUIRE(BlockRuleMatcher::is_beneficial(rules, table));
  std::vector<RowIndices> expected(rules.size());
  for (std::size_t index = 0; index < rules.size(); ++index) {
    for (RowIndex row = 0; row < table.row_count; ++row) {
      if (rule_covers_row(rules[index], table, row)) expected[index].push_back(row);
    }
  }
  for (const std::size_t threads : {1, 3}) {
    const RunContext context(threads);
    CHECK(find_first_matches(rules, table, context) == find_first_rules_reference(rules, table));
    std::vector<RowIndices> covered(rules.size());
    for_each_covered_block(
        rules, table, context, [&](std::size_t index, std::size_t first_row, std::span<const Word> words) {
          for_each_set_bit(words,
                           [&](std::size_t row) { covered[index].push_back(static_cast<RowIndex>(first_row + row)); });
        });
    CHECK(covered == expected);
  }
}

TEST_CASE("a rule file without a schema loads, and unseen levels match only 'not in'") {
  const RuleSet rules = parse_rule_array(R"([
    {"if": [{"feature": "age", "op": ">", "value": 54.5},
            {"feature": "thal", "op": "in", "value": ["fixed", "reversible"], "or_missing": true}], "then": "yes"},
    {"if": [{"feature": "thal", "op": "not in", "value": ["normal", "fixed"]}], "then": "maybe"}])");
  Table table;
  table.add(Feature::category("thal", {"normal", "new", "fixed"}), Column({2, missing_value, 1, 0, 2, missing_value}));
  table.add(Feature::number("age"), Column({55, 55, 55, 55, 54.5, missing_value}));
  CHECK(evaluate_rules(rules, table, RunContext(1)).deciding_rules.value() ==
        std::vector<std::uint32_t>{0, 0, 1, 2, 2, 2});
  CHECK(count_conditions(rules.rules) == 6);
}

TEST_CASE("RuleEvaluator gives no prediction for a missing required feature, unless it ignores them") {
  RuleSet rules = parse_rule_array(R"([{"if": [{"feature": "age", "op": ">", "value": 54.5}], "then": "yes"}])");
  rules.required_features = {0};
  Table table;
  table.add(Feature::number("age"), Column({55, missing_value, 20}));
  const RunContext context(1);

  const RuleEvaluator enforcing(rules, table);
  CHECK(enforcing.find_rows_without_prediction() == RowIndices{1});
  CHECK(enforcing.predict(context).deciding_rules.value() == std::vector<std::uint32_t>{0, 2, 1});
  CHECK(std::isnan(enforcing.predict(context).values[1]));
  CHECK(std::isnan(enforcing.predict_probabilities(context)[rules.schema.outcome.classes.size()]));
  CHECK(enforcing.find_covered_rows(0) == Bitset{1});

  const RuleEvaluator ignoring(rules, table, RequiredFeatures::ignore);
  CHECK(ignoring.predict(context).values[1] == rules.otherwise.prediction);
}

TEST_CASE("rule file errors name the invalid rule and value") {
  const auto check_rejected = [](const std::string& condition, const char* message) {
    const std::string rules =
        R"([{"if": [{"feature": "a", "op": "<", "value": 1}], "then": "no"}, {"then": "yes", "if": [)" + condition +
        "]}]";
    CHECK_THROWS_WITH_AS(parse_rule_array(rules), doctest::Contains(message), InputError);
  };
  check_rejected(R"({"feature": "a", "op": "=<", "value": 1})", "rule 2: there is no op");
  check_rejected(R"({"feature": "a", "op": "<", "value": "tall"})", "neither a number nor an ISO date");
  check_rejected(R"({"feature": "a", "op": "in", "value": ["x"]})", "holds numbers");
  check_rejected(R"({"feature": "a", "op": "<", "value": 1, "or missing": true})", "did you mean 'or_missing'");
  check_rejected(R"({"op": "is missing"})", "'feature' not found");
  check_rejected(std::string(5000, '['), "nested");
  CHECK_THROWS_WITH(parse_rule_file(R"({"format": "boxwood-rules", "version": 3})", "it"),
                    doctest::Contains("upgrade boxwood"));
}

TEST_CASE("split_stratified preserves class proportions") {
  std::vector<double> labels(1000);
  for (std::size_t row = 0; row < labels.size(); row += 100) labels[row] = 1;
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    const RowSplit split = split_stratified(labels, 0.2, seed);
    CHECK(split.test.size() == 200);
    CHECK(split.train.size() == 800);
    CHECK(std::ranges::count(gather(labels, split.test), 1.0) == 2);
  }
}
