#include "table_io/csv/header.hpp"

#include <algorithm>
#include <set>
#include <string>
#include <vector>

#include "base/text.hpp"
#include "boxwood/base/error.hpp"
#include "boxwood/data/conform.hpp"
#include "table_io/csv/cells.hpp"
#include "table_io/csv/separator.hpp"

namespace boxwood::tables {
namespace {

constexpr std::size_t max_titles = 50;

/// How the cells of a row compare with those below them.
struct HeaderEvidence {
  std::size_t filled_count = 0;
  std::size_t used_count = 0;       ///< columns with anything in this row or below
  std::size_t value_count = 0;      ///< numbers, dates and booleans
  std::size_t text_count = 0;       ///< text cells above a column of values
  std::size_t repeated_count = 0;   ///< text cells that recur below
  std::size_t requested_count = 0;  ///< names that the caller requested
  std::size_t counter_count = 0;    ///< 0, 1, 2 and so on, as pandas names columns
  bool above_decimals = false;
  bool has_duplicates = false;
};

class HeaderDetector {
 public:
  HeaderDetector(const RecordWindow& records, const ReadOptions& options, const TableRequest& request)
      : records_(records) {
    constexpr std::size_t min_rows = 20;
    constexpr std::size_t max_cells = 20'000;
    for (std::size_t cells = 0; rows_.size() < std::min(records.size(), max_header_records);
         cells += rows_.back().size()) {
      if (rows_.size() >= min_rows && cells > max_cells) break;
      rows_.push_back(records.read_fields(rows_.size()));
      for (CsvField& field : rows_.back()) field.text = trim(field.text);
    }
    if (std::ranges::any_of(rows_, [](const CsvFields& row) { return row.size() > max_table_columns; }))
      throw InputError(records.source.name() + " is too large: the limit is " +
                       format_count(max_table_columns, "column"));
    width_ = find_modal_width(rows_);
    if (request.target) add_requested_name(*request.target);
    for (const auto* names : {&options.ignore, &options.categorical, &options.numeric}) {
      for (const std::string& name : *names) add_requested_name(name);
    }
    if (request.expected != nullptr && request.expected->named) {
      for (const std::string& name : get_column_names(request.expected->features)) add_requested_name(name);
    }
  }

  [[nodiscard]] std::size_t size() const { return rows_.size(); }
  [[nodiscard]] std::size_t width() const { return width_; }
  [[nodiscard]] const CsvFields& operator[](std::size_t row) const { return rows_[row]; }

  [[nodiscard]] HeaderEvidence collect_evidence(std::size_t row) const {
    HeaderEvidence evidence;
    std::set<std::string_view> seen;
    for (std::size_t column = 0; column < rows_[row].size(); ++column) {
      const std::string_view cell = rows_[row][column].text;
      add_cell_evidence(cell, row, column, evidence);
      evidence.has_duplicates |= !cell.empty() && !seen.insert(cell).second;
    }
    return evidence;
  }

  [[nodiscard]] bool is_header(std::size_t row, const HeaderEvidence& evidence) const {
    if (evidence.requested_count > 0) return true;
    if (evidence.counter_count >= 2 && evidence.counter_count == evidence.value_count &&
        (evidence.above_decimals || evidence.counter_count >= 6)) {
      return true;
    }
    if (evidence.text_count == 0)
      return evidence.value_count == 0 && 3 * evidence.repeated_count < evidence.filled_count;
    if (evidence.text_count > evidence.value_count + evidence.repeated_count) return true;
    if (evidence.repeated_count > 0 || evidence.has_duplicates) return false;
    throw InputError(records_.format_location(row) +
                     " has both text and values above the values of the other lines; specify " +
                     "whether it is a header, with --header yes or --header no");
  }

 private:
  /// "3" and "last" can specify a column by position.
  void add_requested_name(const std::string& name) {
    const auto number = parse_number(name);
    if (!number || *number > static_cast<double>(width_)) requested_names_.insert(make_name_key(name));
  }

