#include <doctest/doctest.h>

#include <cmath>
#include <vector>

#include "base/random.hpp"
#include "boxwood/rule_learners/rule_learners.hpp"
#include "importance/ranking.hpp"

using namespace boxwood;

namespace {

/// Three integer features in [0, 10). The label is 1 where a > 5 and b < 7.
struct BoxDataset {
  Table table;
  Target target{{.classes = {"out", "in"}}};

  BoxDataset() {
    constexpr std::size_t rows = 300;
    Random random(5);
    for (const char* name : {"a", "b", "noise"}) {
      std::vector<double> values(rows);
      for (double& value : values) value = static_cast<double>(random.next_index(10));
      table.add(Feature::number(name), Column(values));
    }
    for (std::size_t row = 0; row < rows; ++row)
      target.labels.push_back(table.columns[0][row] > 5 && table.columns[1][row] < 7 ? 1 : 0);
  }
};

}  // namespace

TEST_CASE("rank_features matches a pairwise AUC reference and ranks noise last") {
  const BoxDataset data;
  Ranking ranking = rank_features(data.table, data.target, {.trees = 10}, RunContext(3));
  CHECK(ranking.order == std::vector<std::size_t>{0, 1, 2});
  for (std::size_t feature = 0; feature < ranking.features.size(); ++feature) {
    const Column& values = data.table.columns[feature];
    double concordance = 0;
    double pairs = 0;
    for (std::size_t positive_row = 0; positive_row < values.size(); ++positive_row) {
      for (std::size_t negative_row = 0; negative_row < values.size(); ++negative_row) {
        if (data.target.labels[positive_row] <= data.target.labels[negative_row]) continue;
        concordance += values[positive_row] > values[negative_row]   ? 0.5
                       : values[positive_row] < values[negative_row] ? -0.5
                                                                     : 0;
        ++pairs;
      }
    }
    CHECK(ranking.features[feature][Importance::auc] == doctest::Approx(std::abs(concordance) / pairs));
  }
}

TEST_CASE("rule learners fit a single-box class exactly") {
  const BoxDataset data;
  const RunContext context(3);
  for (const char* name : {"skope", "brutedl", "brutedl+"}) {
    INFO(std::string(name));
    const ModelPtr rules = make_any_learner(name, {}, {})->fit(data.table, data.target, 0, context);
    CHECK(rules->predict(data.table, context) == data.target.labels);
  }
}
