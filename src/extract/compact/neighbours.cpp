#include "extract/compact/neighbours.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <utility>

#include "base/binary_search.hpp"
#include "base/cpu.hpp"
#include "base/random.hpp"
#include "boxwood/data/folds.hpp"

namespace boxwood::compact {
namespace {

/// Ranks run from 0 to 255, so two different levels are as far apart as the ends of an ordered feature.
constexpr std::int32_t level_mismatch = 255 * 255;
constexpr std::size_t max_features = 2000;  // keeps a distance within 32 bits

/// Rows as bytes, row-major: the ranks of the ordered features, then the codes of the nominal ones.
struct QuantizedRows {
  std::size_t ordered_count = 0;
  std::size_t width = 0;
  std::vector<std::uint8_t> cells;

  [[nodiscard]] const std::uint8_t* get_row(std::size_t row) const { return cells.data() + (row * width); }

  [[nodiscard]] std::int32_t compute_distance(std::size_t from, std::size_t to) const {
    const std::uint8_t* lhs = get_row(from);
    const std::uint8_t* rhs = get_row(to);
    std::int32_t total = 0;
    for (std::size_t cell = 0; cell < ordered_count; ++cell) total += (lhs[cell] - rhs[cell]) * (lhs[cell] - rhs[cell]);
    for (std::size_t cell = ordered_count; cell < width; ++cell) total += lhs[cell] != rhs[cell] ? level_mismatch : 0;
    return total;
  }
};

/// Distinct values of a column, and the mean rank of each among the values at `rows`.
struct RankScale {
  std::vector<double> edges;
  std::vector<std::uint8_t> ranks;

  RankScale() = default;
  RankScale(const Column& column, const RowIndices& rows) {
    std::vector<double> values = gather(column, rows);
    std::erase_if(values, [](double value) { return std::isnan(value); });
    std::ranges::sort(values);
    for (std::size_t begin = 0, end = 0; begin < values.size(); begin = end) {
      while (end < values.size() && values[end] == values[begin]) ++end;
      const auto rank = static_cast<std::uint8_t>(128 * (begin + end) / (values.size() + 1));
      if (!ranks.empty() && ranks.back() == rank) continue;
      edges.push_back(values[begin]);
      ranks.push_back(rank);
    }
    ranks.push_back(255);
  }

