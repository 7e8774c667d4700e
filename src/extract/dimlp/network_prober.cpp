#include <algorithm>
#include <utility>

#include "base/cpu.hpp"
#include "extract/dimlp/relevance.hpp"

namespace boxwood::dimlp {
namespace {

/// A hidden unit's sum is the moved feature's part plus the rest. Its sigmoid is 1 / (1 + exp(-part) * exp(-rest)), and
/// each factor is computed once for many moves. This bound on both keeps the product finite.
constexpr float factor_bound = 40;

/// One feature's contribution to one network, for the cells in which it changes.
struct StaircaseSteps {
  std::vector<std::uint32_t> cells;
  std::vector<Lanes> factors;  ///< for each of these cells, exp(-part) of each hidden unit, padded to whole groups
};

class NetworkProber final : public Prober {
 public:
  NetworkProber(const DimlpEnsemble& model, const Table& rows, const std::vector<FeatureCells>& features)
      : model_(model), rows_(rows), features_(features), feature_inputs_(model.schema().features.size()) {
    for (std::size_t index = 0; index < model.inputs().size(); ++index)
      feature_inputs_[model.inputs()[index].feature].push_back(index);
    for (const FeatureCells& cells : features) {
      for (const Network& network : model.networks())
        steps_.push_back(dispatch_simd([&] { return compute_steps(network, cells); }));
    }
  }

  void probe(std::size_t begin, std::size_t end, const Visit& visit, const RunContext& context) const override {
    Scratch scratch(model_);
    std::array<std::vector<ClassInterval>, lane_count> intervals;
    for (std::size_t first = begin; first < end; first += lane_count) {
      dispatch_simd([&] { load_rows(first, scratch); });
      for (std::size_t feature = 0; feature < features_.size(); ++feature) {
        context.check_cancelled();
        dispatch_simd([&] { sweep(feature, scratch, intervals); });
        for (std::size_t row = first; row < std::min(end, first + lane_count); ++row)
          visit(row, feature, intervals[row - first]);
      }
    }
  }

 private:
  /// For eight rows.
  struct Scratch {
    std::vector<Lanes> inputs;
    std::vector<Activations> baseline;  ///< per network, with the hidden units' sums instead of their activations
    std::vector<Lanes> rest;
    Activations perturbed;
    std::vector<Lanes> outputs;
    std::vector<Lanes> changes;  ///< per cell and class: how the summed outputs differ from the previous cell's

    explicit Scratch(const DimlpEnsemble& model)
        : inputs(model.inputs().size()),
          baseline(model.networks().size(), Activations(model.networks()[0])),
          rest(model.networks()[0].hidden.units),
          perturbed(model.networks()[0]),
          outputs(perturbed.output.size()) {}
  };

  [[nodiscard]] StaircaseSteps compute_steps(const Network& network, const FeatureCells& cells) const {
    const std::vector<std::size_t>& inputs = feature_inputs_[cells.model_feature];
    const std::size_t group_count = count_lane_groups(network.hidden.units);
    StaircaseSteps steps;
    std::vector<int> stairs(inputs.size(), -1);
    for (std::uint32_t cell = 0; cell < cells.values.size(); ++cell) {
      const auto compute_sum = [&](std::size_t input) {
        return network.compute_diagonal_sum(input, model_.inputs()[input](cells.values[cell]));
      };
      bool has_step = false;
      for (std::size_t index = 0; index < inputs.size(); ++index) {
        const int stair = get_step_index(compute_sum(inputs[index]));
        has_step = std::exchange(stairs[index], stair) != stair || has_step;
      }
      if (!has_step) continue;
      steps.cells.push_back(cell);
      steps.factors.resize(steps.factors.size() + group_count);
      const std::span<Lanes> parts = std::span(steps.factors).last(group_count);
      for (const std::size_t input : inputs) {
        const Lanes activation = staircase(compute_sum(input));
        for (std::size_t group = 0; group < group_count; ++group)
          parts[group] += activation * network.hidden.weights[(input * group_count) + group];
      }
      for (Lanes& part : parts) part = exp_negative(part, factor_bound);
    }
    return steps;
  }

