#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "base/random.hpp"
#include "boxwood/base/run_context.hpp"
#include "boxwood/data/table.hpp"
#include "extract/compact/neighbours.hpp"
#include "extract/compact/resolved_constraints.hpp"
#include "extract/row_domain.hpp"

namespace boxwood::compact {

/// Generated rows that approximate new rows from the real distribution.
struct SyntheticRows {
  Table table;
  /// Importance weights with mean 1. They correct the oversampling of the model's boundaries and rare classes.
  std::vector<float> weights;
  RowIndices bases;  ///< the real row from which each was generated
};

/// Generates rows near real ones: each mixes a real row with one of its neighbours. Integers stay integers, decimals
/// keep their precision, levels stay valid, special codes are not jittered, linked columns are copied together, and no
/// value leaves the range of its column. Unless `accepts_any_number` is set, rows stay in the `RowDomain` of the real
/// ones, and a column whose values repeat gets no new value.
class RowGenerator {
 public:
  /// `predictions` are the model's for `real`. Neighbours are found on the features marked in `used`.
  RowGenerator(Table real, std::span<const double> predictions, Task task, const std::vector<bool>& used,
               std::uint64_t seed, const RunContext& context, const ResolvedConstraints& constraints = {});

  /// Each call returns different rows. Similar rows are adjacent.
  SyntheticRows generate(std::size_t count, const RunContext& context);

  /// From now on, a row takes this column, and those linked to it, unchanged from its base row.
  void pin_column(std::size_t column);

  [[nodiscard]] const Table& real_rows() const { return real_; }

  /// How far one column's values may be moved.
  struct Jitter {
    bool is_enabled = false;  ///< false for levels, and for a column of few distinct values
    double min_value = 0;
    double max_value = 0;
    double steps_per_unit = 0;    ///< 100 for two decimals; 0 if the values lie on no grid
    double unit = 1;              ///< a day for dates that have no time
    std::vector<double> codes;    ///< special codes, such as -1 for "never"
    bool is_float32 = false;      ///< the grid's points are rounded to float32
    std::vector<double> support;  ///< if not empty, the only values allowed, in ascending order
  };

 private:
  [[nodiscard]] RowIndex sample_partner(RowIndex base, Random& random) const;

  Table real_;
  RowDomain domain_;
  std::vector<bool> is_pinned_;  // per representative column
  Neighbours neighbours_;
  std::vector<double> weights_;               // of the real rows, with a mean of 1; empty if they have none
  std::vector<std::size_t> representatives_;  // as `link_columns` gives them
  std::vector<Jitter> jitters_;
  std::vector<double> cumulative_probability_;  // along `neighbours_.order`, ending at 1
  std::uint64_t seed_;
  std::uint64_t completed_task_count_ = 0;
};

}  // namespace boxwood::compact
