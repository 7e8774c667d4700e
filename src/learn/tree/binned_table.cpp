#include "learn/tree/binned_table.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cmath>
#include <limits>
#include <utility>

#include "base/text.hpp"

namespace boxwood::learn {
namespace {

constexpr std::uint64_t sign_bit = 1ULL << 63U;

double from_sort_key(std::uint64_t key) {
  return key < sign_bit ? -std::bit_cast<double>(sign_bit - key) : std::bit_cast<double>(key - sign_bit);
}

/// Kept from one column to the next, because touching fresh memory costs as much as sorting it.
struct SortBuffers {
  std::vector<KeyedRow> sorted;
  std::vector<KeyedRow> scratch;
  std::vector<RowIndex> runs;
};

/// Where each bin ends among the sorted rows. Bins are about equally full, and a common value has one to itself.
std::vector<RowIndex> find_bin_ends(std::span<const KeyedRow> sorted, std::size_t limit, std::vector<RowIndex>& runs) {
  runs.clear();
  for (std::size_t index = 1; index <= sorted.size(); ++index) {
    if (index == sorted.size() || sorted[index].key != sorted[index - 1].key)
      runs.push_back(static_cast<RowIndex>(index));
  }
  if (runs.size() <= limit) return runs;

  std::vector<RowIndex> ends;
  std::size_t begin = 0;
  for (std::size_t run_index = 0; run_index + 1 < runs.size() && ends.size() + 1 < limit; ++run_index) {
    const std::size_t bins_left = limit - ends.size();
    const std::size_t rows_left = sorted.size() - begin;
    const std::size_t fullest = std::max<std::size_t>(runs[run_index] - begin, runs[run_index + 1] - runs[run_index]);
    if (fullest * bins_left < rows_left && runs.size() - run_index > bins_left) continue;
    ends.push_back(runs[run_index]);
    begin = runs[run_index];
  }
  ends.push_back(runs.back());
  return ends;
}

/// A 0/1 column needs no sorting. Returns false for any other.
bool bin_binary_column(std::span<const double> values, BinnedFeature& binned) {
  if (!std::ranges::all_of(values, [](double value) { return value == 0 || value == 1; })) return false;
  if (std::ranges::adjacent_find(values, std::not_equal_to{}) == values.end()) return false;
  binned.missing_bin = 2;
  binned.lowest = binned.highest = {0, 1};
  binned.bins.assign(values.begin(), values.end());
  return true;
}

void bin_ordered_column(std::span<const double> values, std::size_t limit, SortBuffers& buffers,
                        BinnedFeature& binned) {
  if (limit >= 2 && bin_binary_column(values, binned)) return;
  std::vector<KeyedRow>& sorted = buffers.sorted;
  sorted.clear();
  sorted.reserve(values.size());
  for (std::size_t row = 0; row < values.size(); ++row) {
    if (!std::isnan(values[row])) sorted.push_back({to_sort_key(values[row]), static_cast<RowIndex>(row)});
  }
  sort_by_key(sorted, buffers.scratch);
  const std::vector<RowIndex> ends = find_bin_ends(sorted, limit, buffers.runs);
  binned.missing_bin = static_cast<Bin>(ends.size());
  binned.bins.assign(values.size(), binned.missing_bin);
  for (std::size_t bin = 0, index = 0; bin < ends.size(); ++bin) {
    binned.lowest.push_back(from_sort_key(sorted[index].key));
    binned.highest.push_back(from_sort_key(sorted[ends[bin] - 1].key));
    for (; index < ends[bin]; ++index) binned.bins[sorted[index].row] = static_cast<Bin>(bin);
  }
}

void bin_nominal_column(std::span<const double> codes, const Feature& feature, BinnedFeature& binned) {
  std::vector<std::size_t> counts(feature.levels.size());
  for (const double code : codes) {
    if (!std::isnan(code)) ++counts.at(static_cast<std::size_t>(code));
  }
  for (std::size_t level = 0; level < counts.size(); ++level) {
    if (counts[level] > 0) binned.levels.push_back(static_cast<std::uint32_t>(level));
  }
  // Ties are broken by name, so that the result does not depend on the reader's level order.
  std::ranges::sort(binned.levels, [&](std::uint32_t lhs, std::uint32_t rhs) {
    return counts[lhs] != counts[rhs] ? counts[lhs] > counts[rhs] : feature.levels[lhs] < feature.levels[rhs];
  });
  binned.missing_bin = static_cast<Bin>(std::min(binned.levels.size(), max_bins));
  std::vector<Bin> level_bins(counts.size());
  for (std::size_t rank = 0; rank < binned.levels.size(); ++rank) {
    level_bins[binned.levels[rank]] = static_cast<Bin>(std::min(rank, max_bins - 1));
  }
  binned.bins.resize(codes.size());
  std::ranges::transform(codes, binned.bins.begin(), [&](double code) {
    return std::isnan(code) ? binned.missing_bin : level_bins[static_cast<std::size_t>(code)];
  });
}

/// The powers of ten that a double holds exactly.
constexpr std::array<double, 23> powers_of_ten = [] {
  std::array<double, 23> powers{1};
  for (std::size_t index = 1; index < powers.size(); ++index) powers[index] = powers[index - 1] * 10;
  return powers;
}();

/// `value`, which is not zero, rounded to a multiple of ten to the power of `exponent`.
double round_to_power_of_ten(double value, int exponent) {
  const auto distance = static_cast<std::size_t>(std::abs(exponent));
  if (distance >= powers_of_ten.size()) {
    const int digits = static_cast<int>(std::floor(std::log10(std::abs(value)))) - exponent + 1;
    return round_to_digits(value, std::clamp(digits, 1, 17));
  }
  const double power = powers_of_ten[distance];
  return exponent < 0 ? std::rint(value * power) / power : std::rint(value / power) * power;
}

}  // namespace

std::uint64_t to_sort_key(double value) {
  const auto bits = std::bit_cast<std::uint64_t>(std::abs(value));
  return value < 0 ? sign_bit - bits : sign_bit + bits;
}

void sort_by_key(std::vector<KeyedRow>& rows, std::vector<KeyedRow>& scratch) {
  std::uint64_t varying = 0;
  for (const KeyedRow& row : rows) varying |= row.key ^ rows.front().key;
  const unsigned digit_bits = rows.size() < 4096 ? 8 : 11;
  const std::uint64_t mask = (1U << digit_bits) - 1;
  scratch.resize(rows.size());
  std::vector<RowIndex> offsets(mask + 1);
  while (varying != 0) {
    const auto shift = static_cast<unsigned>(std::countr_zero(varying));
    varying &= ~(mask << shift);
    std::ranges::fill(offsets, 0);
    for (const KeyedRow& row : rows) ++offsets[row.key >> shift & mask];
    RowIndex next = 0;
    for (RowIndex& offset : offsets) next += std::exchange(offset, next);
    for (const KeyedRow& row : rows) scratch[offsets[row.key >> shift & mask]++] = row;
    rows.swap(scratch);
  }
}

BinnedTable bin_table(const Table& table, std::size_t ordered_bins, const RunContext& context) {
  BinnedTable binned(table.features.size());
  // On a small table, starting a thread would take longer than the work.
  const std::size_t workers = table.row_count * binned.size() < 20'000 ? 1 : context.threads();
  std::atomic<std::size_t> next = 0;
  context.parallel_for(workers, [&](std::size_t /*worker*/) {
    SortBuffers buffers;
    for (std::size_t position = next++; position < binned.size(); position = next++) {
      context.check_cancelled();
      const Feature& feature = table.features[position];
      binned[position].kind = feature.kind;
      binned[position].nominal = feature.is_nominal();
      if (feature.is_nominal()) {
        bin_nominal_column(table.columns[position].values(), feature, binned[position]);
      } else {
        bin_ordered_column(table.columns[position].values(), ordered_bins, buffers, binned[position]);
      }
    }
  });
  for (std::size_t position = 1; position < binned.size(); ++position) {
    binned[position].bin_offset = binned[position - 1].bin_offset + binned[position - 1].bin_count();
  }
  return binned;
}

double find_round_midpoint(double below, double above, FeatureKind kind) {
  constexpr double largest = std::numeric_limits<double>::max();
  const double low = std::max(below, -largest) / 2;
  const double high = std::min(above, largest) / 2;
  const double middle = low + high;
  const double tolerance = (high - low) / 2;
  const auto separates = [&](double threshold) { return below <= threshold && threshold < above; };
  const auto is_acceptable = [&](double threshold) {
    return std::abs(threshold - middle) <= tolerance && separates(threshold);
  };
  if (is_acceptable(0)) return 0;
  if (kind == FeatureKind::date) {
    for (const double seconds : {86'400, 3'600, 60}) {
      if (const double timestamp = std::rint(middle / seconds) * seconds; is_acceptable(timestamp)) return timestamp;
    }
  }
  if (tolerance > 0) {
    // A step of ten to this power is wider than the middle half, so no coarser one can find anything else in it.
    const int coarsest = static_cast<int>(std::floor((std::ilogb(tolerance) + 2) * 0.30103)) + 1;
    for (int exponent = coarsest; exponent > coarsest - 4; --exponent) {
      if (const double rounded = round_to_power_of_ten(middle, exponent); is_acceptable(rounded)) return rounded;
    }
  }
  return separates(middle) ? middle : below;
}

}  // namespace boxwood::learn
