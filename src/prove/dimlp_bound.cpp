#include "prove/dimlp_bound.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/cpu.hpp"
#include "boxwood/base/error.hpp"

namespace boxwood::proof {
namespace {

constexpr std::size_t max_table_size = 250'000'000;

double exact_sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

/// A bound on the float32 rounding error of a unit's sum, given that no source is much above 1.
double compute_rounding_error(const dimlp::Layer& layer, std::size_t unit) {
  double weight_norm = 0;
  for (std::size_t source = 0; source <= layer.sources; ++source) weight_norm += std::abs(layer.row(source)[unit]);
  return (1.01 * weight_norm * std::expm1(static_cast<double>(layer.sources + 2) * 0x1p-24)) + 1e-30;
}

}  // namespace

StaircaseTable::StaircaseTable(const DimlpEnsemble& model, const InputSpace& space)
    : network_count_(model.networks().size()), axis_inputs_(space.axes().size()) {
  std::array<float, dimlp::step_count + 1> steps{};
  for (std::size_t step = 0; step < steps.size(); ++step)
    steps[step] =
        dimlp::staircase(((static_cast<float>(step) + 0.5F) / dimlp::steps_per_unit) - dimlp::staircase_limit)[0];
  std::size_t total = 0;
  for (const dimlp::NetworkInput& input : model.inputs()) {
    const std::size_t position = activations_.size();
    axis_inputs_[space.get_source_axis(input.feature)].push_back(position);
    const Axis& axis = space.axes()[space.get_source_axis(input.feature)];
    total += network_count_ * (axis.end() - axis.first);
    if (total > max_table_size) throw InputError("the networks have too many inputs and steps to be proved");
    std::vector<float> values;
    for (Cell cell = axis.first; cell < axis.end(); ++cell)
      values.push_back(input(space.to_column_value(input.feature, space.get_cell_value(cell))));
    std::vector<float>& activations = activations_.emplace_back();
    activations.reserve(network_count_ * values.size());
    for (const dimlp::Network& network : model.networks()) {
      for (const float value : values)
        activations.push_back(
            steps[static_cast<std::size_t>(dimlp::get_step_index(network.compute_diagonal_sum(position, value)))]);
    }
  }
}

DimlpBound::DimlpBound(const DimlpEnsemble& model, const InputSpace& space, const StaircaseTable& staircases)
    : model_(model),
      space_(space),
      staircases_(staircases),
      input_count_(model.inputs().size()),
      hidden_count_(model.networks()[0].hidden.units),
      class_count_(model.networks()[0].output.units),
      axes_(space.axes().size()),
      activation_ranges_(model.networks().size() * input_count_),
      gradients_(activation_ranges_.size() * class_count_),
      intercepts_(model.networks().size() * class_count_),
      output_relaxations_(intercepts_.size()),
      terms_(space.cell_count()) {
  for (const dimlp::Network& network : model.networks()) {
    for (std::size_t unit = 0; unit < hidden_count_; ++unit) {
      const double bias = network.hidden.row(input_count_)[unit];
      const double rounding = compute_rounding_error(network.hidden, unit);
      base_sums_.push_back({bias - rounding, bias + rounding});
    }
  }
}

DimlpBound::LinearRelaxation DimlpBound::relax_sigmoid(Range sum) {
  const double first = exact_sigmoid(sum.low);
  const double last = exact_sigmoid(sum.high);
  const double slope = std::clamp((last - first) / std::max(sum.high - sum.low, 1e-9), 0.0, 0.25);
  const double start = first - (slope * sum.low);
  const double end = last - (slope * sum.high);
  Range offset{std::min(start, end), std::max(start, end)};
  // Between the ends, the distance from the line peaks only where the sigmoid has the line's slope.
  const double root = std::sqrt(1 - (4 * slope));
  const double peak = std::log((1 + root) * (1 + root) / (4 * slope));
  if (sum.low < peak && peak < sum.high) offset.high = std::max(offset.high, ((1 + root) / 2) - (slope * peak));
  if (sum.low < -peak && -peak < sum.high) offset.low = std::min(offset.low, ((1 - root) / 2) + (slope * peak));
  return {slope, {offset.low - sigmoid_error, offset.high + sigmoid_error}};
}

/// On an ordered axis only the staircase of the value varies, and it is monotone, so the ends are the extremes.
void DimlpBound::update_axis_ranges(std::size_t position) {
  const Axis& axis = space_.axes()[position];
  AxisState& state = axes_[position];
  std::vector<Cell> extremes = state.cells;
  const auto reads_value = [&](std::size_t input) {
    return model_.inputs()[input].encoding == dimlp::NetworkInput::Encoding::value;
  };
  if (!space_.is_nominal(position) && extremes.size() > 3 &&
      std::ranges::count_if(staircases_.get_axis_inputs(position), reads_value) <= 1 &&
      std::ranges::none_of(staircases_.get_axis_inputs(position), [&](std::size_t input) {
        return model_.inputs()[input].encoding == dimlp::NetworkInput::Encoding::level;
      })) {
    extremes.erase(extremes.begin() + 1, extremes.end() - 2);
  }
  state.sums.assign(base_sums_.size(), {INFINITY, -INFINITY});
  std::vector<double> sums(hidden_count_);
  for (std::size_t network = 0; network < model_.networks().size(); ++network) {
    for (const std::size_t input : staircases_.get_axis_inputs(position))
      activation_ranges_[(network * input_count_) + input] = {2, -1};
    for (const Cell cell : extremes) {
      std::ranges::fill(sums, 0);
      for (const std::size_t input : staircases_.get_axis_inputs(position)) {
        const double activation = staircases_.get_activations(input, network)[cell - axis.first];
        Range& range = activation_ranges_[(network * input_count_) + input];
        range = {std::min(range.low, activation), std::max(range.high, activation)};
        const float* const weights = model_.networks()[network].hidden.row(input);
        for (std::size_t unit = 0; unit < hidden_count_; ++unit) sums[unit] += activation * weights[unit];
      }
      for (std::size_t unit = 0; unit < hidden_count_; ++unit) {
        Range& range = state.sums[(network * hidden_count_) + unit];
        range = {std::min(range.low, sums[unit]), std::max(range.high, sums[unit])};
      }
    }
  }
}

void DimlpBound::set_region(const Region& region) {
  hidden_sums_ = base_sums_;
  for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
    if (std::vector<Cell> cells = space_.get_cells(region, axis); cells != axes_[axis].cells) {
      axes_[axis].cells = std::move(cells);
      update_axis_ranges(axis);
    }
    for (std::size_t unit = 0; unit < hidden_sums_.size(); ++unit) {
      hidden_sums_[unit].low += axes_[axis].sums[unit].low;
      hidden_sums_[unit].high += axes_[axis].sums[unit].high;
    }
  }
  hidden_relaxations_.resize(hidden_sums_.size());
  std::ranges::transform(hidden_sums_, hidden_relaxations_.begin(), relax_sigmoid);
  for (std::size_t index = 0; index < intercepts_.size(); ++index)
    relax_output(index / class_count_, index % class_count_);
}

