#include "learn/tree/split_search.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <numeric>

#include "learn/tree/subsets.hpp"

namespace boxwood::learn {
namespace {

/// With several classes, levels are ordered by the fraction of each of this many most frequent classes of the node.
constexpr std::size_t max_orderings = 4;
constexpr std::size_t word_bits = 64;

using Pair [[gnu::vector_size(2 * sizeof(double))]] = double;

template <class Value>
Value* ensure_size(std::vector<Value>& values, std::size_t size) {
  if (values.size() < size) values.resize(size);
  return values.data();
}

/// A prefix of some order of bins.
struct PrefixCut {
  double gain = Split::none;
  std::size_t length = 0;
};

/// A histogram has a cell per bin: the weight, then the sum of each output.
template <bool SingleOutput>
class HistogramSplitSearch {
 public:
  HistogramSplitSearch(const BinnedTable& table, const NodeRows& node, const TreeLimits& limits,
                       SplitSearch::Buffers& buffers)
      : table_(table), node_(node), limits_(limits), buffers_(buffers) {}

  void run(HistogramCache& cache, const std::vector<bool>& filled, std::span<Split> splits) {
    std::array<double*, SplitSearch::batch> cells{};
    PendingHistograms pending;
    for (std::size_t lane = 0; lane < splits.size(); ++lane) {
      const BinnedFeature& feature = table_[splits[lane].feature];
      cells[lane] = cache.empty() ? ensure_size(buffers_.histograms[lane], feature.bin_count() * width())
                                  : cache.get_cells(feature.bin_offset);
      if (cache.is_derived() || (!filled.empty() && filled[splits[lane].feature])) continue;
      pending.bins[pending.count] = feature.bins.data();
      pending.cells[pending.count++] = cells[lane];
    }
    constexpr std::array fills{&HistogramSplitSearch::fill_histograms<1>, &HistogramSplitSearch::fill_histograms<2>,
                               &HistogramSplitSearch::fill_histograms<3>,
                               &HistogramSplitSearch::fill_histograms<SplitSearch::batch>};
    if (pending.count > 0) (this->*fills[pending.count - 1])(pending);
    for (std::size_t lane = 0; lane < splits.size(); ++lane) {
      cells_ = cells[lane];
      const std::span<const Bin> occupied = complete_split(splits[lane]);
      if (!cache.empty()) continue;
      for (const Bin bin : occupied) std::fill_n(get_cell(bin), width(), 0.0);
    }
  }

 private:
  struct PendingHistograms {
    std::array<const Bin*, SplitSearch::batch> bins{};
    std::array<double*, SplitSearch::batch> cells{};
    std::size_t count = 0;
  };

  [[nodiscard]] std::size_t width() const { return SingleOutput ? 2 : node_.means().size() + 1; }
  [[nodiscard]] double* get_cell(Bin bin) const { return cells_ + (bin * width()); }

  template <std::size_t Lanes>
  void fill_histograms(const PendingHistograms& pending) {
    const std::size_t stride = width();
    const auto bins = pending.bins;
    const auto cells = pending.cells;
    const NodeRows::Entry* entry = node_.entries();
    [[maybe_unused]] const std::uint32_t* output = node_.outputs();
    for (const RowIndex row : node_.rows()) {
      Pair addend;
      std::memcpy(&addend, entry++, sizeof addend);
      const std::size_t output_index = SingleOutput ? 1 : 1 + *output++;
      for (std::size_t lane = 0; lane < Lanes; ++lane) {
        double* target = cells[lane] + (bins[lane][row] * stride);
        if constexpr (SingleOutput) {
          Pair sum;
          std::memcpy(&sum, target, sizeof sum);
          sum += addend;
          std::memcpy(target, &sum, sizeof sum);
        } else {
          target[0] += addend[0];
          target[output_index] += addend[1];
        }
      }
    }
  }

  /// The bins that hold rows, in ascending order.
  std::span<Bin> find_occupied(const BinnedFeature& feature) {
    Bin* occupied = ensure_size(buffers_.occupied, feature.bin_count());
    std::size_t count = 0;
    if (feature.bin_count() <= (4 * node_.rows().size()) + 16) {
      for (std::size_t bin = 0; bin < feature.bin_count(); ++bin) {
        occupied[count] = static_cast<Bin>(bin);
        count += static_cast<std::size_t>(cells_[bin * width()] > 0);
      }
      return {occupied, count};
    }
    // With few rows, a bit per bin and a bit per word of those lead straight to the bins in use.
    const std::size_t words = (feature.missing_bin / word_bits) + 1;
    const std::size_t groups = ((words - 1) / word_bits) + 1;
    std::uint64_t* bin_marks = ensure_size(buffers_.marks, words + groups);
    std::uint64_t* word_marks = bin_marks + words;
    for (const RowIndex row : node_.rows()) {
      const std::size_t word = feature.bins[row] / word_bits;
      bin_marks[word] |= 1ULL << (feature.bins[row] % word_bits);
      word_marks[word / word_bits] |= 1ULL << (word % word_bits);
    }
    for (std::size_t group = 0; group < groups; ++group) {
      for (std::uint64_t used = std::exchange(word_marks[group], 0); used != 0; used &= used - 1) {
        const std::size_t word = (group * word_bits) + static_cast<std::size_t>(std::countr_zero(used));
        for (std::uint64_t bits = std::exchange(bin_marks[word], 0); bits != 0; bits &= bits - 1) {
          occupied[count++] = static_cast<Bin>((word * word_bits) + static_cast<std::size_t>(std::countr_zero(bits)));
        }
      }
    }
    return {occupied, count};
  }

