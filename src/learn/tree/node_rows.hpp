#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "boxwood/data/table.hpp"

namespace boxwood::learn {

/// What a tree is fitted to, with one label and one weight for every row of the table.
struct TreeTarget {
  std::span<const double> labels;
  std::span<const double> weights;
  std::size_t class_count = 0;  ///< 0 for regression
};

/// The rows of one node, laid out for the search for its split.
///
/// Gini impurity is the variance of the class indicators, so both tasks minimise the squared error of some *outputs*:
/// one per class in the node, or a single one for regression or two classes. Weights are scaled to sum to 1 and outputs
/// to a range of 1, so that neither the units nor the depth affect rounding.
class NodeRows {
 public:
  struct Entry {
    double weight;
    double weighted_output;  ///< the weight times the row's output; a single output is centred on its mean
  };

  /// The scaling of the entries of a single output.
  struct Units {
    double weight;
    double mean;
    double range;
  };

  /// Enough for `is_pure` and `append_leaf_value`. Every row must have a positive weight.
  void summarise(std::span<const RowIndex> rows, const TreeTarget& target);
  /// Computes the remaining fields; call after `summarise`.
  void prepare();

  [[nodiscard]] bool is_pure() const { return pure_; }
  /// Appends the mean, or the class probabilities.
  void append_leaf_value(std::vector<double>& values) const;

  [[nodiscard]] std::span<const RowIndex> rows() const { return rows_; }
  [[nodiscard]] Units units() const { return {weight_, mean_, range_}; }
  [[nodiscard]] const Entry* entries() const { return entries_.data(); }
  /// With several outputs, the one to which each row adds.
  [[nodiscard]] const std::uint32_t* outputs() const { return outputs_.data(); }
  /// One per output.
  [[nodiscard]] std::span<const double> means() const { return means_; }
  /// The factor that makes a gain comparable with those of other nodes.
  [[nodiscard]] double gain_scale() const { return gain_scale_; }
  /// The expected gain per group when rows are grouped at random.
  [[nodiscard]] double null_gain() const { return null_gain_; }

 private:
  void prepare_single_output();
  void prepare_multiclass();

  std::span<const RowIndex> rows_;
  std::vector<Entry> entries_;
  std::vector<std::uint32_t> outputs_;
  std::vector<double> means_;
  std::vector<double> class_weights_;
  std::vector<std::uint32_t> present_;
  std::vector<std::uint32_t> output_of_class_;
  double weight_ = 0;
  double mean_ = 0;
  double range_ = 0;
  double gain_scale_ = 0;
  double null_gain_ = 0;
  bool pure_ = true;
};

}  // namespace boxwood::learn
