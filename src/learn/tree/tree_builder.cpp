#include "learn/tree/tree_builder.hpp"

#include <algorithm>
#include <atomic>
#include <limits>
#include <numeric>
#include <utility>

#include "base/text.hpp"

namespace boxwood::learn {
namespace {

/// Rows times features, below which handing work to another thread takes longer than doing it.
constexpr std::size_t min_parallel_work = 16'384;
/// With fewer rows per bin, subtracting histograms is no faster than filling them.
constexpr std::size_t min_rows_per_cached_bin = 8;
/// A tree that is pruned makes no split that gains nothing, as in rpart. Smaller gains are rounding errors.
constexpr double min_nonzero_gain = 1e-20;

/// Whether the weights are integers small enough for rounding to restore their exact sums.
bool are_small_integers(std::span<const double> weights) {
  double total = 0;
  for (const double weight : weights) {
    if (!(weight < 1e9) || weight != static_cast<std::int32_t>(weight)) return false;
    total += weight;
  }
  return total * static_cast<double>(weights.size()) < 1e15;
}

/// Moves the rows that go left to the front, keeping their order so that later reads of a column run forwards.
template <class GoesLeft>
std::size_t partition_rows_stably(std::span<RowIndex> rows, RowIndex* scratch, const GoesLeft& goes_left) {
  std::size_t left = 0;
  std::size_t right = 0;
  for (const RowIndex row : rows) {
    const auto side = static_cast<std::size_t>(goes_left(row));
    rows[left] = scratch[right] = row;
    left += side;
    right += 1 - side;
  }
  std::copy_n(scratch, right, rows.subspan(left).begin());
  return left;
}

}  // namespace

TreeBuilder::TreeBuilder(const BinnedTable& table, const TreeLimits& limits, const RunContext& context)
    : table_(table),
      limits_(limits),
      context_(context),
      searches_(std::min(context.threads(), table.size()), SplitSearch(table, limits)),
      features_(table.size()),
      splits_(get_features_per_split(limits, table.size())),
      bin_count_(table.back().bin_offset + table.back().bin_count()) {}

Tree TreeBuilder::grow(const TreeTarget& target, Random& random, const std::string& stage) {
  context_.report_progress(stage);
  target_ = target;
  rows_.resize(target.weights.size());
  std::size_t count = 0;
  for (std::size_t row = 0; row < rows_.size(); ++row) {
    rows_[count] = static_cast<RowIndex>(row);
    count += static_cast<std::size_t>(target.weights[row] > 0);
  }
  right_rows_.resize(count);
  caches_histograms_ = target.class_count <= 2 && splits_.size() == table_.size() && are_small_integers(target.weights);
  std::iota(features_.begin(), features_.end(), 0);
  tree_ = {.nodes = {TreeNode{}}, .width = std::max<std::size_t>(target.class_count, 1)};
  leaf_rows_.clear();
  if (limits_.complexity) pruner_.emplace(target, std::span(rows_).first(count), *limits_.complexity);

  expand_node({.node = 0, .depth = 0, .rows = std::span(rows_).first(count)}, random);
  for (std::size_t leaves = 1; !pending_nodes_.empty() && leaves < limits_.max_leaves; ++leaves) {
    if (leaves % 256 == 0) {
      context_.check_cancelled();
      context_.report_progress(stage + ": " + format_count(leaves) + " leaves so far");
    }
    if (limits_.max_leaves != TreeLimits::unlimited) std::pop_heap(pending_nodes_.begin(), pending_nodes_.end());
    PendingNode pending = std::move(pending_nodes_.back());
    pending_nodes_.pop_back();
    make_split(pending, random);
  }
  for (const PendingNode& pending : pending_nodes_) {
    node_.summarise(pending.rows, target_);
    make_leaf(pending.node, pending.rows);
  }
  pending_nodes_.clear();
  if (pruner_) prune(*pruner_);
  tree_.nodes.shrink_to_fit();
  tree_.leaf_values.shrink_to_fit();
  return std::move(tree_);
}

bool TreeBuilder::may_split(const PendingNode& pending) const {
  return pending.depth < limits_.max_depth && pending.rows.size() >= limits_.min_split &&
         pending.rows.size() / 2 >= limits_.min_leaf && (!pruner_ || pruner_->could_keep_split(pending.node));
}

bool TreeBuilder::should_cache_histograms(const PendingNode& pending) const {
  return caches_histograms_ && pending.rows.size() * table_.size() >= min_rows_per_cached_bin * bin_count_;
}

void TreeBuilder::expand_node(PendingNode pending, Random& random) {
  node_.summarise(pending.rows, target_);
  const Split* split = nullptr;
  if (!node_.is_pure() && may_split(pending)) {
    if (should_cache_histograms(pending) && pending.depth + 1 < limits_.max_depth)
      pending.histograms = {bin_count_, node_};
    split = find_split(pending.histograms, random);
  }
  enqueue_or_make_leaf(std::move(pending), split);
}

void TreeBuilder::expand_children(PendingNode& parent, std::size_t left_rows, Random& random) {
  PendingNode left{.node = tree_.nodes.size(), .depth = parent.depth + 1, .rows = parent.rows.first(left_rows)};
  PendingNode right{.node = left.node + 1, .depth = left.depth, .rows = parent.rows.subspan(left_rows)};
  tree_.nodes.resize(right.node + 1);
  if (pruner_) {
    pruner_->add_child(parent.node, left.rows);
    pruner_->add_child(parent.node, right.rows);
  }
  const bool left_is_larger = left.rows.size() > right.rows.size();
  PendingNode& larger = left_is_larger ? left : right;
  PendingNode& smaller = left_is_larger ? right : left;
  if (parent.histograms.empty() || !may_split(larger) || !should_cache_histograms(larger)) {
    expand_node(std::move(left), random);
    expand_node(std::move(right), random);
    return;
  }

  node_.summarise(smaller.rows, target_);
  HistogramCache smaller_histograms(bin_count_, node_);
  const Split* split = find_split(smaller_histograms, random);
  if (should_cache_histograms(smaller)) smaller.histograms = smaller_histograms;
  if (node_.is_pure() || !may_split(smaller)) split = nullptr;
  enqueue_or_make_leaf(std::move(smaller), split);

  node_.summarise(larger.rows, target_);
  split = nullptr;
  if (!node_.is_pure()) {
    larger.histograms = std::move(parent.histograms);
    larger.histograms.subtract(smaller_histograms, node_);
    split = find_split(larger.histograms, random);
  }
  enqueue_or_make_leaf(std::move(larger), split);
}

void TreeBuilder::enqueue_or_make_leaf(PendingNode pending, const Split* split) {
  if (split == nullptr || (pruner_ && split->gain < min_nonzero_gain)) {
    make_leaf(pending.node, pending.rows);
    return;
  }
  pending.split = *split;
  pending.gain = split->gain > 0 ? split->gain * node_.gain_scale() : 0;
  pending_nodes_.push_back(std::move(pending));
  if (limits_.max_leaves != TreeLimits::unlimited) std::push_heap(pending_nodes_.begin(), pending_nodes_.end());
}

void TreeBuilder::make_leaf(std::size_t node, std::span<RowIndex> rows) {
  tree_.nodes[node].slot = static_cast<std::int32_t>(leaf_rows_.size());
  leaf_rows_.push_back(rows);
  node_.append_leaf_value(tree_.leaf_values);
}

void TreeBuilder::make_split(PendingNode& pending, Random& random) {
  const Split& split = pending.split;
  const BinnedFeature& feature = table_[split.feature];
  TreeNode& node = tree_.nodes[pending.node];
  node.feature = static_cast<std::int32_t>(split.feature);
  node.left = static_cast<std::int32_t>(tree_.nodes.size());
  node.right = node.left + 1;
  node.missing_left = split.missing_left;
  if (feature.nominal) {
    node.slot = static_cast<std::int32_t>(tree_.left_levels.size());
    std::vector<std::uint32_t>& levels = tree_.left_levels.emplace_back();
    levels.reserve(split.left_bins.size());
    for (const Bin bin : split.left_bins) std::ranges::copy(feature.get_levels(bin), std::back_inserter(levels));
    std::ranges::sort(levels);
  } else if (split.first_right == feature.missing_bin) {
    node.threshold = std::numeric_limits<double>::infinity();
  } else {
    node.threshold =
        find_round_midpoint(feature.highest[split.last_left], feature.lowest[split.first_right], feature.kind);
  }
  expand_children(pending, partition(pending.rows, split), random);
}

void TreeBuilder::prune(const CostComplexityPruner& pruner) {
  const std::vector<bool> kept = pruner.find_kept_splits(tree_);
  Tree grown = std::exchange(tree_, {.width = tree_.width});
  leaf_rows_.clear();
  std::vector<std::int32_t> sources{0};
  for (std::size_t index = 0; index < sources.size(); ++index) {
    const auto source = static_cast<std::size_t>(sources[index]);
    TreeNode& node = tree_.nodes.emplace_back();
    if (!kept[source]) {
      node_.summarise(pruner.get_rows(source), target_);
      make_leaf(index, pruner.get_rows(source));
      continue;
    }
    node = grown.nodes[source];
    sources.insert(sources.end(), {node.left, node.right});
    node.right = static_cast<std::int32_t>(sources.size() - 1);
    node.left = node.right - 1;
    if (node.slot == TreeNode::none) continue;
    tree_.left_levels.push_back(std::move(grown.left_levels[static_cast<std::size_t>(node.slot)]));
    node.slot = static_cast<std::int32_t>(tree_.left_levels.size() - 1);
  }
}

const Split* TreeBuilder::find_split(HistogramCache& histograms, Random& random) {
  node_.prepare();
  const Split* best = nullptr;
  // Even when all features are candidates, they are shuffled so that ties favour none.
  const bool shuffles = !limits_.prefers_first_feature || splits_.size() < features_.size();
  std::span<Split> splits = splits_;
  for (std::size_t sampled_count = 0; best == nullptr && sampled_count < features_.size(); splits = splits.first(1)) {
    for (Split& split : splits) {
      if (shuffles)
        std::swap(features_[sampled_count],
                  features_[sampled_count + random.next_index(features_.size() - sampled_count)]);
      split.feature = features_[sampled_count++];
    }
    search(histograms, splits);
    for (const Split& split : splits) {
      if (split.exists() && (best == nullptr || split.gain > get_gain_threshold(best->gain))) best = &split;
    }
  }
  return best;
}

void TreeBuilder::search(HistogramCache& histograms, std::span<Split> splits) {
  const bool is_large = node_.rows().size() * splits.size() >= min_parallel_work;
  std::vector<bool> filled;
  if (!histograms.empty() && !histograms.is_derived() && node_.rows().size() >= BinaryFeatureBundles::min_rows) {
    if (!binary_bundles_) binary_bundles_.emplace(table_);
    binary_bundles_->fill_histograms(node_, histograms, context_);
    filled = binary_bundles_->is_bundled();
  }
  std::atomic<std::size_t> next = 0;
  const auto search_from = [&](std::size_t first, SplitSearch& searcher) {
    searcher.search(node_, histograms, filled,
                    splits.subspan(first, std::min(SplitSearch::batch, splits.size() - first)));
  };
  if (!is_large) {
    for (std::size_t first = 0; first < splits.size(); first += SplitSearch::batch) search_from(first, searches_[0]);
    return;
  }
  context_.parallel_for(searches_.size(), [&](std::size_t worker) {
    for (std::size_t first = 0; (first = next.fetch_add(SplitSearch::batch)) < splits.size();) {
      context_.check_cancelled();
      search_from(first, searches_[worker]);
    }
  });
}

std::size_t TreeBuilder::partition(std::span<RowIndex> rows, const Split& split) {
  const BinnedFeature& feature = table_[split.feature];
  const Bin* bins = feature.bins.data();
  if (!feature.nominal) {
    const Bin last = split.last_left;
    const Bin extra_left_bin = split.missing_left ? feature.missing_bin : last;
    return partition_rows_stably(rows, right_rows_.data(),
                                 [=](RowIndex row) { return (bins[row] <= last) | (bins[row] == extra_left_bin); });
  }
  if (bin_goes_left_.size() < feature.bin_count()) bin_goes_left_.resize(feature.bin_count());
  std::uint8_t* goes_left = bin_goes_left_.data();
  const auto set_left_bins = [&](bool left) {
    for (const Bin bin : split.left_bins) goes_left[bin] = static_cast<std::uint8_t>(left);
    goes_left[feature.missing_bin] = static_cast<std::uint8_t>(left && split.missing_left);
  };
  set_left_bins(true);
  const std::size_t left =
      partition_rows_stably(rows, right_rows_.data(), [=](RowIndex row) { return goes_left[bins[row]]; });
  set_left_bins(false);
  return left;
}

}  // namespace boxwood::learn
