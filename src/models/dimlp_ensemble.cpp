#include "models/dimlp_ensemble.hpp"

#include <array>
#include <limits>
#include <utility>

#include "base/cpu.hpp"
#include "base/float_order.hpp"
#include "base/text.hpp"
#include "boxwood/base/error.hpp"

namespace boxwood {
namespace {

using namespace dimlp;

void check_input(const NetworkInput& input, const Schema& schema) {
  if (input.feature >= schema.features.size())
    throw InputError("a network input has a feature index that is out of range");
  const Feature& feature = schema.features[input.feature];
  const bool is_compatible =
      input.encoding == NetworkInput::Encoding::value
          ? !feature.is_nominal()
          : input.encoding == NetworkInput::Encoding::missing || input.level < feature.levels.size();
  if (!is_compatible) throw InputError("a network input is incompatible with the feature " + quote(feature.name));
  if (!std::isfinite(input.mean) || !std::isfinite(input.standard_deviation) || input.standard_deviation <= 0) {
    throw InputError("a network input of " + quote(feature.name) +
                     " needs a finite mean and a positive standard deviation");
  }
}

bool is_valid_layer(const Layer& layer, std::size_t sources, std::size_t units) {
  constexpr float max_weight = 1e15F;  // no sum of such weights overflows
  const std::span<const float> weights(as_floats(layer.weights.data()), layer.weights.size() * lane_count);
  return layer.sources == sources && layer.units == units &&
         std::ranges::all_of(weights, [](float weight) { return std::abs(weight) <= max_weight; });
}

/// Bisects the network's own arithmetic, so that rounding cannot put a row on another side in a rule.
void add_hyperplanes(const Network& network, std::size_t position, const NetworkInput& input,
                     std::vector<double>& cuts) {
  const int sign = network.diagonal.row(0)[position] < 0 ? -1 : 1;
  const auto get_signed_step = [&](std::int64_t ordinal) {
    return sign * get_step_index(network.compute_diagonal_sum(position, input(from_ordinal(ordinal))));
  };
  const std::int64_t max_ordinal = to_ordinal(std::numeric_limits<double>::infinity());
  const int min_step = get_signed_step(-max_ordinal);
  // The binary searches for all steps are interleaved to hide their latency.
  std::vector<std::int64_t> step_ordinals(static_cast<std::size_t>(get_signed_step(max_ordinal) - min_step));
  for (std::size_t index = 0; index < step_ordinals.size(); ++index)
    step_ordinals[index] = get_signed_step(0) <= min_step + static_cast<int>(index) ? 0 : -max_ordinal;
  for (std::int64_t stride = (INT64_MAX / 2) + 1; stride > 0; stride /= 2) {
    for (std::size_t index = 0; index < step_ordinals.size(); ++index) {
      const std::int64_t candidate = std::min(step_ordinals[index], max_ordinal - stride) + stride;
      step_ordinals[index] =
          get_signed_step(candidate) <= min_step + static_cast<int>(index) ? candidate : step_ordinals[index];
    }
  }
  for (const std::int64_t ordinal : step_ordinals)
    cuts.push_back(std::max(from_ordinal(ordinal), std::numeric_limits<double>::lowest()));
}

/// Whether one class leads every other by more than `margin`, in every lane.
bool is_decided(const std::vector<Lanes>& sums, float margin) {
  for (std::size_t lane = 0; lane < lane_count; ++lane) {
    const float cutoff = sums[select_lane_class(sums, lane)][lane] - margin;
    if (std::ranges::count_if(sums, [&](const Lanes& sum) { return sum[lane] >= cutoff; }) > 1) return false;
  }
  return true;
}

}  // namespace

DimlpEnsemble::DimlpEnsemble(Schema schema, std::vector<NetworkInput> inputs, std::vector<Network> networks,
                             std::string description)
    : Model(std::move(schema)),
      inputs_(std::move(inputs)),
      networks_(std::move(networks)),
      description_(std::move(description)) {
  const Outcome& outcome = this->schema().outcome;
  if (outcome.task != Task::classification || outcome.classes.empty())
    throw InputError("DIMLP networks support only classification");
  if (networks_.empty()) throw InputError("the ensemble has no network");
  for (const NetworkInput& input : inputs_) check_input(input, this->schema());
  const std::size_t hidden = networks_.front().hidden.units;
  for (std::size_t index = 0; index < networks_.size(); ++index) {
    const Network& network = networks_[index];
    if (!is_valid_layer(network.diagonal, 1, inputs_.size()) ||
        !is_valid_layer(network.hidden, inputs_.size(), hidden) ||
        !is_valid_layer(network.output, hidden, outcome.classes.size())) {
      throw InputError("network " + format_count(index + 1) +
                       " has a layer of the wrong size or a weight out of range");
    }
  }
}

std::optional<std::vector<FeatureUsage>> DimlpEnsemble::get_feature_usage() const {
  std::vector<FeatureUsage> uses(schema().features.size());
  for (std::size_t index = 0; index < inputs_.size(); ++index) {
    FeatureUsage& use = uses[inputs_[index].feature];
    use.used = true;
    if (inputs_[index].encoding != NetworkInput::Encoding::value) continue;
    for (const Network& network : networks_) add_hyperplanes(network, index, inputs_[index], use.cuts);
  }
  for (FeatureUsage& use : uses) std::ranges::sort(use.cuts);
  return uses;
}

void DimlpEnsemble::sum_outputs(const Table& table, bool class_only, const RunContext& context,
                                const OutputSink& sink) const {
  constexpr std::size_t weights_per_task = 1U << 18U;
  const std::size_t weight_count =
      (networks_[0].hidden.weights.size() + networks_[0].output.weights.size()) * networks_.size();
  const std::size_t block_size = lane_count * (1 + (weights_per_task / (weight_count + 1)));
  context.parallel_blocks(table.row_count, block_size, [&](std::size_t begin, std::size_t end) {
    Activations activations(networks_[0]);
    std::vector<Lanes> inputs(inputs_.size());
    std::vector<Lanes> sums(activations.output.size());
    for (std::size_t first_row = begin; first_row < end; first_row += lane_count) {
      dispatch_simd([&] {
        read_inputs(inputs_, table, first_row, inputs.data());
        std::ranges::fill(sums, Lanes());
        std::size_t remaining_count = networks_.size();
        for (const Network& network : networks_) {
          activations.compute_forward_pass(network, inputs.data());
          for (std::size_t index = 0; index < sums.size(); ++index) sums[index] += activations.output[index];
          --remaining_count;
          if (class_only && 2 * remaining_count < networks_.size() &&
              is_decided(sums, 1.01F * static_cast<float>(remaining_count)))
            break;
        }
      });
      for (std::size_t row = first_row; row < std::min(end, first_row + lane_count); ++row)
        sink(row, sums, row - first_row);
    }
  });
}

std::vector<double> DimlpEnsemble::predict_rows(const Table& table, const RunContext& context) const {
  std::vector<double> predictions(table.row_count);
  sum_outputs(table, true, context, [&](std::size_t row, const std::vector<Lanes>& sums, std::size_t lane) {
    predictions[row] = static_cast<double>(select_lane_class(sums, lane));
  });
  return predictions;
}

Scores DimlpEnsemble::compute_mean_outputs(const Table& table, const RunContext& context) const {
  const std::size_t width = schema().outcome.classes.size();
  const auto network_count = static_cast<double>(networks_.size());
  Scores means{width, std::vector<double>(table.row_count * width)};
  sum_outputs(table, false, context, [&](std::size_t row, const std::vector<Lanes>& sums, std::size_t lane) {
    for (std::size_t index = 0; index < width; ++index)
      means.values[(row * width) + index] = sums[index][lane] / network_count;
  });
  return means;
}

Scores DimlpEnsemble::predict_scores(const Table& table, const RunContext& context) const {
  const std::size_t width = schema().outcome.classes.size();
  Scores scores{width, std::vector<double>(table.row_count * width)};
  sum_outputs(table, false, context, [&](std::size_t row, const std::vector<Lanes>& sums, std::size_t lane) {
    double total = 0;
    for (const Lanes& sum : sums) total += sum[lane];
    for (std::size_t index = 0; index < width; ++index)
      scores.values[(row * width) + index] = sums[index][lane] / total;
  });
  return scores;
}

}  // namespace boxwood
