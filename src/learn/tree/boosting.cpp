#include "learn/tree/boosting.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include "base/text.hpp"
#include "learn/tree/tree_builder.hpp"
#include "models/tree_ensemble.hpp"

namespace boxwood {
namespace {

/// Shallow trees split large nodes, where these bins are fine enough and their histograms stay in the L1 cache.
constexpr std::size_t boosting_bins = 511;
constexpr std::size_t row_block = 4096;

Link choose_link(const Outcome& outcome) {
  if (outcome.task == Task::regression) return Link::identity;
  return outcome.classes.size() == 2 ? Link::logistic : Link::softmax;
}

/// The outputs of the best constant model.
std::vector<double> compute_initial_outputs(const TrainingData& training, Link link) {
  const std::vector<double>& labels = training.target.labels;
  learn::NodeRows root;
  const std::size_t classes = training.target.outcome.classes.size();
  RowIndices rows = make_row_indices(labels.size());
  std::erase_if(rows, [&](RowIndex row) { return training.weights[row] == 0; });
  root.summarise(rows, {labels, training.weights, classes});
  std::vector<double> outputs;
  root.append_leaf_value(outputs);
  if (link == Link::identity) return outputs;
  for (double& probability : outputs) probability = std::log(std::max(probability, 1e-15));
  return link == Link::logistic ? std::vector{outputs[1] - outputs[0]} : outputs;
}

class Booster {
 public:
  Booster(const TrainingData& training, const BoostingOptions& options, const RunContext& context)
      : training_(training),
        options_(options),
        context_(context),
        link_(choose_link(training.target.outcome)),
        base_(compute_initial_outputs(training, link_)),
        table_(learn::bin_table(training.table, boosting_bins, context)),
        builders_(std::min(base_.size(), context.threads()), learn::TreeBuilder(table_, options.limits, context)),
        weights_(training.weights.begin(), training.weights.end()),
        residuals_(base_.size(), std::vector<double>(weights_.size())) {
    for (const double output : base_) outputs_.emplace_back(weights_.size(), output);
  }

  ModelPtr train() {
    const std::size_t width = base_.size();
    std::vector<Tree> trees(options_.rounds * width);
    Random sampler(training_.seed);
    for (std::size_t round = 0; round < options_.rounds; ++round) {
      stage_ = "boosting round " + format_count(round + 1) + " of " + format_count(options_.rounds);
      if (options_.subsample < 1) subsample_rows(sampler);
      context_.parallel_blocks(weights_.size(), row_block, [&](std::size_t begin, std::size_t end) {
        for (std::size_t row = begin; row < end; ++row) set_residuals(row);
      });
      std::atomic<std::size_t> next = 0;
      context_.parallel_for(builders_.size(), [&](std::size_t worker) {
        for (std::size_t output = next++; output < width; output = next++) {
          Random random = Random::for_task(training_.seed, (round * width) + output);
          trees[(round * width) + output] = fit_tree(builders_[worker], output, random);
        }
      });
    }
    std::string description = "gradient boosting of " + format_count(trees.size(), "tree");
    return std::make_shared<TreeEnsemble>(training_.schema(), std::move(trees),
                                          OutputAggregation{.link = link_, .base = base_}, std::move(description));
  }

 private:
  void subsample_rows(Random& random) {
    RowIndices weighted;
    for (std::size_t row = 0; row < weights_.size(); ++row) {
      if (training_.weights[row] > 0) weighted.push_back(static_cast<RowIndex>(row));
      weights_[row] = 0;
    }
    random.shuffle(weighted);
    const auto sample_size = static_cast<std::size_t>(options_.subsample * static_cast<double>(weighted.size()));
    weighted.resize(std::max<std::size_t>(sample_size, 1));
    for (const RowIndex row : weighted) weights_[row] = training_.weights[row];
  }

  void set_residuals(std::size_t row) {
    const double row_label = training_.target.labels[row];
    if (link_ != Link::softmax) {
      const double output = outputs_[0][row];
      residuals_[0][row] = row_label - (link_ == Link::logistic ? 1 / (1 + std::exp(-output)) : output);
      return;
    }
    double largest = outputs_[0][row];
    for (const std::vector<double>& output : outputs_) largest = std::max(largest, output[row]);
    double total = 0;
    for (std::size_t label = 0; label < outputs_.size(); ++label) {
      total += residuals_[label][row] = std::exp(outputs_[label][row] - largest);
    }
    for (std::vector<double>& residual : residuals_) residual[row] /= -total;
    residuals_[static_cast<std::size_t>(row_label)][row] += 1;
  }

  /// Turns a leaf's mean residual into the Newton step of the log loss (Friedman's equations 23 and 32).
  [[nodiscard]] double compute_newton_step(double mean, std::span<const RowIndex> rows,
                                           std::span<const double> residuals) const {
    double weight = 0;
    double curvature = 0;
    for (const RowIndex row : rows) {
      const double absolute_residual = std::abs(residuals[row]);  // the probability, or one minus it
      weight += weights_[row];
      curvature += weights_[row] * absolute_residual * (1 - absolute_residual);
    }
    const auto classes = static_cast<double>(base_.size());
    const double damping = link_ == Link::softmax ? (classes - 1) / classes : 1;
    return curvature / weight < 1e-150 ? 0 : damping * mean * (weight / curvature);
  }

  Tree fit_tree(learn::TreeBuilder& builder, std::size_t output, Random& random) {
    Tree tree = builder.grow({residuals_[output], weights_}, random, stage_);
    tree.first_output = output;
    std::vector<double>& outputs = outputs_[output];
    for (std::size_t leaf = 0; leaf < tree.leaf_values.size(); ++leaf) {
      const std::span<const RowIndex> rows = builder.leaf_rows()[leaf];
      double step = tree.leaf_values[leaf];
      if (link_ != Link::identity) step = compute_newton_step(step, rows, residuals_[output]);
      tree.leaf_values[leaf] = step *= options_.learning_rate;
      for (const RowIndex row : rows) outputs[row] += step;
    }
    for (std::size_t row = 0; options_.subsample < 1 && row < outputs.size(); ++row) {
      if (weights_[row] == 0) outputs[row] += tree.get_leaf_values(tree.find_leaf(training_.table, row))[0];
    }
    return tree;
  }

  const TrainingData& training_;
  const BoostingOptions& options_;
  const RunContext& context_;
  Link link_;
  std::vector<double> base_;
  learn::BinnedTable table_;
  std::vector<learn::TreeBuilder> builders_;  ///< one per thread; each fits one output at a time
  std::vector<double> weights_;               ///< zero for the rows that this round leaves out
  std::vector<std::vector<double>> residuals_;
  std::vector<std::vector<double>> outputs_;
  std::string stage_;
};

}  // namespace

ModelPtr train_boosting(const TrainingData& training, const BoostingOptions& options, const RunContext& context) {
  return Booster(training, options, context).train();
}

}  // namespace boxwood
