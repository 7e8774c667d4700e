#include "models/packed_trees.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <numeric>
#include <type_traits>
#include <utility>

#include "base/cpu.hpp"

// Codes are signed on purpose: a missing value is -1, and vector comparisons are signed.
// NOLINTBEGIN(bugprone-signed-bitwise,bugprone-signed-char-misuse)
namespace boxwood {
namespace {

constexpr std::size_t tile_bytes = 256;  ///< a tile of rows fills eight vector registers
constexpr std::size_t cache_line = 64;
constexpr int steps_per_pass = 4;
constexpr std::size_t nodes_touched_per_row = 32;  ///< roughly, counting their neighbours in the cache lines

std::size_t compute_mean_node_count(std::span<const Tree> trees) {
  std::size_t nodes = 0;
  for (const Tree& tree : trees) nodes += tree.nodes.size();
  return 1 + (nodes / (trees.size() + 1));
}

/// Small trees stay in the cache, and so should the codes and sums. A large tree is fetched again for each block, so it
/// needs many rows to amortize that.
std::size_t choose_block_rows(std::size_t bytes_per_row, bool large_trees) {
  const std::size_t max_bytes = (large_trees ? 4096 : 512) * std::size_t{1024};
  const std::size_t preferred_rows = large_trees ? 8192 : 512;
  return std::max(std::min(preferred_rows, max_bytes / bytes_per_row) / tile_bytes, std::size_t{1}) * tile_bytes;
}

/// Sequential prefetching is several times faster than one cache miss per line.
template <class Item>
void prefetch(const std::vector<Item>& items) {
  for (std::size_t index = 0; index < items.size(); index += cache_line / sizeof(Item))
    __builtin_prefetch(&items[index], 0, 2);
}

/// Applies the top nodes to `rows` rows (rounded up to whole tiles), and writes each row's exit node.
template <class Code>
void traverse_top_nodes(const PackedTree& tree, const Code* codes, std::size_t rows, Code* __restrict exit_nodes) {
  constexpr std::size_t tile = tile_bytes / sizeof(Code);
  for (std::size_t first = 0; first < rows; first += tile) {
    std::array<Code, tile> current_nodes{};
    for (const std::uint8_t index : tree.top_nodes) {
      const PackedNode& node = tree.nodes[index];
      const Code* column = codes + node.offset + first;
      const auto node_index = static_cast<Code>(index);
      const auto distance = static_cast<Code>(node.child - index);
      const auto mask = static_cast<Code>(node.mask);
      const auto limit = static_cast<Code>(node.limit);
      for (std::size_t row = 0; row < tile; ++row) {
        const auto right = static_cast<Code>(static_cast<Code>(column[row] & mask) > limit ? -1 : 0);
        const auto moves = static_cast<Code>(current_nodes[row] == node_index ? -1 : 0);
        current_nodes[row] = static_cast<Code>(current_nodes[row] + (moves & (distance - right)));
      }
      asm volatile("");  // or GCC 12 fuses the loops of two nodes, and then fails to vectorise them
    }
    std::ranges::copy(current_nodes, exit_nodes + first);
  }
}

struct TraversalCursor {
  std::uint32_t node;
  std::uint32_t row;
};

/// Advances each cursor to its leaf, which it writes to `leaves[row]`. Each pass advances all cursors a few steps and
/// retains those not yet at a leaf, so no branch depends on a row and the loads of many rows overlap.
template <class Code>
void traverse_to_leaves(const PackedNode* nodes, const Code* codes, TraversalCursor* cursors, TraversalCursor* scratch,
                        std::size_t count, std::uint32_t* __restrict leaves) {
  const auto step = [&](TraversalCursor& cursor) {
    const PackedNode& node = nodes[cursor.node];
    const int code = codes[std::size_t{node.offset} + cursor.row];
    cursor.node = node.child + (static_cast<std::uint32_t>(node.limit - (code & node.mask)) >> 31U);
  };
  for (; count > 0; std::swap(cursors, scratch)) {
    std::size_t active_count = 0;
    const auto advance = [&]<std::size_t size>(std::size_t first, std::array<TraversalCursor, size> group) {
      for (std::size_t index = 0; index < size; ++index) group[index] = cursors[first + index];
      for (int steps = 0; steps < steps_per_pass; ++steps) {
        for (TraversalCursor& cursor : group) step(cursor);
      }
      for (const TraversalCursor& cursor : group) {
        leaves[cursor.row] = cursor.node;
        scratch[active_count] = cursor;
        active_count += nodes[cursor.node].mask != 0 ? 1 : 0;
      }
    };
    constexpr std::size_t group_size = 10;
    std::size_t first = 0;
    for (; first + group_size <= count; first += group_size) advance(first, std::array<TraversalCursor, group_size>{});
    for (; first < count; ++first) advance(first, std::array<TraversalCursor, 1>{});
    count = active_count;
  }
}

}  // namespace

bool are_trees_large(std::span<const Tree> trees) { return compute_mean_node_count(trees) > 512; }

/// The traversal state of one block of rows.
template <class Code, class Sum>
class PackedTrees::Block {
 public:
  Block(const PackedTrees& packed, const Table& table, std::size_t begin, std::size_t end)
      : packed_(packed),
        row_count_(end - begin),
        width_(packed.width_),
        storage_((std::max<std::size_t>(packed.codes_.column_count(), 1) + 1) * packed.stride_ + cache_line),
        sums_(row_count_ * width_),
        active_rows_(make_row_indices(row_count_)) {
    void* start = storage_.data();
    std::size_t space = storage_.size();
    exit_nodes_ = static_cast<Code*>(std::align(cache_line, 1, start, space));
    codes_ = exit_nodes_ + packed.stride_;
    packed.codes_.encode_rows(table, begin, end, codes_, packed.stride_);
    if (packed.combination_.aggregate != Aggregate::sum) return;
    for (std::size_t first = 0; first < sums_.size(); first += width_) {
      for (std::size_t index = 0; index < width_; ++index)
        sums_[first + index] = static_cast<Sum>(packed.combination_.base[index]);
    }
  }

