#pragma once

#include <cstddef>
#include <span>

namespace boxwood {

struct SampleSummary {
  double mean = 0;
  double standard_deviation = 0;  ///< of the sample; NaN for a single value
  std::size_t count = 0;
};

SampleSummary summarize_sample(std::span<const double> values);

/// Two-sided. Both are NaN if there are too few values for the test.
struct HypothesisTestResult {
  double statistic = 0;
  double p_value = 0;
};

/// Welch's t-test. With zero variance in both samples, p is 1 for equal means and 0 for different ones.
HypothesisTestResult run_welch_test(const SampleSummary& first, const SampleSummary& second);

/// Nadeau and Bengio's (2003) corrected resampled t-test of the differences between two experiments on the folds of a
/// cross-validation, whose training rows overlap. `test_ratio` is the number of test rows per training row.
HypothesisTestResult run_corrected_t_test(const SampleSummary& differences, double test_ratio);

/// Wilcoxon's signed-rank test of paired values; the statistic is the smaller sum of ranks. Equal pairs are dropped.
/// Up to 50 pairs, p is exact even with ties; above that it is the normal approximation with the tie correction.
HypothesisTestResult run_wilcoxon_test(std::span<const double> first, std::span<const double> second);

}  // namespace boxwood
