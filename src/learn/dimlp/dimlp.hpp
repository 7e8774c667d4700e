#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "learn/dimlp/dimlp_trainer.hpp"
#include "learn/shared_options.hpp"

namespace boxwood {

struct DimlpOptions {
  std::size_t networks = 25;
  /// By default, as many units as give about one weight per row, from 2 to 100.
  std::optional<std::size_t> hidden;
  std::size_t epochs = 1500;
  /// A network stops after this many epochs without a new lowest error. By default 200, down to 30 on large tables.
  std::optional<std::size_t> patience;
  std::size_t epochs_per_check = 10;
  /// For a single network: the table rows to hold out, in ascending order. By default, a stratified 20%.
  RowIndices validation_rows;
  bool arcing = false;
  dimlp::StepOptions step;
};

inline OptionTable declare_options(DimlpOptions& options) {
  return {learn::declare_member_count(options.networks, "Number of networks"),
          learn::declare_learning_rate(options.step.learning_rate),
          {"hidden", &options.hidden, "Hidden units (default: about one weight per row, 2 to 100)", "N", {.min = 1}},
          {"epochs", &options.epochs, "Maximum training epochs", "N", {.min = 1}},
          {"patience",
           &options.patience,
           "Early stopping, in epochs (default: 200, fewer on large tables)",
           "N",
           {.min = 1}},
          {"batch_size", &options.step.batch, "Rows per step", "N", {.min = 1, .max = dimlp::lane_count}, "--batch"},
          {"arcing", &options.arcing, "Oversample the rows that earlier networks misclassified"}};
}

/// DIMLP networks by bagging, or by arcing (arc-x4, Breiman 1998). Each keeps the weights with the lowest out-of-bag
/// error; a single network uses `validation_rows`. Throws `OptionError` for regression.
ModelPtr train_dimlp(const TrainingData& training, const DimlpOptions& options, const RunContext& context);

namespace dimlp {

/// `count` draws with replacement, with probabilities proportional to weight x (1 + error count⁴).
RowIndices sample_arcing_rows(std::span<const double> weights, std::span<const double> error_counts, std::size_t count,
                              Random& random);

}  // namespace dimlp
}  // namespace boxwood
