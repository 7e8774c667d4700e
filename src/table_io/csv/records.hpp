#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "boxwood/base/run_context.hpp"
#include "table_io/csv/source.hpp"

namespace boxwood::tables {

/// A longer record is truncated to one field more than this.
inline constexpr std::size_t max_table_columns = 1'000'000;

/// A raw field: the text inside any enclosing quotes, with whitespace kept and quotes still doubled.
struct CsvField {
  std::string_view text;
  bool quoted = false;
  bool unclosed = false;      ///< it opens a quote that nothing closes
  bool is_truncated = false;  ///< and the text ends before another quote
};

using CsvFields = std::vector<CsvField>;

/// Splits a `PaddedBuffer` into fields.
class FieldTokenizer {
 public:
  static constexpr char whitespace = ' ';  ///< any run of spaces and tabs separates
  static constexpr char none = '\n';       ///< a line is one field

  explicit FieldTokenizer(char separator);

  [[nodiscard]] char separator() const { return separator_; }
  [[nodiscard]] bool has_single_separator() const { return separator_ != whitespace && separator_ != none; }
  [[nodiscard]] bool ends_field(char character) const { return ends_field_[static_cast<unsigned char>(character)]; }

  /// Reads the field that starts at `cursor`, and advances `cursor` past it.
  CsvField read_field(const char*& cursor) const {
    if (*cursor == '"' || *cursor == ' ' || *cursor == '\t') return read_padded_or_quoted(cursor);
    return read_unquoted(cursor);
  }

  /// Advances from the end of a field to the start of the next; returns false at the end of the record.
  bool skip_separator(const char*& cursor) const {
    if (separator_ == whitespace) {
      while (*cursor == ' ' || *cursor == '\t') ++cursor;
      return !ends_field(*cursor);
    }
    if (*cursor != separator_ || separator_ == none) return false;
    ++cursor;
    return true;
  }

  /// Reads all fields of the record that starts at `cursor`, and advances `cursor` to its line end.
  void split_record(const char*& cursor, CsvFields& fields) const;

 private:
  CsvField read_unquoted(const char*& cursor) const {
    const char* const start = cursor;
    const char* end = cursor;
    while (!ends_field(*end)) ++end;
    cursor = end;
    return {{start, end}};
  }
  CsvField read_padded_or_quoted(const char*& cursor) const;
  [[nodiscard]] const char* skip_padding(const char* cursor) const;

  char separator_;
  std::array<bool, 256> ends_field_{};
};

/// Where the records in a window of a source start. Empty lines are not records.
struct RecordWindow {
  ByteSource source;
  FieldTokenizer tokenizer;
  PaddedBuffer text;
  std::size_t origin = 0;  ///< of `text` in the source; the other offsets are in `text`
  std::size_t end = 0;     ///< where the line after the last record starts
  std::vector<std::size_t> starts;
  std::vector<std::size_t> empty_record_starts;  ///< of lines with only separators, which `starts` excludes
  std::vector<std::size_t> blank_starts;         ///< of lines with nothing but whitespace

  [[nodiscard]] std::size_t size() const { return starts.size(); }
  [[nodiscard]] CsvFields read_fields(std::size_t record) const;
  /// Returns the index of the record that contains `pointer`, which points into `text`.
  [[nodiscard]] std::size_t find_record(const char* pointer) const;
  [[nodiscard]] std::string format_location(std::size_t record) const {
    return source.format_location(origin + starts[record]);
  }
};

/// Reads the records that start in the `bytes` bytes from `offset`, which must be a line start; all remaining records
/// if the source is in memory. Otherwise a quote that stays open for 64 MB counts as unclosed.
RecordWindow read_records(const ByteSource& source, const FieldTokenizer& tokenizer, std::size_t offset,
                          std::size_t bytes, const RunContext& context);

}  // namespace boxwood::tables
