#include <algorithm>
#include <utility>

#include "boxwood/base/bitset.hpp"
#include "extract/dimlp/relevance.hpp"
#include "models/leaf_divisors.hpp"

namespace boxwood::dimlp {
namespace {

constexpr std::uint32_t unprobed = UINT32_MAX;

/// Moving a value changes only the trees that test its feature on the row's path, and only from that test down.
class TreeProber final : public Prober {
 public:
  TreeProber(const TreeEnsemble& model, const Table& rows, const std::vector<FeatureCells>& features)
      : model_(model),
        rows_(rows),
        features_(features),
        feature_indices_(rows.columns.size(), unprobed),
        divisors_(compute_leaf_divisors(model)) {
    for (std::uint32_t index = 0; index < features.size(); ++index)
      feature_indices_[features[index].model_feature] = index;
    for (const Tree& tree : model.trees()) {
      std::vector<std::uint32_t>& counts = left_cell_counts_.emplace_back(tree.nodes.size());
      for (std::size_t index = 0; index < counts.size(); ++index) {
        const TreeNode& node = tree.nodes[index];
        if (node.is_leaf() || feature_indices_[node.feature] == unprobed) continue;
        const FeatureCells& cells = features[feature_indices_[node.feature]];
        const auto present = std::span(cells.values).first(cells.present_count());
        counts[index] = static_cast<std::uint32_t>(std::ranges::upper_bound(present, node.threshold) - present.begin());
      }
    }
  }

  void probe(std::size_t begin, std::size_t end, const Visit& visit, const RunContext& context) const override {
    Scratch scratch{.values = std::vector<double>(rows_.columns.size()),
                    .first_splits = std::vector<std::vector<FirstSplit>>(features_.size())};
    for (std::size_t row = begin; row < end; ++row) {
      context.check_cancelled();
      for (std::size_t index = 0; index < scratch.values.size(); ++index)
        scratch.values[index] = rows_.columns[index][row];
      find_first_splits(scratch);
      for (std::size_t feature = 0; feature < features_.size(); ++feature) {
        if (!scratch.first_splits[feature].empty()) visit(row, feature, sweep(feature, scratch));
      }
    }
  }

 private:
  /// The first split on a feature along the row's path through a tree.
  struct FirstSplit {
    std::uint32_t tree;
    std::int32_t node;
  };
  /// The cells [first, end) of the moved value that reach a node.
  struct Branch {
    std::int32_t node;
    std::uint32_t first;
    std::uint32_t end;
  };
  struct Scratch {
    std::vector<double> values;                         ///< the row
    std::vector<std::vector<FirstSplit>> first_splits;  ///< per feature
    std::vector<const double*> leaves;                  ///< per tree
    std::vector<double> baseline_sums;
    std::vector<double> sums;
    std::vector<double> outputs;
    std::vector<double> changes;  ///< per cell and output, from the previous cell; all zero between sweeps
    Bitset changed;               ///< the cells with a nonzero change
    std::vector<Branch> pending;
    std::vector<ClassInterval> intervals;
  };

  void find_first_splits(Scratch& scratch) const {
    for (std::vector<FirstSplit>& first_splits : scratch.first_splits) first_splits.clear();
    scratch.leaves.clear();
    scratch.baseline_sums.assign(divisors_.size(), 0);
    for (std::uint32_t index = 0; index < model_.trees().size(); ++index) {
      const Tree& tree = model_.trees()[index];
      std::int32_t node_index = 0;
      while (!tree.nodes[node_index].is_leaf()) {
        const TreeNode& node = tree.nodes[node_index];
        if (const std::uint32_t feature_index = feature_indices_[node.feature]; feature_index != unprobed) {
          std::vector<FirstSplit>& first_splits = scratch.first_splits[feature_index];
          if (first_splits.empty() || first_splits.back().tree != index) first_splits.push_back({index, node_index});
        }
        node_index = tree.goes_left(node, scratch.values[node.feature]) ? node.left : node.right;
      }
      const double* const leaf = scratch.leaves.emplace_back(tree.get_leaf_values(tree.nodes[node_index]).data());
      for (std::size_t output = 0; output < tree.width; ++output)
        scratch.baseline_sums[tree.first_output + output] += leaf[output];
    }
  }

