#pragma once

#include <cstddef>
#include <vector>

#include "models/dimlp_lanes.hpp"

namespace boxwood::dimlp {

/// Fully connected. It has a row of weights for each source, then one of biases; rows are padded with zeros.
struct Layer {
  std::size_t sources = 0;
  std::size_t units = 0;
  std::vector<Lanes> weights;

  Layer(std::size_t source_count, std::size_t unit_count)
      : sources(source_count), units(unit_count), weights((source_count + 1) * count_lane_groups(unit_count)) {}

  [[nodiscard]] std::size_t stride() const { return count_lane_groups(units) * lane_count; }
  [[nodiscard]] float* row(std::size_t source) { return as_floats(weights.data()) + (source * stride()); }
  [[nodiscard]] const float* row(std::size_t source) const { return as_floats(weights.data()) + (source * stride()); }

  /// `values` has one entry per source and then a 1, for the biases.
  void compute_weighted_sums(const Lanes* values, Lanes* sums) const {
    multiply_weights({row(0), stride(), 1}, values, sources + 1, sums, units);
  }

  void activate(const Lanes* values, Lanes* activations) const {
    compute_weighted_sums(values, activations);
    for (std::size_t unit = 0; unit < units; ++unit) activations[unit] = sigmoid(activations[unit]);
  }
};

/// A discretised interpretable multilayer perceptron (Bologna 2021, section 3.1). Each input feeds one staircase unit
/// and no other, so the outputs change only across hyperplanes that are parallel to the axes.
struct Network {
  Layer diagonal;  ///< unit i reads input i alone, so there is one row of slopes and one of biases
  Layer hidden;
  Layer output;

  Network(std::size_t inputs, std::size_t hidden_units, std::size_t classes)
      : diagonal(1, inputs), hidden(inputs, hidden_units), output(hidden_units, classes) {}

  /// The pre-activation of an input's staircase unit, for a `float` or for `Lanes`.
  template <class Value>
  [[nodiscard]] Value compute_diagonal_sum(std::size_t input, const Value& value) const {
    return (value * diagonal.row(0)[input]) + diagonal.row(1)[input];
  }
};

/// The activations of a network's layers for eight rows.
struct Activations {
  std::vector<Lanes> diagonal;  ///< this and `hidden` end with a 1, for the biases
  std::vector<Lanes> hidden;
  std::vector<Lanes> output;

  explicit Activations(const Network& network)
      : diagonal(network.diagonal.units + 1, 1.0F),
        hidden(network.hidden.units + 1, 1.0F),
        output(network.output.units) {}

  /// Training passes the smooth `sigmoid` as `First`.
  template <Lanes (&First)(const Lanes&) = staircase>
  void compute_diagonal(const Network& network, const Lanes* inputs) {
    for (std::size_t index = 0; index < network.diagonal.units; ++index)
      diagonal[index] = First(network.compute_diagonal_sum(index, inputs[index]));
  }

  template <Lanes (&First)(const Lanes&) = staircase>
  void compute_forward_pass(const Network& network, const Lanes* inputs) {
    compute_diagonal<First>(network, inputs);
    network.hidden.activate(diagonal.data(), hidden.data());
    network.output.activate(hidden.data(), output.data());
  }
};

/// The argmax of the outputs in `lane`; the first on a tie.
inline std::size_t select_lane_class(const std::vector<Lanes>& outputs, std::size_t lane) {
  std::size_t best = 0;
  for (std::size_t index = 1; index < outputs.size(); ++index)
    best = outputs[index][lane] > outputs[best][lane] ? index : best;
  return best;
}

}  // namespace boxwood::dimlp
