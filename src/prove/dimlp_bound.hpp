#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "models/dimlp_ensemble.hpp"
#include "prove/solver.hpp"

namespace boxwood::proof {

/// The maximum absolute error of the networks' sigmoid approximation.
inline constexpr double sigmoid_error = 1e-5;

/// The activation of each staircase unit in each cell of its axis.
class StaircaseTable {
 public:
  /// Throws an `InputError` if the table would not fit in memory.
  StaircaseTable(const DimlpEnsemble& model, const InputSpace& space);

  /// Indexed by the cell's offset on its axis.
  [[nodiscard]] const float* get_activations(std::size_t input, std::size_t network) const {
    return activations_[input].data() + (network * (activations_[input].size() / network_count_));
  }
  [[nodiscard]] std::span<const std::size_t> get_axis_inputs(std::size_t axis) const { return axis_inputs_[axis]; }

 private:
  std::size_t network_count_;
  std::vector<std::vector<float>> activations_;
  std::vector<std::vector<std::size_t>> axis_inputs_;
};

/// Bounds the networks on a region by enclosing each sigmoid between two parallel lines. A weighted sum of outputs is
/// then at most a constant plus one term for each axis, which depends on that axis's cell alone.
class DimlpBound {
 public:
  DimlpBound(const DimlpEnsemble& model, const InputSpace& space, const StaircaseTable& staircases);

  void set_region(const Region& region);
  [[nodiscard]] const std::vector<Cell>& get_cells(std::size_t axis) const { return axes_[axis].cells; }

  /// Given one weight per class, returns the constant and updates the terms and the relaxation gaps.
  double compute_relaxation(std::span<const double> weights);
  [[nodiscard]] double get_term(Cell cell) const { return terms_[cell]; }
  /// An estimate of the part of the bound's overestimate that is due to the width of this axis.
  [[nodiscard]] double get_relaxation_gap(std::size_t axis) const;

 private:
  struct Range {
    double low = 0;
    double high = 0;
  };
  /// `slope * x + offset` encloses the sigmoid.
  struct LinearRelaxation {
    double slope = 0;
    Range offset;
  };
  struct AxisState {
    std::vector<Cell> cells;
    std::vector<Range> sums;  ///< what the axis adds to each hidden unit of each network
  };

  static LinearRelaxation relax_sigmoid(Range sum);
  void update_axis_ranges(std::size_t axis);
  void relax_output(std::size_t network, std::size_t output);

  const DimlpEnsemble& model_;
  const InputSpace& space_;
  const StaircaseTable& staircases_;
  std::size_t input_count_, hidden_count_, class_count_;
  std::vector<AxisState> axes_;
  std::vector<Range> activation_ranges_;  // per network and input
  std::vector<Range> base_sums_;          // per hidden unit: its bias, plus or minus its rounding error
  std::vector<Range> hidden_sums_;
  std::vector<LinearRelaxation> hidden_relaxations_;
  std::vector<double> gradients_;  // per network, class and input: of the output's sum
  std::vector<Range> intercepts_;  // per network and class
  std::vector<LinearRelaxation> output_relaxations_;
  std::vector<double> terms_, unit_gaps_;
};

}  // namespace boxwood::proof
