#include "report/text/ranking_text.hpp"

#include <cmath>

#include "base/text.hpp"
#include "boxwood/report/text/text_table.hpp"
#include "boxwood/serialization/rule_text.hpp"

namespace boxwood {
namespace {

constexpr std::size_t max_listed_names = 30;

std::string format_importance_score(double score) {
  return std::isinf(score) ? "inf" : format_fixed(score, std::abs(score) < 10 ? 3 : 1);
}

}  // namespace

std::string format_subsets(const Schema& schema, std::span<const std::size_t> order) {
  TextTable table{.left_aligned_columns = {0, 1}};
  std::size_t begin = 0;
  for (const std::size_t size : compute_subset_sizes(order.size())) {
    std::string names = begin == 0 ? "" : "also ";
    for (std::size_t index = begin; index < size && index < begin + max_listed_names; ++index)
      names += (index == begin ? "" : ", ") + format_name(schema.features[order[index]].name);
    if (size > begin + max_listed_names) names += " and " + format_count(size - begin - max_listed_names) + " more";
    table.rows.push_back({format_count(size, "feature") + ":", names});
    begin = size;
  }
  return table.to_text();
}

std::string format_ranking(const Ranking& ranking, bool show_scores) {
  TextTable table{.rows = {{"rank", "feature", "mean rank"}}, .left_aligned_columns = {1}};
  table.rows[0].insert(table.rows[0].end(), importance_names.begin(), importance_names.end());
  for (const std::size_t index : ranking.order) {
    const FeatureImportance& feature = ranking.features[index];
    std::vector<std::string> row{format_count(table.rows.size()), format_name(ranking.schema.features[index].name),
                                 format_fixed(feature.mean_rank, 1)};
    for (std::size_t measure = 0; measure < importance_names.size(); ++measure)
      row.push_back(show_scores ? format_importance_score(feature.scores[measure])
                                : format_count(feature.ranks[measure]));
    table.rows.push_back(std::move(row));
  }
  return "What " + format_count(ranking.features.size(), "feature") +
         (ranking.features.size() == 1 ? " tells" : " tell") + " about " + format_name(ranking.schema.outcome.name) +
         ", on " + format_count(ranking.row_count, "row") + ": the " + (show_scores ? "score" : "rank") +
         " under each of 13 measures\n\n" + table.to_text() + "\nNested subsets\n" +
         format_subsets(ranking.schema, ranking.order);
}

std::string ranking_to_csv(const Ranking& ranking) {
  TextTable table{.rows = {{"feature", "rank", "mean_rank"}}};
  for (const char* suffix : {"", "_score"}) {
    for (const std::string_view name : importance_names) table.rows[0].push_back(std::string(name) + suffix);
  }
  for (const std::size_t index : ranking.order) {
    const FeatureImportance& feature = ranking.features[index];
    std::vector<std::string> row{ranking.schema.features[index].name, std::to_string(table.rows.size()),
                                 format_round_trip(feature.mean_rank)};
    for (const std::size_t rank : feature.ranks) row.push_back(std::to_string(rank));
    for (const double score : feature.scores) row.push_back(format_round_trip(score));
    table.rows.push_back(std::move(row));
  }
  return table.to_csv();
}

}  // namespace boxwood