void DimlpBound::relax_output(std::size_t network_index, std::size_t output) {
  const dimlp::Network& network = model_.networks()[network_index];
  const auto add = [](Range& sum, double weight, Range range) {
    sum.low += weight * (weight > 0 ? range.low : range.high);
    sum.high += weight * (weight > 0 ? range.high : range.low);
  };
  const double bias = network.output.row(hidden_count_)[output];
  const double rounding = compute_rounding_error(network.output, output);
  Range intercept{bias - rounding, bias + rounding};
  Range interval_bound = intercept;
  std::vector<double> slopes(hidden_count_);
  for (std::size_t unit = 0; unit < hidden_count_; ++unit) {
    const std::size_t unit_index = (network_index * hidden_count_) + unit;
    const double weight = network.output.row(unit)[output];
    const LinearRelaxation& relaxation = hidden_relaxations_[unit_index];
    slopes[unit] = weight * relaxation.slope;
    add(intercept, weight, relaxation.offset);
    add(intercept, slopes[unit], base_sums_[unit_index]);
    add(interval_bound, weight,
        {exact_sigmoid(hidden_sums_[unit_index].low) - sigmoid_error,
         exact_sigmoid(hidden_sums_[unit_index].high) + sigmoid_error});
  }
  const std::size_t output_index = (network_index * class_count_) + output;
  Range linear_bound = intercepts_[output_index] = intercept;
  for (std::size_t input = 0; input < input_count_; ++input) {
    double gradient = 0;
    for (std::size_t unit = 0; unit < hidden_count_; ++unit) gradient += slopes[unit] * network.hidden.row(input)[unit];
    gradients_[(output_index * input_count_) + input] = gradient;
    add(linear_bound, gradient, activation_ranges_[(network_index * input_count_) + input]);
  }
  output_relaxations_[output_index] =
      relax_sigmoid({std::max(interval_bound.low, linear_bound.low), std::min(interval_bound.high, linear_bound.high)});
}

