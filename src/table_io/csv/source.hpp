#pragma once

#include <algorithm>
#include <cstddef>
#include <limits>
#include <memory>
#include <string>
#include <string_view>

#include "boxwood/base/run_context.hpp"
#include "table_io/csv/padded_buffer.hpp"

namespace boxwood::tables {

inline constexpr std::size_t no_limit = std::numeric_limits<std::size_t>::max();

/// Counts the lines of a text that is passed in blocks.
struct LineCounter {
  std::size_t line = 1;
  /// Line ends inside double quotes do not count, so that a record translated from a spreadsheet has its row's number.
  bool skips_quoted = false;
  bool is_in_quotes = false;
  char previous = '\0';

  void advance(std::string_view bytes);
};

/// Random-access bytes, in memory or in a file. Copies share them.
class ByteSource {
 public:
  /// `name` identifies the source in messages.
  ByteSource(PaddedBuffer buffer, std::string name);

  /// Opens a file, or standard input if `path` is "-". Up to `max_buffer_bytes` are kept in memory; a longer pipe is
  /// copied to a temporary file. Errors are those of `read_file`.
  static ByteSource open(const std::string& path, std::size_t max_buffer_bytes, const RunContext& context);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool is_in_memory() const { return file_ == nullptr; }
  [[nodiscard]] ByteSource drop_prefix(std::size_t count) const;

  /// Reads up to `count` bytes from `offset`. An in-memory source returns all remaining bytes.
  [[nodiscard]] PaddedBuffer read(std::size_t offset, std::size_t count) const;

  /// Calls `visit` with all bytes before `end`, a block at a time.
  template <class Visit>
  void for_each_block(std::size_t end, const Visit& visit) const {
    for (std::size_t offset = 0; offset < end; offset += block_bytes) {
      const std::size_t count = std::min(block_bytes, end - offset);
      visit(read(offset, count).bytes.substr(0, count));
    }
  }

  /// Reads from `offset` to the end of its line, including the line end (LF, CR LF or CR).
  [[nodiscard]] std::string read_rest_of_line(std::size_t offset) const;
  [[nodiscard]] std::size_t find_next_line(std::size_t offset) const {
    return offset + read_rest_of_line(offset).size();
  }
  /// Returns "line 12 of 'a.csv'". Makes one pass over the bytes before `offset`.
  [[nodiscard]] std::string format_location(std::size_t offset) const;
  /// The state of a counter at offset 0.
  [[nodiscard]] const LineCounter& line_counter() const { return line_counter_; }
  void set_line_counter(const LineCounter& counter) { line_counter_ = counter; }

 private:
  friend class Spool;
  struct File;
  static constexpr std::size_t block_bytes = 1U << 20U;

  ByteSource(std::shared_ptr<const File> file, std::size_t size, std::string name);

  PaddedBuffer buffer_;
  std::shared_ptr<const File> file_;
  std::size_t start_ = 0;  ///< in the file
  std::size_t size_;
  std::string name_;
  LineCounter line_counter_;
};

/// Buffers bytes in memory up to `max_buffer_bytes`, and beyond that in an unlinked temporary file.
class Spool {
 public:
  explicit Spool(std::size_t max_buffer_bytes) : max_buffer_bytes_(max_buffer_bytes) {}

  /// Throws an `InputError` if the temporary file cannot be written.
  void write(std::string_view bytes);
  /// Returns everything that was written. The spool cannot be used afterwards.
  [[nodiscard]] ByteSource finish(std::string name);

 private:
  void flush();

  std::size_t max_buffer_bytes_;
  std::string unwritten_;
  std::shared_ptr<const ByteSource::File> file_;
  std::size_t size_ = 0;
};

/// The offset of the line after the one that holds `offset`.
std::size_t find_next_line(std::string_view text, std::size_t offset);

inline bool is_line_end(char character) { return character == '\n' || character == '\r' || character == '\0'; }

}  // namespace boxwood::tables
