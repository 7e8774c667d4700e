#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string>
#include <string_view>

namespace boxwood::tables {

static_assert(std::endian::native == std::endian::little, "text is read a word at a time, first byte lowest");

/// Bytes followed by enough NULs that a 64-byte block can be read from any offset.
struct PaddedBuffer {
  static constexpr std::size_t padding = 64;

  std::string_view bytes;
  std::shared_ptr<const void> owner;

  static PaddedBuffer from_string(std::string bytes);
  /// A large file is mapped, not copied. Errors are those of `read_file`.
  static PaddedBuffer from_file(const std::string& path);
};

inline std::uint64_t load_word(const char* cursor) {
  std::uint64_t word = 0;
  std::memcpy(&word, cursor, sizeof word);
  return word;
}

}  // namespace boxwood::tables
