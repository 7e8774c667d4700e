// Checks proofs on small seeded models against predictions on a grid with one input in each cell.

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <set>

#include "base/random.hpp"
#include "boxwood/explain/explain.hpp"
#include "boxwood/prove/prove.hpp"
#include "models/tree_ensemble.hpp"
#include "prove/decision_claims.hpp"
#include "prove/dimlp_bound.hpp"
#include "rules/matching.hpp"

using namespace boxwood;

namespace {

const RunContext single_thread_context(1);

std::vector<Feature> make_proof_features() {
  return {Feature::number("a"), Feature::number("b"), Feature::number("c"), Feature::category("k", {"x", "y", "z"})};
}

Schema make_proof_schema(std::size_t classes) {
  Schema schema{make_proof_features(), {.task = classes == 0 ? Task::regression : Task::classification}};
  for (std::size_t index = 0; index < classes; ++index)
    schema.outcome.classes.push_back("class " + std::to_string(index));
  return schema;
}

Table make_cartesian_product(const std::vector<std::vector<double>>& values) {
  std::size_t rows = 1;
  for (const auto& column_values : values) rows *= column_values.size();
  Table table;
  std::size_t period = 1;
  for (Feature feature : make_proof_features()) {
    const std::vector<double>& column_values = values[table.columns.size()];
    std::vector<double> column(rows);
    for (std::size_t row = 0; row < rows; ++row) column[row] = column_values[row / period % column_values.size()];
    period *= column_values.size();
    if (feature.is_nominal()) feature.levels.emplace_back("unseen");
    table.add(feature, Column(column));
  }
  return table;
}

/// A grid that covers every cell, since trees and rules use only the integer thresholds 1 to 4.
Table make_cell_grid() {
  const std::vector<double> ordered{0.5, 1, 1.5, 2, 2.5, 3, 3.5, 4, 4.5, missing_value};
  return make_cartesian_product({ordered, ordered, ordered, {0, 1, 2, 3, missing_value}});
}

template <class Leaf>
std::int32_t grow_random_subtree(Tree& tree, int depth, Random& random, const Leaf& make_leaf) {
  const std::size_t index = tree.nodes.size();
  tree.nodes.emplace_back();
  TreeNode node;
  if (depth == 0) {
    node.slot = static_cast<std::int32_t>(tree.leaf_values.size() / tree.width);
    std::ranges::copy(make_leaf(), std::back_inserter(tree.leaf_values));
  } else {
    node = {.feature = static_cast<std::int32_t>(random.next_index(4)),
            .threshold = 1 + static_cast<double>(random.next_index(4)),
            .missing_left = random.next_index(2) == 0};
    if (node.feature == 3) {
      node.slot = static_cast<std::int32_t>(tree.left_levels.size());
      tree.left_levels.push_back(
          std::vector<std::vector<std::uint32_t>>{{0}, {1}, {0, 2}, {0, 1, 2}}[random.next_index(4)]);
    }
    node.left = grow_random_subtree(tree, depth - 1, random, make_leaf);
    node.right = grow_random_subtree(tree, depth - 1, random, make_leaf);
  }
  tree.nodes[index] = node;
  return static_cast<std::int32_t>(index);
}

enum class EnsembleFamily : std::uint8_t { votes, probabilities, single, softmax, regression, median, count };

/// Leaf values are multiples of 0.1, so many sums are ties that only rounding error breaks.
ModelPtr make_random_ensemble(EnsembleFamily family, Random& random) {
  const std::size_t classes = family >= EnsembleFamily::regression ? 0
                              : family == EnsembleFamily::single   ? 2
                                                                   : 2 + random.next_index(2);
  const bool forest = family == EnsembleFamily::votes || family == EnsembleFamily::probabilities;
  OutputAggregation combination{.base = std::vector<double>(forest || family == EnsembleFamily::softmax ? classes : 1)};
  if (forest) combination.aggregate = Aggregate::mean;
  if (family == EnsembleFamily::median) combination.aggregate = Aggregate::weighted_median;
  if (family == EnsembleFamily::single) combination.link = Link::logistic;
  if (family == EnsembleFamily::softmax) combination.link = Link::softmax;
  combination.single_precision = family == EnsembleFamily::single || family == EnsembleFamily::softmax;
  if (!forest) combination.base[0] = 0.1;
  const auto draw_tenths = [&](std::size_t count) { return static_cast<double>(random.next_index(count)) / 10; };
  const auto make_leaf = [&] {
    std::vector<double> values(forest ? classes : 1);
    if (family == EnsembleFamily::votes) values[random.next_index(classes)] = 1;
    for (double& value : values)
      value += family == EnsembleFamily::votes ? 0 : draw_tenths(4) - (forest ? 0 : draw_tenths(4));
    return values;
  };
  std::vector<Tree> trees(4 + random.next_index(7));
  for (std::size_t index = 0; index < trees.size(); ++index) {
    trees[index].width = forest ? classes : 1;
    trees[index].first_output = family == EnsembleFamily::softmax ? index % classes : 0;
    grow_random_subtree(trees[index], 1 + static_cast<int>(random.next_index(3)), random, make_leaf);
    if (family == EnsembleFamily::median) combination.weights.push_back(0.1 + draw_tenths(3));
  }
  return std::make_shared<TreeEnsemble>(make_proof_schema(classes), trees, combination, "trees");
}

ModelPtr make_random_networks(Random& random) {
  using Reads = dimlp::NetworkInput::Encoding;
  const std::vector<dimlp::NetworkInput> inputs{{0, Reads::value, 0, 2.5, 1},
                                                {0, Reads::missing},
                                                {1, Reads::value, 0, 2.5, 2},
                                                {3, Reads::level, 0},
                                                {3, Reads::level, 2}};
  const std::size_t classes = 2 + random.next_index(2);
  std::vector<dimlp::Network> networks(2, dimlp::Network(inputs.size(), 3, classes));
  for (dimlp::Network& network : networks) {
    for (dimlp::Layer* layer : {&network.diagonal, &network.hidden, &network.output}) {
      for (std::size_t source = 0; source <= layer->sources; ++source)
        std::generate_n(layer->row(source), layer->units,
                        [&] { return static_cast<float>(2 * random.next_approximate_normal()); });
    }
  }
  return std::make_shared<DimlpEnsemble>(make_proof_schema(classes), inputs, networks, "networks");
}

/// A grid with every threshold of the networks, and the values of `make_cell_grid`.
Table make_network_grid(const Model& model) {
  std::vector<std::vector<double>> values(2, {-1e9, 0.5, 1, 1.5, 2, 2.5, 3, 3.5, 4, 4.5, 1e9, missing_value});
  for (std::size_t index = 0; index < 2; ++index) {
    const std::vector<double> cuts = model.get_feature_usage().value()[index].cuts;
    values[index].insert(values[index].end(), cuts.begin(), cuts.end());
    for (const double integer : {1.0, 2.0, 3.0, 4.0}) values[index].push_back(std::nextafter(integer, 0));
  }
  return make_cartesian_product({values[0], values[1], {0.5}, {0, 1, 2, 3, missing_value}});
}

Rule make_random_rule(Random& random, bool tests_c) {
  Rule rule;
  for (std::size_t count = random.next_index(7); count > 0; --count) {
    Condition condition{random.next_index(4), static_cast<Op>(random.next_index(4)),
                        1 + static_cast<double>(random.next_index(4))};
    if (condition.feature == 3)
      condition = {
          3, random.next_index(2) == 0 ? Op::in : Op::not_in, 0, {static_cast<std::uint32_t>(random.next_index(3))}};
    condition.or_missing = random.next_index(5) == 0;
    if (random.next_index(12) == 0)
      condition = {condition.feature, random.next_index(2) == 0 ? Op::is_missing : Op::is_not_missing};
    if (tests_c || condition.feature != 2) rule.conditions.push_back(condition);
  }
  return rule;
}

std::optional<DecisionPolicy> find_decision_policy(const Model& model) {
  const auto* thresholded = dynamic_cast<const ThresholdedModel*>(&model);
  return thresholded != nullptr ? std::optional(thresholded->decision()) : std::nullopt;
}

/// The model's predictions on a grid, and the scores of its positive class (by default the last one).
struct GridOracle {
  Table grid;
  std::vector<double> predictions, scores;

