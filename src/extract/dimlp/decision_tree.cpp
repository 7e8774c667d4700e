#include "extract/dimlp/decision_tree.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "base/text.hpp"

namespace boxwood::dimlp {
namespace {

using LabelCounts = std::vector<std::size_t>;

/// The maximum number of correct rows when the two sides predict different classes. `totals` counts both sides.
std::size_t count_correct_for_best_pair(const LabelCounts& left, const LabelCounts& totals) {
  std::size_t max_left = 0;
  std::size_t max_right = 0;
  std::size_t best = 0;
  for (std::size_t label = 0; label < totals.size(); ++label) {
    const std::size_t right = totals[label] - left[label];
    if (label > 0) best = std::max({best, left[label] + max_right, right + max_left});
    max_left = std::max(max_left, left[label]);
    max_right = std::max(max_right, right);
  }
  return best;
}

class SplitSelector {
 public:
  SplitSelector(const Grid& grid, const RelevantHyperplanes& relevant, const Labels& labels)
      : grid_(grid),
        relevant_(relevant),
        labels_(labels),
        votes_(grid.hyperplane_count()),
        ranges_(grid.axes().size()) {}

  /// A hyperplane with some of these rows on each side.
  std::uint32_t select_hyperplane(std::span<const RowIndex> rows) {
    ++node_;
    const std::optional<std::uint32_t> most_relevant = find_most_relevant(rows);
    return most_relevant ? *most_relevant : find_most_accurate(rows);
  }

 private:
  /// The hyperplanes [first, end) of an axis separate the rows of a node.
  struct HyperplaneRange {
    std::size_t node = 0;
    std::uint32_t first = 0;
    std::uint32_t end = 0;
  };

  const HyperplaneRange& get_range(std::uint32_t axis_index, std::span<const RowIndex> rows) {
    HyperplaneRange& range = ranges_[axis_index];
    if (range.node == node_) return range;
    const Axis& axis = grid_.axes()[axis_index];
    std::uint32_t lowest = UINT32_MAX;
    std::uint32_t highest = 0;
    for (const RowIndex row : rows) {
      lowest = std::min(lowest, axis.get_row_bin(row));
      highest = std::max(highest, axis.get_row_bin(row));
    }
    return range = {node_, axis.first_hyperplane + lowest, axis.first_hyperplane + highest};
  }

  std::optional<std::uint32_t> find_most_relevant(std::span<const RowIndex> rows) {
    std::vector<std::pair<std::int64_t, std::uint32_t>> ranking;
    for (const RowIndex row : rows) {
      for (const std::uint32_t hyperplane : relevant_[row]) {
        if (votes_[hyperplane]++ == 0) ranking.emplace_back(0, hyperplane);
      }
    }
    for (auto& [rank, hyperplane] : ranking) rank = -std::exchange(votes_[hyperplane], 0);
    std::ranges::sort(ranking);
    for (const auto& [rank, hyperplane] : ranking) {
      const HyperplaneRange& range = get_range(grid_.get_axis_index(hyperplane), rows);
      if (range.first <= hyperplane && hyperplane < range.end) return hyperplane;
    }
    return std::nullopt;
  }

  std::uint32_t find_most_accurate(std::span<const RowIndex> rows) {
    LabelCounts totals(labels_.class_count);
    for (const RowIndex row : rows) ++totals[labels_.by_row[row]];
    LabelCounts left;
    std::vector<std::pair<std::uint32_t, std::uint32_t>> sorted;
    std::optional<std::uint32_t> best;
    std::size_t max_correct = 0;
    for (std::uint32_t index = 0; index < grid_.axes().size(); ++index) {
      if (const HyperplaneRange& range = get_range(index, rows); range.first == range.end) continue;
      const Axis& axis = grid_.axes()[index];
      sorted.clear();
      for (const RowIndex row : rows) sorted.emplace_back(axis.get_row_bin(row), labels_.by_row[row]);
      std::ranges::sort(sorted);
      left.assign(totals.size(), 0);
      for (std::size_t position = 1; position < sorted.size(); ++position) {
        ++left[sorted[position - 1].second];
        if (sorted[position - 1].first == sorted[position].first) continue;
        if (const std::size_t correct_count = count_correct_for_best_pair(left, totals); correct_count > max_correct) {
          max_correct = correct_count;
          best = axis.first_hyperplane + ((sorted[position - 1].first + sorted[position].first) / 2);
        }
      }
    }
    if (!best)
      throw std::logic_error("the model predicts different classes for rows that none of its hyperplanes separates");
    return *best;
  }

  const Grid& grid_;
  const RelevantHyperplanes& relevant_;
  const Labels& labels_;
  std::vector<std::int64_t> votes_;      ///< per hyperplane; all zero between nodes
  std::vector<HyperplaneRange> ranges_;  ///< per axis, found when first needed at a node
  std::size_t node_ = 0;
};

/// A later bound on the same axis and side is the tighter one, and replaces the earlier.
std::vector<Antecedent> add_antecedent(std::vector<Antecedent> path, Antecedent added, const Grid& grid) {
  const auto looser = std::ranges::find_if(path, [&](const Antecedent& earlier) {
    return earlier.above == added.above &&
           grid.get_axis_index(earlier.hyperplane) == grid.get_axis_index(added.hyperplane);
  });
  (looser == path.end() ? path.emplace_back() : *looser) = added;
  return path;
}

}  // namespace

BoxSet grow_tree(const Grid& grid, const RelevantHyperplanes& relevant, const Labels& labels,
                 const RunContext& context) {
  struct Node {
    std::span<RowIndex> rows;
    std::vector<Antecedent> path;
  };
  BoxSet result{.order = make_row_indices(labels.by_row.size())};
  SplitSelector selector(grid, relevant, labels);
  std::vector<Node> pending{{result.order, {}}};
  while (!pending.empty()) {
    Node node = std::move(pending.back());
    pending.pop_back();
    const std::uint32_t label = labels.by_row[node.rows.front()];
    if (std::ranges::all_of(node.rows, [&](RowIndex row) { return labels.by_row[row] == label; })) {
      result.boxes.push_back({std::move(node.path), label});
      continue;
    }
    context.check_cancelled();
    if (result.boxes.size() % 64 == 0)
      context.report_progress("growing a tree: " + format_count(result.boxes.size(), "path") + " so far");
    const std::uint32_t hyperplane = selector.select_hyperplane(node.rows);
    const Axis& axis = grid.get_axis(hyperplane);
    const auto is_below = [&](RowIndex row) { return axis.first_hyperplane + axis.get_row_bin(row) <= hyperplane; };
    const std::size_t above = std::ranges::stable_partition(node.rows, is_below).size();
    pending.push_back({node.rows.last(above), add_antecedent(node.path, {hyperplane, true}, grid)});
    pending.push_back(
        {node.rows.first(node.rows.size() - above), add_antecedent(std::move(node.path), {hyperplane, false}, grid)});
  }
  return result;
}

}  // namespace boxwood::dimlp
