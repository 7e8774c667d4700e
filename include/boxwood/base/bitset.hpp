#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace boxwood {

using Word = std::uint64_t;
inline constexpr std::size_t word_bits = 64;

/// One bit per row. Bits past the last row are 0.
using Bitset = std::vector<Word>;

constexpr std::size_t count_words(std::size_t bits) { return (bits + word_bits - 1) / word_bits; }

inline bool has_bit(std::span<const Word> bits, std::size_t index) {
  return (bits[index / word_bits] >> (index % word_bits) & 1U) != 0;
}
inline void set_bit(std::span<Word> bits, std::size_t index) {
  bits[index / word_bits] |= Word{1} << (index % word_bits);
}
inline void flip_bit(std::span<Word> bits, std::size_t index) {
  bits[index / word_bits] ^= Word{1} << (index % word_bits);
}

/// Returns a bitset with the first `count` bits set.
inline Bitset make_full_bitset(std::size_t count) {
  Bitset bits(count_words(count), ~Word{0});
  if (count % word_bits != 0) bits.back() >>= word_bits - (count % word_bits);
  return bits;
}

inline std::size_t count_bits(std::span<const Word> bits) {
  std::size_t count = 0;
  for (const Word word : bits) count += static_cast<std::size_t>(std::popcount(word));
  return count;
}

/// Calls `visit(first + i)` for each set bit i of `word`, in ascending order.
template <class Visit>
void for_each_set_bit(Word word, std::size_t first, const Visit& visit) {
  for (; word != 0; word &= word - 1) visit(first + static_cast<std::size_t>(std::countr_zero(word)));
}

template <class Visit>
void for_each_set_bit(std::span<const Word> bits, const Visit& visit) {
  for (std::size_t index = 0; index < bits.size(); ++index) for_each_set_bit(bits[index], index * word_bits, visit);
}

}  // namespace boxwood
