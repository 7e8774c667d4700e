#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "base/text.hpp"
#include "boxwood/base/error.hpp"

namespace boxwood {

/// An error in one row of a table, which may be a chunk of a larger table.
class RowError : public InputError {
 public:
  /// The message has the row's number between `prefix` and `suffix`. `row` counts from 0.
  RowError(const std::string& prefix, std::size_t row, const std::string& suffix)
      : InputError(prefix + format_count(row + 1) + suffix),
        row_(row),
        prefix_size_(prefix.size()),
        suffix_size_(suffix.size()) {}

  /// Returns this error with the row number of the full table, in which the chunk starts at `first_row`.
  [[nodiscard]] RowError add_row_offset(std::size_t first_row) const {
    const std::string_view text = what();
    return {std::string(text.substr(0, prefix_size_)), first_row + row_,
            std::string(text.substr(text.size() - suffix_size_))};
  }

 private:
  std::size_t row_;
  std::size_t prefix_size_;
  std::size_t suffix_size_;
};

/// Runs `work()` on the chunk that starts at `first_row`, adding that offset to the row number of any `RowError`.
template <class Work>
auto with_row_offset(std::size_t first_row, const Work& work) {
  try {
    return work();
  } catch (const RowError& error) {
    throw error.add_row_offset(first_row);
  }
}

}  // namespace boxwood
