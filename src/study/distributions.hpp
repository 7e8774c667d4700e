#pragma once

// Class-conditional distributions of the top-ranked features, for mosaic and density plots.

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "boxwood/data/target.hpp"

namespace boxwood {

/// A column of a mosaic plot.
struct MosaicColumn {
  std::string name;
  std::vector<std::size_t> row_counts;  ///< per group of classes
};

/// A nominal feature, or one with few values, has a mosaic. Any other has densities.
struct FeatureDistribution {
  std::size_t feature = 0;
  std::vector<MosaicColumn> mosaic;
  /// Per group of classes, the density on a uniform grid from `low` to `high`; empty for a group with no finite value.
  std::vector<std::vector<double>> densities;
  double low = 0;
  double high = 0;
  std::size_t missing_count = 0;
};

struct Distributions {
  /// The class names or, if there are too many for distinct colours, the most frequent ones and "other classes".
  std::vector<std::string> groups;
  std::vector<std::size_t> group_row_counts;
  std::vector<FeatureDistribution> features;
};

/// The row count of each class.
std::vector<std::size_t> count_class_rows(const Target& target);

/// The distributions of the first 24 features of `order`. As in the report, levels with fewer than 5 rows are not
/// named.
Distributions compute_distributions(const Table& table, const Target& target, std::span<const std::size_t> order,
                                    const RunContext& context);

}  // namespace boxwood
