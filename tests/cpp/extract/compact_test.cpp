#include <doctest/doctest.h>

#include <cmath>
#include <numeric>
#include <ranges>

#include "boxwood/extract/extract.hpp"
#include "boxwood/learn/learners.hpp"
#include "data/round_numbers.hpp"
#include "extract/compact/box_search.hpp"
#include "extract/compact/neighbours.hpp"
#include "extract/compact/row_gain.hpp"

using namespace boxwood;
using namespace boxwood::compact;

namespace {

/// Two numeric features, a low-cardinality and a high-cardinality category, with some missing values.
Table make_random_mixed_table(std::size_t rows, Random& random) {
  const auto make_column = [&](std::size_t values, double missing) {
    std::vector<double> cells(rows);
    for (double& cell : cells)
      cell = random.next_uniform() < missing ? missing_value : static_cast<double>(random.next_index(values));
    return Column(cells);
  };
  std::vector<std::string> many_levels(80);
  for (std::size_t index = 0; index < many_levels.size(); ++index) many_levels[index] = make_positional_name(index);
  Table table;
  table.add(Feature::number("a"), make_column(30, 0));
  table.add(Feature::number("b"), make_column(9, 0.15));
  table.add(Feature::category("c", {"p", "q", "r", "s"}), make_column(4, 0.1));
  table.add(Feature::category("d", many_levels), make_column(many_levels.size(), 0.05));
  return table;
}

Target make_noisy_target(const Table& table, Task task, Random& random) {
  Target target{{.task = task}};
  if (task == Task::classification) target.outcome.classes = {"low", "middle", "high"};
  for (std::size_t row = 0; row < table.row_count; ++row) {
    const double score = (table.columns[0][row] / 20) + (table.columns[1][row] > 4 ? 0.6 : 0) +
                         (table.columns[2][row] == 1 ? 0.5 : 0) + (table.columns[3][row] < 5 ? 0.7 : 0) +
                         (random.next_uniform() / 2);
    target.labels.push_back(task == Task::regression ? score : std::min(std::floor(score), 2.0));
  }
  return target;
}

/// Every possible condition on a feature with few bins.
std::vector<BinCondition> enumerate_bin_conditions(const FeatureBins& bins) {
  std::vector<BinCondition> conditions{{}};
  const auto last = static_cast<Bin>(bins.count - 1);
  for (Bin low = 0; low <= last; ++low) {
    for (Bin high = low; high <= last; ++high) {
      if (!bins.nominal || (low == 0 && high == last)) conditions.push_back({.low = low, .high = high});
    }
  }
  for (Word subset = 1; bins.nominal && subset + 1 < Word{1} << bins.count; ++subset) {
    std::vector<Bin> named;
    for_each_set_bit(subset, 0, [&](std::size_t bin) { named.push_back(static_cast<Bin>(bin)); });
    conditions.push_back({.listed_bins = named});
    conditions.push_back({.low = 0, .high = last, .listed_bins = named});
  }
  for (std::size_t index = 0, count = conditions.size(); index < count && bins.has_missing; ++index) {
    conditions.push_back(conditions[index]);
    conditions.back().accepts_missing = true;
  }
  conditions.erase(conditions.begin());  // it matches no row
  return conditions;
}

/// Reference implementation of the objective, evaluated per row and per box.
double compute_reference_cost(const BinnedSample& sample, const Objective& objective, std::vector<Box> boxes,
                              float otherwise) {
  std::ranges::stable_sort(boxes, {}, &Box::priority);
  const auto compute_loss = [&](float label, float prediction) {
    return sample.is_regression() ? (label - prediction) * (label - prediction) : (label != prediction ? 1.0 : 0.0);
  };
  double cost = 0;
  for (const Box& box : boxes) cost += objective.compute_penalty(box, sample.features());
  for (std::size_t row = 0; row < sample.size(); ++row) {
    const auto [label, weight] = sample.labels()[row];
    float prediction = otherwise;
    for (const Box& box : std::views::reverse(boxes)) {
      if (!box.covers(sample.get_bins(row), sample.features())) continue;
      prediction = box.prediction;
      cost += weight * objective.impurity_penalty *
              std::max(compute_loss(label, prediction) - (sample.is_regression() ? regression_tolerance : 0), 0.0);
    }
    cost += weight * compute_loss(label, prediction);
  }
  return cost;
}

void check_against_reference_cost(const BoxSearch& search) {
  const BoxList& list = search.list();
  const BinnedSample& sample = list.sample();
  const float otherwise = list.box(otherwise_id).prediction;
  std::vector<Box> boxes;
  for (const BoxId id : list.order()) boxes.push_back(list.box(id));
  CHECK(search.compute_cost() ==
        doctest::Approx(compute_reference_cost(sample, search.objective(), boxes, otherwise)).epsilon(1e-5));
  for (std::size_t index = 0; index < boxes.size(); index += 1 + (boxes.size() / 3)) {
    const BoxCandidate refined = refine_box(list, search.objective(), boxes[index], list.order()[index]);
    std::vector<Box> others = boxes;
    others.erase(others.begin() + static_cast<std::ptrdiff_t>(index));
    const double cost_without_box = compute_reference_cost(sample, search.objective(), others, otherwise);
    others.insert(others.begin(), refined.box);
    CHECK(refined.gain ==
          doctest::Approx(cost_without_box - compute_reference_cost(sample, search.objective(), others, otherwise))
              .epsilon(1e-5));
  }
}

}  // namespace