  GridOracle(const Model& model, Table inputs)
      : grid(std::move(inputs)), predictions(model.predict(grid, single_thread_context)) {
    const Model& scorer = proof::get_scoring_model(model);
    const Scores all = scorer.compute_scores(grid, single_thread_context);
    const std::optional<std::string> positive = find_decision_policy(model).value_or(DecisionPolicy{}).positive;
    const std::size_t first = positive ? *find_class(scorer.schema().outcome, *positive) : all.width - 1;
    for (std::size_t index = first; index < all.values.size(); index += all.width) scores.push_back(all.values[index]);
  }

  [[nodiscard]] bool holds(const Bitset& rows, const Claim& claim) const {
    bool all = true;
    const std::vector<double>& values = claim.kind == Claim::Kind::between ? scores : predictions;
    for_each_set_bit(rows, [&](std::size_t row) { all = all && claim.accepts(values[row]); });
    return all;
  }
};

/// A range claim is either the exact score range of `rows`, or one ULP too narrow.
ParsedClaim make_random_claim(const Outcome& outcome, const GridOracle& oracle, const Bitset& rows, Random& random) {
  Claim range = Claim::range(INFINITY, -INFINITY);
  double prediction = 0;
  for_each_set_bit(rows, [&](std::size_t row) {
    range = Claim::range(std::min(range.low, oracle.scores[row]), std::max(range.high, oracle.scores[row]));
    prediction = oracle.predictions[row];
  });
  if (outcome.task == Task::classification && (random.next_index(3) > 0 || !(range.low > 0 && range.high < 1))) {
    if (random.next_index(2) == 0) return {{.prediction = prediction}, outcome.format_prediction(prediction)};
    prediction = static_cast<double>(random.next_index(outcome.classes.size()));
    return {{Claim::Kind::is_not, prediction}, outcome.format_prediction(prediction)};
  }
  if (range.low > range.high) return {Claim::range(0, 1)};
  if (range.low < range.high && random.next_index(4) == 0) range.low = std::nextafter(range.low, INFINITY);
  if (range.low < range.high && random.next_index(4) == 0) range.high = std::nextafter(range.high, -INFINITY);
  return {range};
}

struct VerdictCounts {
  std::size_t proved = 0;
  std::size_t refuted = 0;
};

void check_verdicts(const Model& model, const GridOracle& oracle, bool tests_c, Random& random, VerdictCounts& counts) {
  const Outcome& outcome = model.schema().outcome;
  Claims claims{{.schema = model.schema(), .form = random.next_index(2) == 0 ? RuleForm::set : RuleForm::list}};
  std::vector<Bitset> reached;
  Bitset taken(count_words(oracle.grid.row_count));
  constexpr std::size_t rule_count = 12;
  for (std::size_t index = 0; index <= rule_count; ++index) {
    Rule rule;
    while (index < rule_count && rule.conditions.size() < 2) rule = make_random_rule(random, tests_c);
    if (index < rule_count) claims.rules.rules.push_back(rule);
    const Bitset covered = compute_coverage(rule, oracle.grid);
    Bitset& rows = reached.emplace_back(covered);
    for (std::size_t word = 0; word < rows.size(); ++word) {
      if (claims.rules.form == RuleForm::list || index == rule_count) rows[word] &= ~taken[word];
      taken[word] |= covered[word];
    }
    claims.claims.push_back(make_random_claim(outcome, oracle, rows, random));
  }
  ProveOptions options{.time_limit = 600};
  claims.rules.decision = find_decision_policy(model);
  const auto is_range = [](const ParsedClaim& parsed) { return parsed.claim.kind == Claim::Kind::between; };
  if (outcome.task == Task::classification && !claims.rules.decision && std::ranges::any_of(claims.claims, is_range))
    options.decision.positive = outcome.classes.back();
  const Proof proof = prove(claims, proof::get_scoring_model(model), nullptr, options, single_thread_context);
  for (std::size_t index = 0; index <= rule_count; ++index) {
    CAPTURE(index);
    const ClaimResult& verdict = proof.results[index];
    const bool holds = oracle.holds(reached[index], claims.claims[index].claim);
    REQUIRE(verdict.status == (holds ? ProofStatus::proved : ProofStatus::refuted));
    CHECK(verdict.is_vacuous == (count_bits(reached[index]) == 0));
    (holds ? counts.proved : counts.refuted) += verdict.is_vacuous ? 0 : 1;
    if (holds) continue;
    const GridOracle replayed(model, verdict.counterexample->columns);
    CHECK_FALSE(replayed.holds({1}, claims.claims[index].claim));
    const Table row = conform(replayed.grid, model.schema());
    CHECK(count_bits(compute_coverage(claims.rules.at(index), row)) == 1);
    if (!verdict.is_standalone) CHECK(find_first_matches(claims.rules.rules, row, single_thread_context)[0] == index);
  }
}

/// Checks that the rule holds, and that it fails after removing a condition, widening a bound by one cell, or adding a
/// level.
void check_proved_rule(const GridOracle& oracle, const Rule& rule, const Claim& claim) {
  const auto holds = [&](const Rule& candidate) {
    return oracle.holds(compute_coverage(candidate, oracle.grid), claim);
  };
  REQUIRE(holds(rule));
  for (std::size_t index = 0; index < rule.conditions.size(); ++index) {
    const Condition& condition = rule.conditions[index];
    Rule relaxed = rule;
    relaxed.conditions.erase(relaxed.conditions.begin() + static_cast<std::ptrdiff_t>(index));
    CHECK_FALSE(holds(relaxed));
    relaxed = rule;
    if (condition.is_comparison()) {
      double nearest = condition.op <= Op::less_equal ? INFINITY : -INFINITY;
      for (const double value : oracle.grid.columns[condition.feature].values()) {
        if (!std::isnan(value) && !condition.holds(value) && (value < nearest) == (condition.op <= Op::less_equal))
          nearest = value;
      }
      relaxed.conditions[index] = {condition.feature,
                                   condition.op <= Op::less_equal ? Op::less_equal : Op::greater_equal, nearest};
      CHECK_FALSE(holds(relaxed));
    }
    for (std::uint32_t level = 0; condition.is_level_test() && level < 3; ++level) {
      relaxed.conditions[index] = {condition.feature, Op::in, 0, {level}};
      if (!condition.holds(level)) CHECK_FALSE(holds(relaxed));
    }
  }
}

void check_proved_rules(const Model& model, const GridOracle& oracle, std::size_t count, Random& random) {
  RowIndices sampled_rows;
  while (sampled_rows.size() < count) {
    const auto row = static_cast<RowIndex>(random.next_index(oracle.grid.row_count));
    if (oracle.grid.columns[3][row] != 3) sampled_rows.push_back(row);
  }
  Table rows = oracle.grid.take(sampled_rows, single_thread_context);
  rows.features = make_proof_features();
  ExplainOptions options{.proved = true, .time_limit = 600};
  if (model.schema().outcome.task == Task::regression) options.tolerance = 0.25;
  const RuleSet rules{.schema = model.schema(), .decision = find_decision_policy(model)};
  for (const Explanation& explanation :
       explain(&proof::get_scoring_model(model), &rules, &rows, rows, options, single_thread_context).items) {
    CHECK((explanation.local->is_target_reached && explanation.local->is_maximal));
    CHECK(has_bit(compute_coverage(explanation.local->rule, rows), explanation.row));
    check_proved_rule(oracle, explanation.local->rule, explanation.claim);
  }
}

/// A positive class with no threshold, one threshold, or bands. Each threshold is the score of some input, so ties are
/// frequent.
DecisionPolicy make_random_decision(const Model& model, const Table& grid, Random& random) {
  const std::vector<std::string>& classes = model.schema().outcome.classes;
  const std::size_t positive = classes.empty() ? 0 : random.next_index(classes.size());
  const Scores scores = model.compute_scores(grid, single_thread_context);
  std::set<double> cuts;
  for (std::size_t count = classes.empty() ? 2 : random.next_index(4); count > 0; --count)
    cuts.insert(scores.values[(random.next_index(grid.row_count) * scores.width) + positive]);
  DecisionPolicy decision{.cuts = {cuts.begin(), cuts.end()}};
  if (!classes.empty()) decision.positive = classes[positive];
  for (std::size_t band = 0; band <= cuts.size() && (classes.empty() || cuts.size() > 1); ++band)
    decision.bands.push_back("band " + std::to_string(band));
  return decision;
}

}  // namespace

