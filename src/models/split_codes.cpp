#include "models/split_codes.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <map>
#include <tuple>
#include <utility>

#include "base/cpu.hpp"
#include "base/random.hpp"

// Codes are signed on purpose: a missing value is -1, and vector comparisons are signed.
// NOLINTBEGIN(bugprone-signed-bitwise)
namespace boxwood {
namespace {

constexpr std::size_t max_columns = 32'768;
constexpr std::size_t max_level_codes = 64'000'000;
constexpr std::size_t chunk_rows = 256;

std::size_t divide_rounding_up(std::size_t count, std::size_t per_part) { return (count + per_part - 1) / per_part; }

/// The distinct thresholds of one feature, each with the ID of its predicate.
class ThresholdIdMap {
 public:
  struct Entry {
    double value = 0;
    std::uint32_t id = unused;
  };

  /// A new threshold takes `next_id`, which is then incremented.
  std::uint32_t get_or_assign_id(double value, std::uint32_t& next_id) {
    if (2 * count_ >= slots_.size()) grow();
    Entry& entry = find_slot(value + 0.0);  // -0 becomes 0
    if (entry.id == unused) {
      entry = {value + 0.0, next_id++};
      ++count_;
    }
    return entry.id;
  }

  [[nodiscard]] std::size_t count() const { return count_; }

  std::vector<Entry> take_sorted() {
    std::erase_if(slots_, [](const Entry& entry) { return entry.id == unused; });
    std::ranges::sort(slots_, {}, &Entry::value);
    return std::move(slots_);
  }

 private:
  static constexpr std::uint32_t unused = std::numeric_limits<std::uint32_t>::max();

  Entry& find_slot(double value) {
    const std::size_t index_mask = slots_.size() - 1;
    std::size_t index = Random::mix(std::bit_cast<std::uint64_t>(value)) & index_mask;
    while (slots_[index].id != unused && slots_[index].value != value) index = (index + 1) & index_mask;
    return slots_[index];
  }

  void grow() {
    const auto old = std::exchange(slots_, std::vector<Entry>(std::max<std::size_t>(16, 2 * slots_.size())));
    for (const Entry& entry : old) {
      if (entry.id != unused) find_slot(entry.value) = entry;
    }
  }

  std::vector<Entry> slots_;
  std::size_t count_ = 0;
};

/// A wide table has more columns than the hardware prefetcher can track.
void prefetch(std::span<const double> values) {
  constexpr std::size_t per_cache_line = 8;
  for (std::size_t index = 0; index < values.size(); index += per_cache_line) __builtin_prefetch(&values[index]);
}

/// How many of `cuts` are below each value, or -1 for NaN.
void rank_values(std::span<const double> values, std::span<const double> cuts, std::int32_t* __restrict ranks) {
  constexpr std::size_t group_size = 8;
  constexpr std::size_t max_linear_search_size = 15;
  const auto search = [&]<std::size_t count>(std::size_t first, std::array<std::size_t, count> found) {
    for (std::size_t step = (cuts.size() + 1) / 2; step > 0; step /= 2) {
      const double* probes = cuts.data() + step - 1;
      for (std::size_t index = 0; index < count; ++index) {
        found[index] += step & -static_cast<std::size_t>(probes[found[index]] < values[first + index]);
      }
    }
    for (std::size_t index = 0; index < count; ++index) ranks[first + index] = static_cast<std::int32_t>(found[index]);
  };
  std::size_t row = 0;
  if (cuts.size() <= max_linear_search_size) {
    constexpr std::size_t width = 32;
    for (; row + width <= values.size(); row += width) {
      std::array<std::int64_t, width> counts{};
      for (std::size_t index = 0; index < width; ++index) counts[index] = std::isnan(values[row + index]) ? -1 : 0;
      for (const double cut : cuts) {
        for (std::size_t index = 0; index < width; ++index) counts[index] += cut < values[row + index] ? 1 : 0;
      }
      for (std::size_t index = 0; index < width; ++index) ranks[row + index] = static_cast<std::int32_t>(counts[index]);
    }
  }
  const std::size_t counted = row;
  for (; row + group_size <= values.size(); row += group_size) search(row, std::array<std::size_t, group_size>{});
  for (; row < values.size(); ++row) search(row, std::array<std::size_t, 1>{});
  for (row = counted; row < values.size(); ++row) ranks[row] |= std::isnan(values[row]) ? -1 : 0;
}

}  // namespace

/// Assigns an ID to each distinct split, and then a column.
class SplitCodes::Planner {
 public:
  Planner(const Schema& schema, std::span<const Tree> trees, const RunContext& context)
      : schema_(schema), thresholds_(schema.features.size()) {
    for (const Tree& tree : trees) {
      context.check_cancelled();
      std::vector<std::uint32_t>& ids = codes_.predicate_ids_.emplace_back(tree.nodes.size());
      for (std::size_t index = 0; index < ids.size(); ++index) {
        if (!tree.nodes[index].is_leaf()) ids[index] = get_or_assign_id(tree, tree.nodes[index]);
      }
    }
    codes_.predicates_.resize(next_id_);
  }

