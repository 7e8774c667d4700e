#include "rule_learners/brutedl.hpp"

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>

#include "base/text.hpp"
#include "boxwood/base/error.hpp"
#include "learn/ctree/chi_square.hpp"
#include "learn/expanded_rows.hpp"
#include "rule_learners/brute_search.hpp"
#include "rule_learners/postprocessing.hpp"

namespace boxwood {
namespace {

constexpr std::size_t max_additional_rules = 1000;

/// The cost of a node is its number of bitset words plus a constant overhead.
std::size_t compute_default_max_nodes(const brute::Antecedents& antecedents) {
  constexpr std::size_t work = 4'000'000'000;
  return std::max(work / (antecedents.word_count() + 48), 4 * antecedents.size());
}

/// The rows that no rule covers, or all if there are none, with their majority class.
brute::CoverCounts compute_default_cover(const brute::Antecedents& antecedents,
                                         std::span<const brute::HomogeneousRule> rules) {
  Bitset uncovered = antecedents.all_rows_mask();
  for (const brute::HomogeneousRule& rule : rules) {
    for (std::size_t word = 0; word < uncovered.size(); ++word) {
      Word covered = uncovered[word];
      for (const std::uint32_t index : rule.antecedents) covered &= antecedents.get_rows(index)[word];
      uncovered[word] &= ~covered;
    }
  }
  if (count_bits(uncovered) == 0) uncovered = antecedents.all_rows_mask();
  return antecedents.count_cover(uncovered.data(), uncovered.data());
}

void record_if_partial(const brute::SearchResult& result, const std::string& subject, std::size_t nodes,
                       Provenance& provenance) {
  if (!result.stopped_at_length) return;
  provenance.unmet_targets.push_back(subject + " are partial: the search ended at its limit of " +
                                     format_count(nodes, "node") + ", having tried every shorter rule but not all of " +
                                     format_count(*result.stopped_at_length, "condition") +
                                     ". Increase max_nodes or decrease max_depth.");
}

void check_brute_input(const TrainingData& expanded) {
  if (expanded.target.outcome.task == Task::regression) {
    throw InputError("BruteDL supports classification only, but " + quote(expanded.target.outcome.name) +
                     " is a regression target; use ruleset or cart");
  }
  if (std::ranges::any_of(expanded.weights, [](double weight) { return std::abs(weight - 1) > 1e-9; })) {
    throw InputError(
        "BruteDL counts rows, so weights must be integers with a mean of at most 16; otherwise use ruleset");
  }
}

}  // namespace

ModelPtr train_brutedl(const TrainingData& training, const BruteOptions& options, const RunContext& context) {
  const learn::ExpandedRows expanded = learn::expand_rows(training, context);
  check_brute_input(expanded.as_training_data());
  const brute::Antecedents antecedents(expanded.as_training_data(), context);
  const brute::SearchLimits limits{options.depth, learn::chi_square_critical_value(options.alpha), options.min_cover,
                                   options.max_nodes.value_or(compute_default_max_nodes(antecedents))};
  Provenance provenance{.method = options.plus ? "brutedl+" : "brutedl",
                        .model = options.plus ? "BruteDL+" : "BruteDL",
                        .options = {{"max_depth", std::to_string(limits.max_depth)},
                                    {"alpha", format_round_trip(options.alpha)},
                                    {"min_cover", std::to_string(limits.min_cover)},
                                    {"max_nodes", std::to_string(limits.max_nodes)}}};
  if (options.recompute_default) provenance.options.emplace_back("recompute_default", "true");

  const brute::SearchResult best = find_best_rules(antecedents, limits, context);
  record_if_partial(best, "These rules", limits.max_nodes, provenance);
  std::vector<brute::HomogeneousRule> list = best.rules;
  brute::CoverCounts fallback = compute_default_cover(antecedents, list);
  if (options.plus) {
    const double min_accuracy = antecedents.laplace_accuracy(fallback.correct_count, fallback.row_count);
    brute::SearchResult additional =
        find_additional_rules(antecedents, limits, best.rules, min_accuracy, max_additional_rules, context);
    if (!best.stopped_at_length)
      record_if_partial(additional, "The rules that BruteDL+ adds", limits.max_nodes, provenance);
    for (brute::HomogeneousRule& rule : additional.rules) {
      if (!brute::extends_any(rule.antecedents, list)) list.push_back(std::move(rule));
    }
    if (options.recompute_default) fallback = compute_default_cover(antecedents, list);
  }

  RuleSet rules{.schema = training.schema(), .otherwise = {.prediction = static_cast<double>(fallback.label)}};
  const ConditionSimplifier simplifier(expanded.table);
  for (const brute::HomogeneousRule& rule : list) {
    std::vector<Condition> conditions;
    conditions.reserve(rule.antecedents.size());
    for (const std::uint32_t index : rule.antecedents) conditions.push_back(antecedents.condition(index));
    rules.rules.push_back({simplifier.simplify(conditions), static_cast<double>(rule.label)});
  }
  rules.provenance = std::move(provenance);
  return make_rule_model(std::move(rules), expanded.as_training_data(), context);
}

}  // namespace boxwood
