#pragma once

#include <span>

#include "metrics/significance.hpp"

namespace boxwood {

struct MeanInterval {
  double low = 0;
  double high = 0;
};

/// Student's 95% interval for the mean of at least two values.
///
/// Scores of splits that share their rows vary less than independent ones would. Given the test rows per training row
/// as `test_ratio`, the interval is widened for that as Nadeau and Bengio (2003) propose.
MeanInterval compute_mean_interval(const SampleSummary& summary, double test_ratio = 0);

/// The quantile of the `sorted` values at `probability`, interpolated as R and NumPy do.
double compute_quantile(std::span<const double> sorted, double probability);

}  // namespace boxwood
