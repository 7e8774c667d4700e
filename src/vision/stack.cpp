#include "vision/stack.hpp"

#include <algorithm>
#include <atomic>
#include <map>
#include <mutex>
#include <utility>

#include "base/text.hpp"
#include "boxwood/base/error.hpp"
#include "learn/dimlp/dimlp.hpp"
#include "vision/step_callbacks.hpp"

namespace boxwood::vision {
namespace {

constexpr std::size_t max_top_inputs = 2048;
constexpr std::size_t max_training_bytes = 1'500'000'000;

NetworkPtr train_ensemble(const Table& table, const ImageDataset& dataset, const DimlpOptions& options,
                          std::uint64_t seed, const RunContext& context) {
  const std::vector<double> weights = dataset.make_training_weights();
  return std::static_pointer_cast<const DimlpEnsemble>(
      train_dimlp({table, dataset.target, weights, seed}, options, context));
}

/// The paper's hidden layer sizes for its four levels, increased when there are many classes.
std::size_t choose_hidden_units(std::size_t inputs, std::size_t classes) {
  const std::size_t paper_units = inputs >= 100 ? (inputs >= 400 ? (inputs >= 2000 ? 5 : 10) : 30) : 50;
  return std::max(paper_units, std::min<std::size_t>(classes, 30));
}

std::vector<double> get_score_column(const Scores& scores, std::size_t output) {
  std::vector<double> values(scores.values.size() / scores.width);
  for (std::size_t row = 0; row < values.size(); ++row) values[row] = scores.values[(row * scores.width) + output];
  return values;
}

Scores compute_outputs(const DimlpEnsemble& network, const Table& table, const RunContext& context) {
  if (network.schema().features != table.features)
    throw InputError("a saved network does not match its feature map; fit the explainer again, in a new directory");
  return network.compute_mean_outputs(table, context);
}

/// Keeps, per class, the outputs with the lowest validation error. The result is independent of insertion order.
class OutputSelector {
 public:
  explicit OutputSelector(const ImageDataset& dataset)
      : dataset_(dataset), selected_(dataset.target.outcome.classes.size()) {}

  void add_candidates(std::size_t source, const Scores& outputs) {
    const std::size_t capacity = std::max<std::size_t>(1, max_top_inputs / selected_.size());
    for (std::size_t output = selected_.size() == 2 ? 1 : 0; output < selected_.size(); ++output) {
      std::vector<double> values = get_score_column(outputs, output);
      double error = 0;
      for (const RowIndex image : dataset_.validation) {
        const double residual = values[image] - (dataset_.target.labels[image] == static_cast<double>(output) ? 1 : 0);
        error += residual * residual;
      }
      const std::scoped_lock lock(mutex_);
      selected_[output].emplace(std::pair{error, source}, Column(std::move(values)));
      if (selected_[output].size() > capacity) selected_[output].erase(std::prev(selected_[output].end()));
    }
  }

  [[nodiscard]] Stack make_stack(const std::vector<std::string>& source_names) const {
    std::map<std::pair<std::size_t, std::size_t>, Column> ordered_columns;
    for (std::size_t output = 0; output < selected_.size(); ++output) {
      for (const auto& [rank, column] : selected_[output]) ordered_columns[{rank.second, output}] = column;
    }
    Stack stack;
    for (const auto& [key, column] : ordered_columns) {
      const auto [source, output] = key;
      stack.inputs.push_back({source, output});
      stack.outputs.add(Feature::number(source_names[source] + "_" + dataset_.target.outcome.classes[output]), column);
    }
    return stack;
  }

 private:
  const ImageDataset& dataset_;
  std::mutex mutex_;
  std::vector<std::map<std::pair<double, std::size_t>, Column>> selected_;  // by error, then by source
};

template <class Train>
NetworkPtr load_or_train(ArtifactStore& store, const std::string& name, const Train& train) {
  NetworkPtr network = store.find_network(name);
  if (!network) store.save_network(name, *(network = train()));
  return network;
}

}  // namespace

std::string make_lower_network_name(const std::string& directory, std::size_t source) {
  return directory + "/" + std::to_string(source);
}

std::string make_top_network_name(const std::string& directory) { return directory + "/top"; }

NetworkPtr train_lower_network(const Table& table, const ImageDataset& dataset, std::uint64_t seed,
                               const RunContext& context) {
  const std::size_t inputs = table.columns.size();
  DimlpOptions options{.networks = 1,
                       .hidden = choose_hidden_units(inputs, dataset.target.outcome.classes.size()),
                       .patience = std::clamp<std::size_t>(40'000 / dataset.training.size(), 10, 200),
                       .epochs_per_check = 2,
                       .validation_rows = dataset.validation};
  // A gradient step changes a hidden unit's input in proportion to the input count, which could saturate the unit.
  options.step.learning_rate = std::min(options.step.learning_rate, 20 / static_cast<double>(inputs));
  return train_ensemble(table, dataset, options, seed, context);
}

std::vector<double> compute_output_column(const DimlpEnsemble& network, std::size_t output, const Table& table,
                                          const RunContext& context) {
  return get_score_column(compute_outputs(network, table, context), output);
}

Stack train_stack(const StackSources& sources, const ImageDataset& dataset, ArtifactStore& store, std::uint64_t seed,
                  const RunContext& context) {
  const std::size_t count = sources.names.size();
  const std::size_t bytes_per_task = 16 * sources.max_columns * dataset.size();
  const std::size_t workers = std::clamp<std::size_t>(max_training_bytes / bytes_per_task, 1, context.threads());
  OutputSelector selector(dataset);
  std::atomic<std::size_t> next = 0;
  context.parallel_for(workers, [&](std::size_t /*worker*/) {
    for (std::size_t source = next++; source < count; source = next++) {
      context.check_cancelled();
      const RunContext step_context(std::max<std::size_t>(1, context.threads() / workers),
                                    make_step_callbacks(context, "training DIMLP network " + format_count(source + 1) +
                                                                     " of " + format_count(count)));
      const Table table = sources.make_table(source, step_context);
      const NetworkPtr network = load_or_train(store, make_lower_network_name(sources.directory, source), [&] {
        return train_lower_network(table, dataset, Random::for_task(seed, source).next(), step_context);
      });
      selector.add_candidates(source, compute_outputs(*network, table, step_context));
    }
  });

  Stack stack = selector.make_stack(sources.names);
  stack.top = load_or_train(store, make_top_network_name(sources.directory), [&] {
    const RunContext step_context(context.threads(), make_step_callbacks(context, "training the top ensemble"));
    const std::size_t hidden = std::clamp<std::size_t>(2 * dataset.target.outcome.classes.size(), 10, 100);
    return train_ensemble(stack.outputs, dataset, {.hidden = hidden, .patience = 50}, seed, step_context);
  });
  return stack;
}

}  // namespace boxwood::vision