  std::optional<SplitCodes> build_codes(const RunContext& context) && {
    // 8-bit codes are twice as fast in vector code, unless their columns exceed the cache.
    const std::size_t narrow = count_required_columns(7);
    const std::size_t wide = count_required_columns(15);
    codes_.is_wide_ = narrow > 64 + (4 * wide);
    bits_ = codes_.is_wide_ ? 15 : 7;
    std::size_t level_codes = 0;
    for (const auto& [feature, sets] : level_sets_) {
      level_codes += (schema_.features[feature].levels.size() + 2) * divide_rounding_up(sets.size(), bits_);
    }
    if (count_required_columns(bits_) > max_columns || level_codes > max_level_codes) return std::nullopt;

    for (std::size_t feature = 0; feature < thresholds_.size(); ++feature) {
      const std::size_t columns = divide_rounding_up(thresholds_[feature].count(), get_max_code(bits_));
      if (columns > 0) codes_.ordered_.push_back({feature, codes_.column_count_, columns});
      codes_.column_count_ += columns;
    }
    constexpr std::size_t min_parallel_splits = 20'000;
    context.parallel_blocks(codes_.ordered_.size(), next_id_ > min_parallel_splits ? 1 : max_columns,
                            [&](std::size_t begin, std::size_t end) {
                              for (std::size_t index = begin; index < end; ++index)
                                assign_threshold_columns(codes_.ordered_[index]);
                            });
    for (const auto& [feature, sets] : level_sets_) assign_level_set_columns(feature, sets);
    return std::move(codes_);
  }

 private:
  /// The levels that go left, and whether missing values do.
  using LevelSets = std::map<std::tuple<std::vector<std::uint32_t>, bool>, std::uint32_t, std::less<>>;

  static std::size_t get_max_code(std::size_t bits) { return (std::size_t{1} << bits) - 1; }

  std::uint32_t get_or_assign_id(const Tree& tree, const TreeNode& split) {
    const auto feature = static_cast<std::size_t>(split.feature);
    if (split.slot == TreeNode::none) return thresholds_[feature].get_or_assign_id(split.threshold, next_id_);
    LevelSets& sets = level_sets_[feature];
    const auto key = std::tie(tree.left_levels[static_cast<std::size_t>(split.slot)], split.missing_left);
    const auto found = sets.find(key);
    return found != sets.end() ? found->second : sets.emplace(key, next_id_++).first->second;
  }

  [[nodiscard]] std::size_t count_required_columns(std::size_t bits) const {
    std::size_t columns = 0;
    for (const ThresholdIdMap& feature_thresholds : thresholds_)
      columns += divide_rounding_up(feature_thresholds.count(), get_max_code(bits));
    for (const auto& [feature, sets] : level_sets_) columns += divide_rounding_up(sets.size(), bits);
    return columns;
  }

  void assign_threshold_columns(OrderedEncoding& ordered) {
    const std::size_t per_column = get_max_code(bits_);
    for (const auto& [value, id] : thresholds_[ordered.feature].take_sorted()) {
      const std::size_t rank = ordered.cuts.size();
      codes_.predicates_[id] = {static_cast<std::uint32_t>(ordered.first_column + (rank / per_column)), -1,
                                static_cast<std::int16_t>(rank % per_column)};
      ordered.cuts.push_back(value);
    }
    ordered.cuts.resize(std::bit_ceil(ordered.cuts.size() + 1) - 1, std::numeric_limits<double>::infinity());
  }

