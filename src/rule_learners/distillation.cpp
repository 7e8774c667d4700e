#include "rule_learners/distillation.hpp"

#include <algorithm>
#include <utility>

#include "boxwood/learn/learners.hpp"
#include "learn/expanded_rows.hpp"
#include "rule_learners/averaging_ensemble.hpp"
#include "rule_learners/postprocessing.hpp"

namespace boxwood {
namespace {

/// Networks help most where rows are few. Past these sizes they take far longer than trees.
constexpr std::size_t max_small_table_rows = 2500;
constexpr std::size_t max_network_inputs = 500;
/// A model of few rows has details that are noise, and rules for them add length but no accuracy.
constexpr double small_table_price = 0.002;

bool is_small(const Table& table) { return table.row_count <= max_small_table_rows; }

std::size_t count_inputs(const Table& table) {
  std::size_t inputs = 0;
  for (const Feature& feature : table.features) inputs += std::max<std::size_t>(feature.levels.size(), 1);
  return inputs;
}

AveragingEnsemble train_teacher(const learn::ExpandedRows& expanded, const RunContext& context) {
  const auto fit = [&](std::string_view name, const LearnerOptions& options) {
    return make_learner(name, options)->fit(expanded.table, expanded.target, expanded.seed, context, expanded.weights);
  };
  std::vector<ModelPtr> members{fit("boosting", {{"max_depth", is_small(expanded.table) ? 3 : 6}}),
                                fit("forest", {{"min_samples_leaf", 3}})};
  if (!is_small(expanded.table) || expanded.target.outcome.task == Task::regression ||
      count_inputs(expanded.table) > max_network_inputs)
    return {std::move(members), "a blend of boosting and a forest"};
  members.push_back(fit("dimlp", {}));
  return {std::move(members), "a blend of boosting, a forest and DIMLP networks"};
}

}  // namespace

ModelPtr train_distilled(const TrainingData& training, const ExtractOptions& options, const RunContext& context) {
  const learn::ExpandedRows expanded = learn::expand_and_sort_rows(training, context);
  ExtractOptions extract_options = options;
  extract_options.test_fraction = 0;
  extract_options.probes_model = false;
  extract_options.seed = training.seed;
  if (!options.compact.price && !options.compact.max_rules && !options.compact.fidelity && is_small(expanded.table))
    extract_options.compact.price = small_table_price;
  ExtractData data{.search = {.rows = expanded.table}};
  if (std::ranges::min(expanded.weights) < std::ranges::max(expanded.weights)) data.search.weights = expanded.weights;
  RuleSet rules = extract(train_teacher(expanded, context), std::move(data), extract_options, context);
  const Provenance extracted = std::move(rules.provenance.value());
  rules.provenance = {.method = "ruleset",
                      .model = extracted.model,
                      .options = extracted.options,
                      .unmet_targets = extracted.unmet_targets};
  rules.had_missing.clear();
  return make_rule_model(std::move(rules), expanded.as_training_data(), context);
}

}  // namespace boxwood
