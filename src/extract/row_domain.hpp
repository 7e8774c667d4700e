#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "boxwood/models/model.hpp"

namespace boxwood {

/// The relations between two numeric columns that hold in every real row, and that mixing rows would break: "spend is 0
/// where orders is 0", or "clicks <= impressions". A black box may compute ratios and differences that rely on them.
class RowDomain {
 public:
  struct Constraint {
    enum class Kind : std::uint8_t { less, less_equal, zero_implies_zero, zero_implies_missing };
    Kind kind = Kind::less;
    std::size_t first = 0;
    std::size_t second = 0;

    [[nodiscard]] bool is_violated(double first_value, double second_value) const;
  };

  /// Contains every row.
  RowDomain() = default;
  explicit RowDomain(const Table& real);

  /// Contains every row unless `model` is a black box: other models only compare single columns with thresholds.
  static RowDomain infer_domain(const Model& model, const Table& real);

  [[nodiscard]] const std::vector<Constraint>& constraints() const { return constraints_; }
  [[nodiscard]] bool contains(const Table& table, std::size_t row) const;
  [[nodiscard]] RowIndices find_contained_rows(const Table& table) const;

  /// Moves a synthetic row into the domain: the columns of a violated constraint, and those with the same
  /// `representatives`, get the values of row `base` of `real`. `cell(column)` is a reference to the row's value.
  template <class Cell>
  void repair_row(const Cell& cell, const Table& real, RowIndex base,
                  const std::vector<std::size_t>& representatives) const {
    // Values of the base row satisfy their constraints, so each pass leaves fewer to repair.
    for (bool is_changed = true; std::exchange(is_changed, false);) {
      for (const Constraint& constraint : constraints_) {
        if (!constraint.is_violated(cell(constraint.first), cell(constraint.second))) continue;
        is_changed = true;
        for (std::size_t column = 0; column < representatives.size(); ++column) {
          if (representatives[column] == representatives[constraint.first] ||
              representatives[column] == representatives[constraint.second])
            cell(column) = real.columns[column][base];
        }
      }
    }
  }

  /// Splits the columns into groups, each in ascending order, such that no constraint spans two of them.
  [[nodiscard]] std::vector<std::vector<std::size_t>> group_columns(std::size_t column_count) const;

 private:
  std::vector<Constraint> constraints_;
};

/// One prediction per synthetic row. It is NaN for a row that the model rejects, and for one outside `domain`, which
/// the model is not shown.
std::vector<double> predict_in_domain(const Model& model, const RowDomain& domain, const Table& table,
                                      const RunContext& context);

}  // namespace boxwood