TEST_CASE("prove: verdicts and proved rules with decision thresholds or bands match cell enumeration") {
  constexpr auto families = static_cast<std::size_t>(EnsembleFamily::count);
  VerdictCounts counts;
  for (std::uint64_t seed = 0; seed < 126; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    const bool trees = seed < 120;
    const ModelPtr model = trees ? make_random_ensemble(static_cast<EnsembleFamily>(seed % families), random)
                                 : make_random_networks(random);
    const Table grid = trees ? make_cell_grid() : make_network_grid(*model);
    const ThresholdedModel thresholded(*model, make_random_decision(*model, grid, random));
    const GridOracle oracle(thresholded, grid);
    check_verdicts(thresholded, oracle, trees, random, counts);
    check_proved_rules(thresholded, oracle, 2, random);
  }
  CHECK(counts.proved > 250);
  CHECK(counts.refuted > 250);
}

TEST_CASE("prove: verdicts on tree ensembles match cell enumeration") {
  VerdictCounts counts;
  for (std::uint64_t seed = 0; seed < 180; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    const auto family = static_cast<EnsembleFamily>(seed % static_cast<std::size_t>(EnsembleFamily::count));
    const ModelPtr model = make_random_ensemble(family, random);
    check_verdicts(*model, GridOracle(*model, make_cell_grid()), true, random, counts);
  }
  CHECK(counts.proved > 400);
  CHECK(counts.refuted > 400);
}