double DimlpBound::compute_relaxation(std::span<const double> weights) {
  const std::size_t network_count = model_.networks().size();
  double constant = 0;
  unit_gaps_.assign(hidden_sums_.size(), 0);
  for (std::size_t index = 0; index < intercepts_.size(); ++index) {
    const double weight = weights[index % class_count_];
    if (weight == 0) continue;
    const LinearRelaxation& relaxation = output_relaxations_[index];
    constant += weight * (weight > 0 ? relaxation.offset.high + (relaxation.slope * intercepts_[index].high)
                                     : relaxation.offset.low + (relaxation.slope * intercepts_[index].low));
    constant +=
        std::abs(weight) * static_cast<double>(network_count + 2) * 0x1p-23;  // the outputs are added in float32
    for (std::size_t unit = 0; unit < hidden_count_; ++unit) {
      const std::size_t unit_index = (index / class_count_ * hidden_count_) + unit;
      const double connection_weight = model_.networks()[index / class_count_].output.row(unit)[index % class_count_];
      unit_gaps_[unit_index] += std::abs(weight * connection_weight) * (relaxation.slope + 0.01) *
                                (hidden_relaxations_[unit_index].slope + 0.001);
    }
  }
  for (std::size_t position = 0; position < axes_.size(); ++position) {
    const Cell first = space_.axes()[position].first;
    const Cell begin = axes_[position].cells.front();
    const std::size_t count = axes_[position].cells.back() + 1 - begin;
    double* const terms = &terms_[begin];
    std::fill_n(terms, count, 0);
    for (const std::size_t input : staircases_.get_axis_inputs(position)) {
      for (std::size_t network = 0; network < network_count; ++network) {
        double gradient = 0;
        for (std::size_t index = network * class_count_; index < (network + 1) * class_count_; ++index)
          gradient += weights[index - (network * class_count_)] * output_relaxations_[index].slope *
                      gradients_[(index * input_count_) + input];
        const float* const activations = staircases_.get_activations(input, network) + (begin - first);
        dispatch_simd([=] {
          for (std::size_t cell = 0; cell < count; ++cell) terms[cell] += gradient * activations[cell];
        });
      }
    }
  }
  return constant;
}

double DimlpBound::get_relaxation_gap(std::size_t axis) const {
  double total = 0;
  for (std::size_t unit = 0; unit < unit_gaps_.size(); ++unit)
    total += unit_gaps_[unit] * (axes_[axis].sums[unit].high - axes_[axis].sums[unit].low);
  return total;
}

}  // namespace boxwood::proof