  /// Returns the bins that hold rows.
  std::span<const Bin> complete_split(Split& split) {
    const BinnedFeature& feature = table_[split.feature];
    const std::span<Bin> occupied = find_occupied(feature);
    split.gain = Split::none;
    if (occupied.size() > 1) {
      if (limits_.min_leaf > 1) count_rows(feature, occupied);
      if (feature.nominal) {
        split_levels(feature, occupied, split);
      } else {
        split_values(feature, occupied, split);
      }
    }
    return occupied;
  }

  void count_rows(const BinnedFeature& feature, std::span<const Bin> occupied) {
    RowIndex* counts = ensure_size(buffers_.counts, feature.bin_count());
    for (const Bin bin : occupied) counts[bin] = 0;
    for (const RowIndex row : node_.rows()) ++counts[feature.bins[row]];
  }

  /// How many bins from one end of an order hold `min_leaf` rows.
  template <class Iterator>
  [[nodiscard]] std::size_t count_bins_for_leaf(Iterator bin) const {
    if (limits_.min_leaf == 1) return 1;
    std::size_t taken = 0;
    for (std::size_t rows = 0; rows < limits_.min_leaf; ++taken) rows += buffers_.counts[*bin++];
    return taken;
  }

  /// The squared distance of some rows' sums from their expected values.
  [[nodiscard]] double compute_squared_deviation(const double* sums) const {
    if constexpr (SingleOutput) return sums[1] * sums[1];
    const std::span<const double> means = node_.means();
    double total = 0;
    for (std::size_t output = 0; output < means.size(); ++output) {
      const double deviation = sums[output + 1] - (sums[0] * means[output]);
      total += deviation * deviation;
    }
    return total;
  }

  [[nodiscard]] double compute_gain(const double* left) const {
    return compute_squared_deviation(left) /
           std::max(left[0] * (1 - left[0]), 1e-15);  // a very small weight can round to 0
  }

  /// The prefix of `order` with the highest gain; the shortest wins a tie.
  PrefixCut find_best_prefix(std::span<const Bin> order) {
    const std::size_t shortest = count_bins_for_leaf(order.begin());
    const std::size_t longest = order.size() - count_bins_for_leaf(order.rbegin());
    std::array<double, 2> pair{};
    double* left = SingleOutput ? pair.data() : ensure_size(buffers_.sums, width());
    std::fill_n(left, width(), 0.0);
    double threshold = Split::none;
    PrefixCut best;
    for (std::size_t length = 1; length <= longest; ++length) {
      const double* added = get_cell(order[length - 1]);
      for (std::size_t index = 0; index < width(); ++index) left[index] += added[index];
      const double gain = compute_gain(left);
      const bool better = (gain > threshold) & (length >= shortest);
      best.gain = better ? gain : best.gain;
      best.length = better ? length : best.length;
      threshold = better ? get_gain_threshold(gain) : threshold;
    }
    return best;
  }

  /// Moves the subset that gains most to the front of `order`.
  PrefixCut find_best_subset(std::span<Bin> order) {
    double* left = ensure_size(buffers_.sums, width());
    std::fill_n(left, width(), 0.0);
    const auto min_rows = static_cast<double>(limits_.min_leaf);
    double rows = 0;
    PrefixCut best;
    std::uint32_t members = 0;
    for_each_bipartition(order.size(), [&](std::size_t item, double sign, std::uint32_t chosen) {
      for (std::size_t index = 0; index < width(); ++index) left[index] += sign * get_cell(order[item])[index];
      if (limits_.min_leaf > 1) {
        rows += sign * buffers_.counts[order[item]];
        if (rows < min_rows || static_cast<double>(node_.rows().size()) - rows < min_rows) return;
      }
      if (const double gain = compute_gain(left); gain > get_gain_threshold(best.gain)) {
        best.gain = gain;
        members = chosen;
      }
    });
    for (std::size_t item = 0; item < order.size(); ++item) {
      if ((members >> item & 1U) != 0) std::swap(order[best.length++], order[item]);
    }
    return best;
  }

