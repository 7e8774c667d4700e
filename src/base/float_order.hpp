#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

namespace boxwood {

/// Maps non-NaN doubles to consecutive integers in the same order, so that a bisection can end on adjacent doubles.
/// Both zeros map to 0.
inline std::int64_t to_ordinal(double value) {
  const auto magnitude = std::bit_cast<std::int64_t>(std::abs(value));
  return value < 0 ? -magnitude : magnitude;
}

inline double from_ordinal(std::int64_t ordinal) {
  return ordinal < 0 ? -std::bit_cast<double>(-ordinal) : std::bit_cast<double>(ordinal);
}

}  // namespace boxwood
