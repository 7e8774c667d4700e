#include "importance/ranking.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "base/text.hpp"
#include "boxwood/base/error.hpp"
#include "boxwood/learn/learner.hpp"
#include "data/identifiers.hpp"
#include "importance/measures.hpp"

namespace boxwood {
namespace {

constexpr std::size_t max_ranking_trees = 100'000;
constexpr std::size_t min_tree_rows = 100;

/// Mathematically equal scores can differ by rounding error.
bool are_tied(double higher, double lower) {
  return higher == lower || higher - lower <= 1e-12 + (1e-10 * std::abs(lower));
}

template <class Key>
std::vector<std::size_t> argsort(std::size_t count, const Key& key) {
  std::vector<std::size_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, key);
  return order;
}

void assign_ranks(std::vector<FeatureImportance>& features) {
  for (std::size_t measure = 0; measure < importance_names.size(); ++measure) {
    const auto get_score = [&](std::size_t index) { return features[index].scores[measure]; };
    const std::vector<std::size_t> order =
        argsort(features.size(), [&](std::size_t index) { return -get_score(index); });
    for (std::size_t position = 0, tie_start = 0; position < order.size(); ++position) {
      if (!are_tied(get_score(order[tie_start]), get_score(order[position]))) tie_start = position;
      features[order[position]].ranks[measure] = tie_start + 1;
    }
  }
  for (FeatureImportance& feature : features) {
    feature.mean_rank = std::accumulate(feature.ranks.begin(), feature.ranks.end(), 0.0) / importance_names.size();
  }
}

}  // namespace

std::vector<std::size_t> compute_subset_sizes(std::size_t feature_count) {
  std::vector<std::size_t> sizes;
  for (const std::size_t thirds : {1, 2, 3}) {
    const std::size_t size = thirds * feature_count / 3;
    if (size > 0) sizes.push_back(size);
  }
  return sizes;
}

void check_ranking_inputs(const Table& table, const Target& target, const RankOptions& options) {
  if (options.trees < 2 || options.trees > max_ranking_trees) {
    throw OptionError("trees is " + format_count(options.trees) + "; expected an integer from 2 to " +
                      format_count(max_ranking_trees));
  }
  if (options.tree_rows && *options.tree_rows < min_tree_rows) {
    throw OptionError("tree_rows is " + format_count(*options.tree_rows) +
                      "; expected an integer >= " + format_count(min_tree_rows));
  }
  validate_training_data(table, target);
  const std::string name = "the target " + quote(target.outcome.name);
  if (target.outcome.task == Task::regression) {
    throw InputError(name + " is a regression target, but feature ranking requires classes; bin it into " +
                     "ranges first, or set the task to classification if its numbers are labels");
  }
  if (std::ranges::adjacent_find(target.labels, std::not_equal_to{}) == target.labels.end()) {
    throw InputError(name + " is " + quote(target.outcome.format_prediction(target.labels.front())) +
                     " in every row; ranking needs rows of at least two classes");
  }
}

Ranking rank_features(const Table& table, const Target& target, const RankOptions& options, const RunContext& context) {
  check_ranking_inputs(table, target, options);
  Ranking ranking{.schema = {table.features, target.outcome, table.named},
                  .row_count = table.row_count,
                  .features = std::vector<FeatureImportance>(table.features.size())};
  for (std::size_t index = 0; index < table.features.size(); ++index) {
    if (!table.features[index].is_nominal() || !is_identifier(table, index)) continue;
    context.log_notice(quote(table.features[index].name) +
                       " has a different value in nearly every row, which several measures " +
                       "overrate; exclude it if it is an identifier");
  }
  const rank::EncodedLabels labels(target);
  context.parallel_for(ranking.features.size(), [&](std::size_t index) {
    context.report_progress("measuring feature " + format_count(index + 1) + " of " +
                            format_count(ranking.features.size()));
    const rank::SortedColumn column(table.features[index], table.columns[index].values(), labels);
    rank::measure_information(column, labels, ranking.features[index]);
    rank::measure_separation(column, labels, ranking.features[index]);
  });
  rank::measure_relief(table, labels, options.seed, context, ranking.features);
  rank::measure_forest_importance(table, target, options, context, ranking.features);
  assign_ranks(ranking.features);
  ranking.order =
      argsort(ranking.features.size(), [&](std::size_t index) { return ranking.features[index].mean_rank; });
  return ranking;
}

}  // namespace boxwood
