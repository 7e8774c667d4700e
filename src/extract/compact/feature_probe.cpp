#include "extract/compact/feature_probe.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/random.hpp"
#include "extract/row_domain.hpp"
#include "models/accepted_rows.hpp"

namespace boxwood::compact {
namespace {

constexpr std::size_t pairs_per_round = 4096;
constexpr std::size_t paths_per_round = 64;
constexpr std::size_t max_cells_per_round = 8'000'000;
constexpr int max_rounds = 24;
constexpr std::size_t small_group_size = 6;
constexpr std::size_t first_member_trials = 192;
constexpr std::size_t min_member_trials = 256;
constexpr std::size_t max_member_trials = 2048;

/// Random rows, half of them stratified evenly by class, so that the features of rare classes are detected.
RowIndices sample_probe_rows(const std::vector<RowIndices>& classes, std::size_t row_count, Random& random) {
  RowIndices rows(pairs_per_round);
  for (RowIndex& row : rows) {
    const RowIndices& members = classes[random.next_index(classes.size())];
    row = random.next_index(2) == 0 ? members[random.next_index(members.size())]
                                    : static_cast<RowIndex>(random.next_index(row_count));
  }
  return rows;
}

std::vector<RowIndices> group_rows_by_class(std::span<const double> predictions, Task task) {
  if (task == Task::regression) return {make_row_indices(predictions.size())};
  std::map<double, RowIndices> members;
  for (RowIndex row = 0; row < predictions.size(); ++row) members[predictions[row]].push_back(row);
  std::vector<RowIndices> classes;
  classes.reserve(members.size());
  for (auto& [prediction, rows] : members) classes.push_back(std::move(rows));
  return classes;
}

using ColumnGroups = std::vector<std::vector<std::size_t>>;

/// For each pair, the intermediate rows from its first row to its second, changing one of `groups` at a time.
Table make_interpolation_paths(const Table& rows, const std::vector<std::pair<RowIndex, RowIndex>>& pairs,
                               const ColumnGroups& groups) {
  const std::size_t steps = groups.size() + 1;
  std::vector<std::size_t> changes_after(rows.columns.size(), groups.size());
  for (std::size_t step = 0; step < groups.size(); ++step) {
    for (const std::size_t feature : groups[step]) changes_after[feature] = step;
  }
  Table paths = rows;
  paths.row_count = pairs.size() * steps;
  for (std::size_t feature = 0; feature < rows.columns.size(); ++feature) {
    std::vector<double> values;
    values.reserve(paths.row_count);
    for (const auto& [from, to] : pairs) {
      for (std::size_t step = 0; step < steps; ++step)
        values.push_back(rows.columns[feature][step > changes_after[feature] ? to : from]);
    }
    paths.columns[feature] = Column(std::move(values));
  }
  return paths;
}

class FeatureProbe {
 public:
  FeatureProbe(const Model& model, const Table& rows, std::span<const double> predictions, std::uint64_t seed,
               const RunContext& context)
      : model_(model),
        rows_(rows),
        predictions_(predictions),
        context_(context),
        classes_(group_rows_by_class(predictions, model.schema().outcome.task)),
        domain_(rows),
        random_(seed),
        used_(rows.features.size()) {
    // A numeric model's last digits can depend on a row's index in the batch.
    if (model.schema().outcome.task == Task::regression)
      tolerance_ = 1e-6 * (std::ranges::max(predictions) - std::ranges::min(predictions));
  }

  /// Columns that share a constraint change together, which keeps every row in the domain.
  std::vector<bool> find_used_features() {
    const ColumnGroups groups = domain_.group_columns(used_.size());
    for (int round = 0, unchanged_rounds = 0; round < max_rounds && unchanged_rounds < 2; ++round) {
      ColumnGroups unresolved = groups;
      std::erase_if(unresolved, [&](const std::vector<std::size_t>& group) { return used_[group.front()]; });
      if (unresolved.empty()) break;
      random_.shuffle(unresolved);
      unchanged_rounds = run_round(unresolved) ? 0 : unchanged_rounds + 1;
    }
    for (const std::vector<std::size_t>& group : groups) {
      if (group.size() > 1 && used_[group.front()]) clear_unused_members(group);
    }
    return used_;
  }

 private:
  /// NaN marks a row for which the model predicted NaN. An exception that names no rows passes through.
  [[nodiscard]] std::vector<double> predict(const Table& table) const {
    try {
      return model_.predict(table, context_);
    } catch (const RejectedRowsError& error) {
      if (error.rows().empty()) throw;
      return predict_or_missing(model_, table, context_);
    }
  }

  [[nodiscard]] bool differ(double lhs, double rhs) const {
    return std::abs(lhs - rhs) > tolerance_ || std::isnan(lhs) != std::isnan(rhs);
  }

