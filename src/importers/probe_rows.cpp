#include "importers/probe_rows.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <optional>
#include <utility>

namespace boxwood {
namespace {

struct SplitLocation {
  std::size_t tree = 0;
  std::size_t node = 0;
};

/// Splits on levels or on a threshold, by the direction of missing values, and those that only separate missing values.
constexpr std::size_t split_kind_count = 6;

std::size_t get_split_kind(const TreeNode& split) {
  const std::size_t test = split.slot != TreeNode::none ? 0 : std::isinf(split.threshold) ? 1 : 2;
  return (2 * test) + (split.missing_left ? 1 : 0);
}

/// At most about `max_count` splits: per kind, the first split on each feature, then evenly spaced ones.
std::vector<SplitLocation> sample_splits(const TreeEnsemble& ensemble, std::size_t max_count) {
  const std::vector<Tree>& trees = ensemble.trees();
  std::array<std::size_t, split_kind_count> totals{};
  for (const Tree& tree : trees) {
    for (const TreeNode& node : tree.nodes) {
      if (!node.is_leaf()) ++totals[get_split_kind(node)];
    }
  }
  const auto kind_count = std::ranges::count_if(totals, [](std::size_t total) { return total > 0; });
  const std::size_t quota = 1 + (max_count / 2 / static_cast<std::size_t>(std::max<std::ptrdiff_t>(kind_count, 1)));
  std::array<std::size_t, split_kind_count> visited_counts{};
  std::array<std::size_t, split_kind_count> feature_counts{};
  std::vector<bool> is_covered(ensemble.schema().features.size() * split_kind_count);
  std::vector<SplitLocation> splits;
  for (std::size_t tree = 0; tree < trees.size(); ++tree) {
    for (std::size_t index = 0; index < trees[tree].nodes.size(); ++index) {
      const TreeNode& node = trees[tree].nodes[index];
      if (node.is_leaf()) continue;
      const std::size_t kind = get_split_kind(node);
      const std::size_t key = (static_cast<std::size_t>(node.feature) * split_kind_count) + kind;
      const bool is_first = !is_covered[key] && feature_counts[kind]++ < quota;
      const bool is_on_stride = visited_counts[kind]++ % (1 + (totals[kind] / quota)) == 0;
      is_covered[key] = true;
      if (is_first || is_on_stride) splits.push_back({tree, index});
    }
  }
  return splits;
}

/// Builds probes as overrides of single cells in real rows.
class ProbeBuilder {
 public:
  /// Per overridden feature, the row that supplies its value.
  using Overrides = std::map<std::size_t, RowIndex>;

  explicit ProbeBuilder(Table conformed) : table_(std::move(conformed)) {}

  void add_probes(const Tree& tree, std::size_t target) {
    const RowIndex base_row = static_cast<RowIndex>((probes.size() * 7919) % table_.row_count);
    const TreeNode& split = tree.nodes[target];
    const auto split_feature = static_cast<std::size_t>(split.feature);
    std::map<std::size_t, RowIndices> feasible{{split_feature, get_candidates(split_feature)}};
    auto child = static_cast<std::int32_t>(target);
    for (std::size_t index = target; index-- > 0;) {  // parents precede their children
      const TreeNode& node = tree.nodes[index];
      if (node.is_leaf() || (node.left != child && node.right != child)) continue;
      const auto feature = static_cast<std::size_t>(node.feature);
      RowIndices& rows = feasible.try_emplace(feature, get_candidates(feature)).first->second;
      const Column& column = table_.columns[feature];
      std::erase_if(
          rows, [&](RowIndex row) { return (tree.goes_left(node, column[row]) ? node.left : node.right) != child; });
      if (rows.empty()) return;
      child = static_cast<std::int32_t>(index);
    }
    Overrides overrides;
    for (const auto& [feature, rows] : feasible) overrides[feature] = rows[rows.size() / 2];
    // The largest value that goes left, the smallest that goes right, and a missing value.
    std::array<std::optional<RowIndex>, 3> boundary_rows;
    for (const RowIndex row : feasible[split_feature]) {
      const double value = table_.columns[split_feature][row];
      const std::size_t side = std::isnan(value) ? 2 : tree.goes_left(split, value) ? 0 : 1;
      if (side == 0 || !boundary_rows[side]) boundary_rows[side] = row;
    }
    for (const std::optional<RowIndex>& row : boundary_rows) {
      if (!row) continue;
      overrides[split_feature] = *row;
      probes.emplace_back(base_row, overrides);
    }
  }

