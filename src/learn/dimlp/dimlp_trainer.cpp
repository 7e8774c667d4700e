#include "learn/dimlp/dimlp_trainer.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/cpu.hpp"

namespace boxwood::dimlp {
namespace {

std::vector<Lanes> make_padded_zeros(std::size_t count) {
  return std::vector<Lanes>(count_lane_groups(count) * lane_count);
}

/// Adds up `term(0)` to `term(7)` in pairs, so that few additions wait for one another.
template <class Term>
Lanes sum_pairwise(const Term& term) {
  return ((term(0) + term(1)) + (term(2) + term(3))) + ((term(4) + term(5)) + (term(6) + term(7)));
}

/// In lane i, the sum of the lanes of `row(i)`.
template <class Row>
Lanes sum_lanes(const Row& row) {
  const LaneMatrix columns = transpose(row);
  return sum_pairwise([&](std::size_t index) { return columns[index]; });
}

void apply_momentum_step(Lanes& weight, Lanes& last_change, const Lanes& gradient, const Lanes& momentum) {
  const Lanes change = gradient + momentum * last_change;
  last_change.values = change.values;
  weight.values += change.values;
}

}  // namespace

Network make_random_network(std::size_t inputs, std::size_t hidden_units, std::size_t classes, Random& random) {
  Network network(inputs, hidden_units, classes);
  for (Layer* layer : {&network.diagonal, &network.hidden, &network.output}) {
    const double limit = std::sqrt(3 / static_cast<double>(layer->sources + 1));
    for (std::size_t source = 0; source <= layer->sources; ++source) {
      std::generate_n(layer->row(source), layer->units,
                      [&] { return static_cast<float>(limit * ((2 * random.next_uniform()) - 1)); });
    }
  }
  return network;
}

NetworkTrainer::NetworkTrainer(Network network, const Examples& examples, const StepOptions& options)
    : examples_(examples),
      options_(options),
      network_(std::move(network)),
      last_change_(network_.diagonal.units, network_.hidden.units, network_.output.units),
      activations_(network_),
      inputs_(make_padded_zeros(network_.diagonal.units)),
      diagonal_deltas_(make_padded_zeros(network_.diagonal.units)),
      hidden_deltas_(make_padded_zeros(network_.hidden.units)),
      output_deltas_(make_padded_zeros(network_.output.units)) {}

void NetworkTrainer::load_batch(std::span<const RowIndex> batch) {
  const std::size_t groups = examples_.group_count();
  std::array<const Lanes*, lane_count> rows{};
  for (std::size_t lane = 0; lane < lane_count; ++lane) {
    rows[lane] = examples_.values.data() + (batch[std::min(lane, batch.size() - 1)] * groups);
  }
  Lanes* inputs = inputs_.data();
  for (std::size_t group = 0; group < groups; ++group) {
    const LaneMatrix columns = transpose([&](std::size_t lane) { return rows[lane][group]; });
#pragma GCC unroll 8
    for (const Lanes& column : columns) (inputs++)->values = column.values;
  }
}

void NetworkTrainer::backpropagate(const Layer& layer, const std::vector<Lanes>& deltas,
                                   const std::vector<Lanes>& activations, std::vector<Lanes>& earlier_deltas) const {
  multiply_weights({layer.row(0), 1, layer.stride()}, deltas.data(), layer.units, earlier_deltas.data(), layer.sources);
  const Lanes flat_spot = options_.flat_spot;
  for (std::size_t index = 0; index < layer.sources; ++index) {
    earlier_deltas[index].values *= (activations[index] * (1.0F - activations[index]) + flat_spot).values;
  }
}

void NetworkTrainer::compute_deltas(std::span<const RowIndex> batch) {
  // Lanes past the end of the batch get the rate 0, and so change nothing.
  Lanes rate;
  Lanes classes;
  for (std::size_t lane = 0; lane < batch.size(); ++lane) {
    rate.values[lane] = static_cast<float>(options_.learning_rate);
    classes.values[lane] = static_cast<float>(examples_.classes[batch[lane]]);
  }
  activations_.compute_forward_pass<sigmoid>(network_, inputs_.data());
  for (std::size_t index = 0; index < network_.output.units; ++index) {
    const Lanes& output = activations_.output[index];
    const Lanes distance = clamp_magnitude(classes - static_cast<float>(index), 1);
    const Lanes target = 1.0F - distance * distance;
    output_deltas_[index] = rate * (output * (1.0F - output) + options_.flat_spot) * (target - output);
  }
  backpropagate(network_.output, output_deltas_, activations_.hidden, hidden_deltas_);
  backpropagate(network_.hidden, hidden_deltas_, activations_.diagonal, diagonal_deltas_);
}

void NetworkTrainer::update_layer(Layer& layer, Layer& last_change, const std::vector<Lanes>& sources,
                                  const std::vector<Lanes>& deltas) const {
  const std::size_t groups = count_lane_groups(layer.units);
  const Lanes momentum = options_.momentum;
  for (std::size_t group = 0; group < groups; ++group) {
    const LaneMatrix by_row = transpose([&](std::size_t index) { return deltas[(group * lane_count) + index]; });
    Lanes* const weights = layer.weights.data() + group;
    Lanes* const changes = last_change.weights.data() + group;
    std::size_t index = 0;
    for (const Lanes& source : sources) {
      const float* const values = as_floats(&source);
      apply_momentum_step(weights[index], changes[index],
                          sum_pairwise([&](std::size_t row) { return by_row[row] * values[row]; }), momentum);
      index += groups;
    }
  }
}

void NetworkTrainer::update_diagonal() {
  const std::size_t groups = examples_.group_count();
  std::vector<Lanes>& weights = network_.diagonal.weights;
  std::vector<Lanes>& changes = last_change_.diagonal.weights;
  for (std::size_t group = 0; group < groups; ++group) {
    const Lanes* const deltas = &diagonal_deltas_[group * lane_count];
    const Lanes* const inputs = &inputs_[group * lane_count];
    apply_momentum_step(weights[group], changes[group],
                        sum_lanes([&](std::size_t index) { return deltas[index] * inputs[index]; }), options_.momentum);
    apply_momentum_step(weights[groups + group], changes[groups + group],
                        sum_lanes([&](std::size_t index) { return deltas[index]; }), options_.momentum);
  }
}

void NetworkTrainer::train_on_rows(std::span<const RowIndex> rows) {
  dispatch_simd([&] {
    for (std::size_t first = 0; first < rows.size(); first += options_.batch) {
      const auto batch = rows.subspan(first, std::min(options_.batch, rows.size() - first));
      load_batch(batch);
      compute_deltas(batch);
      update_layer(network_.output, last_change_.output, activations_.hidden, output_deltas_);
      update_layer(network_.hidden, last_change_.hidden, activations_.diagonal, hidden_deltas_);
      update_diagonal();
    }
  });
}

NetworkTrainer::EvaluationResult NetworkTrainer::evaluate(std::span<const RowIndex> rows) {
  EvaluationResult result;
  for (std::size_t first = 0; first < rows.size(); first += lane_count) {
    const auto batch = rows.subspan(first, std::min(lane_count, rows.size() - first));
    dispatch_simd([&] {
      load_batch(batch);
      activations_.compute_forward_pass(network_, inputs_.data());
    });
    for (std::size_t lane = 0; lane < batch.size(); ++lane) {
      const auto label = static_cast<std::size_t>(examples_.classes[batch[lane]]);
      for (std::size_t index = 0; index < activations_.output.size(); ++index) {
        const double residual = (index == label ? 1.0 : 0.0) - activations_.output[index][lane];
        result.error += examples_.weights[batch[lane]] * residual * residual;
      }
      if (select_lane_class(activations_.output, lane) != label) result.misclassified.push_back(batch[lane]);
    }
  }
  return result;
}

}  // namespace boxwood::dimlp
