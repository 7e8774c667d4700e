#include "table_io/csv/encoding.hpp"

#include <iconv.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <string_view>
#include <utility>

#include "base/text.hpp"
#include "base/utf8.hpp"
#include "boxwood/base/error.hpp"
#include "table_io/csv/line_masks.hpp"

namespace boxwood::tables {
namespace {

class EncodingConverter {
 public:
  EncodingConverter(const std::string& from, const char* to) : handle_(iconv_open(to, from.c_str())) {
    if (reinterpret_cast<std::intptr_t>(handle_) == -1) {
      throw OptionError("unknown encoding " + quote(from) + "; common ones are cp1252, latin1 and utf-16");
    }
  }
  EncodingConverter(const EncodingConverter&) = delete;
  EncodingConverter& operator=(const EncodingConverter&) = delete;
  ~EncodingConverter() { iconv_close(handle_); }

  /// Consumes and converts `bytes` up to the first invalid or incomplete character.
  std::string convert(std::string_view& bytes, bool is_last) {
    constexpr std::size_t flush_bytes = 16;
    std::string text((3 * bytes.size()) + flush_bytes, '\0');
    char* in = const_cast<char*>(bytes.data());  // iconv only reads it
    char* out = text.data();
    std::size_t in_left = bytes.size();
    std::size_t out_left = text.size();
    iconv(handle_, &in, &in_left, &out, &out_left);
    // cp1255 and cp1258 buffer a character in case a combining accent follows.
    if (is_last) iconv(handle_, nullptr, nullptr, &out, &out_left);
    text.resize(text.size() - out_left);
    bytes.remove_prefix(bytes.size() - in_left);
    return text;
  }

 private:
  iconv_t handle_;
};

/// Removes runs of ASCII, which is valid UTF-8, keeping one byte of each so that other characters stay separated.
std::string remove_ascii_runs(std::string_view bytes) {
  constexpr std::size_t width = 64;
  std::string rest;
  std::size_t index = 0;
  for (std::uint64_t previous_mask = 0; index + width <= bytes.size(); index += width) {
    const std::uint64_t mask = compute_non_ascii_mask(bytes.data() + index);
    std::uint64_t kept = mask | (mask << 1U) | (std::exchange(previous_mask, mask) >> 63U);
    for (; kept != 0; kept &= kept - 1) rest += bytes[index + static_cast<std::size_t>(std::countr_zero(kept))];
  }
  return rest.append(bytes.substr(index));
}

std::size_t measure_valid_utf8(std::string_view bytes) {
  std::string_view rest = bytes.substr(0, bytes.find('\0'));
  EncodingConverter("UTF-8", "UTF-16LE").convert(rest, true);
  return static_cast<std::size_t>(rest.data() - bytes.data());
}

/// Validates the text with iconv, in blocks that are split at character boundaries.
void check_utf8(const ByteSource& source, const RunContext& context) {
  constexpr std::size_t max_continuations = 3;
  context.parallel_blocks(source.size(), 1U << 18U, [&](std::size_t begin, std::size_t end) {
    const std::size_t origin = begin - std::min(begin, max_continuations);
    const PaddedBuffer text = source.read(origin, end + 1 - origin);
    const auto character_start = [&](std::size_t offset) {
      std::size_t index = offset - origin;
      while (index > 0 && offset - origin - index < max_continuations && is_continuation_byte(text.bytes.data()[index]))
        --index;
      return index;
    };
    const std::size_t first = character_start(begin);
    const std::string_view block = text.bytes.substr(first, character_start(end) - first);
    if (const std::string rest = remove_ascii_runs(block); measure_valid_utf8(rest) == rest.size()) return;
    throw InputError(source.format_location(origin + first + measure_valid_utf8(block)) +
                     " is not UTF-8 text; if the file is text, specify its encoding with --encoding, such as cp1252 or "
                     "utf-16; if it is compressed, decompress it");
  });
}

ByteSource convert_to_utf8(const ByteSource& bytes, const std::string& encoding, std::size_t max_buffer_bytes,
                           const RunContext& context) {
  constexpr std::size_t block_bytes = 1U << 18U;
  EncodingConverter converter(encoding, "UTF-8");
  Spool spool(max_buffer_bytes);
  for (std::size_t offset = 0; offset < bytes.size(); context.check_cancelled()) {
    const PaddedBuffer block = bytes.read(offset, block_bytes);
    const std::size_t size = std::min(block.bytes.size(), block_bytes);
    std::string_view rest = block.bytes.substr(0, size);
    const std::string text = converter.convert(rest, offset + size == bytes.size());
    const std::size_t nul = text.find('\0');
    spool.write(std::string_view(text).substr(0, nul));
    if (nul != std::string::npos || rest.size() == size) {
      const ByteSource before = spool.finish(bytes.name());
      throw InputError(before.format_location(before.size()) + " is not " + encoding +
                       " text; specify its encoding with --encoding");
    }
    offset += size - rest.size();
  }
  return spool.finish(bytes.name());
}

}  // namespace

ByteSource decode_text(ByteSource bytes, const std::string& encoding, std::size_t max_buffer_bytes,
                       const RunContext& context) {
  if (encoding.empty()) check_utf8(bytes, context);
  if (!encoding.empty()) bytes = convert_to_utf8(bytes, encoding, max_buffer_bytes, context);
  const bool has_byte_order_mark = bytes.read(0, byte_order_mark.size()).bytes.starts_with(byte_order_mark);
  return bytes.drop_prefix(has_byte_order_mark ? byte_order_mark.size() : 0);
}

}  // namespace boxwood::tables
