#include "table_io/csv/layout.hpp"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "base/text.hpp"
#include "base/utf8.hpp"
#include "boxwood/base/error.hpp"
#include "boxwood/data/conform.hpp"
#include "table_io/csv/cells.hpp"
#include "table_io/csv/header.hpp"
#include "table_io/csv/separator.hpp"
#include "table_io/csv/totals.hpp"

namespace boxwood::tables {
namespace {

constexpr const char* skipped_suffix = " are skipped; --keep-all-rows reads them as data";

bool is_empty(const CsvField& field) { return trim(field.text).empty(); }

std::string read_trimmed_line(const ByteSource& source, std::size_t offset) {
  return std::string(trim(source.read_rest_of_line(offset)));
}

/// Reads the text from `begin` on, covering at least what `guess_separator` inspects.
PaddedBuffer read_first_lines(const ByteSource& source, std::size_t begin) {
  std::size_t end = begin;
  for (int line = 0; line < 8 && !source.is_in_memory(); ++line) end = source.find_next_line(end);
  return source.read(begin, end - begin + (1U << 20U));
}

/// Reads the first window, which has all records that `detect_header` inspects.
RecordWindow read_first_window(const ByteSource& source, const ReadOptions& options, const TableRequest& request,
                               const RunContext& context) {
  std::size_t begin = 0;
  for (std::size_t line = 0; line < options.skip.value_or(0) && begin < source.size(); ++line) {
    begin = source.find_next_line(begin);
  }
  std::string separator = options.separator;
  const std::string raw_line = source.read_rest_of_line(begin);
  const std::string_view first_line = trim(raw_line);
  if (raw_line.starts_with("sep=") && first_line.size() <= 5) {  // as Excel reads it
    const std::string_view symbol = std::string_view(raw_line).substr(4);
    if (separator.empty()) separator = symbol.substr(0, find_character_boundary(symbol, 1));
    begin += raw_line.size();
  }
  const bool one_column = request.expected != nullptr && request.expected->features.size() == 1 &&
                          first_line == request.expected->features.front().name;
  char chosen = FieldTokenizer::none;
  if (!separator.empty()) {
    chosen = parse_separator(separator);
  } else if (!one_column) {
    chosen = guess_separator(read_first_lines(source, begin).bytes, 0);
  }
  for (std::size_t bytes = 1024;; bytes *= 2) {
    RecordWindow head = read_records(source, FieldTokenizer(chosen), begin, bytes, context);
    if (head.size() > max_header_records || begin + head.end >= source.size()) return head;
  }
}

/// Drops single-cell footnotes that follow an empty line, and the closing fence of a Markdown code block.
void drop_notes(RecordStream& rows, std::size_t width, const RunContext& context) {
  const ByteSource source = rows.source();
  if (rows.size() > 1 && read_trimmed_line(source, rows.get_row_offset(rows.size() - 1)) == "```")
    rows.truncate(rows.size() - 1);
  constexpr std::size_t max_notes = 20;
  std::size_t kept = rows.size();
  for (std::size_t notes = 1; width > 1 && notes < rows.size() && notes <= max_notes; ++notes) {
    const std::size_t row = rows.size() - notes;
    const CsvFields fields = rows.read_fields(row);
    const std::string_view note = trim(fields.front().text);
    if (!std::all_of(fields.begin() + 1, fields.end(), is_empty) || is_value(note) || is_missing_word(note)) break;
    const std::size_t gap = source.find_next_line(rows.get_row_offset(row - 1));
    const std::string line = read_trimmed_line(source, gap);
    if (gap < rows.get_row_offset(row) && line.find_first_not_of(rows.tokenizer().separator()) == std::string::npos)
      kept = row;
  }
  if (kept == rows.size()) return;
  context.log_notice("the notes from " + rows.format_location(kept) + " on" + skipped_suffix);
  rows.truncate(kept);
}

/// Samples evenly spaced rows from the first `size` rows.
std::vector<CsvFields> sample_rows(Layout& layout, std::size_t size) {
  const std::size_t count = std::min(size, std::clamp<std::size_t>(10'000 / layout.width, 20, 1000));
  std::vector<CsvFields> sample;
  sample.reserve(count);
  for (std::size_t index = 0; index < count; ++index) sample.push_back(layout.rows.read_fields(index * size / count));
  return sample;
}

void drop_totals(RecordStream& rows, std::span<const CsvFields> sample, std::size_t window_bytes,
                 const RunContext& context) {
  TotalRows totals = find_total_rows(rows, sample, window_bytes);
  if (!totals.offsets.empty()) {
    const std::size_t other_count = totals.offsets.size() - 1;
    context.log_notice("the totals in " + rows.source().format_location(totals.offsets.front()) +
                       (other_count > 0 ? " and in " + format_count(other_count, "later line") : "") + skipped_suffix);
  }
  if (totals.trailing_count > 0) {
    const std::size_t first_row = rows.size() - totals.trailing_count;
    context.log_notice("the totals in " + rows.format_location(first_row) +
                       (totals.trailing_count > 1 ? " and below" : "") + skipped_suffix);
    rows.truncate(first_row);
  }
  if (!totals.offsets.empty()) rows.exclude_rows(std::move(totals.offsets), window_bytes);
}

/// Makes the header as wide as the rows, if they differ only by empty fields at the end or by R's row names.
void fit_header(CsvFields& header, const Layout& layout, const std::vector<CsvFields>& sample) {
  const auto every_row = [&](const auto& predicate) {
    return std::ranges::all_of(sample,
                               [&](const CsvFields& row) { return row.size() != layout.width || predicate(row); });
  };
  while (header.size() > layout.width && is_empty(header.back())) header.pop_back();
  if (header.size() + 1 != layout.width) return;
  std::unordered_set<std::string_view> row_names;
  if (every_row([](const CsvFields& row) { return is_empty(row.back()); })) {
    header.emplace_back();
  } else if (every_row([&](const CsvFields& row) { return row[0].quoted && row_names.insert(row[0].text).second; })) {
    header.insert(header.begin(), CsvField{});
  }
}

/// The fields [first, end) outside of which the header and every row are empty.
std::pair<std::size_t, std::size_t> find_used_fields(Layout& layout, const CsvFields& header,
                                                     std::size_t window_bytes) {
  std::size_t first = layout.width;
  std::size_t end = 0;
  const auto include = [&](const CsvFields& row) {
    for (std::size_t index = 0; index < std::min(row.size(), layout.width); ++index) {
      if ((index >= first && index < end) || is_empty(row[index])) continue;
      first = std::min(first, index);
      end = std::max(end, index + 1);
    }
  };
  include(header);
  CsvFields fields;
  const auto has_unused_fields = [&] { return first > 0 || end < layout.width; };
  if (has_unused_fields()) {
    layout.rows.for_each_window(window_bytes, [&](const RecordWindow& window, std::size_t /*first_row*/) {
      for (std::size_t row = 0; row < window.size() && has_unused_fields(); ++row) {
        const char* cursor = window.text.bytes.data() + window.starts[row];
        window.tokenizer.split_record(cursor, fields);
        include(fields);
      }
      return has_unused_fields();
    });
  }
  return first < end ? std::pair(first, end) : std::pair(std::size_t{0}, layout.width);
}

/// Empty and repeated names are completed as pandas does, so that a model trained from it finds its columns.
std::vector<std::string> make_column_names(const CsvFields& header, std::size_t first, std::size_t end,
                                           const Layout& layout, const RunContext& context) {
  std::vector<std::string> names;
  std::unordered_map<std::string, std::size_t> use_counts;
  for (std::size_t index = first; index < end; ++index) {
    std::string_view text = trim(header[index].text);
    if (index == 0 && text.starts_with("# ") && !text.starts_with("# of ")) text = trim(text.substr(1));  // NumPy's
    const std::string base_name = text.empty() ? "Unnamed: " + std::to_string(index) : unescape_quotes(text);
    std::string name = base_name;
    while (!use_counts.emplace(name, 0).second) name = base_name + "." + std::to_string(++use_counts[base_name]);
    if (name != base_name && use_counts[base_name] == 1) {
      context.log_notice(layout.rows.source().name() + " has several columns named " + quote(base_name) +
                         "; the second is renamed to " + quote(name));
    }
    names.push_back(std::move(name));
  }
  return names;
}

/// Whether a line with only separators is a row of missing values. In a spreadsheet it is more often a spacer, unless
/// all columns are features.
bool are_empty_records_rows(const TextFormat& format, const TableRequest& request, std::size_t width) {
  if (request.keeps_empty_rows && !format.is_spreadsheet) return true;
  return request.expected != nullptr && !request.target && get_column_names(request.expected->features).size() == width;
}

/// Several empty records after the last row are a spreadsheet's unused range; a single one is a row if
/// `may_end_with_empty_row`.
void resolve_empty_records(Layout& layout, bool are_rows, bool may_end_with_empty_row, const RunContext& context) {
  RecordStream& rows = layout.rows;
  const std::size_t interior_count = rows.count_interior_empty_records();
  const bool with_last = are_rows && may_end_with_empty_row && rows.empty_record_count() == interior_count + 1;
  const std::size_t count = interior_count + (with_last ? 1 : 0);
  layout.has_omitted_lines |= rows.empty_record_count() > (are_rows ? count : 0);
  if (count == 0) return;
  context.log_notice(rows.source().name() + " has " + format_count(count, "row") + " with no value, " +
                     (are_rows ? "read as all missing" : "skipped"));
  if (are_rows) rows.keep_empty_records(with_last);
}

void collect_column_samples(Layout& layout, const std::vector<CsvFields>& sample) {
  layout.samples.resize(layout.names.size());
  for (const CsvFields& row : sample) {
    for (std::size_t column = 0; column < layout.names.size() && layout.first_field + column < row.size(); ++column) {
      layout.samples[column].push_back(trim(row[layout.first_field + column].text));
    }
  }
}

}  // namespace

void Layout::check_row(const RecordWindow& window, std::size_t row) const {
  const CsvFields fields = window.read_fields(row);
  if (std::ranges::any_of(fields, &CsvField::unclosed)) {
    throw InputError(window.format_location(row) +
                     " opens a quote that is not closed; close it, and double any quote inside");
  }
  if (fields.size() >= first_field + names.size() && fields.size() <= width) return;
  throw InputError(window.format_location(row) + " has " + format_count(fields.size(), "field") + ", but the " +
                   (named ? "header has " : "other lines have ") + format_count(width) +
                   (fields.size() > width ? "; put values that contain the separator in double quotes"
                                          : "; give it a field for every column, or remove it"));
}

Layout find_layout(const ByteSource& source, const TextFormat& format, const ReadOptions& options,
                   const TableRequest& request, std::size_t window_bytes, const RunContext& context) {
  RecordWindow head = read_first_window(source, options, request, context);
  if (head.size() == 0) throw InputError(source.name() + " is empty");
  const HeaderInfo header_info = detect_header(head, options, request);
  if (header_info.title_count > 0)
    context.log_notice("the table starts in " + head.format_location(header_info.title_count) +
                       "; the lines above are skipped");
  const PaddedBuffer header_text = head.text;
  CsvFields header = header_info.has_header ? head.read_fields(header_info.title_count) : CsvFields();
  if (header_info.has_units)
    context.log_notice("the units in " + head.format_location(header_info.title_count + 1) + skipped_suffix);
  const std::size_t preamble_count =
      header_info.title_count + (header_info.has_header ? 1 : 0) + (header_info.has_units ? 1 : 0);
  RecordStream::Bounds bounds{
      .top = head.origin + head.starts[header_info.title_count],
      .first = preamble_count < head.size() ? head.origin + head.starts[preamble_count] : no_limit};
  if (header.size() > 1 && !format.has_only_data) bounds.header = read_trimmed_line(source, bounds.top);
  const bool keeps_empty_records = are_empty_records_rows(format, request, header_info.width);
  const bool blank_lines_are_records = header_info.width == 1 && !format.has_only_data && keeps_empty_records;
  bounds.blank_lines_are_records = blank_lines_are_records;
  const auto is_above_table = [&](const std::vector<std::size_t>& starts) {
    return !starts.empty() && starts.front() < head.starts[header_info.title_count];
  };
  const bool has_preamble = header_info.title_count > 0 || header_info.has_units || is_above_table(head.blank_starts) ||
                            is_above_table(head.empty_record_starts);

  Layout layout{.rows = RecordStream(std::move(head), std::move(bounds), window_bytes, context),
                .named = header_info.has_header,
                .width = header_info.width};
  RecordStream& rows = layout.rows;
  if (rows.repeated_header_count() > 0) {
    context.log_notice(source.name() + " repeats its header " + format_count(rows.repeated_header_count(), "time") +
                       "; those are skipped");
  }
  const std::size_t record_count = rows.size();
  const bool detects_non_data = !format.has_only_data && !options.keeps_all_rows;
  if (detects_non_data) drop_notes(rows, layout.width, context);
  const std::size_t sampled_row_count = rows.size();
  std::vector<CsvFields> sample = sample_rows(layout, sampled_row_count);
  if (detects_non_data) drop_totals(rows, sample, window_bytes, context);
  const std::size_t filled_row_count = rows.size();
  layout.has_omitted_lines =
      !format.has_only_data && (has_preamble || rows.repeated_header_count() > 0 || filled_row_count < record_count ||
                                rows.has_blank_line_among_rows());
  resolve_empty_records(layout, keeps_empty_records, filled_row_count == record_count && !blank_lines_are_records,
                        context);
  if (rows.size() == 0) throw InputError(source.name() + " has a header but no rows");
  if (filled_row_count != sampled_row_count || rows.size() != filled_row_count)
    sample = sample_rows(layout, rows.size());

  if (header_info.has_header) {
    fit_header(header, layout, sample);
    layout.width = header.size();
  }
  const bool all_expected =
      !header_info.has_header && request.expected != nullptr &&
      get_column_names(request.expected->features).size() + (request.target ? 1 : 0) == layout.width;
  const auto [first, end] =
      all_expected ? std::pair(std::size_t{0}, layout.width) : find_used_fields(layout, header, window_bytes);
  layout.first_field = first;
  if (header_info.has_header) layout.names = make_column_names(header, first, end, layout, context);
  while (layout.names.size() < end - first) layout.names.push_back(make_positional_name(layout.names.size()));
  if (!header_info.has_header && options.header.empty()) {
    context.log_notice(source.name() + " has no header, so its columns are named x0 to " + layout.names.back());
  }
  // Check the first row early: a ragged row is a more useful error than the missing column that it causes.
  rows.for_each_window(1024, [&](const RecordWindow& window, std::size_t /*first_row*/) {
    layout.check_row(window, 0);
    return false;
  });
  collect_column_samples(layout, sample);
  return layout;
}

}  // namespace boxwood::tables
