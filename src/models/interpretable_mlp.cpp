#include "models/interpretable_mlp.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/text.hpp"
#include "boxwood/base/error.hpp"
#include "models/leaf_divisors.hpp"

namespace boxwood {
namespace {

constexpr std::size_t max_and_weights = 100'000'000;
constexpr std::size_t rows_per_task = 8;

double sigmoid(double sum) { return 1 / (1 + std::exp(-sum)); }

bool is_high(const InterpretableMlp::StepUnit& step, double value) {
  if (std::isnan(value)) return step.missing_is_high;
  if (!step.low_levels) return value > step.threshold;
  return !std::ranges::binary_search(*step.low_levels, static_cast<std::uint32_t>(value));
}

}  // namespace

InterpretableMlp::InterpretableMlp(std::shared_ptr<const TreeEnsemble> trees)
    : Model(trees->schema()), trees_(std::move(trees)) {
  if (trees_->aggregation().aggregate == Aggregate::weighted_median) {
    throw InputError(trees_->description() + " takes a median of its trees, which no linear layer computes");
  }
  const std::vector<double> divisors = compute_leaf_divisors(*trees_);
  std::size_t weight_count = 0;
  for (const Tree& tree : trees_->trees()) add_tree(tree, divisors, weight_count);
}

void InterpretableMlp::add_tree(const Tree& tree, const std::vector<double>& divisors, std::size_t& weight_count) {
  std::vector<std::size_t> step_indices(tree.nodes.size());
  for (std::size_t node_index = 0; node_index < tree.nodes.size(); ++node_index) {
    const TreeNode& node = tree.nodes[node_index];
    if (node.is_leaf()) continue;
    step_indices[node_index] = step_units_.size();
    step_units_.push_back({static_cast<std::size_t>(node.feature), node.threshold, std::nullopt, !node.missing_left});
    if (node.slot != TreeNode::none) step_units_.back().low_levels = tree.left_levels[node.slot];
  }
  std::vector<std::pair<std::int32_t, AndUnit>> pending{{0, {.first_output = tree.first_output}}};
  while (!pending.empty()) {
    auto [node_index, unit] = std::move(pending.back());
    pending.pop_back();
    const TreeNode& node = tree.nodes[node_index];
    if (node.is_leaf()) {
      std::size_t output = tree.first_output;
      for (const double value : tree.get_leaf_values(node))
        unit.coefficients.push_back(value / divisors[output++] / sigmoid(and_margin));
      weight_count += unit.steps.size();
      if (weight_count > max_and_weights)
        throw InputError(description() + " would have over " + format_count(max_and_weights, "weight"));
      and_units_.push_back(std::move(unit));
      continue;
    }
    unit.steps.push_back(step_indices[node_index]);
    unit.weights.push_back(and_weight);
    pending.emplace_back(node.right, unit).second.bias -= and_weight;
    unit.weights.back() = -and_weight;
    pending.emplace_back(node.left, std::move(unit));
  }
}

std::vector<double> InterpretableMlp::compute_row_outputs(const Table& table, std::size_t row) const {
  std::vector<double> steps;
  steps.reserve(step_units_.size());
  for (const StepUnit& step : step_units_) steps.push_back(is_high(step, table.columns[step.feature][row]) ? 1 : 0);
  std::vector<double> outputs = trees_->aggregation().base;
  for (const AndUnit& unit : and_units_) {
    double sum = unit.bias;
    for (std::size_t index = 0; index < unit.steps.size(); ++index)
      sum += unit.weights[index] * steps[unit.steps[index]];
    if (sum < 0) continue;  // its sigmoid is below 1e-39
    const double activation = sigmoid(sum);
    for (std::size_t index = 0; index < unit.coefficients.size(); ++index)
      outputs[unit.first_output + index] += activation * unit.coefficients[index];
  }
  return outputs;
}

Scores InterpretableMlp::predict_scores(const Table& table, const RunContext& context) const {
  const std::size_t width = std::max<std::size_t>(schema().outcome.classes.size(), 1);
  Scores scores{width, std::vector<double>(table.row_count * width)};
  context.parallel_blocks(table.row_count, rows_per_task, [&](std::size_t begin, std::size_t end) {
    for (std::size_t row = begin; row < end; ++row) {
      trees_->aggregation().apply_link(compute_row_outputs(table, row),
                                       std::span(scores.values).subspan(row * width, width));
    }
  });
  return scores;
}

std::vector<double> InterpretableMlp::predict_rows(const Table& table, const RunContext& context) const {
  if (schema().outcome.task == Task::regression) return predict_scores(table, context).values;
  std::vector<double> predictions(table.row_count);
  context.parallel_blocks(table.row_count, rows_per_task, [&](std::size_t begin, std::size_t end) {
    for (std::size_t row = begin; row < end; ++row) {
      // A tied vote of trees must stay tied, whatever the rounding of the coefficients.
      std::vector<double> outputs = compute_row_outputs(table, row);
      for (double& output : outputs) output = std::round(output * 0x1p36) / 0x1p36;
      predictions[row] = trees_->aggregation().select_class(outputs);
    }
  });
  return predictions;
}

}  // namespace boxwood