  std::vector<std::pair<RowIndex, Overrides>> probes;

 private:
  /// Rows with distinct values of `feature` in ascending order, then one in which it is missing. They have every level
  /// of a category, and of a number a sample that includes both extremes.
  const RowIndices& get_candidates(std::size_t feature) {
    constexpr std::size_t sample_size = 1024;
    const auto [entry, is_new] = candidates_.try_emplace(feature);
    RowIndices& rows = entry->second;
    if (!is_new) return rows;
    const Column& column = table_.columns[feature];
    const std::size_t stride = 1 + (column.size() / sample_size);
    std::vector<bool> has_level(table_.features[feature].levels.size());
    std::optional<RowIndex> missing_row;
    double min_value = infinity;
    double max_value = -infinity;
    std::array<RowIndex, 2> extreme_rows{};
    for (RowIndex row = 0, next_sampled = 0; row < column.size(); ++row) {
      const double value = column[row];
      if (std::isnan(value)) {
        missing_row = row;
      } else if (!has_level.empty()) {
        if (!has_level[static_cast<std::size_t>(value)]) rows.push_back(row);
        has_level[static_cast<std::size_t>(value)] = true;
      } else {
        if (value <= min_value) extreme_rows[0] = row;
        if (value >= max_value) extreme_rows[1] = row;
        min_value = std::min(min_value, value);
        max_value = std::max(max_value, value);
        if (row < next_sampled) continue;
        rows.push_back(row);
        next_sampled = static_cast<RowIndex>(row + stride);
      }
    }
    if (min_value <= max_value) rows.insert(rows.end(), extreme_rows.begin(), extreme_rows.end());
    const auto get_value = [&](RowIndex row) { return column[row]; };
    std::ranges::sort(rows, {}, get_value);
    rows.erase(std::ranges::unique(rows, {}, get_value).begin(), rows.end());
    if (missing_row) rows.push_back(*missing_row);
    return rows;
  }

  Table table_;
  std::map<std::size_t, RowIndices> candidates_;
};

}  // namespace

ProbeRows make_probe_rows(const TreeEnsemble& ensemble, const Table& table) {
  constexpr std::size_t max_cell_count = 500'000;
  ProbeRows result{.table = {.features = table.features, .named = table.named}};
  if (table.row_count == 0 || table.features.empty()) return result;
  ProbeBuilder builder(conform(table, ensemble.schema(), ensemble.get_used_features()));
  const std::size_t max_split_count = std::clamp<std::size_t>(max_cell_count / table.features.size(), 48, 192);
  for (const SplitLocation& split : sample_splits(ensemble, max_split_count)) {
    builder.add_probes(ensemble.trees()[split.tree], split.node);
  }
  const auto positions = match_columns(table, ensemble.schema());
  RowIndices base_rows;
  for (const auto& probe : builder.probes) base_rows.push_back(probe.first);
  std::vector<std::vector<double>> columns;
  columns.reserve(table.columns.size());
  for (const Column& column : table.columns) columns.push_back(gather(column, base_rows));
  result.source_rows = base_rows;
  for (std::size_t probe = 0; probe < builder.probes.size(); ++probe) {
    for (const auto& [feature, row] : builder.probes[probe].second) {
      const std::optional<std::size_t>& position = positions[feature];
      if (position) columns[*position][probe] = table.columns[*position][row];
      result.source_rows.push_back(row);
    }
  }
  std::ranges::sort(result.source_rows);
  result.source_rows.erase(std::ranges::unique(result.source_rows).begin(), result.source_rows.end());
  result.table.row_count = base_rows.size();
  for (std::vector<double>& column : columns) result.table.columns.emplace_back(std::move(column));
  return result;
}

}  // namespace boxwood
