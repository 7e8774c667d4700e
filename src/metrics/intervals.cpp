#include "metrics/intervals.hpp"

#include <algorithm>
#include <boost/math/special_functions/beta.hpp>
#include <cmath>

namespace boxwood {
namespace {

/// The two-sided 5% critical value of Student's t. Bisection avoids the long compile time of Boost's inverse.
double compute_critical_t(double degrees_of_freedom) {
  double low = 1.9;
  double high = 13;
  for (int step = 0; step < 45; ++step) {
    const double t = (low + high) / 2;
    (boost::math::ibeta(degrees_of_freedom / 2, 0.5, degrees_of_freedom / (degrees_of_freedom + (t * t))) > 0.05
         ? low
         : high) = t;
  }
  return low;
}

}  // namespace

MeanInterval compute_mean_interval(const SampleSummary& summary, double test_ratio) {
  const auto count = static_cast<double>(summary.count);
  const double margin =
      compute_critical_t(count - 1) * summary.standard_deviation * std::sqrt((1 / count) + test_ratio);
  return {summary.mean - margin, summary.mean + margin};
}

double compute_quantile(std::span<const double> sorted, double probability) {
  const double position = probability * static_cast<double>(sorted.size() - 1);
  const auto below = static_cast<std::size_t>(position);
  return std::lerp(sorted[below], sorted[std::min(below + 1, sorted.size() - 1)],
                   position - static_cast<double>(below));
}

}  // namespace boxwood
