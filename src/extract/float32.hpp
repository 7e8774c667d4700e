#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

namespace boxwood {

/// The decimal that a float32 value stands for: 0.4 for 0.4000000059604645. Integers, and values that are not exactly
/// a float32, are returned unchanged. A threshold must keep a value and its decimal on the same side.
inline double get_float32_decimal(double value) {
  if (!std::isfinite(value) || value == std::floor(value) || static_cast<float>(value) != value) return value;
  std::array<char, 32> text{};
  const char* const end = std::to_chars(text.data(), text.data() + text.size(), static_cast<float>(value)).ptr;
  std::from_chars(text.data(), end, value);
  return value;
}

/// The smaller and the larger of a value and its decimal.
inline double get_lower_float32_bound(double value) { return std::min(value, get_float32_decimal(value)); }
inline double get_upper_float32_bound(double value) { return std::max(value, get_float32_decimal(value)); }

}  // namespace boxwood
