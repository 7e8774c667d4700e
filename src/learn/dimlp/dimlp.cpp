#include "learn/dimlp/dimlp.hpp"

#include <algorithm>
#include <limits>
#include <memory>
#include <string>
#include <utility>

#include "base/binary_search.hpp"
#include "base/text.hpp"
#include "boxwood/base/error.hpp"
#include "boxwood/data/folds.hpp"

namespace boxwood {
namespace {

using namespace dimlp;

constexpr std::size_t max_weights = 500'000'000;

/// Trains the members of one ensemble.
class EnsembleTrainer {
 public:
  EnsembleTrainer(const TrainingData& training, const DimlpOptions& options, const RunContext& context)
      : options_(options),
        context_(context),
        seed_(training.seed),
        examples_(encode_examples(training, context)),
        class_count_(training.target.outcome.classes.size()),
        hidden_unit_count_(
            options.hidden.value_or(std::clamp<std::size_t>(examples_.size() / weights_per_unit(), 2, 100))),
        patience_(options.patience.value_or(std::clamp<std::size_t>(1'000'000 / examples_.size(), 30, 200))),
        error_counts_(examples_.size()) {
    if (hidden_unit_count_ > max_weights / weights_per_unit() / options.networks) {
      throw OptionError("the networks would have more than " + format_count(max_weights, "weight") +
                        "; use fewer networks or hidden units");
    }
  }

  [[nodiscard]] const std::vector<NetworkInput>& inputs() const { return examples_.inputs; }

  [[nodiscard]] Network train(std::size_t member) const {
    Random random = Random::for_task(seed_, member);
    const RowSplit split = options_.networks == 1 ? make_holdout_split(random) : make_bootstrap_split(random);
    const RowIndices& validation_rows = split.test.empty() ? split.train : split.test;
    NetworkTrainer trainer(make_random_network(inputs().size(), hidden_unit_count_, class_count_, random), examples_,
                           options_.step);
    Network best = trainer.network();
    double lowest_error = std::numeric_limits<double>::infinity();
    std::size_t best_epoch = 0;
    for (std::size_t epoch = 1; epoch <= options_.epochs; ++epoch) {
      run_epoch(trainer, split.train, random);
      if (epoch % options_.epochs_per_check != 0 && epoch != options_.epochs) continue;
      context_.report_progress("training network " + format_count(member + 1) + " of " +
                               format_count(options_.networks) + ", epoch " + format_count(epoch));
      double error = 0;
      for_each_chunk(validation_rows, [&](std::span<const RowIndex> rows) { error += trainer.evaluate(rows).error; });
      if (error < lowest_error) {
        lowest_error = error;
        best = trainer.network();
        best_epoch = epoch;
      } else if (epoch - best_epoch >= patience_) {
        break;
      }
    }
    return best;
  }

  /// Raises the sampling probability of the rows that this network misclassifies.
  void record_errors(const Network& network) {
    NetworkTrainer trainer(network, examples_, options_.step);
    for_each_chunk(make_row_indices(examples_.size()), [&](std::span<const RowIndex> rows) {
      for (const RowIndex row : trainer.evaluate(rows).misclassified) ++error_counts_[row];
    });
  }

 private:
  [[nodiscard]] std::size_t weights_per_unit() const { return inputs().size() + class_count_ + 1; }

  [[nodiscard]] RowSplit make_bootstrap_split(Random& random) const {
    RowSplit split{.train = sample_arcing_rows(examples_.weights, error_counts_, examples_.size(), random)};
    std::vector<bool> is_sampled(examples_.size());
    for (const RowIndex row : split.train) is_sampled[row] = true;
    for (RowIndex row = 0; row < is_sampled.size(); ++row) {
      if (!is_sampled[row]) split.test.push_back(row);
    }
    return split;
  }

  [[nodiscard]] RowSplit make_specified_split() const {
    RowSplit split;
    for (RowIndex row = 0; row < examples_.size(); ++row)
      (std::ranges::binary_search(options_.validation_rows, examples_.origins[row]) ? split.test : split.train)
          .push_back(row);
    return split;
  }

  [[nodiscard]] RowSplit make_holdout_split(Random& random) const {
    RowSplit split = options_.validation_rows.empty() ? split_stratified(examples_.classes, 0.2, random.next())
                                                      : make_specified_split();
    if (std::ranges::min(examples_.weights) < std::ranges::max(examples_.weights)) {
      const std::size_t count = split.train.size();
      split.train =
          gather(split.train, sample_arcing_rows(gather(examples_.weights, split.train), error_counts_, count, random));
    }
    return split;
  }

  /// Splits the rows into chunks of complete batches that take a few milliseconds, and checks for cancellation between
  /// them.
  template <class Work>
  void for_each_chunk(std::span<const RowIndex> rows, const Work& work) const {
    constexpr std::size_t weights_per_chunk = 10'000'000;
    const std::size_t length =
        options_.step.batch * (1 + (weights_per_chunk / (hidden_unit_count_ * weights_per_unit())));
    for (std::size_t first = 0; first < rows.size(); first += length) {
      context_.check_cancelled();
      work(rows.subspan(first, std::min(length, rows.size() - first)));
    }
  }

  void run_epoch(NetworkTrainer& trainer, const RowIndices& sample, Random& random) const {
    RowIndices sampled(sample.size());
    for (RowIndex& row : sampled) row = sample[random.next_index(sample.size())];
    for_each_chunk(sampled, [&](std::span<const RowIndex> rows) { trainer.train_on_rows(rows); });
  }

  const DimlpOptions& options_;
  const RunContext& context_;
  std::uint64_t seed_;
  Examples examples_;
  std::size_t class_count_;
  std::size_t hidden_unit_count_;
  std::size_t patience_;
  std::vector<double> error_counts_;
};

}  // namespace

RowIndices dimlp::sample_arcing_rows(std::span<const double> weights, std::span<const double> error_counts,
                                     std::size_t count, Random& random) {
  std::vector<double> cumulative(weights.size());
  double total = 0;
  for (std::size_t row = 0; row < weights.size(); ++row) {
    const double square = error_counts[row] * error_counts[row];
    cumulative[row] = total += weights[row] * (1 + (square * square));
  }
  RowIndices rows(count);
  for (RowIndex& row : rows)
    row = static_cast<RowIndex>(branchless_lower_bound(cumulative, total * random.next_uniform()));
  return rows;
}

ModelPtr train_dimlp(const TrainingData& training, const DimlpOptions& options, const RunContext& context) {
  if (training.target.outcome.task != Task::classification) {
    throw OptionError("DIMLP networks support classification only, but " + quote(training.target.outcome.name) +
                      " is a regression target; use forest or boosting");
  }
  EnsembleTrainer ensemble_trainer(training, options, context);
  std::vector<Network> networks(options.networks, Network(0, 0, 0));
  if (options.arcing) {
    for (std::size_t index = 0; index < networks.size(); ++index)
      ensemble_trainer.record_errors(networks[index] = ensemble_trainer.train(index));
  } else {
    context.parallel_for(networks.size(), [&](std::size_t index) { networks[index] = ensemble_trainer.train(index); });
  }
  const std::string kind = options.arcing ? " arced" : " bagged";
  std::string description =
      networks.size() == 1 ? "a DIMLP network" : format_count(networks.size()) + kind + " DIMLP networks";
  return std::make_shared<DimlpEnsemble>(training.schema(), ensemble_trainer.inputs(), std::move(networks),
                                         std::move(description));
}

}  // namespace boxwood
