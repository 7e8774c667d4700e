#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <string>
#include <vector>

#include "table_io/csv/records.hpp"

namespace boxwood::tables {

/// The data rows of a delimited text, loaded one window at a time. For an in-memory source, one window has all rows.
class RecordStream {
 public:
  /// Defines the data rows: lines from `top` on, except those before `first` and repetitions of `header`.
  struct Bounds {
    std::size_t top = 0;
    std::size_t first = 0;
    std::string header;
    bool blank_lines_are_records = false;  ///< as in a table of one column, which has no separators
  };

  /// Makes one pass over the text. `head` is a window that starts at or before `top`.
  RecordStream(RecordWindow head, Bounds bounds, std::size_t window_bytes, const RunContext& context);

  [[nodiscard]] const ByteSource& source() const { return window_.source; }
  [[nodiscard]] const FieldTokenizer& tokenizer() const { return window_.tokenizer; }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::size_t repeated_header_count() const { return repeated_header_count_; }

  /// Returns the offset of `row` in the source.
  [[nodiscard]] std::size_t get_row_offset(std::size_t row);
  /// The fields stay valid as long as this object.
  [[nodiscard]] CsvFields read_fields(std::size_t row);
  [[nodiscard]] std::string format_location(std::size_t row) { return source().format_location(get_row_offset(row)); }

  void check_cancelled() const { context_->check_cancelled(); }

  void truncate(std::size_t count);
  /// Removes the rows that start at these ascending offsets. Makes one pass over the text; call it before
  /// `keep_empty_records`.
  void exclude_rows(std::vector<std::size_t> offsets, std::size_t window_bytes);

  /// Whether a blank line that is not an empty record lies between the top of the table and its last row.
  [[nodiscard]] bool has_blank_line_among_rows();

  /// Empty records (lines with only separators) are not rows unless `keep_empty_records` is called.
  [[nodiscard]] std::size_t empty_record_count() const { return empty_record_count_; }
  [[nodiscard]] std::size_t count_interior_empty_records();
  void keep_empty_records(bool include_trailing);

  /// Calls `visit(rows, first_row)` for each window until it returns false. No window is empty.
  void for_each_window(std::size_t bytes, const std::function<bool(const RecordWindow&, std::size_t)>& visit);

 private:
  /// The offset of a line start, with the counts of what precedes it.
  struct Checkpoint {
    std::size_t offset = 0;
    std::size_t rows = 0;  ///< excluding empty records
    std::size_t empty_record_count = 0;
  };

  [[nodiscard]] std::size_t get_first_row(const Checkpoint& checkpoint) const;
  /// Counts from the current window, which is the first, to the end.
  void count_rows(std::size_t window_bytes);
  void set_window(const Checkpoint& checkpoint, RecordWindow window);
  void load_window(const Checkpoint& checkpoint, std::size_t bytes);
  void trim_window();
  void add_checkpoints();
  /// Loads the window that contains `row`, and returns the row's index in it.
  std::size_t seek(std::size_t row);

  const RunContext* context_;
  Bounds bounds_;
  std::size_t size_ = 0;
  std::size_t empty_record_count_ = 0;
  std::size_t repeated_header_count_ = 0;
  std::size_t rows_end_ = no_limit;    ///< records from this offset on are not rows
  std::size_t empty_records_end_ = 0;  ///< empty records before this offset are rows
  std::size_t first_blank_offset_ = no_limit;
  std::vector<std::size_t> excluded_offsets_;
  std::size_t checkpoint_interval_;
  std::vector<Checkpoint> checkpoints_;

  RecordWindow window_;
  Checkpoint before_window_;
  Checkpoint after_window_;
  std::size_t headers_in_window_ = 0;
  std::deque<std::string> field_storage_;
};

}  // namespace boxwood::tables
