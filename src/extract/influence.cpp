#include "extract/influence.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/random.hpp"
#include "boxwood/data/folds.hpp"
#include "data/weights.hpp"
#include "extract/row_domain.hpp"

namespace boxwood {
namespace {

constexpr std::size_t max_probed_features = 256;
constexpr std::size_t max_cells_per_call = 2'000'000;

std::vector<std::size_t> select_probed_features(const Model& model, const RuleSet& rules,
                                                const std::vector<std::size_t>& priority_features) {
  const auto uses = model.get_feature_usage();
  const std::vector<bool> tested = rules.find_tested_features();
  std::vector<std::size_t> features;
  for (std::size_t index = 0; index < tested.size(); ++index) {
    if (!tested[index] && (!uses || (*uses)[index].used)) features.push_back(index);
  }
  if (features.size() <= max_probed_features) return features;
  std::ranges::stable_sort(features, std::greater{}, [&](std::size_t index) {
    const bool has_no_cuts = !uses || rules.schema.features[index].is_nominal();
    return std::pair{std::ranges::count(priority_features, index), has_no_cuts ? SIZE_MAX : (*uses)[index].cuts.size()};
  });
  features.resize(max_probed_features);
  return features;
}

/// Sampled rows, each with the fraction of the table that it represents.
struct WeightedSample {
  RowIndices rows;
  std::vector<double> fractions;
  double minority_fraction = 1;  ///< the fraction outside the largest class
};

WeightedSample sample_by_class(std::span<const double> predictions, std::span<const double> weights, Task task,
                               std::size_t count) {
  std::map<double, RowIndices> classes;
  for (RowIndex row = 0; row < predictions.size(); ++row)
    classes[task == Task::regression ? 0 : predictions[row]].push_back(row);
  WeightedSample sample;
  const auto row_count = static_cast<double>(predictions.size());
  for (const auto& [prediction, members] : classes) {
    const RowIndices chosen = gather(members, sample_rows(members.size(), 1 + (count / classes.size()), 0));
    const double sampling_weight = static_cast<double>(members.size()) / static_cast<double>(chosen.size());
    double fraction = 0;
    for (const RowIndex row : chosen)
      fraction += sample.fractions.emplace_back(get_row_weight(weights, row) * sampling_weight / row_count);
    sample.rows.insert(sample.rows.end(), chosen.begin(), chosen.end());
    if (task == Task::classification) sample.minority_fraction = std::min(sample.minority_fraction, 1 - fraction);
  }
  return sample;
}

/// One copy of the sampled rows for each of `features`, with that feature perturbed.
Table make_perturbed_rows(const Table& table, const RowIndices& sample, std::span<const std::size_t> features,
                          const RunContext& context) {
  RowIndices repeated;
  for (std::size_t copy = 0; copy < features.size(); ++copy)
    repeated.insert(repeated.end(), sample.begin(), sample.end());
  Table changed = table.take(repeated, context);
  for (std::size_t copy = 0; copy < features.size(); ++copy) {
    const Column& column = table.columns[features[copy]];
    std::vector<double> values = gather(column, repeated);
    Random random(features[copy]);
    for (double& value : std::span(values).subspan(copy * sample.size(), sample.size())) {
      const double original = value;
      for (int attempt = 0; attempt < 16 && (value == original || (std::isnan(value) && std::isnan(original)));
           ++attempt)
        value = column[random.next_index(column.size())];
    }
    changed.columns[features[copy]] = Column(std::move(values));
  }
  return changed;
}

double compute_change_tolerance(std::span<const double> predictions, const WeightedSample& sample) {
  double mean = 0;
  double variance = 0;
  for (std::size_t index = 0; index < sample.rows.size(); ++index)
    mean += sample.fractions[index] * predictions[sample.rows[index]];
  for (std::size_t index = 0; index < sample.rows.size(); ++index)
    variance +=
        sample.fractions[index] * (predictions[sample.rows[index]] - mean) * (predictions[sample.rows[index]] - mean);
  return std::sqrt(variance) / 10;
}

}  // namespace

std::vector<FeatureInfluence> measure_omitted_features(const Model& model, const RuleSet& rules, const Table& rows,
                                                       std::span<const double> predictions,
                                                       std::span<const double> weights,
                                                       const std::vector<std::size_t>& priority_features,
                                                       const RunContext& context) {
  const std::vector<std::size_t> features = select_probed_features(model, rules, priority_features);
  if (features.empty()) return {};
  const Task task = rules.schema.outcome.task;
  const std::size_t row_budget = std::clamp<std::size_t>(rows.row_count, 4096, 32768);
  const WeightedSample sample =
      sample_by_class(predictions, weights, task, std::max<std::size_t>(row_budget / features.size(), 100));
  const double tolerance = task == Task::regression ? compute_change_tolerance(predictions, sample) : 0;

  const RowDomain domain = RowDomain::infer_domain(model, rows);
  std::vector<FeatureInfluence> influences;
  const std::size_t batch_size = 1 + (max_cells_per_call / (sample.rows.size() * rows.columns.size()));
  for (std::size_t begin = 0; begin < features.size(); begin += batch_size) {
    const auto batch = std::span(features).subspan(begin, std::min(batch_size, features.size() - begin));
    const std::vector<double> perturbed_predictions =
        predict_in_domain(model, domain, make_perturbed_rows(rows, sample.rows, batch, context), context);
    auto next = perturbed_predictions.begin();
    for (const std::size_t feature : batch) {
      double changed = 0;
      for (std::size_t index = 0; index < sample.rows.size(); ++index)
        changed += std::abs(*next++ - predictions[sample.rows[index]]) > tolerance ? sample.fractions[index] : 0;
      if (changed > 0 && changed >= std::min(0.001, sample.minority_fraction / 100))
        influences.push_back({feature, std::min(changed, 1.0)});
    }
  }
  std::ranges::stable_sort(influences, std::greater{}, &FeatureInfluence::changed_fraction);
  return influences;
}

}  // namespace boxwood