TEST_CASE("compact: the best condition on a feature matches exhaustive enumeration") {
  Random random(1);
  for (int trial = 0; trial < 200; ++trial) {
    FeatureBins bins{
        .nominal = trial % 2 == 0, .has_missing = trial % 3 == 0, .count = static_cast<Bin>(2 + random.next_index(4))};
    if (bins.nominal) bins.levels = make_row_indices(bins.count);
    std::vector<double> bin_gains(bins.count + 1U);
    for (double& bin : bin_gains) bin = random.next_approximate_normal();
    if (!bins.has_missing) bin_gains.back() = 0;
    const double complexity_penalty = random.next_uniform();
    const auto compute_gain = [&](const BinCondition& condition) {
      double gain = -complexity_penalty * static_cast<double>(condition.condition_count(bins));
      for (Bin bin = 0; bin <= bins.count; ++bin) gain += condition.accepts(bin, bins) ? bin_gains[bin] : 0;
      return gain;
    };
    const ScoredCondition actual = find_best_condition(0, bins, bin_gains, complexity_penalty);
    const double best = compute_gain(std::ranges::max(enumerate_bin_conditions(bins), {}, compute_gain));
    REQUIRE(actual.gain == doctest::Approx(compute_gain(actual.condition)));
    if (best > 0) REQUIRE(actual.gain == doctest::Approx(best));  // a box without gain is dropped anyway
  }
}

TEST_CASE("compact: incremental cost and gain match the reference computation") {
  const RunContext context(2);
  const Deadline no_deadline;
  for (const Task task : {Task::classification, Task::regression}) {
    Random random(2);
    const Table real = make_random_mixed_table(150, random);
    const Table synthetic = make_random_mixed_table(500, random);
    const Target target = make_noisy_target(real, task, random);
    BinnedSample sample(choose_bins(synthetic, std::vector<FeatureUsage>(4, {.used = true}), true, context),
                        target.outcome, real, target.labels, context);
    BoxSearch search(sample, {.impurity_penalty = 0.25F, .max_feature_count = 3, .min_support = 3}, 0, false, 1,
                     no_deadline, context);
    search.optimize_at_penalty(0.004, 100);
    sample.add_synthetic_rows(synthetic, make_noisy_target(synthetic, task, random).labels,
                              std::vector<float>(synthetic.row_count, 1), context);
    search.cover_new_rows();
    search.optimize_at_penalty(0.001, 100);
    search.perturb_and_reoptimize(100);
    REQUIRE(search.list().size() > 4);
    check_against_reference_cost(search);
    search.prune_to(4);
    CHECK(search.list().size() <= 4);
    check_against_reference_cost(search);
  }
}

TEST_CASE("find_neighbours returns adjacent rows in one dimension") {
  std::vector<double> values(120);
  std::iota(values.begin(), values.end(), 0);
  Random(3).shuffle(values);
  Table table;
  table.add(Feature::number("x"), Column(values));
  const Neighbours actual = find_neighbours(table, {true}, 2, 0, RunContext(2));
  for (std::size_t row = 0; row < values.size(); ++row) {
    if (values[row] == 0 || values[row] == 119) continue;
    CHECK(values[actual.get_neighbours(row)[0]] + values[actual.get_neighbours(row)[1]] == 2 * values[row]);
    CHECK(std::abs(values[actual.get_neighbours(row)[0]] - values[row]) == 1);
  }
}

TEST_CASE("threshold rounding selects the number with the fewest digits in a range") {
  const auto find_roundest = [](double low, double high) {
    return find_roundest_value(low, high, FeatureKind::number).value;
  };
  CHECK(find_roundest(2.4991, 2.5007) == 2.5);
  CHECK(find_roundest(-0.2, 17) == 0);
  CHECK(find_roundest(-1290, -1190) == -1200);
  CHECK(find_roundest(0.1234, 0.1262) == 0.125);
  CHECK(find_roundest(1.6e-6, 2.3e-6) == 2e-6);
  CHECK(find_roundest(1700000001, 1700000001.9) == 1700000001);
  CHECK(find_roundest(1e-300, 1e-300) == 1e-300);
  constexpr double new_year_2024 = 1704067200;
  CHECK(find_roundest_value(new_year_2024 - 4e6, new_year_2024 + 9e6, FeatureKind::date).value == new_year_2024);
}

TEST_CASE("train_and_extract reproduces a small tree exactly on any thread count") {
  Random random(4);
  const Table table = make_random_mixed_table(400, random);
  const ExtractData data{{table, make_noisy_target(table, Task::classification, random)}};
  const auto learner = make_learner("tree", {{"max_leaf_nodes", 4}});
  const RuleSet rules = train_and_extract(*learner, data, {}, RunContext(1)).rules;
  CHECK(rules.rules.size() <= 3);
  CHECK(rules.provenance->test_metrics->fidelity == 1);
  CHECK(train_and_extract(*learner, data, {}, RunContext(3)).rules.rules == rules.rules);
}
