#include "table_io/csv/separator.hpp"

#include <algorithm>
#include <map>
#include <vector>

#include "base/text.hpp"
#include "boxwood/base/error.hpp"
#include "table_io/csv/cells.hpp"

namespace boxwood::tables {
namespace {

std::vector<CsvFields> read_first_rows(std::string_view text, std::size_t begin, const FieldTokenizer& tokenizer) {
  constexpr std::size_t max_rows = 100;
  constexpr std::size_t min_rows = 5;
  constexpr std::size_t max_bytes = 1U << 17U;
  std::vector<CsvFields> rows;
  for (std::size_t offset = begin; offset < text.size() && rows.size() < max_rows;) {
    if (rows.size() >= min_rows && offset - begin > max_bytes) break;
    const char* cursor = text.data() + offset;
    CsvFields fields;
    tokenizer.split_record(cursor, fields);
    if (fields.size() > 1 || !trim(fields.front().text).empty()) rows.push_back(std::move(fields));
    offset = find_next_line(text, static_cast<std::size_t>(cursor - text.data()));
  }
  return rows;
}

/// A field that contains another separator suggests that the line was split incorrectly.
bool is_clean(const CsvField& field) {
  return field.quoted || field.text.find_first_of(",;\t|\"") == std::string_view::npos ||
         (!field.text.ends_with(',') && is_value(trim(field.text)));
}

double score_split(std::span<const CsvFields> rows) {
  const std::size_t width = find_modal_width(rows);
  if (width < 2) return 0;
  double total = 0;
  for (const CsvFields& row : rows) {
    if (row.size() != width) continue;
    total += 0.5 + (static_cast<double>(std::ranges::count_if(row, is_clean)) / static_cast<double>(width));
  }
  return total / static_cast<double>(rows.size());
}

}  // namespace

char parse_separator(const std::string& name) {
  if (name == "tab" || name == "\\t") return '\t';
  if (name == "space") return FieldTokenizer::whitespace;
  if (name.size() == 1 && std::string_view("\t ,;|:~^!#$%&*/=@\\").find(name[0]) != std::string_view::npos) {
    return name[0];
  }
  throw OptionError("separator is " + quote(name) + "; expected 'tab', 'space' or one symbol, such as ';'");
}

char guess_separator(std::string_view text, std::size_t begin) {
  char best = FieldTokenizer::none;
  double best_score = 0;
  for (const char separator : {'\t', ';', '|', ',', FieldTokenizer::whitespace}) {
    // Whitespace also occurs inside values, so it must win by a margin.
    const double score = score_split(read_first_rows(text, begin, FieldTokenizer(separator))) -
                         (separator == FieldTokenizer::whitespace ? 0.25 : 0);
    if (score > best_score) {
      best = separator;
      best_score = score;
    }
  }
  return best;
}

std::size_t find_modal_width(std::span<const CsvFields> rows) {
  std::map<std::size_t, std::size_t> count_by_width;
  for (const CsvFields& row : rows) ++count_by_width[row.size()];
  std::size_t modal_width = 0;
  for (const CsvFields& row : rows) {
    // A title of one field never wins a tie.
    if (count_by_width[row.size()] + (modal_width == 1 ? 1 : 0) > count_by_width[modal_width]) modal_width = row.size();
  }
  return modal_width;
}

}  // namespace boxwood::tables
