#include "table_io/csv/records.hpp"

#include <algorithm>
#include <utility>

#include "table_io/csv/line_masks.hpp"

namespace boxwood::tables {
namespace {

/// The records that start in [begin, limit), supposing that one starts at `begin`.
struct RecordRange {
  std::size_t begin = 0;
  std::size_t limit = 0;
  std::size_t end = 0;  ///< where the record after them starts
  bool is_truncated = false;
  std::vector<std::size_t> starts;
  std::vector<std::size_t> empty_record_starts;
  std::vector<std::size_t> blank_starts;
};

void scan_range(std::string_view text, const FieldTokenizer& tokenizer, RecordRange& range) {
  const char separator = tokenizer.separator();
  const char* cursor = text.data() + range.begin;
  while (cursor < text.data() + range.limit) {
    const char* start = cursor;
    bool separated = false;
    for (; !is_line_end(*cursor) && (*cursor == ' ' || *cursor == '\t' || *cursor == separator); ++cursor) {
      separated |= *cursor == separator && separator != FieldTokenizer::whitespace;
      if (separator == FieldTokenizer::whitespace) ++start;
    }
    if (!is_line_end(*cursor)) {
      range.starts.push_back(static_cast<std::size_t>(start - text.data()));
    } else {
      (separated ? range.empty_record_starts : range.blank_starts)
          .push_back(static_cast<std::size_t>(start - text.data()));
    }
    cursor = tokenizer.has_single_separator() ? scan_simple_line(start, separator, [](const char*, std::uint64_t) {})
                                              : nullptr;
    if (cursor == nullptr) {
      cursor = start;
      do range.is_truncated |= tokenizer.read_field(cursor).is_truncated;
      while (tokenizer.skip_separator(cursor));
    }
    cursor += *cursor == '\r' && cursor[1] == '\n' ? 2 : 1;
  }
  range.end = static_cast<std::size_t>(cursor - text.data());
}

/// Finds the records that start before `limit`. Returns whether the text ends inside a quote.
bool find_records(RecordWindow& records, std::size_t limit, const RunContext& context) {
  constexpr std::size_t bytes_per_task = 1U << 19U;
  const std::string_view text = records.text.bytes;
  std::vector<RecordRange> ranges;
  for (std::size_t offset = 0; offset < limit; offset = ranges.back().limit) {
    ranges.push_back(
        {.begin = offset, .limit = std::min(limit, find_next_line(text, std::min(limit, offset + bytes_per_task)))});
  }
  context.parallel_for(ranges.size(), [&](std::size_t index) { scan_range(text, records.tokenizer, ranges[index]); });

  std::size_t count = 0;
  for (const RecordRange& range : ranges) count += range.starts.size();
  records.starts.reserve(count);
  bool is_truncated = false;
  for (RecordRange& range : ranges) {
    if (range.begin != records.end) {  // its first line was the rest of a quoted field
      context.check_cancelled();
      range = {.begin = records.end, .limit = range.limit};
      scan_range(text, records.tokenizer, range);
    }
    records.end = range.end;
    is_truncated |= range.is_truncated;
    records.starts.insert(records.starts.end(), range.starts.begin(), range.starts.end());
    records.empty_record_starts.insert(records.empty_record_starts.end(), range.empty_record_starts.begin(),
                                       range.empty_record_starts.end());
    records.blank_starts.insert(records.blank_starts.end(), range.blank_starts.begin(), range.blank_starts.end());
  }
  return is_truncated;
}

}  // namespace

FieldTokenizer::FieldTokenizer(char separator) : separator_(separator) {
  for (const char character : {'\0', '\r', '\n', separator}) ends_field_[static_cast<unsigned char>(character)] = true;
  if (separator == whitespace) ends_field_['\t'] = true;
}

const char* FieldTokenizer::skip_padding(const char* cursor) const {
  while ((*cursor == ' ' || *cursor == '\t') && !ends_field(*cursor)) ++cursor;
  return cursor;
}

CsvField FieldTokenizer::read_padded_or_quoted(const char*& cursor) const {
  const char* const opening = skip_padding(cursor);
  if (*opening != '"') return read_unquoted(cursor);
  bool spans_lines = false;
  const char* closing = opening + 1;
  for (; *closing != '\0'; ++closing) {
    if (*closing == '"') {
      if (closing[1] != '"') break;
      ++closing;
    }
    spans_lines |= *closing == '\n' || *closing == '\r';
  }
  if (*closing == '"' && ends_field(*skip_padding(closing + 1))) {
    cursor = skip_padding(closing + 1);
    return {{opening + 1, closing}, true};
  }
  // Quotes that do not enclose the field, as in `"Big" Joe`, are part of its text.
  return {read_unquoted(cursor).text, false, spans_lines || *closing == '\0', *closing == '\0'};
}

void FieldTokenizer::split_record(const char*& cursor, CsvFields& fields) const {
  fields.clear();
  if (separator_ == whitespace) skip_separator(cursor);
  do {
    const CsvField field = read_field(cursor);
    if (fields.size() <= max_table_columns) fields.push_back(field);
  } while (skip_separator(cursor));
}

CsvFields RecordWindow::read_fields(std::size_t record) const {
  CsvFields found;
  const char* cursor = text.bytes.data() + starts[record];
  tokenizer.split_record(cursor, found);
  return found;
}

std::size_t RecordWindow::find_record(const char* pointer) const {
  const auto after = std::ranges::upper_bound(starts, static_cast<std::size_t>(pointer - text.bytes.data()));
  return static_cast<std::size_t>(after - starts.begin()) - 1;
}

RecordWindow read_records(const ByteSource& source, const FieldTokenizer& tokenizer, std::size_t offset,
                          std::size_t bytes, const RunContext& context) {
  constexpr std::size_t max_quoted_bytes = 1U << 26U;
  const std::size_t rest = source.size() - std::min(offset, source.size());
  const std::size_t limit = source.is_in_memory() ? rest : std::min(bytes, rest);
  for (std::size_t lookahead = std::clamp<std::size_t>(limit / 4, 1, 1U << 16U);; lookahead *= 4) {
    RecordWindow records{source, tokenizer, source.read(offset, limit + lookahead), offset};
    const bool is_truncated = find_records(records, limit, context);
    const std::size_t size = records.text.bytes.size();
    if (size == rest || (records.end < size && (!is_truncated || lookahead >= max_quoted_bytes))) return records;
  }
}

}  // namespace boxwood::tables
