#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "boxwood/data/table.hpp"

namespace boxwood::learn {

using Bin = std::uint16_t;
inline constexpr std::size_t max_bins = 65'535;

/// A column as trees are grown on it: two bytes per row, so that no node needs to sort.
///
/// An ordered feature has a bin for each distinct value, or for a run of neighbouring values if there are too many.
/// A nominal one has a bin for each level, most frequent first; levels past `max_bins` share the last.
struct BinnedFeature {
  FeatureKind kind = FeatureKind::number;
  bool nominal = false;
  Bin missing_bin = 0;         ///< follows the bins of all values
  std::size_t bin_offset = 0;  ///< the total bin count of the preceding features
  std::vector<Bin> bins;       ///< one per row
  std::vector<double> lowest;
  std::vector<double> highest;
  std::vector<std::uint32_t> levels;

  [[nodiscard]] std::size_t bin_count() const { return std::size_t{missing_bin} + 1; }
  [[nodiscard]] std::span<const std::uint32_t> get_levels(Bin bin) const {
    return std::span(levels).subspan(bin, bin + 1 == missing_bin ? levels.size() - bin : 1);
  }
};

using BinnedTable = std::vector<BinnedFeature>;

/// `ordered_bins`, at most `max_bins`, limits the bins of an ordered feature.
BinnedTable bin_table(const Table& table, std::size_t ordered_bins, const RunContext& context);

/// Keys are in the order of their values, and both zeros have one key.
std::uint64_t to_sort_key(double value);

struct KeyedRow {
  std::uint64_t key;
  RowIndex row;
};

/// A stable radix sort.
void sort_by_key(std::vector<KeyedRow>& rows, std::vector<KeyedRow>& scratch);

/// A threshold that `below` does not exceed and `above` does: the roundest in the middle half of the gap between them.
double find_round_midpoint(double below, double above, FeatureKind kind);

}  // namespace boxwood::learn
