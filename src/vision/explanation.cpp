#include "vision/explanation.hpp"

#include <algorithm>
#include <map>
#include <stdexcept>
#include <utility>

#include "base/text.hpp"
#include "boxwood/base/error.hpp"
#include "boxwood/rules/evaluator.hpp"
#include "rules/matching.hpp"
#include "vision/lower_rules.hpp"

namespace boxwood::vision {
namespace {

constexpr std::size_t examples_per_cell_condition = 5;

Condition negate_comparison(Condition condition) {
  if (is_lower_bound_condition(condition)) {
    condition.op = condition.op == Op::greater ? Op::less_equal : Op::less;
  } else {
    condition.op = condition.op == Op::less ? Op::greater_equal : Op::greater;
  }
  return condition;
}

/// The signed distance from the threshold, positive on the side that satisfies `condition`.
double compute_margin(const Condition& condition, double value) {
  return is_lower_bound_condition(condition) ? value - condition.threshold : condition.threshold - value;
}

/// The first `examples_per_cell_condition` of `images`, by descending `key`.
template <class Key>
RowIndices select_top_images(RowIndices images, const Key& key) {
  std::ranges::stable_sort(images, std::greater{}, key);
  images.resize(std::min(images.size(), examples_per_cell_condition));
  return images;
}

/// Builds the explanation of one top condition.
class ConditionTracer {
 public:
  ConditionTracer(const Explainer& explainer, const Condition& condition, ArtifactStore& store,
                  const RunContext& context)
      : training_(explainer.dataset.training),
        level_(load_lower_level(explainer, condition, store, context)),
        explanation_{.condition = condition,
                     .map = explainer.inputs[condition.feature].source,
                     .lower_rule_count = level_.positive_rules.size(),
                     .lower_metrics = level_.rules.provenance->get_reported_metrics()} {
    explanation_.lower_metrics.rules.clear();
  }

  ConditionExplanation trace_image(std::span<const float> values, double output) {
    const auto cells = values.subspan(level_.map.offset, level_.map.layer->cell_count());
    const auto firing = std::ranges::find_if(level_.positive_rules, [&](std::size_t rule_index) {
      return std::ranges::all_of(level_.rules.rules[rule_index].conditions, [&](const Condition& lower_condition) {
        return lower_condition.holds(cells[lower_condition.feature]);
      });
    });
    explanation_.value = output;
    if (firing != level_.positive_rules.end())
      add_cell_conditions(*firing, [&](std::size_t cell) { return cells[cell]; });
    return std::move(explanation_);
  }

  ConditionExplanation trace_best_example() {
    const bool has_rule = !level_.positive_rules.empty();
    const RowIndices candidates = has_rule ? find_true_positives(level_.positive_rules.front()) : training_;
    const RowIndices best_images = select_top_images(candidates.empty() ? training_ : candidates,
                                                     [&](RowIndex image) { return compute_top_margin(image); });
    const RowIndex example = *(explanation_.example = best_images.front());
    explanation_.value = level_.outputs[example];
    if (has_rule && !candidates.empty())
      add_cell_conditions(level_.positive_rules.front(),
                          [&](std::size_t cell) { return level_.cells.columns[cell][example]; });
    return std::move(explanation_);
  }

 private:
  [[nodiscard]] double compute_top_margin(RowIndex image) const {
    return compute_margin(explanation_.condition, level_.outputs[image]);
  }

  /// The training images for which the lower rule fires and the top condition holds.
  [[nodiscard]] RowIndices find_true_positives(std::size_t rule_index) const {
    const Bitset covered = compute_coverage(level_.rules.rules[rule_index], level_.cells);
    RowIndices images = training_;
    std::erase_if(images, [&](RowIndex image) {
      return !has_bit(covered, image) || !explanation_.condition.holds(level_.outputs[image]);
    });
    return images;
  }

