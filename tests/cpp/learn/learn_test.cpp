#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/random.hpp"
#include "base/text.hpp"
#include "boxwood/base/error.hpp"
#include "boxwood/learn/learners.hpp"
#include "learn/tree/binned_table.hpp"
#include "models/tree_ensemble.hpp"

using namespace boxwood;

namespace {

std::vector<double> generate_values(std::size_t rows, const std::function<double(std::size_t)>& value) {
  std::vector<double> values(rows);
  for (std::size_t row = 0; row < rows; ++row) values[row] = value(row);
  return values;
}

std::vector<std::string> make_numbered_names(std::size_t count) {
  std::vector<std::string> names(count);
  for (std::size_t index = 0; index < count; ++index) names[index] = std::to_string(index);
  return names;
}

/// Returns a regression target if `classes` is 0.
Target make_numbered_target(std::vector<double> labels, std::size_t classes) {
  return {{.task = classes == 0 ? Task::regression : Task::classification, .classes = make_numbered_names(classes)},
          std::move(labels)};
}

struct TrainingProblem {
  Table table;
  Target target;
  std::vector<double> weights;

  [[nodiscard]] ModelPtr fit(const std::string& learner, const LearnerOptions& options, std::size_t threads = 1) const {
    return make_learner(learner, options)->fit(table, target, 1, RunContext(threads), weights);
  }
};

/// Numbers with ties, infinities and missing values, and a category with missing values if `levels` is not 0.
TrainingProblem make_random_problem(Random& random, std::size_t rows, std::size_t classes, std::size_t levels) {
  const auto draw_integer = [&](std::size_t count) { return static_cast<double>(random.next_index(count)); };
  const std::vector<double> edge_values{missing_value, infinity, -infinity, -0.0, 0.0, 1, -2.5, 3};
  TrainingProblem problem;
  problem.table.add(Feature::number("smooth"),
                    Column(generate_values(rows, [&](auto) { return random.next_approximate_normal(); })));
  problem.table.add(Feature::number("odd"),
                    Column(generate_values(rows, [&](auto) { return edge_values[random.next_index(8)]; })));
  problem.table.add(Feature::date("day"),
                    Column(generate_values(rows, [&](auto) { return 86'400 * draw_integer(9); })));
  if (levels > 0) {
    problem.table.add(Feature::category("kind", make_numbered_names(levels)), Column(generate_values(rows, [&](auto) {
                        return draw_integer(6) == 0 ? missing_value : draw_integer(levels);
                      })));
  }
  problem.target = make_numbered_target(
      generate_values(rows,
                      [&](auto) { return classes > 0 ? draw_integer(classes) : random.next_approximate_normal(); }),
      classes);
  problem.weights = generate_values(rows, [&](auto) { return 0.1 + random.next_uniform(); });
  return problem;
}

/// Reference implementation of the weighted squared error or Gini impurity after a split.
double compute_reference_impurity(const TrainingProblem& problem, const std::function<bool(std::size_t)>& goes_left,
                                  std::size_t min_leaf) {
  double total = 0;
  for (const bool side : {false, true}) {
    std::map<double, double> weight_by_label;
    double weight = 0;
    std::size_t rows = 0;
    for (std::size_t row = 0; row < problem.table.row_count; ++row) {
      if (goes_left(row) != side) continue;
      weight_by_label[problem.target.labels[row]] += problem.weights[row];
      weight += problem.weights[row];
      ++rows;
    }
    if (rows < min_leaf) return infinity;
    double mean = 0;
    for (const auto& [label, label_weight] : weight_by_label) mean += label * label_weight / weight;
    for (const auto& [label, label_weight] : weight_by_label) {
      total += label_weight * (problem.target.outcome.task == Task::regression ? std::pow(label - mean, 2)
                                                                               : 1 - (label_weight / weight));
    }
  }
  return total;
}

/// Tries every threshold and every subset of levels, with the missing values on each side.
double find_min_impurity(const TrainingProblem& problem, std::size_t min_leaf) {
  double minimum = infinity;
  for (std::size_t position = 0; position < problem.table.columns.size(); ++position) {
    const Column& column = problem.table.columns[position];
    const auto evaluate_split = [&](const std::function<bool(double)>& test) {
      for (const bool missing_left : {false, true}) {
        const auto goes_left = [&](std::size_t row) {
          return std::isnan(column[row]) ? missing_left : test(column[row]);
        };
        minimum = std::min(minimum, compute_reference_impurity(problem, goes_left, min_leaf));
      }
    };
    const Feature& feature = problem.table.features[position];
    for (unsigned subset = 1; subset < 1U << feature.levels.size(); ++subset) {
      evaluate_split([&](double level) { return (subset >> static_cast<unsigned>(level) & 1U) != 0; });
    }
    if (feature.is_nominal()) continue;
    for (const double threshold : column.values()) evaluate_split([&](double value) { return value <= threshold; });
  }
  return minimum;
}

const Tree& get_first_tree(const ModelPtr& model) { return dynamic_cast<const TreeEnsemble&>(*model).trees().front(); }

}  // namespace

TEST_CASE("tree: the root split matches exhaustive search") {
  Random random(3);
  for (std::size_t trial = 0; trial < 48; ++trial) {
    const std::size_t classes = std::vector<std::size_t>{0, 2, 4}[trial % 3];
    const std::size_t min_leaf = trial % 2 == 0 ? 1 : 5;
    // Ordering the levels is exact only for a single output and min_leaf == 1.
    const TrainingProblem problem = make_random_problem(random, 16, classes, classes <= 2 && min_leaf == 1 ? 4 : 0);
    const ModelPtr model = problem.fit("tree", {{"max_depth", 1}, {"min_samples_leaf", min_leaf}});
    const Tree& tree = get_first_tree(model);
    const auto goes_left = [&](std::size_t row) { return &tree.find_leaf(problem.table, row) == &tree.nodes[1]; };
    CAPTURE(trial);
    REQUIRE(compute_reference_impurity(problem, goes_left, min_leaf) ==
            doctest::Approx(find_min_impurity(problem, min_leaf)).epsilon(1e-8));
  }
}

TEST_CASE("tree: an unlimited tree fits the training labels at any scale of weights and labels") {
  Random random(4);
  const RunContext context(1);
  for (const std::size_t classes : {0, 2, 7}) {
    TrainingProblem problem = make_random_problem(random, 700, classes, 5);
    for (const double unit : {1.0, 1e-200, 1e100}) {
      TrainingProblem scaled = problem;
      for (double& weight : scaled.weights) weight *= unit;
      for (double& label : scaled.target.labels) label *= classes == 0 ? unit : 1;
      CHECK(scaled.fit("tree", {})->predict(problem.table, context) == scaled.target.labels);
    }
  }
}

TEST_CASE("tree: histogram subtraction gives the same tree as direct accumulation") {
  Random random(10);
  const RunContext context(1);
  for (const std::size_t classes : {0, 2}) {
    TrainingProblem problem = make_random_problem(random, 1500, classes, 12);
    problem.table.remove(0);  // with its many bins, subtraction would be disabled
    if (classes == 0) problem.target.labels[0] = 1e13;
    problem.weights = generate_values(1500, [&](auto) { return static_cast<double>(random.next_index(50)); });
    const Scores subtracted = problem.fit("tree", {{"max_depth", 4}})->compute_scores(problem.table, context);
    for (double& weight : problem.weights) weight /= 2;  // subtraction requires integer weights
    CHECK(problem.fit("tree", {{"max_depth", 4}})->compute_scores(problem.table, context).values == subtracted.values);
  }
}

TEST_CASE("tree: bundled binary features give the same tree as unbundled ones") {
  Random random(11);
  constexpr std::size_t rows = 3000;
  for (const std::size_t classes : {0, 2}) {
    TrainingProblem problem = make_random_problem(random, rows, classes, 5);
    for (std::size_t flag = 0; flag < 43; ++flag) {
      const auto value = [&](auto) { return static_cast<double>(random.next_index(2 + (flag % 7)) == 0); };
      const std::string name = "flag " + std::to_string(flag);
      problem.table.add(flag % 2 == 0 ? Feature::number(name) : Feature::boolean(name),
                        Column(generate_values(rows, value)));
    }
    problem.weights = generate_values(rows, [&](auto) { return static_cast<double>(random.next_index(50)); });
    const Scores bundled = problem.fit("tree", {{"max_depth", 4}}, 2)->compute_scores(problem.table, RunContext(1));
    for (double& weight : problem.weights) weight /= 2;  // bundling requires integer weights
    CHECK(problem.fit("tree", {{"max_depth", 4}})->compute_scores(problem.table, RunContext(1)).values ==
          bundled.values);
  }
}

TEST_CASE("tree: respects max_leaves, max_depth, min_leaf and min_split") {
  Random random(5);
  const TrainingProblem problem = make_random_problem(random, 300, 3, 5);
  const auto count_leaf_rows = [&](const LearnerOptions& options) {
    const ModelPtr model = problem.fit("tree", options);
    std::vector<std::size_t> sizes((get_first_tree(model).nodes.size() + 1) / 2);
    for (std::size_t row = 0; row < 300; ++row) ++sizes.at(get_first_tree(model).find_leaf(problem.table, row).slot);
    return sizes;
  };
  CHECK(count_leaf_rows({{"max_leaf_nodes", 11}}).size() == 11);
  CHECK(count_leaf_rows({{"max_depth", 3}}).size() <= 8);
  CHECK(std::ranges::min(count_leaf_rows({{"min_samples_leaf", 9}})) >= 9);
  CHECK(count_leaf_rows({{"min_samples_split", 301}}).size() == 1);
  CHECK(count_leaf_rows({{"min_samples_split", 300}}).size() == 2);
}

TEST_CASE("Learner::fit is independent of the thread count") {
  Random random(6);
  const RunContext context(1);
  for (const std::size_t classes : {0, 3}) {
    TrainingProblem problem = make_random_problem(random, 3000, classes, 5);
    for (const std::string name : {"a", "b", "c"}) problem.table.add(Feature::number(name), problem.table.columns[0]);
    const Table rows = problem.table.slice(0, 100);
    for (const std::string& learner : list_learner_names()) {
      if (learner == "dimlp" && classes == 0) continue;
      LearnerOptions options;
      if (learner != "dimlp") options["max_depth"] = 3;
      if (learner == "dimlp" || learner == "forest" || learner == "boosting") options["n_estimators"] = 2;
      if (learner == "dimlp") options["epochs"] = 20;
      CHECK(problem.fit(learner, options, 1)->compute_scores(rows, context).values ==
            problem.fit(learner, options, 3)->compute_scores(rows, context).values);
    }
  }
}

TEST_CASE("tree: splits on a high-cardinality category only if the gain is significant") {
  constexpr std::size_t rows = 4000;
  Random random(7);
  for (const std::size_t levels : {std::size_t{500}, rows}) {
    TrainingProblem problem;
    problem.table.add(
        Feature::category("code", make_numbered_names(levels)),
        Column(generate_values(rows, [&](std::size_t row) { return static_cast<double>(row % levels); })));
    problem.table.add(Feature::number("x"),
                      Column(generate_values(rows, [&](auto) { return random.next_approximate_normal(); })));
    const auto find_root_feature = [&](const std::function<double(std::size_t)>& signal) {
      problem.target = make_numbered_target(
          generate_values(rows, [&](std::size_t row) { return signal(row) + random.next_approximate_normal(); }), 0);
      return get_first_tree(problem.fit("tree", {{"max_depth", 1}})).nodes[0].feature;
    };
    CHECK(find_root_feature([&](std::size_t row) { return 0.2 * problem.table.columns[1][row]; }) == 1);
    if (levels < rows) CHECK(find_root_feature([](std::size_t row) { return static_cast<double>(row % 2); }) == 0);
  }
}

TEST_CASE("binning preserves value order and gives a frequent value its own bin") {
  Random random(8);
  Table table;
  table.add(Feature::number("x"), Column(generate_values(5000, [&](std::size_t row) {
              return row % 3 == 0 ? 0 : random.next_approximate_normal();
            })));
  const learn::BinnedFeature feature = learn::bin_table(table, 50, RunContext(1)).front();
  REQUIRE(feature.missing_bin == 50);
  for (std::size_t bin = 1; bin < 50; ++bin) REQUIRE(feature.highest[bin - 1] < feature.lowest[bin]);
  for (std::size_t row = 0; row < 5000; ++row) {
    const learn::Bin bin = feature.bins[row];
    REQUIRE(std::clamp(table.columns[0][row], feature.lowest[bin], feature.highest[bin]) == table.columns[0][row]);
  }
  CHECK(feature.lowest[feature.bins[0]] == feature.highest[feature.bins[0]]);
}

TEST_CASE("split thresholds have few digits and separate adjacent values") {
  const auto find_midpoint = [](double lower, double upper) {
    return learn::find_round_midpoint(lower, upper, FeatureKind::number);
  };
  CHECK(format_round_trip(find_midpoint(54, 55)) == "54.5");
  CHECK(format_round_trip(find_midpoint(0.1, 0.2)) == "0.15");
  CHECK(format_round_trip(find_midpoint(2.31234, 2.71828)) == "2.5");
  CHECK(format_round_trip(find_midpoint(87'654, 120'001)) == "100000");
  CHECK(format_round_trip(find_midpoint(1.2e-30, 2.9e-30)) == "2e-30");
  CHECK(learn::find_round_midpoint(86'400, 4 * 86'400, FeatureKind::date) == 2 * 86'400);

  Random random(9);
  constexpr double largest = std::numeric_limits<double>::max();
  std::set<double> values{-infinity, -largest, -5e-324, 0, 5e-324, 1e-323, 1, std::nextafter(1, 2), largest, infinity};
  while (values.size() < 40)
    values.insert(std::ldexp(random.next_approximate_normal(), static_cast<int>(random.next_index(200)) - 100));
  for (const double lower : values) {
    for (auto upper = values.upper_bound(lower); upper != values.end(); ++upper) {
      REQUIRE((lower <= find_midpoint(lower, *upper) && find_midpoint(lower, *upper) < *upper));
    }
  }
}

TEST_CASE("make_learner rejects unknown learners and invalid options") {
  CHECK_THROWS_WITH_AS(make_learner("forrest"), "there is no learner 'forrest'; did you mean 'forest'?", OptionError);
  CHECK_THROWS_AS(make_learner("tree", {{"n_estimators", 5}}), OptionError);
  CHECK_THROWS_AS(make_learner("forest", {{"learning_rate", 0.1}}), OptionError);
  CHECK_THROWS_AS(make_learner("forest", {{"n_estimators", 0}}), OptionError);
  CHECK_THROWS_AS(make_learner("boosting", {{"subsample", missing_value}}), OptionError);
}