  void add_cell_evidence(std::string_view cell, std::size_t row, std::size_t column, HeaderEvidence& evidence) const {
    std::size_t filled_below = 0;
    std::size_t values_below = 0;
    bool repeated = false;
    bool decimals = false;
    constexpr std::size_t max_cells_below = 30;
    for (std::size_t below = row + 1; below < rows_.size(); ++below) {
      if (column >= rows_[below].size()) continue;
      const std::string_view other = rows_[below][column].text;
      repeated |= other == cell;
      if (filled_below == max_cells_below || is_missing_word(other)) continue;
      ++filled_below;
      if (!is_value(other)) continue;
      ++values_below;
      decimals |= other.find_first_of(".,") != std::string_view::npos;
    }
    evidence.used_count += filled_below > 0 || !cell.empty() ? 1 : 0;
    if (cell.empty()) return;
    ++evidence.filled_count;
    const bool above_values = filled_below > 0 && 2 * values_below >= filled_below;
    if (requested_names_.contains(make_name_key(unescape_quotes(cell))) && (above_values || !repeated))
      ++evidence.requested_count;
    if (is_value(cell)) {
      ++evidence.value_count;
      evidence.counter_count += cell == std::to_string(evidence.counter_count) ? 1 : 0;
      evidence.above_decimals |= decimals;
    } else if (above_values && !is_missing_word(cell)) {
      ++evidence.text_count;
    } else if (repeated) {
      ++evidence.repeated_count;
    }
  }

  const RecordWindow& records_;
  std::vector<CsvFields> rows_;
  std::size_t width_ = 0;
  std::set<std::string> requested_names_;
};

/// A row that names all columns but perhaps the first, below rows that are too short or too empty to be data.
std::optional<std::size_t> find_full_header(const HeaderDetector& rows) {
  for (std::size_t row = 0; row < std::min(rows.size(), max_titles); ++row) {
    const HeaderEvidence evidence = rows.collect_evidence(row);
    const bool has_full_width = rows[row].size() == rows.width();
    // R omits the header field above its row names.
    if (!has_full_width && evidence.filled_count > 1 && evidence.filled_count + 1 == rows.width() &&
        evidence.value_count == 0 && evidence.requested_count > 0)
      return row;
    if (!has_full_width) continue;
    const bool full = evidence.filled_count == evidence.used_count ||
                      (evidence.filled_count + 1 == evidence.used_count && rows[row].front().text.empty() &&
                       evidence.repeated_count == 0);
    if (full || (evidence.requested_count > 0 && 2 * evidence.filled_count > evidence.used_count &&
                 evidence.filled_count > 2)) {
      const bool has_evidence = row == 0 || evidence.requested_count + evidence.text_count > 0 ||
                                evidence.value_count + evidence.repeated_count == 0;
      return has_evidence && rows.is_header(row, evidence) ? std::optional(row) : std::nullopt;
    }
    if (evidence.value_count > 1) break;
  }
  return std::nullopt;
}

/// "(kg)", "[m/s]", a dash or nothing.
bool is_unit(const CsvField& field) {
  const std::string_view text = field.text;
  return text.empty() || text == "-" || (text.starts_with('(') && text.ends_with(')')) ||
         (text.starts_with('[') && text.ends_with(']'));
}

bool is_single_cell_title(const HeaderDetector& rows, std::size_t row) {
  const HeaderEvidence evidence = rows.collect_evidence(row);
  if (rows[row].front().text.starts_with('#') && rows[row].size() != rows.width()) return true;
  return evidence.filled_count == 1 && evidence.value_count == 0 &&
         (rows[row].size() < rows.width() || evidence.text_count == 1) && rows.width() > 1;
}

}  // namespace

HeaderInfo detect_header(const RecordWindow& records, const ReadOptions& options, const TableRequest& request) {
  const HeaderDetector rows(records, options, request);
  HeaderInfo header_info{.has_header = options.header == "yes", .width = rows.width()};
  const bool is_unspecified = options.header.empty();
  if (const auto header = is_unspecified && !options.skip ? find_full_header(rows) : std::nullopt) {
    header_info.title_count = *header;
    header_info.has_header = true;
  } else {
    while (!options.skip && header_info.title_count + 1 < rows.size() &&
           is_single_cell_title(rows, header_info.title_count))
      ++header_info.title_count;
    if (is_unspecified)
      header_info.has_header = rows.is_header(header_info.title_count, rows.collect_evidence(header_info.title_count));
  }
  if (options.keeps_all_rows) return header_info;
  const std::size_t below = header_info.title_count + 1;
  if (!header_info.has_header || below + 1 >= rows.size() || !options.categorical.empty() || !options.missing.empty())
    return header_info;
  const HeaderEvidence evidence = rows.collect_evidence(below);
  if (evidence.value_count + evidence.repeated_count > 0) return header_info;
  header_info.has_units = std::ranges::all_of(rows[below], is_unit) &&
                          (evidence.text_count > 0 || evidence.filled_count < evidence.used_count) &&
                          evidence.filled_count > 0;
  if (!header_info.has_units && evidence.text_count >= 2) {
    throw InputError(records.format_location(below) +
                     " has text above the numbers, like a second header or a row of units; " +
                     "keep one row of names, or skip the lines above it with --skip");
  }
  return header_info;
}

}  // namespace boxwood::tables