  std::vector<double> compute_sums(bool class_only) && {
    for (std::size_t tree_index = 0; tree_index < packed_.trees_.size() && !active_rows_.empty(); ++tree_index) {
      if (class_only && packed_.early_exit_margin_[tree_index] > 0)
        remove_decided_rows(packed_.early_exit_margin_[tree_index]);
      const PackedTree& tree = packed_.trees_[tree_index];
      dispatch_simd([&] { traverse_top_nodes(tree, codes_, row_count_, exit_nodes_); });
      if (tree.has_only_top_nodes) {
        add_leaves(
            tree_index, row_count_, [](std::size_t index) { return index; },
            reinterpret_cast<const std::make_unsigned_t<Code>*>(exit_nodes_));
      } else {
        traverse_active_rows(tree);
        add_leaves(
            tree_index, active_rows_.size(), [rows = active_rows_.data()](std::size_t index) { return rows[index]; },
            leaves_.data());
      }
    }
    if constexpr (std::is_same_v<Sum, double>) return std::move(sums_);
    return {sums_.begin(), sums_.end()};
  }

 private:
  void traverse_active_rows(const PackedTree& tree) {
    if (active_rows_.size() * nodes_touched_per_row > tree.nodes.size()) {
      prefetch(tree.nodes);
      prefetch(tree.values);
      prefetch(tree.sparse_leaves);
    }
    cursors_.resize(2 * row_count_);
    leaves_.resize(row_count_);
    std::size_t count = 0;
    for (const RowIndex row : active_rows_) {
      const std::uint32_t node = static_cast<std::make_unsigned_t<Code>>(exit_nodes_[row]);
      leaves_[row] = node;
      cursors_[count] = {node, row};
      count += tree.nodes[node].mask != 0 ? 1 : 0;
    }
    traverse_to_leaves(tree.nodes.data(), codes_, cursors_.data(), cursors_.data() + row_count_, count, leaves_.data());
  }

  /// For each of the rows `get_row(0)` to `get_row(count - 1)`, adds the values of the node `leaves[row]`.
  template <class RowAt, class Node>
  void add_leaves(std::size_t tree_index, std::size_t count, const RowAt& get_row, const Node* leaves) {
    const Tree& source = packed_.sources_[tree_index];
    const bool is_median = packed_.combination_.aggregate == Aggregate::weighted_median;
    Sum* __restrict sums = sums_.data() + (is_median ? tree_index : source.first_output);
    const auto add_dense = [&, values = packed_.trees_[tree_index].values.data()](auto tree_width, auto row_width) {
#pragma GCC unroll 4
      for (std::size_t index = 0; index < count; ++index) {
        const std::size_t row = get_row(index);
        for (std::size_t output = 0; output < tree_width; ++output) {
          sums[(row * row_width) + output] += static_cast<Sum>(values[(leaves[row] * tree_width) + output]);
        }
      }
    };
    constexpr std::integral_constant<std::size_t, 1> width_one;
    constexpr std::integral_constant<std::size_t, PackedTree::max_dense_width> width_two;
    if (width_ == 1) return add_dense(width_one, width_one);
    if (source.width == width_one) return add_dense(width_one, width_);
    if (source.width == width_two) return add_dense(width_two, width_);
    dispatch_simd(
        [&, sparse_leaves = packed_.trees_[tree_index].sparse_leaves.data(), width = source.width, row_width = width_] {
          for (std::size_t index = 0; index < count; ++index) {
            const std::size_t row = get_row(index);
            const SparseLeaf& leaf = sparse_leaves[leaves[row]];
            Sum* __restrict outputs = sums + (row * row_width);
            if (leaf.slot == SparseLeaf::single_output) {
              outputs[leaf.output] += static_cast<Sum>(leaf.value);
              continue;
            }
            const double* values = source.leaf_values.data() + (static_cast<std::size_t>(leaf.slot) * width);
            for (std::size_t output = 0; output < width; ++output) outputs[output] += static_cast<Sum>(values[output]);
          }
        });
  }

