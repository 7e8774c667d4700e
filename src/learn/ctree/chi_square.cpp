#include "learn/ctree/chi_square.hpp"

#include <boost/math/special_functions/erf.hpp>
#include <boost/math/special_functions/gamma.hpp>

namespace boxwood::learn {
namespace {

namespace policies = boost::math::policies;
/// A tail too small for a double is 0, and not an error.
using DoublePolicy =
    policies::policy<policies::promote_double<false>, policies::overflow_error<policies::ignore_error>>;

}  // namespace

double chi_square_tail(double statistic, double degrees_of_freedom) {
  return statistic > 0 ? boost::math::gamma_q(degrees_of_freedom / 2, statistic / 2, DoublePolicy()) : 1;
}

double chi_square_critical_value(double alpha) {
  const double root = boost::math::erfc_inv(alpha, DoublePolicy());
  return 2 * root * root;
}

}  // namespace boxwood::learn
