#pragma once

#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/random.hpp"

namespace boxwood {

/// A platform-independent, non-cryptographic hash. Saved files and rule ids store its values, so the algorithm must
/// never change.
class Hash {
 public:
  void add(std::string_view text) {
    for (const char byte : text) state_ = Random::mix(state_ + static_cast<unsigned char>(byte) + 1);
    state_ = Random::mix(~state_);
  }
  void add(std::integral auto number) { state_ = Random::mix(state_ + static_cast<std::uint64_t>(number) + 1); }
  void add(double number) { add(std::bit_cast<std::uint64_t>(number + 0.0)); }

  [[nodiscard]] std::uint64_t value() const { return state_; }

  /// `digit_count` must be at most 16.
  [[nodiscard]] std::string format_hex(std::size_t digit_count) const {
    std::string hex(digit_count, '0');
    for (std::size_t index = 0; index < digit_count; ++index)
      hex[index] = "0123456789abcdef"[state_ >> (4 * index) & 15U];
    return hex;
  }

 private:
  std::uint64_t state_ = 0;
};

}  // namespace boxwood