  void remove_decided_rows(double early_exit_margin) {
    std::size_t active_count = 0;
    for (const RowIndex row : active_rows_) {
      Sum first = std::numeric_limits<Sum>::lowest();
      Sum second = first;
      for (const Sum sum : std::span(sums_).subspan(row * width_, width_)) {
        second = std::max(second, std::min(first, sum));
        first = std::max(first, sum);
      }
      active_rows_[active_count] = row;
      active_count += first - second > early_exit_margin ? 0 : 1;
    }
    active_rows_.resize(active_count);
  }

  const PackedTrees& packed_;
  std::size_t row_count_;
  std::size_t width_;
  std::vector<Code> storage_;
  Code* exit_nodes_;
  Code* codes_;
  std::vector<Sum> sums_;
  RowIndices active_rows_;  ///< the rows whose class can still change
  std::vector<TraversalCursor> cursors_;
  std::vector<std::uint32_t> leaves_;
};

PackedTrees::PackedTrees(std::span<const Tree> trees, const OutputAggregation& combination, SplitCodes codes,
                         const RunContext& context)
    : sources_(trees),
      combination_(combination),
      codes_(std::move(codes)),
      width_(combination.aggregate == Aggregate::weighted_median ? trees.size() : combination.base.size()),
      trees_(trees.size()),
      early_exit_margin_(trees.size()) {
  block_rows_ = choose_block_rows((codes_.column_count() * (codes_.is_wide() ? 2 : 1)) + (width_ * sizeof(double)),
                                  are_trees_large(trees));
  stride_ = block_rows_ + cache_line;  // so that columns do not compete for the same sets of the cache
  constexpr std::size_t nodes_per_task = 20'000;
  context.parallel_blocks(trees.size(), 1 + (nodes_per_task / compute_mean_node_count(trees)),
                          [&](std::size_t begin, std::size_t end) {
                            for (std::size_t index = begin; index < end; ++index)
                              trees_[index] = PackedTree(trees[index], index, codes_, stride_);
                          });
  codes_.release_predicates();
  plan_early_exits();
}

void PackedTrees::plan_early_exits() {
  const auto is_zero = [](double value) { return value == 0; };
  const auto is_full = [&](const Tree& tree) { return tree.width == width_; };
  if (combination_.aggregate != Aggregate::mean || width_ < 2 || !std::ranges::all_of(combination_.base, is_zero) ||
      !std::ranges::all_of(sources_, is_full) || std::ranges::all_of(trees_, &PackedTree::has_only_top_nodes)) {
    return;
  }
  double total_margin_change = 0;
  double total_magnitude = 0;
  for (const PackedTree& tree : trees_) {
    total_margin_change += tree.max_margin_change;
    total_magnitude += tree.max_magnitude;
  }
  // Well above what all additions, and the division that follows them, can lose to rounding.
  const double slack = total_magnitude * static_cast<double>(trees_.size() + 2) * 0x1p-48;
  const std::size_t interval = std::max(trees_.size() / 16, 2 + (width_ / 3));
  double applied_margin_change = 0;
  std::size_t next_check = 0;
  for (std::size_t index = 0; index < trees_.size(); applied_margin_change += trees_[index++].max_margin_change) {
    const double margin = total_margin_change - applied_margin_change + slack;
    if (index < next_check || applied_margin_change <= 1.1 * margin) continue;
    early_exit_margin_[index] = margin;
    next_check = index + interval;
  }
}

std::vector<double> PackedTrees::compute_sums(const Table& table, std::size_t begin, std::size_t end,
                                              bool class_only) const {
  const auto run_block = [&]<class Code>(Code /*type*/) {
    if (combination_.single_precision) return Block<Code, float>(*this, table, begin, end).compute_sums(class_only);
    return Block<Code, double>(*this, table, begin, end).compute_sums(class_only);
  };
  return codes_.is_wide() ? run_block(std::int16_t{}) : run_block(std::int8_t{});
}

}  // namespace boxwood
// NOLINTEND(bugprone-signed-bitwise,bugprone-signed-char-misuse)