  [[nodiscard]] bool is_heavier_side(std::span<const Bin> side) const {
    double weight = 0;
    for (const Bin bin : side) weight += get_cell(bin)[0];
    return weight > get_gain_threshold(0.5);
  }

  void split_values(const BinnedFeature& feature, std::span<Bin> order, Split& split) {
    const auto apply_cut = [&](const PrefixCut& cut) {
      split.gain = cut.gain;
      split.last_left = order[cut.length - 1];
      split.first_right = order[cut.length];
    };
    const bool has_missing = order.back() == feature.missing_bin;
    if (const PrefixCut cut = find_best_prefix(order); cut.length > 0) {
      apply_cut(cut);
      split.missing_left = !has_missing && is_heavier_side(order.first(cut.length));
    }
    if (!has_missing) return;
    std::ranges::rotate(order, order.end() - 1);
    // The missing values alone on the left would repeat a split that the first sweep has seen.
    if (const PrefixCut cut = find_best_prefix(order); cut.length > 1 && cut.gain > get_gain_threshold(split.gain)) {
      apply_cut(cut);
      split.missing_left = true;
    }
  }

  /// The fraction of the between-level variance that exceeds its null expectation plus two standard deviations. Sorting
  /// levels by their labels always yields some gain, and more with more levels.
  [[nodiscard]] double compute_reliability(std::span<const Bin> occupied) const {
    double between = 0;
    for (const Bin bin : occupied) between += compute_squared_deviation(get_cell(bin)) / get_cell(bin)[0];
    const auto degrees_of_freedom = static_cast<double>(occupied.size() - 1);
    return 1 - (node_.null_gain() * (degrees_of_freedom + (2 * std::sqrt(2 * degrees_of_freedom))) / between);
  }

  /// Orders levels by their mean of one output, shrunk towards the node's mean with the prior weight `prior`.
  void order_levels(std::span<Bin> order, std::size_t output, double prior) {
    auto& keyed = buffers_.keyed;
    keyed.clear();
    for (const Bin bin : order) {
      const double* sums = get_cell(bin);
      keyed.emplace_back((sums[output + 1] - (sums[0] * node_.means()[output])) / (sums[0] + prior), bin);
    }
    std::ranges::sort(keyed);
    for (std::size_t index = 0; index < order.size(); ++index) order[index] = keyed[index].second;
  }

  std::span<const std::size_t> find_top_outputs() {
    auto& outputs = buffers_.outputs;
    outputs.resize(node_.means().size());
    std::iota(outputs.begin(), outputs.end(), 0);
    if (outputs.size() <= max_orderings) return outputs;
    std::ranges::sort(outputs, {}, [&](std::size_t output) { return std::pair(-node_.means()[output], output); });
    return std::span(outputs).first(max_orderings);
  }

  /// For a single output, the best subset of levels is a prefix of their order by mean (Fisher 1958).
  void split_levels(const BinnedFeature& feature, std::span<Bin> order, Split& split) {
    const double reliability = feature.missing_bin > limits_.max_unpenalized_levels ? compute_reliability(order) : 1;
    if (!(reliability > 0)) return;
    // With this prior, a level of average weight keeps the fraction `reliability` of its distance from the node's mean.
    const double prior = (1 - reliability) / reliability / static_cast<double>(order.size());
    const auto update_split = [&](const PrefixCut& cut) {
      if (cut.length == 0 || cut.gain * reliability <= get_gain_threshold(split.gain)) return;
      const std::span<const Bin> head = order.first(cut.length);
      const std::span<const Bin> lighter = is_heavier_side(head) ? order.subspan(cut.length) : head;
      split.gain = cut.gain * reliability;
      split.left_bins.assign(lighter.begin(), lighter.end());
      split.missing_left = std::erase(split.left_bins, feature.missing_bin) > 0;
    };
    if (order.size() <= limits_.max_exhaustive_levels) return update_split(find_best_subset(order));
    for (const std::size_t output : find_top_outputs()) {
      if (order.size() > 2) order_levels(order, output, prior);
      update_split(find_best_prefix(order));
    }
  }

  const BinnedTable& table_;
  const NodeRows& node_;
  const TreeLimits& limits_;
  SplitSearch::Buffers& buffers_;
  double* cells_ = nullptr;  ///< of the current feature
};

}  // namespace

void SplitSearch::search(const NodeRows& node, HistogramCache& cache, const std::vector<bool>& filled,
                         std::span<Split> splits) {
  if (node.means().size() == 1) {
    HistogramSplitSearch<true>(*table_, node, limits_, buffers_).run(cache, filled, splits);
  } else {
    HistogramSplitSearch<false>(*table_, node, limits_, buffers_).run(cache, filled, splits);
  }
}

}  // namespace boxwood::learn
