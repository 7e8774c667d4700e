#pragma once

#include <bit>
#include <cstdint>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace boxwood::tables {

/// A bit for each of 64 bytes.
struct LineMasks {
  std::uint64_t separators = 0;
  std::uint64_t quotes = 0;
  std::uint64_t line_ends = 0;
};

inline LineMasks compute_line_masks(const char* cursor, char separator) {
  LineMasks masks;
#ifdef __SSE2__
  for (unsigned offset = 0; offset < 64; offset += 16) {
    const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(cursor + offset));
    const auto equal = [&](char character) { return _mm_cmpeq_epi8(bytes, _mm_set1_epi8(character)); };
    const auto bits = [&](__m128i found) { return static_cast<std::uint64_t>(_mm_movemask_epi8(found)) << offset; };
    masks.separators |= bits(equal(separator));
    masks.quotes |= bits(equal('"'));
    masks.line_ends |= bits(_mm_or_si128(_mm_or_si128(equal('\n'), equal('\r')), equal('\0')));
  }
#else
  for (unsigned step = 0; step < 64; ++step) {
    masks.separators |= std::uint64_t{at[step] == separator} << step;
    masks.quotes |= std::uint64_t{at[step] == '"'} << step;
    masks.line_ends |= std::uint64_t{at[step] == '\n' || at[step] == '\r' || at[step] == '\0'} << step;
  }
#endif
  return masks;
}

/// A bit for each of 64 bytes that is NUL or not ASCII.
inline std::uint64_t compute_non_ascii_mask(const char* cursor) {
  std::uint64_t mask = 0;
#ifdef __SSE2__
  for (unsigned offset = 0; offset < 64; offset += 16) {
    const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(cursor + offset));
    mask |= static_cast<std::uint64_t>(_mm_movemask_epi8(_mm_cmplt_epi8(bytes, _mm_set1_epi8(1)))) << offset;
  }
#else
  for (unsigned step = 0; step < 64; ++step) unusual |= std::uint64_t{static_cast<signed char>(at[step]) < 1} << step;
#endif
  return mask;
}

/// Scans a line of a `PaddedBuffer` in 64-byte blocks, calls `visit(block, separator mask)` and returns the line's end.
/// Returns nullptr if a separator or the line end follows an odd number of quotes, which needs a `FieldTokenizer`.
template <class Visit>
const char* scan_simple_line(const char* cursor, char separator, const Visit& visit) {
  for (std::uint64_t quote_carry = 0;; cursor += 64) {
    const LineMasks masks = compute_line_masks(cursor, separator);
    const std::uint64_t in_line = masks.line_ends ^ (masks.line_ends - 1);
    if ((masks.quotes | quote_carry) != 0) {
      std::uint64_t inside = masks.quotes;
      for (unsigned shift = 1; shift < 64; shift *= 2) inside ^= inside << shift;
      inside ^= quote_carry;
      if ((inside & (masks.separators | masks.line_ends) & in_line) != 0) return nullptr;
      quote_carry = 0 - (inside >> 63U);
    }
    visit(cursor, masks.separators & in_line);
    if (masks.line_ends != 0) return cursor + std::countr_zero(masks.line_ends);
  }
}

}  // namespace boxwood::tables
