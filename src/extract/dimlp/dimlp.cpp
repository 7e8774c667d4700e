#include "extract/dimlp/dimlp.hpp"

#include <algorithm>
#include <utility>

#include "boxwood/base/error.hpp"
#include "extract/dimlp/decision_tree.hpp"
#include "extract/dimlp/pruning.hpp"
#include "extract/dimlp/rule_conversion.hpp"
#include "models/interpretable_mlp.hpp"

namespace boxwood::dimlp {
namespace {

std::unique_ptr<Prober> make_prober(const Model& model, const Table& rows, const std::vector<FeatureCells>& features) {
  if (const auto* networks = dynamic_cast<const DimlpEnsemble*>(&model))
    return make_network_prober(*networks, rows, features);
  return make_tree_prober(dynamic_cast<const TreeEnsemble&>(model), rows, features);
}

void check_model(const Model& model) {
  if (model.schema().outcome.task != Task::classification) {
    throw OptionError("the method 'dimlp' supports classification only; for regression, use the method 'compact'");
  }
  if (dynamic_cast<const DimlpEnsemble*>(&model) == nullptr && dynamic_cast<const TreeEnsemble*>(&model) == nullptr) {
    throw OptionError("the method 'dimlp' needs the hyperplanes of trees or DIMLP networks, and " +
                      model.description() + " exposes none; use the method 'compact'");
  }
}

std::vector<bool> find_used_hyperplanes(const Grid& grid, const std::vector<Box>& boxes) {
  std::vector<bool> used(grid.hyperplane_count());
  for (const Box& box : boxes) {
    for (const Antecedent& antecedent : box.antecedents) used[antecedent.hyperplane] = true;
  }
  return used;
}

}  // namespace

RuleSet extract(const Model& model, const Schema& columns, const Table& rows, std::span<const double> predictions,
                const RunContext& context) {
  if (const auto* converted = dynamic_cast<const InterpretableMlp*>(&model))
    return extract(converted->trees(), columns, rows, predictions, context);
  check_model(model);
  const Labels labels{{predictions.begin(), predictions.end()}, columns.outcome.classes.size()};
  const std::vector<FeatureCells> features = find_cells(model, rows, context);
  Grid grid(features);
  const Table model_input = conform(rows, model.schema());
  RelevantHyperplanes relevant =
      find_relevant_hyperplanes(*make_prober(model, model_input, features), grid, labels, context);

  RuleSet result{.schema = columns, .provenance = Provenance{}};
  // Each further pass has only the hyperplanes that the best rules so far use.
  for (bool is_first_pass = true;; is_first_pass = false) {
    const BoxSet boxes = simplify_boxes(grow_tree(grid, relevant, labels, context), grid, labels, context);
    std::vector<Rule> rules = convert_to_rules(boxes, grid);
    if (!is_first_pass && count_conditions(rules) >= count_conditions(result.rules)) break;
    result.rules = std::move(rules);
    const std::vector<bool> used = find_used_hyperplanes(grid, boxes.boxes);
    remap_relevant_hyperplanes(relevant, grid, used);
    grid.retain_hyperplanes(used);
  }

  std::vector<std::size_t> counts(labels.class_count);
  for (const std::uint32_t label : labels.by_row) ++counts[label];
  result.otherwise.prediction = static_cast<double>(std::ranges::max_element(counts) - counts.begin());
  return result;
}

}  // namespace boxwood::dimlp
