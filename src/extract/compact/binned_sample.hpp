#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "boxwood/base/bitset.hpp"
#include "extract/compact/box.hpp"

namespace boxwood::compact {

/// A row's label and weight.
struct WeightedLabel {
  float label = 0;   ///< the model's class; for regression its value, standardised
  float weight = 0;  ///< the weights of a sample sum to 1
};

/// The rows that satisfy one condition. For most conditions this is a view of a bitset in the sample's index, or of its
/// complement. Bits past the last row may be set.
class PassingRows {
 public:
  PassingRows(const Bitset& shared, bool is_complement) : words_(shared.data()), flip_(is_complement ? ~Word{0} : 0) {}
  explicit PassingRows(Bitset owned) : owned_(std::make_shared<Bitset>(std::move(owned))), words_(owned_->data()) {}

  Word operator[](std::size_t word) const { return words_[word] ^ flip_; }

  /// Clears the rows that fail.
  void intersect(std::span<Word> rows) const;

 private:
  std::shared_ptr<const Bitset> owned_;
  const Word* words_;
  Word flip_ = 0;
};

/// The rows that the search fits, binned and labelled by the model: the real rows first, then batches of synthetic
/// ones.
class BinnedSample {
 public:
  BinnedSample(std::vector<FeatureBins> features, const Outcome& outcome, const Table& real,
               std::span<const double> predictions, const RunContext& context,
               const ResolvedConstraints& constraints = {});

  /// Every weight changes, so whatever was computed from the sample is stale.
  void add_synthetic_rows(const Table& rows, std::span<const double> predictions, std::span<const float> weights,
                          const RunContext& context);

  [[nodiscard]] std::span<const FeatureBins> features() const { return features_; }
  [[nodiscard]] bool is_regression() const { return class_rows_.empty(); }
  [[nodiscard]] std::size_t class_count() const { return class_rows_.size(); }
  [[nodiscard]] std::size_t size() const { return labels_.size(); }
  [[nodiscard]] std::size_t word_count() const { return all_rows_mask_.size(); }
  [[nodiscard]] std::size_t real_row_count() const { return batches_.front().row_count; }
  /// The length of a histogram over the bins of all features.
  [[nodiscard]] std::size_t bin_count() const {
    return features_.empty() ? 0 : features_.back().offset + features_.back().count + 1;
  }
  /// About how much memory one more row takes.
  [[nodiscard]] std::size_t bytes_per_row() const;

  [[nodiscard]] const Bin* get_bins(std::size_t row) const { return bins_.data() + (row * features_.size()); }
  [[nodiscard]] std::span<const WeightedLabel> labels() const { return labels_; }
  /// The model's original prediction and input, neither rounded nor binned.
  [[nodiscard]] double get_prediction(std::size_t row) const { return predictions_[row]; }
  [[nodiscard]] double get_value(std::size_t row, std::size_t feature) const;
  /// The class weight of a row with this prediction.
  [[nodiscard]] double get_class_weight(double prediction) const {
    return class_weights_.empty() || prediction < 0 ? 1 : class_weights_[static_cast<std::size_t>(prediction)];
  }
  /// From a label's scale back to the model's.
  [[nodiscard]] double unscale_label(float label) const { return centre_ + (scale_ * label); }
  [[nodiscard]] double scale() const { return scale_; }

  [[nodiscard]] const Bitset& all_rows_mask() const { return all_rows_mask_; }
  [[nodiscard]] const Bitset& get_class_rows(std::size_t index) const { return class_rows_[index]; }
  void get_passing_rows(const BinCondition& condition, Bitset& rows) const;
  /// Valid until the sample grows.
  [[nodiscard]] PassingRows get_passing_rows(const BinCondition& condition) const;
  [[nodiscard]] Bitset compute_cover(const Box& box) const;
  /// The number of real rows in `rows`.
  [[nodiscard]] std::size_t count_real_rows(std::span<const Word> rows) const;

 private:
  /// The rows in each bin of one feature.
  struct BinIndex {
    /// Ordered: the rows in bins up to this one. Nominal: the rows in this one. Last, the missing rows.
    std::vector<Bitset> bitsets;
    /// Replaces all but the last bitset for a feature with many levels.
    std::vector<RowIndices> lists;
  };

  void append(const Table& rows, std::span<const double> predictions, const RunContext& context);
  void normalize_weights();
  void index_feature(std::size_t feature, std::size_t first_row);

  std::vector<FeatureBins> features_;
  std::vector<Table> batches_;
  std::vector<double> predictions_;
  std::vector<double> class_weights_;
  std::vector<float> raw_weights_;  // before balancing real against synthetic rows
  double centre_ = 0;
  double scale_ = 1;
  std::vector<Bin> bins_;
  std::vector<WeightedLabel> labels_;
  std::vector<BinIndex> indexes_;
  std::vector<Bitset> class_rows_;
  Bitset all_rows_mask_;
};

}  // namespace boxwood::compact
