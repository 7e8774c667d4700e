#include "learn/dimlp/dimlp.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>
#include <vector>

#include "boxwood/data/folds.hpp"
#include "boxwood/learn/learners.hpp"
#include "data/smote.hpp"
#include "extract/dimlp/relevance.hpp"

using namespace boxwood;
using namespace boxwood::dimlp;

namespace {

struct ThreeClassData {
  Table table;
  Target target{{.classes = {"a", "b", "c"}}};
};

/// Two numeric features; `mixed` adds a category and a numeric feature with missing values. Class 0 is the largest.
ThreeClassData make_three_class_data(std::size_t rows, bool mixed) {
  Random random(rows);
  std::array<std::vector<double>, 4> columns;
  ThreeClassData data;
  for (std::size_t row = 0; row < rows; ++row) {
    columns[0].push_back(random.next_approximate_normal());
    columns[1].push_back(100 * random.next_approximate_normal());
    columns[2].push_back(row % 7 == 0 ? missing_value : static_cast<double>(random.next_index(6)));
    columns[3].push_back(row % 5 == 0 ? missing_value : static_cast<double>(random.next_index(9)));
    const double score =
        columns[0][row] + (columns[1][row] / 100) + (columns[2][row] > 3 ? 1 : 0) - (row % 5 == 0 ? 1 : 0);
    data.target.labels.push_back(score < 0.3 ? 0 : (score < 1.3 ? 1 : 2));
  }
  data.table.add(Feature::number("small"), Column(columns[0]));
  data.table.add(Feature::number("large"), Column(columns[1]));
  if (!mixed) return data;
  data.table.add(Feature::category("kind", {"p", "q", "r", "s", "t", "u"}), Column(columns[2]));
  data.table.add(Feature::number("gappy"), Column(columns[3]));
  return data;
}

double compute_logistic(double sum) { return 1 / (1 + std::exp(-sum)); }

/// All weights, ordered by layer and then by row.
std::vector<double> flatten_weights(const Network& network) {
  std::vector<double> weights;
  for (const Layer* layer : {&network.diagonal, &network.hidden, &network.output}) {
    for (std::size_t source = 0; source <= layer->sources; ++source)
      weights.insert(weights.end(), layer->row(source), layer->row(source) + layer->units);
  }
  return weights;
}

/// Half the squared error of a sigmoid network with the layer sizes of `shape` and the specified `weights`.
double compute_reference_loss(const Network& shape, const std::vector<double>& weights, const Examples& examples,
                              const RowIndices& rows) {
  double loss = 0;
  for (const RowIndex row : rows) {
    const float* const inputs = as_floats(&examples.values[row * examples.group_count()]);
    std::vector<double> values(shape.diagonal.units);
    for (std::size_t index = 0; index < values.size(); ++index)
      values[index] = compute_logistic((weights[index] * inputs[index]) + weights[values.size() + index]);
    std::size_t next = 2 * values.size();
    for (const std::size_t units : {shape.hidden.units, shape.output.units}) {
      values.push_back(1);
      std::vector<double> sums(units);
      for (const double value : values) {
        for (double& sum : sums) sum += value * weights[next++];
      }
      std::ranges::transform(sums, sums.begin(), compute_logistic);
      values = sums;
    }
    values[static_cast<std::size_t>(examples.classes[row])] -= 1;
    loss += std::inner_product(values.begin(), values.end(), values.begin(), 0.0) / 2;
  }
  return loss;
}

std::vector<double> predict_with_constant_column(const Model& model, Table table, std::size_t column, double value) {
  table.columns[column] = Column(std::vector<double>(table.row_count, value));
  return model.predict(table, RunContext(1));
}

/// Reference implementation: finds each row's relevant hyperplanes on `axis` by predicting it in every cell.
void add_reference_hyperplanes(const Model& model, const Table& table, const Axis& axis,
                               RelevantHyperplanes& hyperplanes) {
  const FeatureCells& cells = *axis.cells;
  std::vector<std::vector<double>> moved;
  moved.reserve(cells.values.size());
  for (const double value : cells.values)
    moved.push_back(predict_with_constant_column(model, table, cells.column, value));
  for (std::size_t row = 0; row < table.row_count; ++row) {
    const std::uint32_t row_cell = cells.by_row[row];
    const auto changes_prediction = [&](const std::vector<double>& predictions) {
      return predictions[row] != moved[row_cell][row];
    };
    if (axis.indicator_cell) {
      if (row_cell == *axis.indicator_cell ? std::ranges::any_of(moved, changes_prediction)
                                           : changes_prediction(moved[*axis.indicator_cell]))
        hyperplanes[row].push_back(axis.first_hyperplane);
      continue;
    }
    if (row_cell == cells.present_count()) continue;
    std::uint32_t low = row_cell;
    while (low > 0 && !changes_prediction(moved[low - 1])) --low;
    if (low > 0) hyperplanes[row].push_back(axis.first_hyperplane + low - 1);
    std::uint32_t high = row_cell + 1;
    while (high < cells.present_count() && !changes_prediction(moved[high])) ++high;
    if (high < cells.present_count()) hyperplanes[row].push_back(axis.first_hyperplane + high - 1);
  }
}

}  // namespace

