#include "table_io/csv/record_stream.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "base/text.hpp"
#include "boxwood/base/error.hpp"
#include "table_io/csv/cells.hpp"
#include "table_io/csv/encoding.hpp"

namespace boxwood::tables {
namespace {

constexpr std::size_t max_checkpoints = 1U << 16U;

std::size_t drop_repeated_headers(RecordWindow& rows, std::string_view header, const RunContext& context) {
  if (header.empty()) return 0;
  const std::string_view text = rows.text.bytes;
  context.parallel_blocks(rows.size(), 1U << 16U, [&](std::size_t begin, std::size_t end) {
    for (std::size_t& start : std::span(rows.starts).subspan(begin, end - begin)) {
      // Each of several concatenated files may have its own byte-order mark.
      const std::size_t offset = start + (text.substr(start).starts_with(byte_order_mark) ? byte_order_mark.size() : 0);
      if (text.data()[offset] != header.front() || !text.substr(offset).starts_with(header)) continue;
      if (trim(text.substr(offset, find_next_line(text, offset) - offset)) == header) start = no_limit;
    }
  });
  return std::erase(rows.starts, no_limit);
}

/// Returns the first of a window's ascending `starts` that is at or after the source offset `offset`.
auto find_first_start(std::vector<std::size_t>& starts, const RecordWindow& window, std::size_t offset) {
  return std::ranges::lower_bound(starts, offset - std::min(offset, window.origin));
}

}  // namespace

RecordStream::RecordStream(RecordWindow head, Bounds bounds, std::size_t window_bytes, const RunContext& context)
    : context_(&context),
      bounds_(std::move(bounds)),
      checkpoint_interval_(std::max(head.source.size() / max_checkpoints, std::min<std::size_t>(window_bytes, 4096))),
      checkpoints_{{head.origin}},
      window_{.source = head.source, .tokenizer = head.tokenizer} {
  set_window(checkpoints_.front(), std::move(head));
  count_rows(window_bytes);
}

void RecordStream::count_rows(std::size_t window_bytes) {
  for (repeated_header_count_ = 0;; load_window(after_window_, window_bytes)) {
    repeated_header_count_ += headers_in_window_;
    if (!source().is_in_memory()) add_checkpoints();
    if (after_window_.offset >= source().size()) break;
    context_->report_progress("counting the rows of " + source().name() + ": " + format_count(after_window_.rows) +
                              " so far");
  }
  size_ = after_window_.rows;
  empty_record_count_ = after_window_.empty_record_count;
}

std::size_t RecordStream::get_first_row(const Checkpoint& checkpoint) const {
  return checkpoint.rows + (empty_records_end_ > 0 ? checkpoint.empty_record_count : 0);
}

void RecordStream::set_window(const Checkpoint& checkpoint, RecordWindow window) {
  before_window_ = checkpoint;
  window_ = std::move(window);
  std::vector<std::size_t>& starts = window_.starts;
  std::vector<std::size_t>& empty_starts = window_.empty_record_starts;
  starts.erase(starts.begin(), find_first_start(starts, window_, bounds_.first));
  std::vector<std::size_t>& blank = window_.blank_starts;
  if (bounds_.blank_lines_are_records) {
    const auto added = empty_starts.insert(empty_starts.end(), blank.begin(), blank.end());
    std::inplace_merge(empty_starts.begin(), added, empty_starts.end());
  } else if (const auto first = find_first_start(blank, window_, bounds_.top); first != blank.end()) {
    first_blank_offset_ = std::min(first_blank_offset_, window_.origin + *first);
  }
  empty_starts.erase(empty_starts.begin(), find_first_start(empty_starts, window_, bounds_.top));
  if (!excluded_offsets_.empty()) {
    std::erase_if(starts, [&](std::size_t start) {
      return std::ranges::binary_search(excluded_offsets_, window_.origin + start);
    });
  }
  headers_in_window_ = drop_repeated_headers(window_, bounds_.header, *context_);
  const auto rows = static_cast<std::size_t>(find_first_start(starts, window_, rows_end_) - starts.begin());
  after_window_ = {window_.origin + window_.end, before_window_.rows + rows,
                   before_window_.empty_record_count + empty_starts.size()};
  trim_window();
}

void RecordStream::load_window(const Checkpoint& checkpoint, std::size_t bytes) {
  context_->check_cancelled();
  window_.text = {};  // frees the memory for the next window
  set_window(checkpoint, read_records(source(), tokenizer(), checkpoint.offset, bytes, *context_));
}

void RecordStream::trim_window() {
  std::vector<std::size_t>& starts = window_.starts;
  std::vector<std::size_t>& empty_starts = window_.empty_record_starts;
  starts.erase(find_first_start(starts, window_, rows_end_), starts.end());
  const auto added =
      starts.insert(starts.end(), empty_starts.begin(), find_first_start(empty_starts, window_, empty_records_end_));
  std::inplace_merge(starts.begin(), added, starts.end());
}

void RecordStream::add_checkpoints() {
  std::vector<std::size_t>& starts = window_.starts;
  std::vector<std::size_t>& empty_starts = window_.empty_record_starts;
  for (auto next = starts.begin();
       (next = find_first_start(starts, window_, checkpoints_.back().offset + checkpoint_interval_)) != starts.end();) {
    const std::size_t offset = window_.origin + *next;
    checkpoints_.push_back(
        {offset, before_window_.rows + static_cast<std::size_t>(next - starts.begin()),
         before_window_.empty_record_count +
             static_cast<std::size_t>(find_first_start(empty_starts, window_, offset) - empty_starts.begin())});
  }
}

std::size_t RecordStream::seek(std::size_t row) {
  const auto window_row = [&] { return row - get_first_row(before_window_); };
  if (row >= get_first_row(before_window_) && window_row() < window_.size()) return window_row();
  const auto after = std::ranges::upper_bound(checkpoints_, row, {},
                                              [&](const Checkpoint& checkpoint) { return get_first_row(checkpoint); });
  const std::size_t bytes = std::min<std::size_t>(2 * checkpoint_interval_, 1U << 20U);
  for (load_window(*(after - 1), bytes); window_row() >= window_.size(); load_window(after_window_, bytes)) {
    if (after_window_.offset >= source().size()) throw InputError(source().name() + " changed while it was read");
  }
  return window_row();
}

std::size_t RecordStream::get_row_offset(std::size_t row) {
  const std::size_t window_row = seek(row);
  return window_.origin + window_.starts[window_row];
}

CsvFields RecordStream::read_fields(std::size_t row) {
  CsvFields found = window_.read_fields(seek(row));
  if (source().is_in_memory()) return found;
  const char* const first = found.front().text.data();
  const std::string& copy = field_storage_.emplace_back(first, found.back().text.data() + found.back().text.size());
  for (CsvField& field : found) field.text = {copy.data() + (field.text.data() - first), field.text.size()};
  return found;
}

void RecordStream::truncate(std::size_t count) {
  rows_end_ = get_row_offset(count);
  size_ = count;
  std::erase_if(checkpoints_, [&](const Checkpoint& checkpoint) { return checkpoint.offset > rows_end_; });
  trim_window();
}

void RecordStream::exclude_rows(std::vector<std::size_t> offsets, std::size_t window_bytes) {
  excluded_offsets_ = std::move(offsets);
  checkpoints_.resize(1);
  load_window(checkpoints_.front(), window_bytes);
  count_rows(window_bytes);
}

bool RecordStream::has_blank_line_among_rows() {
  return size_ > 0 && first_blank_offset_ != no_limit && first_blank_offset_ < get_row_offset(size_ - 1);
}

std::size_t RecordStream::count_interior_empty_records() {
  if (size_ == 0 || empty_record_count_ == 0) return 0;
  const std::size_t last = get_row_offset(size_ - 1);
  std::vector<std::size_t>& empty_starts = window_.empty_record_starts;
  return before_window_.empty_record_count +
         static_cast<std::size_t>(find_first_start(empty_starts, window_, last) - empty_starts.begin());
}

void RecordStream::keep_empty_records(bool include_trailing) {
  const std::size_t count = include_trailing ? empty_record_count_ : count_interior_empty_records();
  empty_records_end_ = include_trailing ? no_limit : get_row_offset(size_ - 1);
  size_ += count;
  trim_window();
}

void RecordStream::for_each_window(std::size_t bytes,
                                   const std::function<bool(const RecordWindow&, std::size_t)>& visit) {
  if (source().is_in_memory()) {
    visit(window_, 0);
    return;
  }
  std::size_t first_row = 0;
  for (Checkpoint next = checkpoints_.front(); first_row < size_;) {
    if (next.offset >= source().size()) throw InputError(source().name() + " changed while it was read");
    load_window(next, bytes);
    next = after_window_;
    const std::size_t count = window_.size();
    if (count > 0 && !visit(window_, first_row)) return;
    first_row += count;
  }
}

}  // namespace boxwood::tables
