#include "learn/dimlp/dimlp_examples.hpp"

#include <algorithm>
#include <cmath>
#include <compare>
#include <limits>
#include <numeric>
#include <utility>

#include "base/text.hpp"
#include "boxwood/base/error.hpp"
#include "learn/rare_levels.hpp"
#include "learn/tree/bootstrap.hpp"

namespace boxwood::dimlp {
namespace {

constexpr std::size_t max_inputs = 10'000;
constexpr std::size_t max_cells = 1'000'000'000;

/// Missing values come last. Levels compare by name, because their codes depend on the reader and the order of the
/// rows.
std::weak_ordering compare_values(const Feature& feature, double left, double right) {
  if (std::isnan(left) || std::isnan(right)) return std::isnan(left) <=> std::isnan(right);
  if (left == right) return std::weak_ordering::equivalent;
  if (!feature.is_nominal()) return left < right ? std::weak_ordering::less : std::weak_ordering::greater;
  return feature.levels[static_cast<std::size_t>(left)] <=> feature.levels[static_cast<std::size_t>(right)];
}

RowIndices sort_rows_by_content(const TrainingData& training) {
  const Table& table = training.table;
  RowIndices rows = make_row_indices(table.row_count);
  std::erase_if(rows, [&](RowIndex row) { return training.weights[row] == 0; });
  std::ranges::sort(rows, [&](RowIndex left, RowIndex right) {
    for (std::size_t index = 0; index < table.columns.size(); ++index) {
      const auto order = compare_values(table.features[index], table.columns[index][left], table.columns[index][right]);
      if (std::is_neq(order)) return std::is_lt(order);
    }
    const std::vector<double>& labels = training.target.labels;
    return std::pair(labels[left], training.weights[left]) < std::pair(labels[right], training.weights[right]);
  });
  return rows;
}

std::vector<NetworkInput> make_inputs(const Feature& feature, std::size_t position, std::vector<double> values,
                                      const std::vector<bool>& is_rare) {
  const bool has_missing = std::erase_if(values, [](double value) { return std::isnan(value); }) > 0;
  std::vector<NetworkInput> inputs;
  if (values.empty()) return inputs;
  if (feature.is_nominal()) {
    std::vector<bool> is_observed(feature.levels.size());
    for (const double code : values) is_observed[static_cast<std::size_t>(code)] = true;
    for (std::uint32_t level = 0; level < is_observed.size(); ++level) {
      if (is_observed[level]) inputs.push_back({position, NetworkInput::Encoding::level, level});
    }
    std::ranges::sort(inputs, {},
                      [&](const NetworkInput& input) -> const std::string& { return feature.levels[input.level]; });
    const bool has_rare_level =
        std::erase_if(inputs, [&](const NetworkInput& input) { return is_rare[input.level]; }) > 0;
    if (!has_rare_level && inputs.size() + (has_missing ? 1 : 0) <= 2) inputs.erase(inputs.begin());
  } else if (std::ranges::min(values) < std::ranges::max(values)) {
    inputs.push_back({position, NetworkInput::Encoding::value});
  }
  if (has_missing) inputs.push_back({position, NetworkInput::Encoding::missing});
  return inputs;
}

/// Sets the mean and standard deviation from the values within `radius` of the current mean. Returns false if their
/// variance is 0. They are first scaled to at most 1, so that no square overflows.
bool standardise_within(double radius, NetworkInput& input, std::span<const double> values,
                        std::span<const double> weights) {
  const auto for_each_inlier = [&](const auto& visit) {
    for (std::size_t row = 0; row < values.size(); ++row) {
      const double number = input.encode_value(values[row]);
      if (std::isfinite(number) && std::abs(number - input.mean) <= radius) visit(number, weights[row]);
    }
  };
  double lowest = std::numeric_limits<double>::max();
  double highest = -lowest;
  double total = 0;
  for_each_inlier([&](double number, double weight) {
    lowest = std::min(lowest, number);
    highest = std::max(highest, number);
    total += weight;
  });
  if (lowest == highest && std::isinf(radius)) input.mean = lowest;
  if (lowest >= highest) return false;
  const double largest = std::max(-lowest, highest);
  double sum = 0;
  for_each_inlier([&](double number, double weight) { sum += weight * (number / largest); });
  const double mean = std::clamp(sum / total, -1.0, 1.0);
  double squares = 0;
  for_each_inlier([&](double number, double weight) {
    squares += weight * ((number / largest) - mean) * ((number / largest) - mean);
  });
  const double standard_deviation = std::min(std::sqrt(squares / total), 1.0) * largest;
  if (!(standard_deviation > 0)) return false;
  input.mean = mean * largest;
  input.standard_deviation = standard_deviation;
  return true;
}

/// The papers use the standard deviation of all values, with which one outlier compresses all others onto a single
/// stair. So outliers are excluded iteratively.
void standardise(NetworkInput& input, std::span<const double> values, std::span<const double> weights) {
  constexpr double outlier_z_score = 10;  // standard deviations
  constexpr int max_passes = 8;
  double radius = std::numeric_limits<double>::infinity();
  for (int pass = 0; pass < max_passes && standardise_within(radius, input, values, weights); ++pass) {
    if (input.encoding != NetworkInput::Encoding::value || radius == outlier_z_score * input.standard_deviation) break;
    radius = outlier_z_score * input.standard_deviation;
  }
}

void check_size(const Table& table, const std::vector<std::vector<NetworkInput>>& inputs, std::size_t rows) {
  std::size_t count = 0;
  for (const auto& feature_inputs : inputs) count += feature_inputs.size();
  if (count <= max_inputs && count * rows <= max_cells) return;
  const auto widest = std::ranges::max_element(inputs, {}, &std::vector<NetworkInput>::size);
  throw InputError("DIMLP networks take at most " + format_count(max_inputs, "input") + " and " +
                   format_count(max_cells) + " rows times inputs, but " + table.source + " needs " +
                   format_count(count, "input") + " (" + format_count(widest->size()) + " for " +
                   quote(table.features[widest - inputs.begin()].name) + ") on " + format_count(rows, "row") +
                   "; use fewer columns or rows");
}

}  // namespace

Examples encode_examples(const TrainingData& training, const RunContext& context) {
  const Table& table = training.table;
  const double total = std::accumulate(training.weights.begin(), training.weights.end(), 0.0);
  const bool has_frequency_weights = learn::are_frequency_weights(training.weights);
  RowIndices rows;
  for (const RowIndex row : sort_rows_by_content(training)) {
    rows.insert(rows.end(), has_frequency_weights ? static_cast<std::size_t>(training.weights[row]) : 1, row);
  }
  Examples examples{
      .classes = gather(training.target.labels, rows), .weights = gather(training.weights, rows), .origins = rows};
  for (double& weight : examples.weights) weight = has_frequency_weights ? 1 : weight / total;

  std::vector<std::vector<NetworkInput>> inputs(table.columns.size());
  context.parallel_for(inputs.size(), [&](std::size_t index) {
    inputs[index] = make_inputs(table.features[index], index, gather(table.columns[index], rows),
                                learn::find_rare_levels(training, index));
  });
  check_size(table, inputs, rows.size());
  for (const auto& feature_inputs : inputs)
    examples.inputs.insert(examples.inputs.end(), feature_inputs.begin(), feature_inputs.end());

  const std::size_t group_count = examples.group_count();
  examples.values.resize(rows.size() * group_count);
  context.parallel_blocks(examples.inputs.size(), 2 * lane_count, [&](std::size_t begin, std::size_t end) {
    for (std::size_t index = begin; index < end; ++index) {
      NetworkInput& input = examples.inputs[index];
      const std::vector<double> values = gather(table.columns[input.feature], rows);
      standardise(input, values, examples.weights);
      for (std::size_t row = 0; row < rows.size(); ++row)
        as_floats(&examples.values[row * group_count])[index] = input(values[row]);
    }
  });
  return examples;
}

}  // namespace boxwood::dimlp