TEST_CASE("dimlp: staircase equals the sigmoid at the lower bound of each of 50 steps") {
  for (int step = -700; step < 700; ++step) {
    const float x = (static_cast<float>(step) + 0.5F) / 100;
    const double knot = std::clamp(std::floor(5.0 * x) / 5, -5.0, 5.0);
    REQUIRE(std::abs(staircase(x)[0] - compute_logistic(knot)) < 1e-5);
    REQUIRE(std::abs(sigmoid(x)[0] - compute_logistic(x)) < 1e-5);
  }
}

TEST_CASE("dimlp: a training step matches the numerical gradient with momentum") {
  const ThreeClassData data = make_three_class_data(120, true);
  const std::vector<double> ones(120, 1);
  const Examples examples = encode_examples({data.table, data.target, ones, 0}, RunContext(1));
  REQUIRE(examples.inputs.size() == 11);
  Random random(1);
  NetworkTrainer trainer(make_random_network(11, 9, 3, random), examples, {.flat_spot = 0});
  std::vector<double> last_change(flatten_weights(trainer.network()).size());
  for (const RowIndices& batch : {RowIndices{3}, RowIndices{0, 39, 7, 7, 12, 20, 31, 5}, RowIndices{8, 30, 17}}) {
    const std::vector<double> before = flatten_weights(trainer.network());
    trainer.train_on_rows(batch);
    const std::vector<double> after = flatten_weights(trainer.network());
    for (std::size_t index = 0; index < before.size(); ++index) {
      const auto compute_shifted_loss = [&](double shift) {
        std::vector<double> weights = before;
        weights[index] += shift;
        return compute_reference_loss(trainer.network(), weights, examples, batch);
      };
      const double slope = (compute_shifted_loss(1e-5) - compute_shifted_loss(-1e-5)) / 2e-5;
      REQUIRE(std::abs(after[index] - before[index] - ((0.6 * last_change[index]) - (0.1 * slope))) < 2e-6);
      last_change[index] = after[index] - before[index];
    }
  }
}