  [[nodiscard]] std::uint8_t get_rank(double value) const {
    return std::isnan(value) ? 128 : ranks[branchless_lower_bound(edges, value)];
  }
};

QuantizedRows quantize_rows(const Table& table, const std::vector<bool>& used, std::uint64_t seed,
                            const RunContext& context) {
  std::vector<std::size_t> features;
  for (std::size_t feature = 0; feature < used.size() && features.size() < max_features; ++feature) {
    if (used[feature]) features.push_back(feature);
  }
  const auto nominal =
      std::ranges::stable_partition(features, [&](std::size_t index) { return !table.features[index].is_nominal(); });
  QuantizedRows points{.ordered_count = features.size() - nominal.size(), .width = features.size()};
  points.cells.resize(table.row_count * points.width);

  const RowIndices sampled = sample_rows(table.row_count, 4096, seed);
  std::vector<RankScale> scales(points.ordered_count);
  context.parallel_for(scales.size(),
                       [&](std::size_t index) { scales[index] = RankScale(table.columns[features[index]], sampled); });
  context.parallel_blocks(table.row_count, 1024, [&](std::size_t begin, std::size_t end) {
    for (std::size_t index = 0; index < features.size(); ++index) {
      const Column& column = table.columns[features[index]];
      for (std::size_t row = begin; row < end; ++row) {
        const double value = column[row];
        const auto encode_level = [&] {
          return static_cast<std::uint8_t>(std::isnan(value) ? 255 : static_cast<std::size_t>(value) % 255);
        };
        points.cells[(row * points.width) + index] =
            index < points.ordered_count ? scales[index].get_rank(value) : encode_level();
      }
    }
  });
  return points;
}

/// Puts the rows nearer to one end of the group before those nearer to the other end.
void bisect_rows(const QuantizedRows& points, std::span<RowIndex> rows, Random random) {
  const auto find_distant_row = [&](RowIndex from) {
    std::pair<std::int32_t, RowIndex> farthest{-1, from};
    for (int trial = 0; trial < 12; ++trial) {
      const RowIndex row = rows[random.next_index(rows.size())];
      farthest = std::max(farthest, {points.compute_distance(from, row), row});
    }
    return farthest.second;
  };
  const RowIndex first_pole = find_distant_row(rows[random.next_index(rows.size())]);
  const RowIndex second_pole = find_distant_row(first_pole);
  using Keyed = std::pair<std::int32_t, RowIndex>;
  std::vector<Keyed> keyed(rows.size());
  dispatch_simd([&] {
    for (std::size_t index = 0; index < rows.size(); ++index) {
      keyed[index] = {
          points.compute_distance(rows[index], first_pole) - points.compute_distance(rows[index], second_pole),
          rows[index]};
    }
  });
  // The order that `nth_element` leaves differs between libraries, so it only finds the median.
  std::vector<Keyed> scratch = keyed;
  std::ranges::nth_element(scratch, scratch.begin() + (std::ssize(scratch) / 2));
  const Keyed median = scratch[scratch.size() / 2];
  std::size_t low = 0;
  std::size_t high = rows.size() / 2;
  for (const Keyed& entry : keyed) rows[entry < median ? low++ : high++] = entry.second;
}

/// The `count`th smallest value. Bisection with a vectorised count is quicker than selection on so few values.
std::int32_t find_order_statistic(std::span<const std::int32_t> values, std::size_t count) {
  std::int32_t low = INT32_MAX;
  std::int32_t high = 0;
  for (const std::int32_t value : values) {
    low = std::min(low, value);
    high = std::max(high, value == INT32_MAX ? 0 : value);
  }
  while (low < high) {
    const std::int32_t middle = low + ((high - low) / 2);
    std::uint32_t within_count = 0;
    std::int32_t below = 0;
    std::int32_t above = INT32_MAX;
    for (const std::int32_t value : values) {
      const std::int32_t is_within = value <= middle ? 1 : 0;
      within_count += static_cast<std::uint32_t>(is_within);
      below = std::max(below, value * is_within);
      above = std::min(above, std::max(value, INT32_MAX * is_within));
    }
    if (within_count == count) return below;
    if (within_count < count) low = above;
    if (within_count > count) high = below;
  }
  return low;
}

/// The distance from row `query` to each row of a group, whose cells are in `columns`, column by column.
void compute_distances(const QuantizedRows& points, const std::uint8_t* columns, std::size_t query,
                       std::span<std::uint8_t> mismatch_counts, std::int32_t* __restrict distances) {
  const std::size_t size = mismatch_counts.size();
  std::fill_n(distances, size, 0);
  for (std::size_t cell = 0; cell < points.ordered_count; ++cell) {
    const std::uint8_t* __restrict column = &columns[cell * size];
    const std::uint8_t value = column[query];
    for (std::size_t row = 0; row < size; ++row)
      distances[row] += static_cast<std::uint16_t>((column[row] - value) * (column[row] - value));
  }
  // Mismatches are counted in bytes, which fit four times as many rows into a vector.
  std::uint8_t* __restrict counts = mismatch_counts.data();
  for (std::size_t first = points.ordered_count; first < points.width; first += UINT8_MAX) {
    std::fill_n(counts, size, 0);
    for (std::size_t cell = first; cell < std::min<std::size_t>(first + UINT8_MAX, points.width); ++cell) {
      const std::uint8_t* __restrict column = &columns[cell * size];
      const std::uint8_t value = column[query];
      for (std::size_t row = 0; row < size; ++row) counts[row] += column[row] != value ? 1 : 0;
    }
    for (std::size_t row = 0; row < size; ++row) distances[row] += counts[row] * level_mismatch;
  }
}

/// At least twice the largest number of neighbours, and a multiple of every vector width.
constexpr std::size_t distance_lanes = 128;

/// A distance within which at least `count` of the distances lie, and usually few more. Their number is a multiple of
/// `distance_lanes`: each lane's minimum is a different distance, so the `count`th smallest of those minima is a bound.
std::int32_t bound_radius(std::span<const std::int32_t> distances, std::size_t count) {
  using Vector = std::int32_t __attribute__((vector_size(32)));
  constexpr std::size_t width = sizeof(Vector) / sizeof(std::int32_t);
  std::array<std::int32_t, distance_lanes> minima{};
  for (std::size_t lane = 0; lane < distance_lanes; lane += width) {
    Vector minimum = Vector{} + INT32_MAX;
    for (std::size_t first = lane; first < distances.size(); first += distance_lanes) {
      Vector values;
      std::memcpy(&values, &distances[first], sizeof(values));
      minimum = values < minimum ? values : minimum;
    }
    std::memcpy(&minima[lane], &minimum, sizeof(minimum));
  }
  return find_order_statistic(minima, count);
}

/// Compares the rows `group[begin, end)` with every row of the group.
void search_group(const QuantizedRows& points, std::span<const RowIndex> group, std::size_t begin, std::size_t end,
                  Neighbours& neighbours) {
  const std::size_t size = group.size();
  std::vector<std::uint8_t> columns(size * points.width);
  for (std::size_t index = 0; index < size; ++index) {
    for (std::size_t cell = 0; cell < points.width; ++cell)
      columns[(cell * size) + index] = points.get_row(group[index])[cell];
  }
  std::vector<std::int32_t> padded((size + distance_lanes - 1) / distance_lanes * distance_lanes, INT32_MAX);
  std::vector<std::uint8_t> mismatch_counts(size);
  std::vector<std::int32_t> candidate_distances;
  RowIndices candidates;
  for (std::size_t query = begin; query < end; ++query) {
    compute_distances(points, columns.data(), query, mismatch_counts, padded.data());
    padded[query] = INT32_MAX;
    const std::int32_t bound = bound_radius(padded, neighbours.count);
    candidates.clear();
    for (std::size_t first = 0; first < padded.size(); first += 32) {
      std::uint32_t is_within = 0;
      for (std::uint32_t lane = 0; lane < 32; ++lane)
        is_within |= static_cast<std::uint32_t>(padded[first + lane] <= bound) << lane;
      for (; is_within != 0; is_within &= is_within - 1)
        candidates.push_back(static_cast<RowIndex>(first) + std::countr_zero(is_within));
    }
    candidate_distances.resize(candidates.size());
    std::ranges::transform(candidates, candidate_distances.begin(), [&](RowIndex row) { return padded[row]; });
    const std::int32_t radius = find_order_statistic(candidate_distances, neighbours.count);

    RowIndex* const first = &neighbours.indices[group[query] * neighbours.count];
    RowIndex* next = first;
    std::erase_if(candidates, [&](RowIndex row) { return padded[row] > radius; });
    const bool has_ties = candidates.size() > neighbours.count;
    for (const RowIndex candidate : candidates) {
      if (!has_ties || padded[candidate] < radius) *next++ = group[candidate];
    }
    // Ties at the radius are taken starting at this row's index, so that duplicate rows get different neighbours.
    std::ranges::rotate(candidates, std::ranges::lower_bound(candidates, query));
    for (auto candidate = candidates.begin(); next < first + neighbours.count; ++candidate) {
      if (padded[*candidate] == radius) *next++ = group[*candidate];
    }
  }
}

}  // namespace

Neighbours find_neighbours(const Table& table, const std::vector<bool>& used, std::size_t count, std::uint64_t seed,
                           const RunContext& context, std::size_t max_comparisons) {
  const std::size_t row_count = table.row_count;
  Neighbours neighbours{.count = std::min(count, row_count - 1), .order = make_row_indices(row_count)};
  if (neighbours.count == 0) return neighbours;
  neighbours.indices.resize(row_count * neighbours.count);
  const QuantizedRows points = quantize_rows(table, used, seed, context);

  const std::size_t max_group_size = std::max(max_comparisons / (row_count * (points.width + 10)), 8 * count);
  std::vector<std::span<RowIndex>> groups;
  std::vector<std::span<RowIndex>> level{neighbours.order};
  for (std::uint64_t bisection_count = 0; groups.empty() || level.back().size() > 64;) {
    if (groups.empty() && level.back().size() <= max_group_size) groups = level;
    context.parallel_for(level.size(), [&](std::size_t index) {
      bisect_rows(points, level[index], Random::for_task(seed, bisection_count + index));
    });
    bisection_count += level.size();
    std::vector<std::span<RowIndex>> halves;
    for (const std::span<RowIndex> group : level) {
      halves.push_back(group.first(group.size() / 2));
      halves.push_back(group.subspan(group.size() / 2));
    }
    level = std::move(halves);
  }

  const std::size_t chunk_count = 1 + (groups.back().size() / 256);
  context.parallel_for(groups.size() * chunk_count, [&](std::size_t task) {
    const std::span<const RowIndex> group = groups[task / chunk_count];
    const std::size_t chunk = task % chunk_count;
    dispatch_simd([&] {
      search_group(points, group, group.size() * chunk / chunk_count, group.size() * (chunk + 1) / chunk_count,
                   neighbours);
    });
  });
  return neighbours;
}

}  // namespace boxwood::compact
