#include <algorithm>
#include <array>
#include <cmath>

#include "base/cpu.hpp"
#include "base/random.hpp"
#include "base/text.hpp"
#include "boxwood/data/folds.hpp"
#include "importance/measures.hpp"

namespace boxwood::rank {
namespace {

constexpr std::size_t max_relief_rows = 1000;
constexpr std::size_t neighbour_count = 5;
/// This many rows are compared with each block of candidate neighbours while the block is in the cache.
constexpr std::size_t rows_per_task = 16;
constexpr std::size_t candidate_block_size = 512;

/// Numeric values are scaled to [0, 1] and levels are integers >= 0, so this is at least 1 away from both.
constexpr double missing_coordinate = -1;
double compute_difference(double lhs, double rhs) { return std::min(std::abs(lhs - rhs), 1.0); }

/// The nearest rows of one class so far, nearest first.
struct NearestNeighbours {
  std::array<std::size_t, neighbour_count> rows{};
  std::array<double, neighbour_count> distances{};
  std::size_t count = 0;

  [[nodiscard]] double get_distance_bound() const { return count < neighbour_count ? infinity : distances.back(); }

  void insert(std::size_t row, double distance) {
    count = std::min(count + 1, neighbour_count);
    std::size_t index = count - 1;
    for (; index > 0 && distances[index - 1] > distance; --index) {
      rows[index] = rows[index - 1];
      distances[index] = distances[index - 1];
    }
    rows[index] = row;
    distances[index] = distance;
  }
};

/// The rows grouped by class and shuffled within each class, so that input order does not break distance ties.
class ReliefSpace {
 public:
  ReliefSpace(const Table& table, const EncodedLabels& labels, Random& random) : counts_(labels.counts) {
    RowIndices order = make_row_indices(table.row_count);
    random.shuffle(order);
    std::ranges::stable_sort(order, {}, [&](RowIndex row) { return labels.by_row[row]; });
    labels_ = gather(labels.by_row, order);
    for (std::size_t feature = 0; feature < table.columns.size(); ++feature) {
      std::vector<double> values = gather(table.columns[feature], order);
      if (!table.features[feature].is_nominal()) values = scale_to_unit_range(values);
      std::ranges::replace_if(values, [](double value) { return std::isnan(value); }, missing_coordinate);
      columns_.push_back(std::move(values));
    }
  }

  /// Per feature, the sum over `rows` of the distance to the nearest misses minus the distance to the nearest hits.
  [[nodiscard]] std::vector<double> compute_margins(std::span<const RowIndex> rows, const RunContext& context) const {
    std::vector<double> sums(columns_.size());
    std::size_t begin = 0;
    for (std::size_t label = 0; label < counts_.size(); ++label) {
      const std::size_t end = begin + static_cast<std::size_t>(counts_[label]);
      std::array<NearestNeighbours, rows_per_task> nearest{};
      for (std::size_t first = begin; first < end; first += candidate_block_size) {
        context.check_cancelled();
        for (std::size_t index = 0; index < rows.size(); ++index)
          search_block(rows[index], first, std::min(candidate_block_size, end - first), nearest[index]);
      }
      for (std::size_t index = 0; index < rows.size(); ++index)
        add_differences(rows[index], label, nearest[index], sums);
      begin = end;
    }
    return sums;
  }

 private:
  void search_block(std::size_t row, std::size_t first, std::size_t count, NearestNeighbours& nearest) const {
    std::array<double, candidate_block_size> distances{};
    dispatch_simd([&] {
      for (const std::vector<double>& column : columns_) {
        const double row_value = column[row];
        const double* candidate_values = &column[first];
        // Squaring before clamping gives the same value in a form that the compiler vectorises.
        for (std::size_t index = 0; index < count; ++index) {
          const double squared_difference =
              (row_value - candidate_values[index]) * (row_value - candidate_values[index]);
          distances[index] += squared_difference < 1 ? squared_difference : 1;
        }
      }
    });
    for (std::size_t index = 0; index < count; ++index) {
      if (distances[index] < nearest.get_distance_bound() && first + index != row)
        nearest.insert(first + index, distances[index]);
    }
  }

  void add_differences(std::size_t row, std::size_t label, const NearestNeighbours& nearest,
                       std::vector<double>& sums) const {
    const double other_class_rows = static_cast<double>(labels_.size()) - counts_[labels_[row]];
    const double weight = label == labels_[row] ? -1 : counts_[label] / other_class_rows;
    for (const std::size_t neighbour : std::span(nearest.rows).first(nearest.count)) {
      for (std::size_t feature = 0; feature < sums.size(); ++feature) {
        sums[feature] += weight / static_cast<double>(nearest.count) *
                         compute_difference(columns_[feature][row], columns_[feature][neighbour]);
      }
    }
  }

  const ClassCounts& counts_;
  std::vector<std::uint32_t> labels_;
  std::vector<std::vector<double>> columns_;
};

}  // namespace

void measure_relief(const Table& table, const EncodedLabels& labels, std::uint64_t seed, const RunContext& context,
                    std::span<FeatureImportance> features) {
  Random random(seed);
  const ReliefSpace space(table, labels, random);
  const RowIndices rows = sample_rows(table.row_count, max_relief_rows, random.next());
  std::vector<std::vector<double>> margins((rows.size() + rows_per_task - 1) / rows_per_task);
  context.parallel_blocks(rows.size(), rows_per_task, [&](std::size_t begin, std::size_t end) {
    context.report_progress("finding neighbours: " + format_count(begin) + " of " + format_count(rows.size(), "row"));
    margins[begin / rows_per_task] = space.compute_margins(std::span(rows).subspan(begin, end - begin), context);
  });
  for (const std::vector<double>& sums : margins) {
    for (std::size_t feature = 0; feature < sums.size(); ++feature)
      features[feature][Importance::relief] += sums[feature] / static_cast<double>(rows.size());
  }
}

}  // namespace boxwood::rank