  /// The leaf that the branch's first cell reaches. Cells that diverge from it are pushed onto `scratch.pending`.
  const TreeNode& descend(std::uint32_t index, const FeatureCells& cells, Branch branch, Scratch& scratch) const {
    const Tree& tree = model_.trees()[index];
    while (!tree.nodes[branch.node].is_leaf()) {
      const TreeNode& node = tree.nodes[branch.node];
      const bool is_probed_feature = std::cmp_equal(node.feature, cells.model_feature);
      const bool left =
          tree.goes_left(node, is_probed_feature ? cells.values[branch.first] : scratch.values[node.feature]);
      if (is_probed_feature && left && branch.end - branch.first > 1) {
        const std::uint32_t boundary = left_cell_counts_[index][branch.node];
        if (boundary < branch.end)
          scratch.pending.push_back({node.right, boundary, std::exchange(branch.end, boundary)});
      }
      branch.node = left ? node.left : node.right;
    }
    return tree.nodes[branch.node];
  }

  void add_changes(const FirstSplit& first_split, const FeatureCells& cells, Scratch& scratch) const {
    // Each level and the missing cell get their own branch; ordered cells share one. The lowest cell is processed
    // first.
    const std::uint32_t ordered_cell_count = cells.nominal ? 0 : cells.present_count();
    for (auto end = static_cast<std::uint32_t>(cells.values.size()); end > ordered_cell_count; --end)
      scratch.pending.push_back({first_split.node, end - 1, end});
    if (ordered_cell_count > 0) scratch.pending.push_back({first_split.node, 0, ordered_cell_count});

    const Tree& tree = model_.trees()[first_split.tree];
    const double* previous = scratch.leaves[first_split.tree];
    while (!scratch.pending.empty()) {
      const Branch branch = scratch.pending.back();
      scratch.pending.pop_back();
      const double* const leaf = tree.get_leaf_values(descend(first_split.tree, cells, branch, scratch)).data();
      if (leaf == previous) continue;
      double* const changes = &scratch.changes[(branch.first * divisors_.size()) + tree.first_output];
      for (std::size_t output = 0; output < tree.width; ++output) changes[output] += leaf[output] - previous[output];
      set_bit(scratch.changed, branch.first);
      previous = leaf;
    }
  }

  std::span<const ClassInterval> sweep(std::size_t feature, Scratch& scratch) const {
    const FeatureCells& cells = features_[feature];
    const std::size_t width = divisors_.size();
    scratch.changes.resize(std::max(scratch.changes.size(), cells.values.size() * width));
    scratch.changed.assign(count_words(cells.values.size()), 0);
    set_bit(scratch.changed, 0);
    for (const FirstSplit& first_split : scratch.first_splits[feature]) add_changes(first_split, cells, scratch);

    const OutputAggregation& combination = model_.aggregation();
    scratch.sums = scratch.baseline_sums;
    scratch.outputs.resize(width);
    scratch.intervals.clear();
    for_each_set_bit(scratch.changed, [&](std::size_t cell) {
      for (std::size_t index = 0; index < width; ++index) {
        scratch.sums[index] += std::exchange(scratch.changes[(cell * width) + index], 0);
        scratch.outputs[index] = combination.base[index] + (scratch.sums[index] / divisors_[index]);
      }
      extend_intervals(scratch.intervals, cell, static_cast<std::size_t>(combination.select_class(scratch.outputs)));
    });
    return scratch.intervals;
  }

  const TreeEnsemble& model_;
  const Table& rows_;
  const std::vector<FeatureCells>& features_;
  std::vector<std::uint32_t> feature_indices_;  ///< per feature of the model, among `features_`
  std::vector<double> divisors_;                ///< per output, from the sum of the leaves to the aggregate
  std::vector<std::vector<std::uint32_t>> left_cell_counts_;  ///< per tree and ordered split, how many cells go left
};

}  // namespace

std::unique_ptr<Prober> make_tree_prober(const TreeEnsemble& model, const Table& rows,
                                         const std::vector<FeatureCells>& features) {
  return std::make_unique<TreeProber>(model, rows, features);
}

}  // namespace boxwood::dimlp
