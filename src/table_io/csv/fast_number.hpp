#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <limits>
#include <string_view>

#include "table_io/csv/padded_buffer.hpp"

namespace boxwood::tables {
namespace detail {

inline constexpr std::uint64_t byte_ones = 0x0101010101010101U;

template <class Number, std::size_t count>
inline constexpr auto powers_of_ten = [] {
  std::array<Number, count> powers{1};
  for (std::size_t index = 1; index < count; ++index) powers[index] = 10 * powers[index - 1];
  return powers;
}();

/// Loads one to eight characters as one digit per byte, padded with leading zeros.
inline std::uint64_t load_digits(const char* cursor, std::size_t count) {
  return (load_word(cursor) ^ ('0' * byte_ones)) << (64 - (8 * count));
}

/// The top bit of each byte that is not a digit.
inline std::uint64_t get_non_digit_mask(std::uint64_t digits) {
  return ((digits + (0x76 * byte_ones)) | digits) & (0x80 * byte_ones);
}

/// Combines adjacent digits in three SWAR steps.
inline std::uint64_t combine_digits(std::uint64_t digits) {
  digits = ((digits * 10) + (digits >> 8U)) & 0x00FF00FF00FF00FFU;
  digits = ((digits * 100) + (digits >> 16U)) & 0x0000FFFF0000FFFFU;
  return ((digits * 10'000) + (digits >> 32U)) & 0xFFFFFFFFU;
}

/// Converts an integer below 2^52 to a double. AVX2 has no instruction for this.
inline double convert_small_integer(std::uint64_t number) {
  constexpr double offset = 0x1p52;
  return std::bit_cast<double>(number | std::bit_cast<std::uint64_t>(offset)) - offset;
}

/// With a 64-bit significand both operands are exact and the quotient is rounded once. Rounding that to a double is
/// then correct unless it lies exactly halfway between two doubles.
inline bool divide_precisely(std::uint64_t significand, std::size_t decimals, double& value) {
  if constexpr (std::numeric_limits<long double>::digits != 64) return false;
  const long double quotient = static_cast<long double>(significand) / powers_of_ten<long double, 24>[decimals];
  value = static_cast<double>(quotient);
  return (load_word(reinterpret_cast<const char*>(&quotient)) & 0x7FFU) != 0x400U;
}

}  // namespace detail

/// Parses the most common numbers exactly, eight characters at a time and without digit-dependent branches: an optional
/// "-", then up to eight characters, or up to 24 with `decimal_separator` among the first eight. `cell` must lie in a
/// `PaddedBuffer`. Returns false for anything else, including identifiers such as "007".
inline bool parse_fast_number(std::string_view cell, char decimal_separator, double& value) {
  using namespace detail;
  const auto negative = static_cast<std::size_t>(*cell.data() == '-');
  const char* const first = cell.data() + negative;
  const std::size_t size = cell.size() - negative;
  if (size - 1 >= 24) return false;

  std::uint64_t head = load_digits(first, std::min<std::size_t>(size, 8));
  const std::uint64_t non_digit_mask = get_non_digit_mask(head);
  std::size_t decimals = 0;
  if (non_digit_mask != 0) {
    const std::uint64_t unit = non_digit_mask >> 7U;
    head ^= unit * (static_cast<unsigned char>(decimal_separator) ^ unsigned{'0'});
    if ((unit & (unit - 1)) != 0 || (head & (unit * 0xFF)) != 0 || size == 1) return false;
    head += 255 * (head & (unit - 1));  // shifts the integer digits over the separator
    decimals = static_cast<std::size_t>(std::countl_zero(non_digit_mask)) / 8;
  } else if (size > 8 || (static_cast<unsigned>(size > 1) & static_cast<unsigned>(*first == '0')) != 0) {
    return false;
  }
  std::uint64_t significand = combine_digits(head);
  const auto append = [&](std::size_t from) {
    const std::size_t count = std::min<std::size_t>(size - from, 8);
    const std::uint64_t digits = load_digits(first + from, count);
    const bool fits = significand < powers_of_ten<std::uint64_t, 20>[19 - count];
    significand = (significand * powers_of_ten<std::uint64_t, 20>[count]) + combine_digits(digits);
    decimals += count;
    return fits && get_non_digit_mask(digits) == 0;
  };
  if (size > 8 && !append(8)) return false;
  if (size <= 16) {
    value = static_cast<double>(static_cast<std::int64_t>(significand)) / powers_of_ten<double, 16>[decimals];
  } else if (!append(16) || !divide_precisely(significand, decimals, value)) {
    return false;
  }
  value = std::bit_cast<double>(std::bit_cast<std::uint64_t>(value) | (std::uint64_t{negative} << 63U));
  return true;
}

/// Like `parse_fast_number`, for a cell of at most eight characters, passed as its first word and its size. An empty
/// cell is NaN. There are no branches or lookup tables, so a loop over cells is vectorised.
struct ShortNumber {
  double value;
  std::uint64_t error_bits;  ///< nonzero if the cell is anything else

  ShortNumber(std::uint64_t word, std::uint64_t size, char decimal_separator) {
    using namespace detail;
    const auto make_mask = [](bool condition) { return 0 - static_cast<std::uint64_t>(condition); };
    const std::uint64_t negative = make_mask((word & 0xFFU) == '-');
    const std::uint64_t count = size + negative;
    const std::uint64_t unsigned_digits = (word ^ ('0' * byte_ones)) >> (negative & 8U);
    std::uint64_t digits = unsigned_digits << ((64 - (8 * count)) & 63U);
    const std::uint64_t unit = get_non_digit_mask(digits) >> 7U;
    const std::uint64_t separator_mask = (unit << 8U) - unit;
    const std::uint64_t is_integer = make_mask(unit == 0);
    digits ^= separator_mask & ((static_cast<unsigned char>(decimal_separator) ^ unsigned{'0'}) * byte_ones);
    const std::uint64_t is_single = make_mask(count == 1);
    const std::uint64_t is_code = is_integer & ~is_single & make_mask((unsigned_digits & 0xFFU) == 0);
    const std::uint64_t is_empty = make_mask(size == 0);
    error_bits = ((((count - 1) | (size - 1)) >> 3U) | (unit & (unit - 1)) | (digits & separator_mask) |
                  (unit & is_single) | is_code) &
                 ~is_empty;
    const std::uint64_t integer_digits = digits & (unit - 1) & ~is_integer;
    // The separator's byte, read as the digit 1, gives the power of ten to divide by.
    const double magnitude = convert_small_integer(combine_digits((digits ^ integer_digits) | (integer_digits << 8U))) /
                             convert_small_integer(combine_digits(unit) - is_integer);
    const std::uint64_t bits = std::bit_cast<std::uint64_t>(magnitude) | (negative << 63U);
    value = std::bit_cast<double>((bits & ~is_empty) |
                                  (std::bit_cast<std::uint64_t>(std::numeric_limits<double>::quiet_NaN()) & is_empty));
  }
};

}  // namespace boxwood::tables