  void load_rows(std::size_t first_row, Scratch& scratch) const {
    read_inputs(model_.inputs(), rows_, first_row, scratch.inputs.data());
    for (std::size_t member = 0; member < scratch.baseline.size(); ++member) {
      const Network& network = model_.networks()[member];
      Activations& baseline = scratch.baseline[member];
      baseline.compute_diagonal(network, scratch.inputs.data());
      network.hidden.compute_weighted_sums(baseline.diagonal.data(), baseline.hidden.data());
    }
  }

  void add_changes(std::size_t feature, std::size_t member, Scratch& scratch) const {
    const Network& network = model_.networks()[member];
    const Activations& baseline = scratch.baseline[member];
    const std::size_t unit_count = network.hidden.units;
    const std::size_t class_count = network.output.units;
    for (std::size_t unit = 0; unit < unit_count; ++unit) {
      Lanes rest = baseline.hidden[unit];
      for (const std::size_t input : feature_inputs_[features_[feature].model_feature]) {
        rest = rest - baseline.diagonal[input] * network.hidden.row(input)[unit];
      }
      scratch.rest[unit] = exp_negative(rest, factor_bound);
    }
    const StaircaseSteps& steps = steps_[(feature * scratch.baseline.size()) + member];
    const float* factors = as_floats(steps.factors.data());
    const Lanes* const rest = scratch.rest.data();
    Lanes* const hidden = scratch.perturbed.hidden.data();
    std::ranges::fill(scratch.outputs, Lanes());
    for (const std::uint32_t cell : steps.cells) {
      for (std::size_t unit = 0; unit < unit_count; ++unit)
        hidden[unit].values = (1.0F / (1.0F + rest[unit] * factors[unit])).values;
      factors += network.hidden.stride();
      network.output.activate(hidden, scratch.perturbed.output.data());
      for (std::size_t index = 0; index < class_count; ++index) {
        scratch.changes[(cell * class_count) + index] += scratch.perturbed.output[index] - scratch.outputs[index];
      }
      std::swap(scratch.outputs, scratch.perturbed.output);
    }
  }

  void sweep(std::size_t feature, Scratch& scratch,
             std::array<std::vector<ClassInterval>, lane_count>& intervals) const {
    const std::size_t cell_count = features_[feature].values.size();
    std::vector<Lanes>& sums = scratch.outputs;
    scratch.changes.assign(cell_count * sums.size(), Lanes());
    for (std::size_t member = 0; member < scratch.baseline.size(); ++member) add_changes(feature, member, scratch);
    std::ranges::fill(sums, Lanes());
    for (std::vector<ClassInterval>& lane_intervals : intervals) lane_intervals.clear();
    for (std::size_t cell = 0; cell < cell_count; ++cell) {
      for (std::size_t index = 0; index < sums.size(); ++index)
        sums[index] += scratch.changes[(cell * sums.size()) + index];
      for (std::size_t lane = 0; lane < lane_count; ++lane)
        extend_intervals(intervals[lane], cell, select_lane_class(sums, lane));
    }
  }

  const DimlpEnsemble& model_;
  const Table& rows_;
  const std::vector<FeatureCells>& features_;
  std::vector<std::vector<std::size_t>> feature_inputs_;  ///< per feature of the model
  std::vector<StaircaseSteps> steps_;                     ///< per feature, then per network
};

}  // namespace

std::unique_ptr<Prober> make_network_prober(const DimlpEnsemble& model, const Table& rows,
                                            const std::vector<FeatureCells>& features) {
  return std::make_unique<NetworkProber>(model, rows, features);
}

}  // namespace boxwood::dimlp
