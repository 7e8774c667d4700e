#include "metrics/report_statistics.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/binary_search.hpp"
#include "base/text.hpp"
#include "boxwood/data/conform.hpp"
#include "boxwood/rules/evaluator.hpp"
#include "data/weights.hpp"
#include "rules/privacy.hpp"

namespace boxwood {
namespace {

constexpr double max_bins = 32;
constexpr std::size_t max_common_levels = 12;

/// The smallest of 1, 2 and 5 times a power of ten that is at least `size`.
double round_up_step(double size) {
  const double power = std::pow(10.0, std::floor(std::log10(size)));
  const double ratio = size / power;
  return power * (ratio <= 1 ? 1 : ratio <= 2 ? 2 : ratio <= 5 ? 5 : 10);
}

/// The edges span the 1st to 99th percentile of a sample of the values.
void set_edges(FeatureProfile& profile, std::span<const double> values, FeatureKind kind) {
  constexpr std::size_t sample_size = 2000;
  constexpr double max_magnitude = 1e300;
  std::vector<double> sample;
  for (std::size_t row = 0; row < values.size(); row += 1 + (values.size() / sample_size)) {
    if (std::abs(values[row]) < max_magnitude) sample.push_back(values[row]);
  }
  if (sample.empty()) sample.push_back(0);
  std::ranges::sort(sample);
  const std::size_t tail_count =
      sample[sample.size() / 100] < sample.rbegin()[static_cast<std::ptrdiff_t>(sample.size() / 100)]
          ? sample.size() / 100
          : 0;
  const double low = sample[tail_count];
  const double high = sample[sample.size() - 1 - tail_count];
  constexpr double day = 86'400;
  const double unit = kind == FeatureKind::date && high - low > day ? day : 1;
  profile.is_integer =
      std::ranges::all_of(sample, [&](double value) { return value / unit == std::floor(value / unit); });
  const double min_step =
      std::max({profile.is_integer || low == high ? 1 : 1 / max_magnitude, 1e-12 * std::abs(low) / unit});
  const double step = unit * round_up_step(std::max((high - low) / unit / max_bins, min_step));
  std::vector<double>& edges = profile.edges;
  for (double count = std::floor(low / step); edges.size() < 2 || edges.back() <= high; ++count)
    edges.push_back(round_to_digits(count * step, 15));
}

/// The levels that rules name and the most frequent others, by descending count.
std::vector<std::uint32_t> select_levels(std::span<const double> codes, std::vector<bool> named) {
  std::vector<std::size_t> counts(named.size());
  for (const double code : codes) {
    if (code < static_cast<double>(counts.size())) ++counts[static_cast<std::size_t>(code)];
  }
  std::vector<std::uint32_t> levels = make_row_indices(counts.size());
  std::ranges::stable_sort(levels, std::greater{}, [&](std::uint32_t level) { return counts[level]; });
  for (std::size_t index = 0; index < std::min(levels.size(), max_common_levels); ++index)
    named[levels[index]] = named[levels[index]] || counts[levels[index]] >= min_disclosed_row_count;
  std::erase_if(levels, [&](std::uint32_t level) { return !named[level]; });
  return levels;
}

struct WeightedValues {
  std::span<const double> values;
  std::span<const double> weights;
};

void fill_bins(FeatureProfile& profile, const Feature& feature, WeightedValues training, WeightedValues reported,
               std::span<const double> errors) {
  const std::size_t missing_bin = feature.is_nominal() ? profile.levels.size() + 1 : profile.edges.size() - 1;
  std::vector<std::size_t> bin_of_level(feature.levels.size() + 1, profile.levels.size());
  for (std::size_t bin = 0; bin < profile.levels.size(); ++bin) bin_of_level[profile.levels[bin]] = bin;
  std::vector<double> just_below;
  for (std::size_t index = 1; index + 1 < profile.edges.size(); ++index)
    just_below.push_back(std::nextafter(profile.edges[index], -INFINITY));
  const auto find_bin = [&](double value) {
    if (std::isnan(value)) return missing_bin;
    if (!feature.is_nominal()) return branchless_lower_bound(just_below, value);
    return bin_of_level[std::min(static_cast<std::size_t>(value), feature.levels.size())];
  };
  profile.training_rows.resize(missing_bin + 1);
  profile.reported.resize(missing_bin + 1);
  std::vector<std::size_t> training_counts(missing_bin + 1);
  std::vector<std::size_t> reported_counts(missing_bin + 1);
  for (std::size_t row = 0; row < training.values.size(); ++row) {
    const std::size_t bin = find_bin(training.values[row]);
    ++training_counts[bin];
    profile.training_rows[bin] += get_row_weight(training.weights, row);
  }
  for (std::size_t row = 0; row < reported.values.size(); ++row) {
    const std::size_t bin = find_bin(reported.values[row]);
    ++reported_counts[bin];
    profile.reported[bin].row_weight += get_row_weight(reported.weights, row);
    profile.reported[bin].error += errors[row];
  }
  // `remove_private_values` sees only the weights, and one heavy row would count as several.
  for (std::size_t bin = 0; bin <= missing_bin; ++bin) {
    if (training_counts[bin] < min_disclosed_row_count) profile.training_rows[bin] = 0;
    if (reported_counts[bin] < min_disclosed_row_count) profile.reported[bin] = {};
  }
}

/// Per tested feature, which of its levels are named.
std::map<std::size_t, std::vector<bool>> find_tested_levels(const RuleSet& rules) {
  std::map<std::size_t, std::vector<bool>> named;
  const auto add = [&](const std::vector<Rule>& list) {
    for (const Rule& rule : list) {
      for (const Condition& condition : rule.conditions) {
        const Feature& feature = rules.schema.features[condition.feature];
        auto& levels = named.try_emplace(condition.feature, feature.levels.size(), feature.kind == FeatureKind::boolean)
                           .first->second;
        for (const std::uint32_t level : condition.levels) levels[level] = true;
      }
    }
  };
  add(rules.rules);
  for (const PathPoint& point : rules.provenance->path) add(point.rules);
  return named;
}

/// Sets `confusions`, and returns each row's weighted error.
std::vector<double> compute_row_errors(ReportStatistics& statistics, const RuleSet& rules, const Table& rows,
                                       std::span<const double> model_predictions, std::span<const double> weights,
                                       const RunContext& context) {
  const std::vector<double> predictions = RuleEvaluator(rules, rows, RequiredFeatures::ignore).predict(context).values;
  std::vector<double> errors(predictions.size());
  std::map<std::pair<std::size_t, std::size_t>, double> confusion_weights;
  for (std::size_t row = 0; row < predictions.size(); ++row) {
    const double prediction = predictions[row];
    const double weight = get_row_weight(weights, row);
    if (rules.schema.outcome.task == Task::regression) {
      errors[row] = weight * (prediction - model_predictions[row]) * (prediction - model_predictions[row]);
    } else if (prediction != model_predictions[row]) {
      errors[row] = weight;
      if (model_predictions[row] >= 0)
        confusion_weights[{static_cast<std::size_t>(model_predictions[row]), static_cast<std::size_t>(prediction)}] +=
            weight;
    }
  }
  for (const auto& [classes, count] : confusion_weights)
    statistics.confusions.push_back({classes.first, classes.second, count});
  std::ranges::stable_sort(statistics.confusions, std::greater{}, &Confusion::row_weight);
  return errors;
}

}  // namespace

ReportStatistics compute_report_statistics(const RuleSet& rules, const PredictedRows& training_input,
                                           const PredictedRows& reported, const RunContext& context) {
  const Table training = conform(training_input.rows, rules.schema);
  const Table rows = conform(reported.rows, rules.schema);
  ReportStatistics statistics;
  const std::vector<double> errors =
      compute_row_errors(statistics, rules, rows, reported.model_predictions, reported.annotations.weights, context);

  const auto named = find_tested_levels(rules);
  for (const auto& entry : named) statistics.features.push_back({entry.first});
  constexpr std::size_t cells_per_task = 100'000;
  context.parallel_blocks(named.size(), 1 + (cells_per_task / training.row_count),
                          [&](std::size_t begin, std::size_t end) {
                            for (FeatureProfile& profile : std::span(statistics.features).subspan(begin, end - begin)) {
                              const Feature& feature = rules.schema.features[profile.feature];
                              const std::span<const double> values = training.columns[profile.feature].values();
                              if (feature.is_nominal())
                                profile.levels = select_levels(values, named.at(profile.feature));
                              if (!feature.is_nominal()) set_edges(profile, values, feature.kind);
                              fill_bins(profile, feature, {values, training_input.annotations.weights},
                                        {rows.columns[profile.feature].values(), reported.annotations.weights}, errors);
                            }
                          });
  return statistics;
}

}  // namespace boxwood
