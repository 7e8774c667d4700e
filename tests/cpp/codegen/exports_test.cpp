#include <doctest/doctest.h>

#include <string>

#include "base/random.hpp"
#include "boxwood/base/error.hpp"
#include "boxwood/extract/extract.hpp"
#include "boxwood/report/export.hpp"
#include "boxwood/rules/evaluator.hpp"
#include "boxwood/serialization/rule_file.hpp"
#include "boxwood/serialization/rule_reader.hpp"
#include "boxwood/serialization/rule_text.hpp"
#include "models/tree_ensemble.hpp"

using namespace boxwood;

namespace {

/// Splits share children and repeat conditions, and some send all rows to one child.
Tree make_random_tree(Random& random) {
  constexpr std::int32_t splits = 9;
  constexpr std::int32_t leaves = 4;
  Tree tree{.leaf_values = {0.5, 1, 2, 3}};
  for (std::int32_t index = 0; index < splits; ++index) {
    const auto pick_child = [&] { return index + 1 + static_cast<std::int32_t>(random.next_index(leaves)); };
    TreeNode node{static_cast<std::int32_t>(random.next_index(3)), pick_child(), pick_child()};
    node.threshold = random.next_index(8) == 0 ? INFINITY : static_cast<double>(random.next_index(4));
    node.missing_left = random.next_index(2) == 0;
    if (node.feature == 2) {
      node.slot = static_cast<std::int32_t>(tree.left_levels.size());
      tree.left_levels.push_back(make_row_indices(random.next_index(4)));
    }
    tree.nodes.push_back(node);
  }
  for (std::int32_t slot = 0; slot < leaves; ++slot) tree.nodes.push_back({.slot = slot});
  return tree;
}

/// Every combination of 0 to 4 and missing, over two numeric features and a category.
Table make_full_grid() {
  Table table;
  std::size_t period = 1;
  for (const Feature& feature :
       {Feature::number("a"), Feature::number("b c"), Feature::category("d", {"p", "q r", "2", "true", "if"})}) {
    std::vector<double> values;
    values.reserve(216);
    for (std::size_t row = 0; row < 216; ++row)
      values.push_back(row / period % 6 == 5 ? missing_value : static_cast<double>(row / period % 6));
    table.add(feature, Column(values));
    period *= 6;
  }
  return table;
}

}  // namespace

TEST_CASE("path extraction reproduces a random tree, also after text and JSON round trips") {
  Random random(1);
  const RunContext context(1);
  const Table grid = make_full_grid();
  for (int trial = 0; trial < 60; ++trial) {
    const TreeEnsemble tree({grid.features, {.task = Task::regression}}, {make_random_tree(random)}, {.base = {0}},
                            "a tree");
    const RuleSet rules = extract(tree, {{grid}}, {.method = "paths"}, context);
    const RuleSet saved = read_rules(rules_to_json(rules), "the file");
    for (const RuleSet& rule_set : {rules, saved, read_rules(format_rules(rules), "the text")})
      REQUIRE(evaluate_rules(rule_set, grid, context).values == tree.predict(grid, context));
    REQUIRE(export_rules(saved, {"html"}, context) == export_rules(rules, {"html"}, context));
    for (const char* target : {"text", "svg", "sql", "python", "java"})
      REQUIRE(export_model(tree, {target}, RunContext(2)) == export_model(tree, {target}, context));
  }
}

TEST_CASE("read_rules either rejects corrupted text or returns rules that round-trip") {
  const std::string valid_text =
      "Rules for risk.\none-hot h {a = h_a, b}\n1. if (3 < \"x y\" <= 5e3 or missing) and h not in {a, “b”} then 1\n"
      "if day ≥ 2024-01-31 and f = true and g is not missing then 2 # note\notherwise 0\nSize: 2 rules\n";
  Random random(2);
  int loaded_count = 0;
  for (int trial = 0; trial < 3000; ++trial) {
    std::string text = valid_text;
    text.replace(random.next_index(text.size()), random.next_index(6),
                 valid_text.substr(random.next_index(valid_text.size()), random.next_index(6)));
    RuleSet rules;
    try {
      rules = read_rules(text, "the text");
    } catch (const InputError&) {
      continue;
    }
    ++loaded_count;
    CAPTURE(text);
    REQUIRE(format_rules(read_rules(format_rules(rules), "the print")) == format_rules(rules));
    REQUIRE(format_rules(read_rules(rules_to_json(rules), "the file")) == format_rules(rules));
  }
  CHECK(loaded_count > 300);
  CHECK(loaded_count < 2700);
}
