#include "extract/compact/binned_sample.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/cpu.hpp"
#include "data/weights.hpp"

namespace boxwood::compact {
namespace {

constexpr std::size_t max_levels_as_bitsets = 64;

bool uses_row_lists(const FeatureBins& bins) { return bins.nominal && bins.count > max_levels_as_bitsets; }

void toggle_rows(Bitset& rows, const Bitset& others) {
  Word* __restrict words = rows.data();
  const Word* __restrict toggled = others.data();
  for (std::size_t index = 0, end = rows.size(); index < end; ++index) words[index] ^= toggled[index];
}

}  // namespace

void PassingRows::intersect(std::span<Word> rows) const {
  dispatch_simd([rows, words = words_, flip = flip_] {
    std::transform(rows.begin(), rows.end(), words, rows.begin(),
                   [flip](Word lhs, Word rhs) { return lhs & (rhs ^ flip); });
  });
}

BinnedSample::BinnedSample(std::vector<FeatureBins> features, const Outcome& outcome, const Table& real,
                           std::span<const double> predictions, const RunContext& context,
                           const ResolvedConstraints& constraints)
    : features_(std::move(features)),
      class_weights_(constraints.class_weights),
      indexes_(features_.size()),
      class_rows_(outcome.classes.size()) {
  const std::vector<double> weights = normalize_to_unit_mean(constraints.row_weights);
  for (std::size_t row = 0; row < predictions.size(); ++row)
    raw_weights_.push_back(static_cast<float>(get_row_weight(weights, row)));
  if (is_regression()) {
    const auto rows = static_cast<double>(predictions.size());
    centre_ = std::inner_product(predictions.begin(), predictions.end(), raw_weights_.begin(), 0.0) / rows;
    double squared_deviations = 0;
    for (std::size_t row = 0; row < predictions.size(); ++row)
      squared_deviations += raw_weights_[row] * (predictions[row] - centre_) * (predictions[row] - centre_);
    if (squared_deviations > 0 && std::ranges::min(predictions) < std::ranges::max(predictions))
      scale_ = std::sqrt(squared_deviations / rows);
  }
  append(real, predictions, context);
  normalize_weights();
}

void BinnedSample::add_synthetic_rows(const Table& rows, std::span<const double> predictions,
                                      std::span<const float> weights, const RunContext& context) {
  append(rows, predictions, context);
  raw_weights_.insert(raw_weights_.end(), weights.begin(), weights.end());
  normalize_weights();
}

void BinnedSample::normalize_weights() {
  // A model may have memorized its training rows, so real rows get a small fraction of the total weight, and none
  // outweighs many synthetic rows.
  const auto real = static_cast<double>(real_row_count());
  const double real_fraction = std::min(0.1, 8 * real / static_cast<double>(size()));
  const double synthetic_weight =
      std::accumulate(raw_weights_.begin() + static_cast<std::ptrdiff_t>(real_row_count()), raw_weights_.end(), 0.0);
  const auto get_weight = [&](std::size_t row) {
    return raw_weights_[row] * get_class_weight(predictions_[row]) *
           (row < real_row_count() ? real_fraction / real : (1 - real_fraction) / synthetic_weight);
  };
  double total = 0;
  for (std::size_t row = 0; row < size(); ++row) total += get_weight(row);
  for (std::size_t row = 0; row < size(); ++row) labels_[row].weight = static_cast<float>(get_weight(row) / total);
}

void BinnedSample::append(const Table& rows, std::span<const double> predictions, const RunContext& context) {
  const std::size_t first_row = size();
  const std::size_t width = features_.size();
  batches_.push_back(rows);
  predictions_.insert(predictions_.end(), predictions.begin(), predictions.end());
  labels_.resize(predictions_.size());
  all_rows_mask_ = make_full_bitset(size());
  for (Bitset& members : class_rows_) members.resize(word_count());
  for (std::size_t row = first_row; row < size(); ++row) {
    labels_[row].label = static_cast<float>((predictions_[row] - centre_) / scale_);
    if (!is_regression() && predictions_[row] >= 0)
      set_bit(class_rows_[static_cast<std::size_t>(predictions_[row])], row);
  }

  bins_.resize(size() * width);
  context.parallel_blocks(rows.row_count, 1024, [&](std::size_t begin, std::size_t end) {
    for (std::size_t feature = 0; feature < width; ++feature) {
      features_[feature].assign_bins(rows.columns[features_[feature].column].values().subspan(begin, end - begin),
                                     &bins_[((first_row + begin) * width) + feature], width);
    }
  });
  context.parallel_for(width, [&](std::size_t feature) { dispatch_simd([&] { index_feature(feature, first_row); }); });
}

void BinnedSample::index_feature(std::size_t feature, std::size_t first_row) {
  const FeatureBins& bins = features_[feature];
  BinIndex& index = indexes_[feature];
  const bool has_row_lists = uses_row_lists(bins);
  index.lists.resize(has_row_lists ? bins.count : 0);
  index.bitsets.resize(has_row_lists ? 1 : bins.count + 1);
  for (Bitset& rows : index.bitsets) rows.resize(word_count());
  if (has_row_lists) {
    for (std::size_t row = first_row; row < size(); ++row) {
      const Bin bin = get_bins(row)[feature];
      if (bin == bins.missing_bin()) set_bit(index.bitsets.back(), row);
      if (bin != bins.missing_bin()) index.lists[bin].push_back(static_cast<RowIndex>(row));
    }
    return;
  }
  std::vector<Word> in_bin(bins.count + 1);
  for (std::size_t word = first_row / word_bits; word < word_count(); ++word) {
    std::ranges::fill(in_bin, 0);
    const std::size_t end = std::min(size(), (word + 1) * word_bits);
    for (std::size_t row = word * word_bits; row < end; ++row)
      in_bin[get_bins(row)[feature]] |= Word{1} << (row % word_bits);
    if (!bins.nominal) std::partial_sum(in_bin.begin(), in_bin.end() - 1, in_bin.begin());
    for (std::size_t bin = 0; bin < in_bin.size(); ++bin) index.bitsets[bin][word] = in_bin[bin];
  }
}

std::size_t BinnedSample::bytes_per_row() const {
  std::size_t bits = class_count();
  for (const FeatureBins& bins : features_) bits += uses_row_lists(bins) ? 32 : bins.count;
  return (bits / 8) + (features_.size() * sizeof(Bin)) + (batches_.front().columns.size() * sizeof(double)) + 48;
}

double BinnedSample::get_value(std::size_t row, std::size_t feature) const {
  const Table* batch = batches_.data();
  for (; row >= batch->row_count; ++batch) row -= batch->row_count;
  return batch->columns[features_[feature].column][row];
}

void BinnedSample::get_passing_rows(const BinCondition& condition, Bitset& rows) const {
  const BinIndex& index = indexes_[condition.feature];
  const FeatureBins& bins = features_[condition.feature];
  dispatch_simd([&] {
    if (condition.has_empty_range()) {
      rows.assign(word_count(), 0);
    } else if (bins.nominal) {
      rows = all_rows_mask_;
      if (bins.has_missing) toggle_rows(rows, index.bitsets.back());
    } else {
      rows = index.bitsets[condition.high];
      if (condition.low > 0) toggle_rows(rows, index.bitsets[condition.low - 1]);
    }
    for (const Bin bin : condition.listed_bins) {
      if (index.lists.empty()) toggle_rows(rows, index.bitsets[bin]);
      if (index.lists.empty()) continue;
      for (const RowIndex row : index.lists[bin]) flip_bit(rows, row);
    }
    if (condition.accepts_missing) toggle_rows(rows, index.bitsets.back());
  });
}

PassingRows BinnedSample::get_passing_rows(const BinCondition& condition) const {
  const BinIndex& index = indexes_[condition.feature];
  const FeatureBins& bins = features_[condition.feature];
  // A row with a missing value is in no value bitset, and so in the complement of each.
  const bool missing_passes = condition.accepts_missing || !bins.has_missing;
  if (index.lists.empty() && condition.listed_bins.size() == 1) {
    const bool is_exclusion = !condition.has_empty_range();
    if (is_exclusion ? missing_passes : !condition.accepts_missing)
      return {index.bitsets[condition.listed_bins.front()], is_exclusion};
  } else if (!bins.nominal && !condition.has_empty_range()) {
    if (condition.low == 0 && !condition.accepts_missing) return {index.bitsets[condition.high], false};
    if (condition.low > 0 && condition.high + 1 == bins.count && missing_passes)
      return {index.bitsets[condition.low - 1], true};
  }
  Bitset rows;
  get_passing_rows(condition, rows);
  return PassingRows(std::move(rows));
}

Bitset BinnedSample::compute_cover(const Box& box) const {
  Bitset rows = all_rows_mask_;
  for (const BinCondition& condition : box.conditions) get_passing_rows(condition).intersect(rows);
  return rows;
}

std::size_t BinnedSample::count_real_rows(std::span<const Word> rows) const {
  const std::size_t full_word_count = real_row_count() / word_bits;
  const Word last =
      real_row_count() % word_bits == 0 ? 0 : rows[full_word_count] & ((Word{1} << (real_row_count() % word_bits)) - 1);
  return dispatch_simd(
      [&] { return count_bits(rows.first(full_word_count)) + static_cast<std::size_t>(std::popcount(last)); });
}

}  // namespace boxwood::compact
