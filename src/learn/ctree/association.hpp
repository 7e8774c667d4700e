#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "learn/tree/node_rows.hpp"

namespace boxwood::learn {

/// The test of independence between a feature and the label, by the quadratic permutation statistic with its χ²
/// approximation (Hothorn, Hornik and Zeileis 2006). Rows with a missing feature value are excluded.
struct Association {
  std::size_t feature = 0;
  double statistic = 0;
  double degrees_of_freedom = 0;
  /// log(1 - p), where p is adjusted for the number of features tested: 1 - (1 - p)^tests.
  double log_confidence = 0;

  [[nodiscard]] double p_value() const { return -std::expm1(log_confidence); }
};

/// The labels of some rows, as *outputs*: an indicator per class, or the regression target rescaled for these rows.
///
/// The *sums* of a subset of the rows are its weight, followed by its weighted sum of each output.
class Responses {
 public:
  Responses(const TreeTarget& target, std::span<const RowIndex> rows);

  [[nodiscard]] std::span<const RowIndex> rows() const { return rows_; }
  [[nodiscard]] std::size_t sums_size() const { return totals_.size(); }
  [[nodiscard]] double weight() const { return totals_[0]; }
  [[nodiscard]] double get_weight(RowIndex row) const { return target_.weights[row]; }
  /// The number of classes present minus 1; for regression 1, or 0 if the target is constant.
  [[nodiscard]] double degrees_of_freedom() const { return degrees_of_freedom_; }

  /// One row's contribution to the sums.
  struct Entry {
    double weight;
    double weighted_output;
    std::size_t output_index;  ///< of `weighted_output` within the sums

    void add_to(double* sums, double factor = 1) const {
      sums[0] += weight * factor;
      sums[output_index] += weighted_output * factor;
    }
  };

  [[nodiscard]] Entry make_entry(RowIndex row) const {
    const double weight = target_.weights[row];
    if (target_.class_count == 0) return {weight, weight * get_scaled_label(row), 1};
    return {weight, weight, 1 + static_cast<std::uint32_t>(target_.labels[row])};
  }
  /// One for each of `rows()`, so that a feature's test need only look up its own values.
  [[nodiscard]] std::span<const Entry> entries() const { return *entries_; }

  /// The sum of one output minus its expected value for that weight.
  [[nodiscard]] double compute_deviation(const double* sums, std::size_t output) const {
    return sums[1 + output] - (sums[0] * means_[output]);
  }
  /// The sum of the squared deviations, each divided by the variance of its output.
  [[nodiscard]] double compute_quadratic_form(const double* sums) const;
  /// The outputs that vary, most frequent first.
  [[nodiscard]] std::span<const std::size_t> outputs() const { return outputs_; }

  /// Appends the mean, or the class probabilities.
  void append_leaf_value(std::vector<double>& values) const;

  /// A copy without the rows that are missing in `column`. `kept` receives the other rows and must outlive the result.
  [[nodiscard]] Responses drop_missing(const Column& column, RowIndices& kept) const;

 private:
  [[nodiscard]] double get_scaled_label(RowIndex row) const { return (target_.labels[row] * scale_) - origin_; }

  TreeTarget target_;
  std::span<const RowIndex> rows_;
  std::shared_ptr<std::vector<Entry>> entries_ = std::make_shared<std::vector<Entry>>();
  double scale_ = 1;
  double origin_ = 0;
  double degrees_of_freedom_ = 0;
  std::vector<double> totals_;
  std::vector<double> means_;
  std::vector<double> variances_;
  std::vector<std::size_t> outputs_;
};

/// The sums for each level that occurs in the rows.
struct LevelSums {
  LevelSums(const Responses& observed, const Column& column, std::size_t level_count);

  [[nodiscard]] const double* get_sums(std::size_t position) const { return &cells[position * width]; }

  std::size_t width;
  std::vector<std::uint32_t> levels;
  std::vector<double> cells;
  bool is_complete = true;  ///< false if counting ended at a missing value
};

/// The tests of those of `features` that vary, on rows whose labels vary too.
std::vector<Association> test_associations(const Table& table, const Responses& responses,
                                           std::span<const std::size_t> features, const RunContext& context);

}  // namespace boxwood::learn
