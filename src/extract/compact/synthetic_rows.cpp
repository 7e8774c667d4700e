#include "extract/compact/synthetic_rows.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <memory>
#include <numeric>
#include <utility>

#include "base/cpu.hpp"
#include "base/random.hpp"
#include "base/text.hpp"
#include "boxwood/data/folds.hpp"
#include "data/weights.hpp"
#include "extract/compact/linked_columns.hpp"

namespace boxwood::compact {
namespace {

using Jitter = RowGenerator::Jitter;

constexpr std::size_t neighbour_count = 40;
constexpr double jitter_scale = 0.3;
constexpr std::size_t max_values_without_jitter = 20;
constexpr std::size_t rows_per_task = 2048;
/// From here on, every float32 is an integer.
constexpr double max_float32_fraction = 0x1p23;

bool is_integer(double value) { return value == std::floor(value); }

double snap_to_grid(double value, double steps_per_unit, double unit) {
  return std::nearbyint(value / unit * steps_per_unit) / steps_per_unit * unit;
}

/// The distinct values of a column that may hold codes, which a model can look up; otherwise nothing. The fraction of
/// rows with a unique value estimates how often a new row has a new one (Good and Turing).
std::vector<double> find_support(const Column& column, const Jitter& jitter) {
  std::vector<double> values(column.values().begin(), column.values().end());
  std::erase_if(values, [](double value) { return !std::isfinite(value); });
  std::ranges::sort(values);
  std::size_t unique_count = 0;
  for (std::size_t index = 0; index < values.size(); ++index) {
    const bool is_repeated = (index > 0 && values[index - 1] == values[index]) ||
                             (index + 1 < values.size() && values[index + 1] == values[index]);
    unique_count += is_repeated ? 0 : 1;
  }
  const double max_unique_fraction = jitter.steps_per_unit == 1 ? 0.7 : 0.1;
  if (static_cast<double>(unique_count) > max_unique_fraction * static_cast<double>(values.size())) return {};
  values.erase(std::ranges::unique(values).begin(), values.end());
  return values;
}

double find_nearest(const std::vector<double>& sorted, double value) {
  const auto above = std::ranges::lower_bound(sorted, value);
  if (above == sorted.begin()) return *above;
  return above == sorted.end() || value - *(above - 1) <= *above - value ? *(above - 1) : *above;
}

/// The probability that a value comes from a uniformly random row, which exposes the search to combinations that the
/// table lacks. The larger the table, the less likely such combinations are in new data.
double get_resample_probability(std::size_t real_row_count) {
  return std::min(0.02, 16 / static_cast<double>(real_row_count));
}

/// The values of the sorted `distinct` that look like special codes: up to three negative integers, or an all-nines
/// value far above the rest.
std::vector<double> find_special_codes(const std::vector<double>& distinct) {
  if (distinct.size() <= max_values_without_jitter) return {};
  std::vector<double> codes(distinct.begin(), std::ranges::lower_bound(distinct, 0.0));
  if (codes.size() > 3 || !std::ranges::all_of(codes, is_integer)) codes.clear();
  const double max_value = distinct.back();
  const bool is_nines = format_round_trip(max_value).find_first_not_of('9') == std::string::npos;
  if (is_nines && max_value > 2 * distinct[distinct.size() - 2]) codes.push_back(max_value);
  return codes;
}

Jitter choose_jitter(const Feature& feature, const Column& column, const RowIndices& sampled,
                     std::vector<double> codes) {
  Jitter jitter{.codes = std::move(codes)};
  if (feature.is_nominal()) return jitter;
  std::vector<double> values = gather(column, sampled);
  std::erase_if(values, [](double value) { return !std::isfinite(value); });
  std::ranges::sort(values);
  std::vector<double> distinct;
  std::size_t mode_count = values.size() / 10;
  double mode = missing_value;
  for (std::size_t begin = 0, end = 0; begin < values.size(); begin = end) {
    while (end < values.size() && values[end] == values[begin]) ++end;
    distinct.push_back(values[begin]);
    if (end - begin <= mode_count) continue;
    mode_count = end - begin;
    mode = values[begin];
  }
  jitter.is_enabled = distinct.size() > max_values_without_jitter ||
                      (!std::ranges::all_of(distinct, is_integer) && 2 * distinct.size() > values.size());
  std::ranges::copy(find_special_codes(distinct), std::back_inserter(jitter.codes));
  std::erase_if(distinct, [&](double value) { return std::ranges::count(jitter.codes, value) > 0; });
  if (!jitter.is_enabled || distinct.empty()) return {};

  jitter.min_value = distinct.front();
  jitter.max_value = distinct.back();
  // A value that many rows share, such as 0 for "none", is both a code and the end of the range.
  if (!std::isnan(mode)) jitter.codes.push_back(mode);
  jitter.is_float32 = !std::ranges::all_of(distinct, is_integer) && std::ranges::all_of(distinct, [](double value) {
    return std::abs(value) < max_float32_fraction && static_cast<float>(value) == value;
  });
  const auto is_on_grid = [&](double steps, double unit) {
    return std::ranges::all_of(column.values(), [&](double value) {
      const double snapped = snap_to_grid(value, steps, unit);
      return !std::isfinite(value) || (jitter.is_float32 ? static_cast<float>(snapped) : snapped) == value;
    });
  };
  constexpr double day = 86400;
  if (feature.kind == FeatureKind::date && is_on_grid(1, day)) jitter.unit = day;
  for (const double steps : {1.0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6}) {
    if (jitter.steps_per_unit == 0 && is_on_grid(steps, jitter.unit)) jitter.steps_per_unit = steps;
  }
  return jitter;
}

/// The weight of each real row as a base row. It is low where all neighbours have the same prediction.
std::vector<double> compute_sampling_weights(std::span<const double> predictions, std::span<const double> weights,
                                             Task task, const Neighbours& neighbours) {
  std::vector<double> sampling_weights(predictions.size());
  for (std::size_t row = 0; row < predictions.size(); ++row) sampling_weights[row] = get_row_weight(weights, row);
  if (task == Task::regression || neighbours.count == 0) return sampling_weights;

  std::map<double, double> class_sizes;
  std::vector<double> disagreement(predictions.size());
  double total_disagreement = 0;
  for (std::size_t row = 0; row < predictions.size(); ++row) {
    class_sizes[predictions[row]] += sampling_weights[row];
    double total_weight = 0;
    double differing_weight = 0;
    for (const RowIndex neighbour : neighbours.get_neighbours(row)) {
      total_weight += sampling_weights[neighbour];
      differing_weight += predictions[neighbour] != predictions[row] ? sampling_weights[neighbour] : 0;
    }
    disagreement[row] = std::sqrt(std::min(0.5, differing_weight / total_weight)) + 0.01;
    total_disagreement += sampling_weights[row] * disagreement[row];
  }
  for (std::size_t row = 0; row < predictions.size(); ++row) {
    const double class_fraction = 1 / (class_sizes[predictions[row]] * static_cast<double>(class_sizes.size()));
    sampling_weights[row] *= (0.1 / static_cast<double>(predictions.size())) + (0.4 * class_fraction) +
                             (0.5 * disagreement[row] / total_disagreement);
  }
  return sampling_weights;
}

/// Without jitter, equal streams take each value from the same row.
void generate_values(const Column& column, const Jitter& jitter, std::span<const RowIndex> bases,
                     std::span<const RowIndex> partners, Random random, double* __restrict output) {
  const auto resample_threshold = static_cast<std::uint64_t>(get_resample_probability(column.size()) * 65536);
  const double* const values = column.values().data();
  for (std::size_t row = 0; row < bases.size(); ++row) {
    const std::uint64_t bits = random.next();
    const std::uint64_t swap_mask = -(bits >> 15U & 1U);
    const bool is_resampled = (bits >> 16U & 0xFFFFU) < resample_threshold;
    const std::size_t source =
        is_resampled ? ((bits >> 32U) * column.size()) >> 32U : bases[row] ^ ((bases[row] ^ partners[row]) & swap_mask);
    output[row] = values[source];
    if (!jitter.is_enabled) continue;
    const double base_value = values[bases[row]];
    const double partner_value = values[partners[row]];
    double jittered = output[row] + (jitter_scale * (base_value - partner_value) * random.next_approximate_normal());
    if (jitter.steps_per_unit > 0) jittered = snap_to_grid(jittered, jitter.steps_per_unit, jitter.unit);
    if (jitter.is_float32) jittered = static_cast<float>(jittered);
    if (!jitter.support.empty() && std::isfinite(jittered)) jittered = find_nearest(jitter.support, jittered);
    bool is_unchanged = is_resampled || !std::isfinite(jittered);
    for (const double code : jitter.codes)
      is_unchanged = is_unchanged || base_value == code || partner_value == code || jittered == code;
    if (!is_unchanged)
      output[row] =
          std::clamp(jittered, std::min(jitter.min_value, output[row]), std::max(jitter.max_value, output[row]));
  }
}

}  // namespace

RowGenerator::RowGenerator(Table real, std::span<const double> predictions, Task task, const std::vector<bool>& used,
                           std::uint64_t seed, const RunContext& context, const ResolvedConstraints& constraints)
    : real_(std::move(real)),
      domain_(constraints.accepts_any_number ? RowDomain() : RowDomain(real_)),
      is_pinned_(real_.columns.size()),
      neighbours_(find_neighbours(real_, used, neighbour_count, seed, context)),
      weights_(normalize_to_unit_mean(constraints.row_weights)),
      jitters_(used.size()),
      cumulative_probability_(
          gather(compute_sampling_weights(predictions, weights_, task, neighbours_), neighbours_.order)),
      seed_(seed) {
  std::partial_sum(cumulative_probability_.begin(), cumulative_probability_.end(), cumulative_probability_.begin());
  const double total = cumulative_probability_.back();
  for (double& probability : cumulative_probability_) probability /= total;

  const RowIndices sampled = sample_rows(real_.row_count, 8192, seed);
  context.parallel_for(used.size(), [&](std::size_t column_index) {
    if (!used[column_index]) return;
    Jitter& jitter = jitters_[column_index] = choose_jitter(real_.features[column_index], real_.columns[column_index],
                                                            sampled, constraints.get_feature(column_index).codes);
    if (jitter.is_enabled && !constraints.accepts_any_number && real_.features[column_index].kind != FeatureKind::date)
      jitter.support = find_support(real_.columns[column_index], jitter);
  });
  representatives_ = link_columns(real_, sampled, constraints.linked);
  for (std::size_t column_index = 0; column_index < representatives_.size(); ++column_index) {
    if (representatives_[column_index] != column_index)
      jitters_[column_index] = jitters_[representatives_[column_index]] = {};
  }
}

RowIndex RowGenerator::sample_partner(RowIndex base, Random& random) const {
  const std::span<const RowIndex> candidates = neighbours_.get_neighbours(base);
  if (candidates.empty()) return base;
  if (weights_.empty()) return candidates[random.next_index(candidates.size())];
  double remaining_weight = 0;
  for (const RowIndex row : candidates) remaining_weight += weights_[row];
  remaining_weight *= random.next_uniform();
  return *std::find_if(candidates.begin(), candidates.end() - 1,
                       [&](RowIndex row) { return (remaining_weight -= weights_[row]) < 0; });
}

void RowGenerator::pin_column(std::size_t column) { is_pinned_[representatives_[column]] = true; }

SyntheticRows RowGenerator::generate(std::size_t count, const RunContext& context) {
  const std::size_t width = real_.columns.size();
  const std::shared_ptr<double[]> cells = std::make_unique_for_overwrite<double[]>(count * width);
  SyntheticRows synthetic{.table = real_, .weights = std::vector<float>(count), .bases = RowIndices(count)};
  context.parallel_blocks(count, rows_per_task, [&](std::size_t begin, std::size_t end) {
    Random random = Random::for_task(seed_, completed_task_count_ + (begin / rows_per_task));
    const std::span<RowIndex> bases = std::span(synthetic.bases).subspan(begin, end - begin);
    RowIndices partners(end - begin);
    // Stratified sampling over `count` equal slices of the distribution keeps each row's count near its expectation.
    const auto get_quantile = [&](double position) { return position / static_cast<double>(count); };
    auto position = static_cast<std::size_t>(
        std::ranges::lower_bound(cumulative_probability_, get_quantile(static_cast<double>(begin))) -
        cumulative_probability_.begin());
    for (std::size_t row = begin; row < end; ++row) {
      const double point = get_quantile(static_cast<double>(row) + random.next_uniform());
      while (cumulative_probability_[position] < point) ++position;
      const double probability =
          cumulative_probability_[position] - (position > 0 ? cumulative_probability_[position - 1] : 0);
      const RowIndex base = bases[row - begin] = neighbours_.order[position];
      synthetic.weights[row] =
          static_cast<float>(get_row_weight(weights_, base) / (probability * static_cast<double>(real_.row_count)));
      partners[row - begin] = sample_partner(base, random);
    }
    const std::uint64_t stream_seed = random.next();
    for (std::size_t column_index = 0; column_index < width; ++column_index) {
      if (is_pinned_[representatives_[column_index]]) {
        std::ranges::copy(gather(real_.columns[column_index], bases), &cells[(column_index * count) + begin]);
        continue;
      }
      const Random stream = Random::for_task(stream_seed, representatives_[column_index]);
      dispatch_simd([&] {
        generate_values(real_.columns[column_index], jitters_[column_index], bases, partners, stream,
                        &cells[(column_index * count) + begin]);
      });
    }
    for (std::size_t row = begin; row < end && !domain_.constraints().empty(); ++row)
      domain_.repair_row([&](std::size_t column) -> double& { return cells[(column * count) + row]; }, real_,
                         synthetic.bases[row], representatives_);
  });
  completed_task_count_ += 1 + (count / rows_per_task);
  synthetic.table.row_count = count;
  synthetic.table.source = "the synthetic rows generated from " + real_.source;
  synthetic.table.is_from_file = false;
  for (std::size_t column_index = 0; column_index < width; ++column_index)
    synthetic.table.columns[column_index] = Column({&cells[column_index * count], count}, cells);
  return synthetic;
}

}  // namespace boxwood::compact
