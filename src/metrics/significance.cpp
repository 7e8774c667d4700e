#include "metrics/significance.hpp"

#include <algorithm>
#include <boost/math/special_functions/beta.hpp>
#include <cmath>
#include <limits>
#include <numeric>
#include <vector>

namespace boxwood {
namespace {

constexpr double undefined = std::numeric_limits<double>::quiet_NaN();
constexpr std::size_t max_exact_pairs = 50;
/// Mathematically equal fractions can differ in their last bits.
constexpr double tolerance = 1e-12;

/// The probability that a random subset of the ranks adds up to at most `bound`.
double compute_rank_sum_cdf(const std::vector<std::size_t>& ranks, std::size_t bound) {
  std::vector<double> probabilities(bound + 1);
  probabilities[0] = 1;
  for (const std::size_t rank : ranks) {
    for (std::size_t sum = bound + 1; sum-- > 0;)
      probabilities[sum] = (probabilities[sum] + (sum >= rank ? probabilities[sum - rank] : 0)) / 2;
  }
  return std::accumulate(probabilities.begin(), probabilities.end(), 0.0);
}

double compute_two_sided_p(double t, double degrees_of_freedom) {
  using DoublePolicy = boost::math::policies::policy<boost::math::policies::promote_double<false>>;
  return boost::math::ibeta(degrees_of_freedom / 2, 0.5, degrees_of_freedom / (degrees_of_freedom + (t * t)),
                            DoublePolicy());
}

}  // namespace

SampleSummary summarize_sample(std::span<const double> values) {
  const auto count = static_cast<double>(values.size());
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return {mean, values.size() > 1 ? std::sqrt(squares / (count - 1)) : undefined, values.size()};
}

HypothesisTestResult run_welch_test(const SampleSummary& first, const SampleSummary& second) {
  const auto variance = [](const SampleSummary& sample) {
    return sample.standard_deviation * sample.standard_deviation / static_cast<double>(sample.count);
  };
  const double difference = first.mean - second.mean;
  const double total_variance = variance(first) + variance(second);
  if (!std::isfinite(difference + total_variance)) return {undefined, undefined};
  if (std::abs(difference) <= tolerance) return {0, 1};
  if (total_variance == 0) return {difference * std::numeric_limits<double>::infinity(), 0};
  const auto compute_term = [&](const SampleSummary& sample) {
    return std::pow(variance(sample) / total_variance, 2) / static_cast<double>(sample.count - 1);
  };
  const double degrees_of_freedom = 1 / (compute_term(first) + compute_term(second));
  const double t = difference / std::sqrt(total_variance);
  return {t, compute_two_sided_p(t, degrees_of_freedom)};
}

HypothesisTestResult run_corrected_t_test(const SampleSummary& differences, double test_ratio) {
  const auto count = static_cast<double>(differences.count);
  const double standard_error = differences.standard_deviation * std::sqrt((1 / count) + test_ratio);
  if (!std::isfinite(differences.mean + standard_error)) return {undefined, undefined};
  if (std::abs(differences.mean) <= tolerance) return {0, 1};
  if (standard_error == 0) return {differences.mean * std::numeric_limits<double>::infinity(), 0};
  const double t = differences.mean / standard_error;
  return {t, compute_two_sided_p(t, count - 1)};
}

HypothesisTestResult run_wilcoxon_test(std::span<const double> first, std::span<const double> second) {
  std::vector<double> differences;
  for (std::size_t index = 0; index < first.size(); ++index) {
    const double difference = first[index] - second[index];
    if (std::isnan(difference)) return {undefined, undefined};
    if (std::abs(difference) > tolerance) differences.push_back(difference);
  }
  std::ranges::sort(differences, {}, [](double difference) { return std::abs(difference); });

  // Ranks are doubled, so that the mean rank of a tie is an integer.
  std::vector<std::size_t> ranks;
  while (ranks.size() < differences.size()) {
    std::size_t end = ranks.size() + 1;
    while (end < differences.size() && std::abs(differences[end]) - std::abs(differences[ranks.size()]) <= tolerance)
      ++end;
    ranks.resize(end, ranks.size() + 1 + end);
  }
  std::size_t positive = 0;
  double squares = 0;
  for (std::size_t index = 0; index < differences.size(); ++index) {
    positive += differences[index] > 0 ? ranks[index] : 0;
    squares += std::pow(static_cast<double>(ranks[index]), 2);
  }
  const std::size_t total = differences.size() * (differences.size() + 1);
  const std::size_t smaller = std::min(positive, total - positive);
  const double p_value = differences.size() <= max_exact_pairs
                             ? 2 * compute_rank_sum_cdf(ranks, smaller)
                             : std::erfc(static_cast<double>(total - (2 * smaller)) / std::sqrt(2 * squares));
  return {static_cast<double>(smaller) / 2, std::min(p_value, 1.0)};
}

}  // namespace boxwood
