#pragma once

namespace boxwood::learn {

/// The probability that χ² with `degrees_of_freedom` exceeds `statistic`.
double chi_square_tail(double statistic, double degrees_of_freedom);

/// The statistic that χ² with one degree of freedom exceeds with probability `alpha`.
double chi_square_critical_value(double alpha);

}  // namespace boxwood::learn