  template <class ValueGetter>
  void add_cell_conditions(std::size_t rule_index, const ValueGetter& get_cell_value) {
    explanation_.fired_rule_metrics = level_.rules.provenance->get_reported_metrics().rules[rule_index];
    const RowIndices covered = find_true_positives(rule_index);
    for (const Condition& lower_condition : level_.rules.rules[rule_index].conditions) {
      const Column& cell = level_.cells.columns[lower_condition.feature];
      RowIndices failing = training_;
      std::erase_if(failing, [&](RowIndex image) { return lower_condition.holds(cell[image]); });
      // After a ReLU many cells tie at 0; the margin of the top condition breaks the tie.
      const auto get_sort_key = [&](RowIndex image, double sign) {
        return std::pair{sign * compute_margin(lower_condition, cell[image]), sign * compute_top_margin(image)};
      };
      explanation_.cell_conditions.push_back(
          {.condition = lower_condition,
           .cell = level_.cells.features[lower_condition.feature].name,
           .receptive_field = level_.map.layer->get_receptive_field(lower_condition.feature),
           .value = get_cell_value(lower_condition.feature),
           .top_examples = select_top_images(covered, [&](RowIndex image) { return get_sort_key(image, 1); }),
           .counterexamples =
               select_top_images(std::move(failing), [&](RowIndex image) { return get_sort_key(image, -1); })});
    }
  }

  const RowIndices& training_;
  LowerLevel level_;
  ConditionExplanation explanation_;
};

}  // namespace

// A greedy set cover. Each candidate is one side of one feature, with the bound that blocks all rules that fail there.
std::vector<Condition> find_blocking_conditions(std::span<const Rule> rules, std::span<const double> values) {
  std::vector<Condition> chosen;
  RowIndices unblocked_rules = make_row_indices(rules.size());
  while (!unblocked_rules.empty()) {
    std::map<std::pair<std::size_t, bool>, std::pair<RowIndices, Condition>> candidates;
    for (const RowIndex rule : unblocked_rules) {
      for (const Condition& condition : rules[rule].conditions) {
        if (condition.holds(values[condition.feature])) continue;
        const Condition negation = negate_comparison(condition);
        auto& [blocked_rules, bound] = candidates[{condition.feature, is_lower_bound_condition(negation)}];
        if (blocked_rules.empty() || bound.holds(negation.threshold)) bound = negation;
        blocked_rules.push_back(rule);
      }
    }
    const auto get_priority = [&](const auto& candidate) {
      const auto& [blocked_rules, bound] = candidate.second;
      return std::pair{blocked_rules.size(), compute_margin(bound, values[bound.feature])};
    };
    if (candidates.empty()) throw std::logic_error("a rule fires");
    const auto& [blocked_rules, bound] = std::ranges::max_element(candidates, {}, get_priority)->second;
    chosen.push_back(bound);
    std::erase_if(unblocked_rules,
                  [&blocked_rules](RowIndex rule) { return std::ranges::binary_search(blocked_rules, rule); });
  }
  return chosen;
}

ImageExplanation explain_image(const Explainer& explainer, std::span<const float> values, ArtifactStore& store,
                               const RunContext& context) {
  const Table inputs = compute_stack_inputs(explainer, values, store, context);
  if (inputs.row_count != 1) throw InputError("expected the feature maps of exactly one image");
  std::vector<double> outputs;
  outputs.reserve(inputs.columns.size());
  for (const Column& column : inputs.columns) outputs.push_back(column[0]);
  const std::vector<Rule>& rules = explainer.rules.rules;
  ImageExplanation explanation{
      .rule = RuleEvaluator(explainer.rules, inputs, RequiredFeatures::ignore)
                  .predict(context)
                  .deciding_rules.value()
                  .front(),
      .stack_prediction = load_stack_network(explainer, store, make_top_network_name(map_networks_directory))
                              ->predict(inputs, context)
                              .front()};
  const std::vector<Condition> conditions =
      explanation.rule < rules.size() ? rules[explanation.rule].conditions : find_blocking_conditions(rules, outputs);
  compute_condition_maps(explainer, conditions, store, context);
  for (const Condition& condition : conditions) {
    explanation.conditions.push_back(
        ConditionTracer(explainer, condition, store, context).trace_image(values, outputs[condition.feature]));
  }
  return explanation;
}

ImageExplanation explain_rule(const Explainer& explainer, std::size_t number, ArtifactStore& store,
                              const RunContext& context) {
  const std::vector<Rule>& rules = explainer.rules.rules;
  if (number < 1 || number > rules.size()) {
    throw OptionError("there is no rule " + std::to_string(number) + "; the explainer has " +
                      format_count(rules.size(), "rule") + ", numbered from 1");
  }
  ImageExplanation explanation{.rule = number - 1};
  compute_condition_maps(explainer, rules[explanation.rule].conditions, store, context);
  for (const Condition& condition : rules[explanation.rule].conditions)
    explanation.conditions.push_back(ConditionTracer(explainer, condition, store, context).trace_best_example());
  return explanation;
}

}  // namespace boxwood::vision
