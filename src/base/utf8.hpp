#pragma once

#include <algorithm>
#include <cstddef>
#include <string_view>

namespace boxwood {

/// Whether a byte of UTF-8 is not the first of its character.
inline bool is_continuation_byte(char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80U; }

inline std::size_t count_characters(std::string_view text) {
  return text.size() - static_cast<std::size_t>(std::ranges::count_if(text, is_continuation_byte));
}

/// Returns the first character boundary at or after `offset`; at most `text.size()`.
inline std::size_t find_character_boundary(std::string_view text, std::size_t offset) {
  while (offset < text.size() && is_continuation_byte(text[offset])) ++offset;
  return std::min(offset, text.size());
}

}  // namespace boxwood
