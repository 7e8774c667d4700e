#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <utility>

#include "importance/measures.hpp"

namespace boxwood::rank {
namespace {

double compute_n_log_n(double count) { return count > 0 ? count * std::log2(count) : 0; }

/// In bits.
double compute_entropy(const ClassCounts& counts) {
  const double total = std::accumulate(counts.begin(), counts.end(), 0.0);
  double bits = 0;
  for (const double count : counts) bits -= compute_n_log_n(count / total);
  return bits;
}

/// Fayyad and Irani's (1993) discretisation of an ordered feature. A cut is the index of the first value above it.
class Discretiser {
 public:
  Discretiser(const SortedColumn& column, std::size_t class_count)
      : column_(column),
        n_log_n_(column.values.size() + 1),
        total_(class_count),
        left_(class_count),
        right_(class_count) {
    for (std::size_t count = 0; count < n_log_n_.size(); ++count)
      n_log_n_[count] = compute_n_log_n(static_cast<double>(count));
  }

  std::vector<std::size_t> find_cuts() {
    std::vector<std::size_t> accepted_cuts;
    std::vector<std::pair<std::size_t, std::size_t>> pending{{0, column_.values.size()}};
    while (!pending.empty()) {
      const auto [begin, end] = pending.back();
      pending.pop_back();
      column_.count_classes(begin, end, total_);
      const std::optional<std::size_t> cut = find_min_entropy_cut(begin, end);
      if (!cut || !passes_mdl_criterion(begin, *cut, end)) continue;
      accepted_cuts.push_back(*cut);
      pending.emplace_back(begin, *cut);
      pending.emplace_back(*cut, end);
    }
    std::ranges::sort(accepted_cuts);
    return accepted_cuts;
  }

 private:
  /// The increase in n log n when a class count grows from `count` to `count` + 1.
  [[nodiscard]] double get_n_log_n_increment(double count) const {
    const auto index = static_cast<std::size_t>(count);
    return n_log_n_[index + 1] - n_log_n_[index];
  }

  /// The cut in [begin, end) with the minimum entropy; the first such cut on a tie.
  std::optional<std::size_t> find_min_entropy_cut(std::size_t begin, std::size_t end) {
    std::ranges::fill(left_, 0);
    right_ = total_;
    const double tolerance = 1e-11 * static_cast<double>(end - begin);
    std::optional<std::size_t> best;
    double min_bits = infinity;
    double class_terms = 0;
    for (std::size_t cut = begin + 1; cut < end; ++cut) {
      const std::uint32_t label = column_.labels[cut - 1];
      class_terms += get_n_log_n_increment(left_[label]++) - get_n_log_n_increment(--right_[label]);
      if (column_.values[cut] == column_.values[cut - 1]) continue;
      const double bits = n_log_n_[cut - begin] + n_log_n_[end - cut] - class_terms;
      if (bits >= min_bits - tolerance) continue;
      min_bits = bits;
      best = cut;
    }
    return best;
  }

  /// Whether the cut's information gain exceeds its description length.
  bool passes_mdl_criterion(std::size_t begin, std::size_t cut, std::size_t end) {
    column_.count_classes(begin, cut, left_);
    column_.count_classes(cut, end, right_);
    const auto count_present_classes = [](const ClassCounts& counts) {
      return static_cast<double>(std::ranges::count_if(counts, [](double count) { return count > 0; }));
    };
    const auto row_count = static_cast<double>(end - begin);
    const double left_fraction = static_cast<double>(cut - begin) / row_count;
    const double gain = compute_entropy(total_) - (left_fraction * compute_entropy(left_)) -
                        ((1 - left_fraction) * compute_entropy(right_));
    const double class_count = count_present_classes(total_);
    // log2(3^class_count - 2), rearranged to avoid overflow.
    const double partitions = (class_count * std::log2(3.0)) + std::log2(1 - (2 * std::pow(3.0, -class_count)));
    const double cost = std::log2(row_count - 1) + partitions - (class_count * compute_entropy(total_)) +
                        (count_present_classes(left_) * compute_entropy(left_)) +
                        (count_present_classes(right_) * compute_entropy(right_));
    return gain > 0 && gain > cost / row_count;
  }

  const SortedColumn& column_;
  std::vector<double> n_log_n_;
  ClassCounts total_;
  ClassCounts left_;
  ClassCounts right_;
};

/// Returns the end index of each bin of an ordered feature, and appends the cut values to `thresholds`.
std::vector<std::size_t> discretise_column(const SortedColumn& column, std::size_t class_count,
                                           std::vector<double>& thresholds) {
  std::vector<std::size_t> ends = Discretiser(column, class_count).find_cuts();
  for (const std::size_t cut : ends) thresholds.push_back(std::midpoint(column.values[cut - 1], column.values[cut]));
  if (!column.values.empty()) ends.push_back(column.values.size());
  if (column.labels.size() > column.values.size()) ends.push_back(column.labels.size());
  return ends;
}

}  // namespace

void measure_information(const SortedColumn& column, const EncodedLabels& labels, FeatureImportance& feature) {
  const std::size_t class_count = labels.counts.size();
  const std::vector<std::size_t> ends =
      column.is_nominal ? column.find_run_ends() : discretise_column(column, class_count, feature.cuts);
  const auto row_count = static_cast<double>(column.labels.size());
  ClassCounts counts(class_count);
  ClassCounts sizes;
  double chi_squared = 0;
  double gain = 0;
  double correct_count = 0;
  std::size_t begin = 0;
  for (const std::size_t end : ends) {
    column.count_classes(begin, end, counts);
    const double size = sizes.emplace_back(end - std::exchange(begin, end));
    correct_count += std::ranges::max(counts);
    for (std::size_t label = 0; label < class_count; ++label) {
      const double expected = size * labels.counts[label] / row_count;
      chi_squared += (counts[label] - expected) * (counts[label] - expected) / expected;
      if (counts[label] > 0) gain += counts[label] / row_count * std::log2(counts[label] / expected);
    }
  }
  feature[Importance::one_rule] = correct_count / row_count;
  if (ends.size() < 2) return;
  feature[Importance::cramers_v] =
      std::sqrt(chi_squared / (row_count * static_cast<double>(std::min(ends.size(), class_count) - 1)));
  feature[Importance::information_gain] = gain;
  feature[Importance::gain_ratio] = gain / compute_entropy(sizes);
  feature[Importance::symmetrical_uncertainty] = 2 * gain / (compute_entropy(sizes) + compute_entropy(labels.counts));
}

}  // namespace boxwood::rank
