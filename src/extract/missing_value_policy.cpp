#include "extract/missing_value_policy.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "boxwood/data/folds.hpp"
#include "boxwood/rules/evaluator.hpp"
#include "data/round_numbers.hpp"
#include "models/accepted_rows.hpp"
#include "rules/missing_values.hpp"
#include "rules/privacy.hpp"

namespace boxwood {
namespace {

/// With this many missing values, the search has enough evidence to add `or missing` where it improves fidelity.
constexpr std::ptrdiff_t min_learnable_missing_count = 20;
constexpr std::size_t max_policy_sample_size = 2048;
constexpr std::size_t max_policy_query_count = 128;  // per feature
constexpr std::size_t max_substitute_count = 48;

/// One round value on and between the thresholds, and beyond them on each side.
std::vector<double> list_numeric_substitutes(std::span<const Condition* const> conditions, FeatureKind kind) {
  std::set<double> thresholds;
  for (const Condition* condition : conditions) thresholds.insert(condition->threshold);
  constexpr double year = 366 * 86400.0;
  const auto get_span = [&](double value) { return kind == FeatureKind::date ? year : std::max(std::abs(value), 1.0); };
  std::vector<double> values;
  if (kind == FeatureKind::number) values.push_back(0);
  double low = *thresholds.begin() - get_span(*thresholds.begin());
  thresholds.insert(*thresholds.rbegin() + get_span(*thresholds.rbegin()));
  for (const double high : thresholds) {
    const double inner_low = std::nextafter(low, high);
    const double inner_high = std::nextafter(high, low);
    if (!std::isfinite(high - low) || inner_low > inner_high) continue;
    values.insert(values.end(), {find_roundest_value(inner_low, inner_high, kind).value, high});
    low = high;
  }
  return values;
}

/// The levels that may be named, the most frequent first.
std::vector<double> list_nominal_substitutes(const Feature& feature, const Column& column) {
  std::vector<std::size_t> row_counts(feature.levels.size());
  for (const double code : column.values()) {
    if (code < static_cast<double>(row_counts.size())) ++row_counts[static_cast<std::size_t>(code)];
  }
  RowIndices levels = make_row_indices(row_counts.size());
  if (feature.kind == FeatureKind::category)
    std::erase_if(levels, [&](RowIndex level) { return row_counts[level] < min_disclosed_row_count; });
  std::ranges::stable_sort(levels, std::greater{}, [&](RowIndex level) { return row_counts[level]; });
  return {levels.begin(), levels.end()};
}

/// First NaN, which leaves the conditions as they are; then one value for each other combination of their results.
std::vector<double> list_substitutes(std::span<const Condition* const> conditions, const Feature& feature,
                                     const Column& column) {
  const auto mentions_missing = [](const Condition* condition) {
    return condition->or_missing || (!condition->is_comparison() && !condition->is_level_test());
  };
  if (std::ranges::any_of(conditions, mentions_missing)) return {missing_value};
  std::vector<double> values = feature.is_nominal() ? list_nominal_substitutes(feature, column)
                                                    : list_numeric_substitutes(conditions, feature.kind);
  values.insert(values.begin(), missing_value);
  std::set<std::vector<bool>> combinations;
  std::vector<double> distinct;
  for (const double value : values) {
    std::vector<bool> results;
    for (const Condition* condition : conditions) results.push_back(condition->holds(value));
    if (combinations.insert(std::move(results)).second) distinct.push_back(value);
  }
  if (distinct.size() <= max_substitute_count) return distinct;
  std::vector<double> thinned(max_substitute_count);
  for (std::size_t index = 0; index < thinned.size(); ++index)
    thinned[index] = distinct[index * (distinct.size() - 1) / (thinned.size() - 1)];
  return thinned;
}

Table fill_column(Table table, std::size_t feature, double value) {
  table.columns[feature] = Column(std::vector<double>(table.row_count, value));
  return table;
}

/// The rows on which the substitutes give different predictions, or the first rows if there are none.
RowIndices find_sensitive_rows(const std::vector<std::vector<double>>& predictions) {
  const std::vector<double>& first = predictions.front();
  RowIndices rows = make_row_indices(first.size());
  std::erase_if(rows, [&](RowIndex row) {
    return std::ranges::all_of(predictions, [&](const auto& other) { return other[row] == first[row]; });
  });
  if (rows.empty()) return make_row_indices(std::min<std::size_t>(first.size(), 8));
  return gather(rows, sample_rows(rows.size(), max_policy_query_count, 0));
}

/// One feature's candidate substitutes, and the rows with which to query the model.
struct MissingValueProbe {
  std::size_t feature = 0;
  std::vector<double> substitutes;
  std::vector<std::vector<double>> predictions;  ///< of the rules, per substitute and sampled row
  RowIndices rows;                               ///< of the sample
};

MissingValueProbe make_probe(const RuleSet& rules, const Table& sample, std::size_t feature,
                             std::vector<double> substitutes, const RunContext& context) {
  MissingValueProbe probe{feature, std::move(substitutes)};
  for (const double value : probe.substitutes)
    probe.predictions.push_back(
        RuleEvaluator(rules, fill_column(sample, feature, value), RequiredFeatures::ignore).predict(context).values);
  probe.rows = find_sensitive_rows(probe.predictions);
  return probe;
}

/// The rows of all the probes in turn, each with its probe's feature missing.
Table make_probe_table(std::span<const MissingValueProbe> probes, const Table& sample, const RunContext& context) {
  RowIndices rows;
  for (const MissingValueProbe& probe : probes) rows.insert(rows.end(), probe.rows.begin(), probe.rows.end());
  Table table = sample.take(rows, context);
  for (std::ptrdiff_t first_row = 0; const MissingValueProbe& probe : probes) {
    std::vector<double> values = gather(sample.columns[probe.feature], rows);
    std::fill_n(values.begin() + first_row, probe.rows.size(), missing_value);
    table.columns[probe.feature] = Column(std::move(values));
    first_row += std::ssize(probe.rows);
  }
  return table;
}

/// The model's predictions for `make_probe_table`; NaN where it rejects a row. A call to a black box is slow, so each
/// probe gets its own only if the joint call fails.
std::vector<double> query_model(const Model& model, std::span<const MissingValueProbe> probes, const Table& sample,
                                const RunContext& context) {
  if (probes.empty()) return {};
  std::vector<double> predictions = predict_or_missing(model, make_probe_table(probes, sample, context), context, 1);
  if (probes.size() == 1 || std::ranges::none_of(predictions, [](double value) { return std::isnan(value); }))
    return predictions;
  predictions.clear();
  for (const MissingValueProbe& probe : probes)
    std::ranges::copy(query_model(model, {&probe, 1}, sample, context), std::back_inserter(predictions));
  return predictions;
}

/// The substitute with which the rules agree best with the model, the earliest on a tie; nothing if the model rejects
/// most of the rows.
std::optional<double> choose_substitute(const MissingValueProbe& probe, std::span<const double> expected, Task task) {
  std::size_t accepted_count = 0;
  std::vector<double> losses(probe.substitutes.size());
  for (std::size_t index = 0; index < expected.size(); ++index) {
    if (std::isnan(expected[index])) continue;
    ++accepted_count;
    for (std::size_t candidate = 0; candidate < losses.size(); ++candidate) {
      const double difference = probe.predictions[candidate][probe.rows[index]] - expected[index];
      losses[candidate] += task == Task::regression ? difference * difference : difference != 0;
    }
  }
  if (2 * accepted_count < expected.size()) return std::nullopt;
  return probe.substitutes[static_cast<std::size_t>(std::ranges::min_element(losses) - losses.begin())];
}

}  // namespace

void choose_missing_value_policy(RuleSet& rules, const Model& model, const Table& rows,
                                 const std::vector<bool>& is_rejected, const RunContext& context) {
  std::vector<std::vector<const Condition*>> conditions(rules.schema.features.size());
  for (const Rule& rule : rules.rules) {
    for (const Condition& condition : rule.conditions) conditions[condition.feature].push_back(&condition);
  }
  const Table sample = rows.take(sample_rows(rows.row_count, max_policy_sample_size, 0), context);
  const auto count_missing = [&](std::size_t feature) {
    return std::ranges::count_if(rows.columns[feature].values(), [](double value) { return std::isnan(value); });
  };
  std::vector<MissingValueProbe> probes;
  for (std::size_t feature = 0; feature < conditions.size(); ++feature) {
    if (conditions[feature].empty()) continue;
    const std::ptrdiff_t missing_count = count_missing(feature);
    if (is_rejected[feature] && missing_count == 0) {
      rules.required_features.push_back(feature);
    } else if (missing_count < min_learnable_missing_count) {
      probes.push_back(make_probe(
          rules, sample, feature,
          list_substitutes(conditions[feature], rules.schema.features[feature], rows.columns[feature]), context));
    }
  }
  const std::vector<double> expected = query_model(model, probes, sample, context);
  for (std::size_t first_row = 0; const MissingValueProbe& probe : probes) {
    const std::optional<double> substitute =
        choose_substitute(probe, std::span(expected).subspan(first_row, probe.rows.size()), rules.schema.outcome.task);
    first_row += probe.rows.size();
    if (!substitute && count_missing(probe.feature) == 0) rules.required_features.push_back(probe.feature);
    if (substitute && !std::isnan(*substitute)) rules.substitutes.push_back({probe.feature, *substitute});
  }
  finalize_missing_value_policy(rules);
  for (PathPoint& point : rules.provenance->path) apply_substitutes(rules.substitutes, point.rules);
}

}  // namespace boxwood
