#include "data/round_numbers.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <optional>

namespace boxwood {
namespace {

constexpr int max_digits = 17;

double power_of_ten(int exponent) {
  double power = 1;
  for (; exponent > 0; --exponent) power *= 10;
  return power;
}

std::optional<RoundNumber> find_roundest_date(double low, double high) {
  using namespace std::chrono;
  constexpr double seconds_per_day = 86400;
  constexpr double year_9999 = 2.5e11;
  if (std::max(std::abs(low), std::abs(high)) > year_9999) return std::nullopt;
  const year_month_day last{sys_days{days{static_cast<int>(std::floor(high / seconds_per_day))}}};
  const auto to_seconds = [](year_month_day date) {
    return static_cast<double>(sys_days{date}.time_since_epoch().count()) * seconds_per_day;
  };
  if (const double new_year = to_seconds(last.year() / January / 1); new_year >= low) return RoundNumber{new_year, 1};
  if (const double first = to_seconds(last.year() / last.month() / 1); first >= low) return RoundNumber{first, 2};
  double digits = 3;
  for (const double step : {seconds_per_day, 3600.0, 60.0, 1.0}) {
    const double nearest = std::round((low + high) / 2 / step) * step;
    if (low <= nearest && nearest <= high) return RoundNumber{nearest, digits};
    ++digits;
  }
  return std::nullopt;
}

}  // namespace

RoundNumber find_roundest_value(double low, double high, FeatureKind kind) {
  if (kind == FeatureKind::date) {
    if (const auto date = find_roundest_date(low, high)) return *date;
  }
  if (low <= 0 && 0 <= high) return {0, 0};
  const double middle = std::isinf(low) ? high : std::isinf(high) ? low : (low / 2) + (high / 2);
  // Powers of ten are exact up to 1e22, so dividing by one gives the double nearest to the decimal.
  constexpr int exact_powers = 22;
  const int magnitude = static_cast<int>(std::floor(std::log10(std::abs(middle))));
  for (int digits = 1; digits < max_digits && std::abs(magnitude + 1 - digits) < exact_powers; ++digits) {
    for (const double last_digit : {10.0, 5.0}) {
      const int exponent = magnitude - digits;
      const double power = power_of_ten(std::abs(exponent));
      const double units = std::round((exponent < 0 ? middle * power : middle / power) / last_digit) * last_digit;
      const double rounded = exponent < 0 ? units / power : units * power;
      if (low <= rounded && rounded <= high) return {rounded, digits + (last_digit == 5 ? 0.5 : 0)};
    }
  }
  return {middle, max_digits};
}

}  // namespace boxwood
