#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "base/random.hpp"
#include "learn/dimlp/dimlp_examples.hpp"

namespace boxwood::dimlp {

/// The papers' values, except for `batch`: they update the weights after every row.
struct StepOptions {
  double learning_rate = 0.1;
  float momentum = 0.6F;
  float flat_spot = 0.01F;         ///< added to the slope of every sigmoid
  std::size_t batch = lane_count;  ///< rows whose changes are added up to one step; at most `lane_count`
};

/// Weights and biases are uniform in ±sqrt(3 / (sources + 1)).
Network make_random_network(std::size_t inputs, std::size_t hidden_units, std::size_t classes, Random& random);

/// Back-propagation of the squared error, with sigmoids in place of the staircases.
class NetworkTrainer {
 public:
  NetworkTrainer(Network network, const Examples& examples, const StepOptions& options);

  [[nodiscard]] const Network& network() const { return network_; }

  /// Takes one gradient step per batch of these examples.
  void train_on_rows(std::span<const RowIndex> rows);

  struct EvaluationResult {
    double error = 0;  ///< squared and weighted
    RowIndices misclassified;
  };
  /// Evaluates the network on these examples, with staircase activations.
  EvaluationResult evaluate(std::span<const RowIndex> rows);

 private:
  void load_batch(std::span<const RowIndex> batch);
  void compute_deltas(std::span<const RowIndex> batch);
  void backpropagate(const Layer& layer, const std::vector<Lanes>& deltas, const std::vector<Lanes>& activations,
                     std::vector<Lanes>& earlier_deltas) const;
  void update_layer(Layer& layer, Layer& last_change, const std::vector<Lanes>& sources,
                    const std::vector<Lanes>& deltas) const;
  void update_diagonal();

  const Examples& examples_;
  StepOptions options_;
  Network network_;
  Network last_change_;
  Activations activations_;
  // These are padded with zeros to whole groups. The deltas include the learning rate.
  std::vector<Lanes> inputs_;
  std::vector<Lanes> diagonal_deltas_;
  std::vector<Lanes> hidden_deltas_;
  std::vector<Lanes> output_deltas_;
};

}  // namespace boxwood::dimlp
