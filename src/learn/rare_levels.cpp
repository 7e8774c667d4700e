#include "learn/rare_levels.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "models/tree_ensemble.hpp"

namespace boxwood::learn {
namespace {

/// Empty for a feature whose levels are not values of the data.
std::vector<std::size_t> count_level_rows(const TrainingData& training, std::size_t index) {
  const Feature& feature = training.table.features[index];
  if (feature.kind != FeatureKind::category || !feature.indicators.empty()) return {};
  std::vector<std::size_t> counts(feature.levels.size());
  const Column& codes = training.table.columns[index];
  for (std::size_t row = 0; row < codes.size(); ++row) {
    if (!std::isnan(codes[row]) && training.weights[row] > 0) ++counts.at(static_cast<std::size_t>(codes[row]));
  }
  return counts;
}

struct LevelPool {
  std::uint32_t representative = 0;
  std::vector<std::uint32_t> frequent_levels;
};

/// Recodes the rare levels of the feature at `index` in `table`. Empty if no row has one.
std::optional<LevelPool> pool_levels(const TrainingData& training, std::size_t index, Table& table) {
  const std::vector<std::size_t> counts = count_level_rows(training, index);
  const std::vector<std::string>& names = table.features[index].levels;
  LevelPool pool;
  bool has_rare_level = false;
  for (std::uint32_t level = 0; level < counts.size(); ++level) {
    if (counts[level] >= min_level_row_count) {
      pool.frequent_levels.push_back(level);
    } else if (counts[level] > 0 && (!has_rare_level || names[level] < names[pool.representative])) {
      pool.representative = level;  // chosen by name, because level order depends on the table reader
      has_rare_level = true;
    }
  }
  if (!has_rare_level) return std::nullopt;
  std::vector<double> codes(table.row_count);
  std::ranges::transform(table.columns[index].values(), codes.begin(), [&](double code) {
    const bool is_rare = !std::isnan(code) && counts[static_cast<std::size_t>(code)] < min_level_row_count;
    return is_rare ? pool.representative : code;
  });
  table.columns[index] = Column(std::move(codes));
  return pool;
}

/// Unlisted levels go right, so a split that sends the pool left is mirrored.
void route_pools_right(Tree& tree, const std::vector<std::optional<LevelPool>>& pools) {
  for (TreeNode& node : tree.nodes) {
    if (node.is_leaf()) continue;
    const std::optional<LevelPool>& pool = pools[static_cast<std::size_t>(node.feature)];
    if (!pool) continue;
    std::vector<std::uint32_t>& levels = tree.left_levels[static_cast<std::size_t>(node.slot)];
    if (!std::ranges::binary_search(levels, pool->representative)) continue;
    std::vector<std::uint32_t> complement;
    std::ranges::set_difference(pool->frequent_levels, levels, std::back_inserter(complement));
    levels = std::move(complement);
    std::swap(node.left, node.right);
    node.missing_left = !node.missing_left;
  }
}

}  // namespace

std::vector<bool> find_rare_levels(const TrainingData& training, std::size_t feature) {
  const std::vector<std::size_t> counts = count_level_rows(training, feature);
  std::vector<bool> is_rare(training.table.features[feature].levels.size());
  for (std::size_t level = 0; level < counts.size(); ++level) is_rare[level] = counts[level] < min_level_row_count;
  return is_rare;
}

ModelPtr train_with_pooled_levels(const TrainingData& training,
                                  const std::function<ModelPtr(const TrainingData&)>& train_trees) {
  Table table = training.table;
  std::vector<std::optional<LevelPool>> pools(table.features.size());
  for (std::size_t index = 0; index < pools.size(); ++index) pools[index] = pool_levels(training, index, table);
  ModelPtr model = train_trees({table, training.target, training.weights, training.seed});
  if (std::ranges::none_of(pools, [](const auto& pool) { return pool.has_value(); })) return model;
  const auto& ensemble = dynamic_cast<const TreeEnsemble&>(*model);
  std::vector<Tree> trees = ensemble.trees();
  for (Tree& tree : trees) route_pools_right(tree, pools);
  return std::make_shared<TreeEnsemble>(ensemble.schema(), std::move(trees), ensemble.aggregation(),
                                        ensemble.description());
}

void limit_rare_level_copies(const TrainingData& training, Table& oversampled) {
  for (std::size_t index = 0; index < oversampled.features.size(); ++index) {
    std::vector<std::size_t> counts = count_level_rows(training, index);
    if (counts.empty() || std::ranges::min(counts) >= min_level_row_count) continue;
    const auto mode = std::ranges::max_element(counts);
    const double replacement = *mode < min_level_row_count ? missing_value : static_cast<double>(mode - counts.begin());
    const std::span<const double> original = oversampled.columns[index].values();
    std::vector<double> codes(original.begin(), original.end());
    for (double& code : std::span(codes).subspan(training.table.row_count)) {
      if (std::isnan(code)) continue;
      std::size_t& count = counts[static_cast<std::size_t>(code)];
      if (count + 1 == min_level_row_count) {
        code = replacement;
      } else {
        ++count;
      }
    }
    oversampled.columns[index] = Column(std::move(codes));
  }
}

}  // namespace boxwood::learn
