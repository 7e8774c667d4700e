#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "table_io/csv/padded_buffer.hpp"

namespace boxwood::tables {

/// Assigns codes to strings in order of first occurrence, and counts them. There is one lookup per cell, so a short
/// string is hashed and compared as two 64-bit words.
class StringInterner {
 public:
  /// The number of bytes read from the start of each string, however short; `PaddedBuffer` makes this safe.
  static constexpr std::size_t bytes_read = 16;

  struct StringCounts {
    std::vector<std::string_view> texts;
    std::vector<std::size_t> rows;
  };

  /// Returns the code of `text`.
  std::uint32_t intern(std::string_view text, std::size_t rows = 1) { return intern(text, make_key(text), rows); }

  /// Interns `get_text(0)` to `get_text(size - 1)`, with `size <= max_size`, and calls `on_code(index, code)`; the last
  /// call for an index has the correct code. Most short strings hit on the first probe and are counted without a
  /// branch, so that their cache misses overlap.
  template <std::size_t max_size, class GetText, class OnCode>
  void intern_batch(std::size_t size, const GetText& get_text, const OnCode& on_code) {
    if (entries_.empty()) intern(get_text(0), 0);
    std::array<Key, max_size> keys;
    for (std::size_t index = 0; index < size; ++index) keys[index] = make_key(get_text(index));
    std::array<std::uint32_t, max_size> missed;
    std::size_t misses = 0;
    const Slot* const slots = slots_.data();
    Entry* const entries = entries_.data();
    for (std::size_t index = 0, mask = mask_; index < size; ++index) {
      const Key& key = keys[index];
      const std::uint32_t code_plus_one = slots[key.hash & mask].code_plus_one;
      const std::uint32_t code = code_plus_one - (code_plus_one != 0 ? 1 : 0);
      const std::size_t is_hit = (compute_difference(entries[code].head, key.head) | has_tail(key.head)) == 0 ? 1 : 0;
      entries[code].rows += is_hit;
      on_code(index, code);
      missed[misses] = static_cast<std::uint32_t>(index);
      misses += 1 - is_hit;
    }
    for (const std::uint32_t index : std::span(missed).first(misses))
      on_code(index, intern(get_text(index), keys[index], 1));
  }

  static std::uint32_t compute_hash(std::string_view text) { return make_key(text).hash; }

  void reserve(std::size_t count) {
    entries_.reserve(count);
    texts_.reserve(count);
    // Small tables get a low load factor, because a collision costs a mispredicted branch.
    const std::size_t size = std::bit_ceil(std::max(2 * count, std::min<std::size_t>(16 * count, 1U << 14U)));
    if (size <= slots_.size()) return;
    std::vector<Slot> larger(size);
    mask_ = size - 1;
    for (const Slot& slot : slots_) {
      if (slot.code_plus_one == 0) continue;
      std::size_t index = slot.hash & mask_;
      while (larger[index].code_plus_one != 0) index = (index + 1) & mask_;
      larger[index] = slot;
    }
    slots_ = std::move(larger);
  }

  /// Moves the result out; the interner cannot be used afterwards.
  StringCounts take_counts() {
    StringCounts counts{std::move(texts_), std::vector<std::size_t>(entries_.size())};
    std::ranges::transform(entries_, counts.rows.begin(), &Entry::rows);
    return counts;
  }

 private:
  using Head = std::array<std::uint64_t, 2>;  ///< the first 15 bytes, NUL-padded, and the size up to 16

  struct Entry {
    Head head;
    std::size_t rows;
  };

  struct Slot {
    std::uint32_t hash = 0;
    std::uint32_t code_plus_one = 0;  ///< the code plus one; 0 if the slot is free
  };

  struct Key {
    Head head;
    std::uint32_t hash;
  };

  static std::uint64_t compute_difference(const Head& lhs, const Head& rhs) {
    return (lhs[0] ^ rhs[0]) | (lhs[1] ^ rhs[1]);
  }
  /// Returns 0 if `head` holds the entire string, else 1.
  static std::uint64_t has_tail(const Head& head) { return head[1] >> 60U; }

  static Key make_key(std::string_view text) {
    static constexpr std::array<char, 32> window = [] {
      std::array<char, 32> bytes{};
      std::fill_n(bytes.begin(), 16, '\xFF');
      return bytes;
    }();
    const std::uint64_t size = std::min(text.size(), bytes_read);
    const char* const byte_mask = window.data() + bytes_read - size;
    const char* const start = text.data();
    const Head head{load_word(start) & load_word(byte_mask),
                    ((load_word(start + 8) & load_word(byte_mask + 8)) << 8U >> 8U) | (size << 56U)};

    const auto mix = [](std::uint64_t hash, std::uint64_t word) {
      return (hash ^ (hash >> 32U) ^ word) * 0x9E3779B97F4A7C15U;
    };
    std::uint64_t hash = mix(mix(0, head[0]), head[1]);
    for (std::size_t index = bytes_read - 1; index < text.size(); index += 8)
      hash = mix(hash, load_word(start + std::min(index, text.size() - 8)));
    return {head, static_cast<std::uint32_t>(mix(hash, 0) >> 32U)};
  }

  std::uint32_t intern(std::string_view text, const Key& key, std::size_t rows) {
    for (std::size_t index = key.hash & mask_;; index = (index + 1) & mask_) {
      const Slot slot = slots_[index];
      if (slot.code_plus_one == 0) return add(text, {key.head, rows}, key.hash, index);
      if (slot.hash != key.hash) continue;
      const std::uint32_t code = slot.code_plus_one - 1;
      Entry& entry = entries_[code];
      if (compute_difference(entry.head, key.head) != 0 || (has_tail(key.head) != 0 && texts_[code] != text)) continue;
      entry.rows += rows;
      return code;
    }
  }

  [[gnu::noinline]] std::uint32_t add(std::string_view text, const Entry& entry, std::uint32_t hash,
                                      std::size_t index) {
    entries_.push_back(entry);
    texts_.push_back(text);
    const auto count = static_cast<std::uint32_t>(texts_.size());
    slots_[index] = {hash, count};
    if (count == texts_.capacity()) reserve(2 * texts_.size());
    return count - 1;
  }

  std::vector<Slot> slots_ = std::vector<Slot>(2);
  std::size_t mask_ = 1;
  std::vector<Entry> entries_;
  std::vector<std::string_view> texts_;
};

}  // namespace boxwood::tables
