#pragma once

#include "boxwood/data/schema.hpp"

namespace boxwood {

/// A human-readable threshold and its complexity: fewer `digits` is rounder.
struct RoundNumber {
  double value = 0;
  double digits = 0;  ///< significant digits, a final 5 counting a half; for dates 1 a year, 2 a month, 3 a day
};

/// Returns the roundest number or date in [low, high]; on a tie, the one nearest the midpoint.
RoundNumber find_roundest_value(double low, double high, FeatureKind kind);

}  // namespace boxwood