TEST_CASE("prove: verdicts on DIMLP networks match cell enumeration") {
  VerdictCounts counts;
  for (std::uint64_t seed = 0; seed < 8; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    const ModelPtr model = make_random_networks(random);
    const GridOracle oracle(*model, make_network_grid(*model));
    check_verdicts(*model, oracle, false, random, counts);
    check_proved_rules(*model, oracle, 3, random);
  }
  CHECK(counts.proved > 20);
  CHECK(counts.refuted > 10);
}

TEST_CASE("explain: proved rules on tree ensembles are minimal and maximally wide") {
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    const ModelPtr model = make_random_ensemble(
        static_cast<EnsembleFamily>(seed % static_cast<std::size_t>(EnsembleFamily::count)), random);
    check_proved_rules(*model, GridOracle(*model, make_cell_grid()), 8, random);
  }
}

TEST_CASE("prove: tightened rules hold and are subsets of the original rules") {
  std::size_t tightened = 0;
  for (std::uint64_t seed = 0; seed < 24; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    const ModelPtr model = make_random_ensemble(static_cast<EnsembleFamily>(seed % 4), random);
    const GridOracle oracle(*model, make_cell_grid());
    RowIndices sampled_rows;
    for (RowIndex row = 0; row < 3000; row += 1 + static_cast<RowIndex>(random.next_index(20)))
      sampled_rows.push_back(row);
    Table data = oracle.grid.take(sampled_rows, single_thread_context);
    data.features = make_proof_features();
    const Rule rule = make_random_rule(random, true);
    const Claims claims{{.schema = model->schema(), .rules = {rule}}, {{.class_name = "class 0"}}};
    const ClaimResult verdict =
        prove(claims, *model, &data, {.time_limit = 600, .tighten = true}, single_thread_context).results[0];
    if (!verdict.tightened) continue;
    ++tightened;
    const Bitset covered = compute_coverage(verdict.tightened->rule, oracle.grid);
    CHECK(count_bits(covered) > 0);
    CHECK(oracle.holds(covered, {}));
    CHECK(proof::intersect_regions(covered, compute_coverage(rule, oracle.grid)) == covered);
  }
  CHECK(tightened > 10);
}

TEST_CASE("dimlp: the sigmoid approximation is within the error bound that proofs assume") {
  double max_error = 0;
  for (int step = -300'000; step <= 300'000; ++step) {
    const float x = static_cast<float>(step) / 9973;
    max_error = std::max(max_error, std::abs(dimlp::sigmoid(x)[0] - (1 / (1 + std::exp(-static_cast<double>(x))))));
  }
  CHECK(max_error < proof::sigmoid_error / 2);
}
