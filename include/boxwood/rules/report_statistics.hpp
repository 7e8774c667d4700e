#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "boxwood/rules/metrics.hpp"

namespace boxwood {

/// The weight of some rows, and the error of the rules against the model on them.
struct ErrorTotals {
  double row_weight = 0;
  double error = 0;  ///< the weight of the rows that disagree, or for regression the sum of squared differences
};

/// The histogram of one feature. The last bin holds the missing values.
struct FeatureProfile {
  std::size_t feature = 0;
  /// Ordered: round numbers at equal steps. Bin i starts at edge i; the first and the last take all values beyond.
  std::vector<double> edges;
  bool is_integer = false;  ///< whether the values appear to be integers
  /// Nominal: the level of each bin. The bin after these takes all other levels.
  std::vector<std::uint32_t> levels;
  std::vector<double> training_rows;  ///< per bin
  std::vector<ErrorTotals> reported;  ///< per bin
};

/// Rows for which the model predicts one class and the rules another.
struct Confusion {
  std::size_t by_model = 0;
  std::size_t by_rules = 0;
  double row_weight = 0;
};

/// The statistics that the report plots, saved so that it needs no data. They are weighted counts, and contain no value
/// of an individual row.
struct ReportStatistics {
  std::vector<FeatureProfile> features;  ///< those that any rule set on the path tests
  std::vector<Confusion> confusions;     ///< the most frequent first
  /// Per point of the path but the chosen one: the metrics of its rules on the reported rows.
  std::vector<std::vector<RuleMetrics>> path_metrics;
};

}  // namespace boxwood