  void assign_level_set_columns(std::size_t feature, const LevelSets& sets) {
    const std::size_t levels = schema_.features[feature].levels.size();
    const std::size_t columns = divide_rounding_up(sets.size(), bits_);
    NominalEncoding nominal{feature, codes_.column_count_, levels,
                            std::vector<std::int16_t>(columns * (levels + 2), -1)};
    std::size_t index = 0;
    for (const auto& [set, id] : sets) {
      const std::size_t column = index / bits_;
      const auto bit = static_cast<std::int16_t>(1U << (index++ % bits_));
      codes_.predicates_[id] = {static_cast<std::uint32_t>(nominal.first_column + column), bit, 0};
      std::int16_t* codes = &nominal.codes[column * (levels + 2)];
      for (const std::uint32_t level : std::get<0>(set)) {
        if (level < levels) codes[level] = static_cast<std::int16_t>(codes[level] & ~bit);
      }
      if (std::get<1>(set)) codes[levels + 1] = static_cast<std::int16_t>(codes[levels + 1] & ~bit);
    }
    codes_.column_count_ += columns;
    codes_.nominal_.push_back(std::move(nominal));
  }

  const Schema& schema_;
  std::vector<ThresholdIdMap> thresholds_;
  std::map<std::size_t, LevelSets> level_sets_;
  std::uint32_t next_id_ = 0;
  std::size_t bits_ = 0;  ///< of a code, without its sign
  SplitCodes codes_;
};

std::optional<SplitCodes> SplitCodes::create(const Schema& schema, std::span<const Tree> trees,
                                             const RunContext& context) {
  return Planner(schema, trees, context).build_codes(context);
}

CodePredicate SplitCodes::get_predicate(std::size_t tree, std::size_t node, bool missing_left) const {
  CodePredicate predicate = predicates_[predicate_ids_[tree][node]];
  if (predicate.mask == -1 && !missing_left) predicate.mask = is_wide_ ? INT16_MAX : INT8_MAX;
  return predicate;
}

void SplitCodes::release_predicates() {
  predicates_ = decltype(predicates_)();
  predicate_ids_ = decltype(predicate_ids_)();
}

template <class Code>
void SplitCodes::encode_rows(const Table& table, std::size_t begin, std::size_t end, Code* codes,
                             std::size_t stride) const {
  const auto encode_chunk = [&](std::size_t first, std::size_t count) {
    constexpr std::int32_t max_code = std::numeric_limits<Code>::max();
    std::array<std::int32_t, chunk_rows> ranks{};
    for (const OrderedEncoding& ordered : ordered_) {
      if (&ordered != &ordered_.back()) prefetch(table.columns[(&ordered + 1)->feature].values().subspan(first, count));
      rank_values(table.columns[ordered.feature].values().subspan(first, count), ordered.cuts, ranks.data());
      for (std::size_t part = 0; part < ordered.columns; ++part) {
        Code* __restrict column = codes + ((ordered.first_column + part) * stride) + (first - begin);
        const std::int32_t rank_offset = static_cast<std::int32_t>(part) * max_code;
        for (std::size_t row = 0; row < count; ++row) {
          column[row] =
              static_cast<Code>(std::min(std::max(ranks[row] - rank_offset, 0), max_code) | (ranks[row] >> 31));
        }
      }
    }
    for (const NominalEncoding& nominal : nominal_) {
      const double* values = table.columns[nominal.feature].values().data() + first;
      const auto unseen = static_cast<double>(nominal.levels);
      for (std::size_t row = 0; row < count; ++row) {
        ranks[row] = static_cast<std::int32_t>(std::isnan(values[row]) ? unseen + 1 : std::min(values[row], unseen));
      }
      Code* __restrict column = codes + (nominal.first_column * stride) + (first - begin);
      for (std::size_t index = 0; index < nominal.codes.size(); index += nominal.levels + 2, column += stride) {
        const std::int16_t* level_codes = &nominal.codes[index];
#pragma GCC unroll 8
        for (std::size_t row = 0; row < count; ++row) column[row] = static_cast<Code>(level_codes[ranks[row]]);
      }
    }
  };
  dispatch_simd([&] {
    for (std::size_t first = begin; first < end; first += chunk_rows) {
      encode_chunk(first, std::min(chunk_rows, end - first));
    }
  });
}

template void SplitCodes::encode_rows(const Table&, std::size_t, std::size_t, std::int8_t*, std::size_t) const;
template void SplitCodes::encode_rows(const Table&, std::size_t, std::size_t, std::int16_t*, std::size_t) const;

}  // namespace boxwood
// NOLINTEND(bugprone-signed-bitwise)