TEST_CASE("dimlp: arcing samples rows in proportion to 1 + error_count^4") {
  Random random(0);
  const RowIndices rows = sample_arcing_rows(std::array{1.0, 1.0, 1.0}, std::array{0.0, 1.0, 2.0}, 20'000, random);
  CHECK(std::abs(std::ranges::count(rows, 0U) - 1'000) < 120);
  CHECK(std::abs(std::ranges::count(rows, 1U) - 2'000) < 170);
  CHECK(std::abs(std::ranges::count(rows, 2U) - 17'000) < 200);
}

TEST_CASE("dimlp: scores change only across hyperplanes") {
  const ThreeClassData data = make_three_class_data(60, false);
  const RunContext context(1);
  const ModelPtr model =
      make_learner("dimlp", {{"n_estimators", 2}, {"epochs", 20}})->fit(data.table, data.target, 0, context);
  const std::vector<double> cuts = model->get_feature_usage().value()[1].cuts;
  REQUIRE(cuts.size() > step_count);
  REQUIRE(cuts.size() <= 2 * std::size_t{step_count});
  std::vector<double> ends{-infinity};
  for (const double cut : cuts) ends.insert(ends.end(), {cut, std::nextafter(cut, infinity)});
  ends.push_back(infinity);
  Table line;
  line.add(data.table.features[0], Column(std::vector<double>(ends.size(), 0.3)));
  line.add(data.table.features[1], Column(ends));
  const std::vector<double> scores = model->compute_scores(line, context).values;
  for (std::size_t row = 1; row < ends.size(); ++row) {
    const bool same =
        std::ranges::equal(std::span(scores).subspan(3 * row, 3), std::span(scores).subspan(3 * (row - 1), 3));
    REQUIRE(same == (row % 2 == 1));
  }
}

TEST_CASE("dimlp: relevant hyperplanes match a brute-force feature sweep") {
  const ThreeClassData data = make_three_class_data(70, true);
  const RunContext context(1);
  for (const std::string name : {"dimlp", "forest", "boosting"}) {
    CAPTURE(name);
    LearnerOptions options{{"n_estimators", 5}};
    if (name == "dimlp") options["epochs"] = 200;
    const ModelPtr model = make_learner(name, options)->fit(data.table, data.target, 0, context);
    const std::vector<double> predictions = model->predict(data.table, context);
    const std::vector<FeatureCells> features = find_cells(*model, data.table, context);
    const Grid grid(features);
    const auto prober = name == "dimlp"
                            ? make_network_prober(dynamic_cast<const DimlpEnsemble&>(*model), data.table, features)
                            : make_tree_prober(dynamic_cast<const TreeEnsemble&>(*model), data.table, features);
    RelevantHyperplanes actual =
        find_relevant_hyperplanes(*prober, grid, {{predictions.begin(), predictions.end()}, 3}, context);
    for (auto& row_hyperplanes : actual) std::ranges::sort(row_hyperplanes);
    RelevantHyperplanes reference(predictions.size());
    for (const Axis& axis : grid.axes()) add_reference_hyperplanes(*model, data.table, axis, reference);
    CHECK(std::ranges::count_if(reference, [](const auto& row_hyperplanes) { return !row_hyperplanes.empty(); }) > 50);
    CHECK(actual == reference);
  }
}

TEST_CASE("smote: balances classes by interpolating between nearest neighbours") {
  const ThreeClassData data = make_three_class_data(90, false);
  const auto [table, target] = oversample_with_smote(data.table, data.target, 0, RunContext(1));
  const auto largest = std::ranges::count(data.target.labels, 0.0);
  for (const double label : {0.0, 1.0, 2.0}) CHECK(std::ranges::count(target.labels, label) == largest);

  const auto get_difference = [&](std::size_t column, std::size_t from, std::size_t to) {
    return table.columns[column][to] - table.columns[column][from];
  };
  std::array<double, 2> scatter{};  // proportional to the variances
  for (std::size_t pair = 0; pair < std::size_t{90} * 90; ++pair) {
    for (const std::size_t column : {0, 1})
      scatter[column] += std::pow(get_difference(column, pair / 90, pair % 90), 2);
  }
  std::vector<std::pair<RowIndex, RowIndex>> segments;
  for (const RowIndex from : make_row_indices(90)) {
    RowIndices others = make_row_indices(90);
    std::erase_if(others, [&](RowIndex to) { return to == from || target.labels[to] != target.labels[from]; });
    std::ranges::sort(others, {}, [&](RowIndex to) {
      return (std::pow(get_difference(0, from, to), 2) / scatter[0]) +
             (std::pow(get_difference(1, from, to), 2) / scatter[1]);
    });
    for (const RowIndex to : std::span(others).first(5)) segments.emplace_back(from, to);
  }
  REQUIRE(table.row_count > 120);
  for (std::size_t row = 90; row < table.row_count; ++row) {
    CHECK(std::ranges::any_of(segments, [&](const auto& segment) {
      const auto [from, to] = segment;
      const double fraction = get_difference(0, from, row) / get_difference(0, from, to);
      return target.labels[from] == target.labels[row] && fraction > 0 && fraction < 1 &&
             std::abs((get_difference(1, from, row) / get_difference(1, from, to)) - fraction) < 1e-9;
    }));
  }
}

TEST_CASE("smote: assigns the most frequent level among the neighbours") {
  Table table;
  std::vector<double> levels(30, 0);
  std::vector<double> labels(30, 0);
  std::fill_n(labels.begin(), 6, 1);
  std::fill_n(levels.begin(), 6, 1);
  levels[0] = 2;
  levels[1] = missing_value;
  table.add(Feature::category("kind", {"p", "q", "r"}), Column(levels));
  const Table oversampled = oversample_with_smote(table, {{.classes = {"a", "b"}}, labels}, 0, RunContext(1)).table;
  CHECK(std::ranges::count(oversampled.columns[0].values().subspan(30), 1.0) == 18);
}

TEST_CASE("assign_folds balances fold sizes to within one row, overall and per class") {
  const std::vector<double> labels = make_three_class_data(103, false).target.labels;
  for (const std::size_t folds : {2, 7, 10, 103}) {
    const auto fold_by_row = assign_folds(labels, folds, 0);
    std::array<std::vector<int>, 4> counts;
    counts.fill(std::vector<int>(folds));
    for (std::size_t row = 0; row < labels.size(); ++row) {
      ++counts[static_cast<std::size_t>(labels[row])][fold_by_row[row]];
      ++counts[3][fold_by_row[row]];
    }
    for (const auto& per_fold : counts) CHECK(std::ranges::max(per_fold) - std::ranges::min(per_fold) <= 1);
    CHECK(fold_by_row != assign_folds(labels, folds, 1));
  }
}