  /// Replaces all unresolved features at once. If no prediction changes, none of them is used; otherwise the path from
  /// the old row to the new one identifies the used ones. Returns whether a prediction changed.
  bool run_round(const ColumnGroups& unresolved) {
    const RowIndices bases = sample_probe_rows(classes_, rows_.row_count, random_);
    const RowIndices donors = sample_probe_rows(classes_, rows_.row_count, random_);
    Table mixed = rows_.take(bases, context_);
    for (const std::vector<std::size_t>& group : unresolved) {
      for (const std::size_t feature : group) mixed.columns[feature] = Column(gather(rows_.columns[feature], donors));
    }
    const std::vector<double> mixed_predictions = predict(mixed);

    const std::size_t path_count =
        std::clamp<std::size_t>(max_cells_per_round / (unresolved.size() * used_.size()), 1, paths_per_round);
    std::vector<std::pair<RowIndex, RowIndex>> changed;
    for (std::size_t index = 0; index < bases.size() && changed.size() < path_count; ++index) {
      if (differ(mixed_predictions[index], predictions_[bases[index]]))
        changed.emplace_back(bases[index], donors[index]);
    }
    if (changed.empty()) return false;

    const std::vector<double> path_predictions = predict(make_interpolation_paths(rows_, changed, unresolved));
    for (std::size_t index = 0; index < path_predictions.size(); ++index) {
      const std::size_t step = index % (unresolved.size() + 1);
      if (step == 0 || !differ(path_predictions[index], path_predictions[index - 1])) continue;
      for (const std::size_t feature : unresolved[step - 1]) used_[feature] = true;
    }
    return true;
  }

  /// Clears the members that change no prediction alone, in enough rows that stay in the domain. If a first, small
  /// round shows that a third of them do, the model reads the group broadly, and all stay marked.
  void clear_unused_members(const std::vector<std::size_t>& group) {
    std::vector<std::size_t> trial_counts(used_.size());
    std::vector<std::size_t> unresolved = find_unchanging_members(group, first_member_trials, trial_counts);
    if (group.size() > small_group_size && 3 * unresolved.size() <= 2 * group.size()) return;
    if (!unresolved.empty()) unresolved = find_unchanging_members(unresolved, max_member_trials, trial_counts);
    if (unresolved.size() == group.size()) return;
    for (const std::size_t feature : unresolved) used_[feature] = trial_counts[feature] < min_member_trials;
  }

  /// Changes each of `members` alone in up to `row_count` rows, in one call, and adds to `trial_counts` the rows that
  /// were changed within the domain.
  std::vector<std::size_t> find_unchanging_members(std::vector<std::size_t> members, std::size_t row_count,
                                                   std::vector<std::size_t>& trial_counts) {
    row_count = std::clamp<std::size_t>(max_cells_per_round / (members.size() * used_.size()), 1, row_count);
    const RowIndices sampled = sample_probe_rows(classes_, rows_.row_count, random_);
    const RowIndices donors = sample_probe_rows(classes_, rows_.row_count, random_);
    RowIndices bases(members.size() * row_count);
    for (std::size_t row = 0; row < bases.size(); ++row) bases[row] = sampled[row % row_count];
    Table mixed = rows_.take(bases, context_);
    for (std::size_t member = 0; member < members.size(); ++member) {
      const Column& column = rows_.columns[members[member]];
      std::vector<double> values = gather(column, bases);
      for (std::size_t row = 0; row < row_count; ++row) values[(member * row_count) + row] = column[donors[row]];
      mixed.columns[members[member]] = Column(std::move(values));
    }
    RowIndices trials = domain_.find_contained_rows(mixed);
    std::erase_if(trials, [&](RowIndex row) {
      const std::size_t feature = members[row / row_count];
      return mixed.columns[feature][row] == rows_.columns[feature][bases[row]];
    });
    const std::vector<double> predictions = predict(mixed.take(trials, context_));
    std::vector<bool> is_changing(used_.size());
    for (std::size_t index = 0; index < trials.size(); ++index) {
      const std::size_t feature = members[trials[index] / row_count];
      ++trial_counts[feature];
      if (differ(predictions[index], predictions_[bases[trials[index]]])) is_changing[feature] = true;
    }
    std::erase_if(members, [&](std::size_t feature) { return is_changing[feature]; });
    return members;
  }

  const Model& model_;
  const Table& rows_;
  std::span<const double> predictions_;
  const RunContext& context_;
  std::vector<RowIndices> classes_;
  RowDomain domain_;
  Random random_;
  double tolerance_ = 0;
  std::vector<bool> used_;
};

}  // namespace

std::vector<bool> probe_features(const Model& model, const Table& rows, std::span<const double> predictions,
                                 std::uint64_t seed, const RunContext& context) {
  try {
    return FeatureProbe(model, rows, predictions, seed, context).find_used_features();
  } catch (const RejectedRowsError&) {
    std::vector<bool> all(rows.features.size(), true);
    return all;
  }
}

}  // namespace boxwood::compact
