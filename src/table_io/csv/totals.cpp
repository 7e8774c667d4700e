#include "table_io/csv/totals.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <set>
#include <string>

#include "boxwood/data/table.hpp"
#include "data/convert.hpp"
#include "table_io/csv/cells.hpp"
#include "table_io/csv/fast_number.hpp"

namespace boxwood::tables {
namespace {

/// How many rows at the end of a table may be totals or notes without a subtotal's evidence.
constexpr std::size_t tail_row_count = 4;
/// Up to this many cells, a scan costs too little to be worth avoiding.
constexpr std::size_t max_small_cell_count = 20'000;

/// The values of a cell with a decimal point and with a decimal comma; NaN where it is no finite number.
using CellValues = std::array<double, 2>;

CellValues parse_cell_values(std::string_view cell) {
  const bool has_decimal_separator =
      std::ranges::any_of(cell, [](char symbol) { return symbol == '.' || symbol == ','; });
  const auto parse = [&](char decimal_separator) {
    const double value = parse_written_number(cell, decimal_separator).value_or(missing_value);
    return std::isfinite(value) ? value : missing_value;
  };
  const double with_point = parse('.');
  return {with_point, has_decimal_separator ? parse(',') : with_point};
}

/// As `parse_cell_values`, for a cell that is part of a `PaddedBuffer`.
CellValues scan_cell_values(std::string_view cell) {
  double value = 0;
  if (cell.empty() || !parse_fast_number(cell, '.', value)) return parse_cell_values(cell);
  const std::size_t point = cell.find('.');
  if (point == std::string_view::npos) return {value, value};
  return {value, point + 4 == cell.size() ? std::round(1000 * value) : missing_value};
}

std::string_view get_cell(const CsvFields& row, std::size_t column) {
  return column < row.size() ? trim(row[column].text) : "";
}

/// `unit`, or the largest power of ten below it of which `value` is a multiple.
double refine_unit(double unit, double value) {
  constexpr double min_unit = 1e-9;
  while (unit > min_unit && std::abs(value - (unit * std::round(value / unit))) > 1e-12 * std::abs(value)) unit /= 10;
  return unit;
}

struct SumAccumulator {
  static constexpr double max_unit = 1e9;

  double sum = 0;
  double max_magnitude = 0;
  double last_term = 0;
  double unit = max_unit;  ///< the largest power of ten that divides every term
  std::size_t count = 0;
  std::size_t nonzero_count = 0;

  void add(double value) {
    if (std::isnan(value)) return;
    ++count;
    if (value == 0) return;
    ++nonzero_count;
    sum += value;
    last_term = value;
    max_magnitude = std::max(max_magnitude, std::abs(value));
    unit = refine_unit(unit, value);
  }

  /// How improbable it is, in bits, that a data value equals the sum; absent if `value` does not, up to rounding.
  [[nodiscard]] std::optional<double> match_sum(double value) const {
    const double error = std::abs(value - sum);
    if (value == 0 || nonzero_count == 0 || !(error <= 0.05 * std::abs(value))) return std::nullopt;
    const double term_error = 0.6 * std::min(unit, 1.0) * std::sqrt(static_cast<double>(nonzero_count));
    const double tolerance = term_error + (0.5 * refine_unit(1, value));
    const bool is_exact = error <= 1e-11 * std::abs(value);
    if (!is_exact && error > tolerance) return std::nullopt;
    if (nonzero_count == 1 || value == last_term) return 0;  // a repeated value, after terms that cancel
    // The sum of k terms is within the range of one term with a probability of about 1 / k!, which is below (e / k)^k.
    const double term_count = std::abs(sum) / max_magnitude;
    const double range_bits = std::max(term_count - 1, term_count * std::log2(term_count / std::numbers::e));
    return std::max(0.0, std::log2(std::abs(sum) / (is_exact ? unit : 2 * tolerance))) + std::max(0.0, range_bits);
  }

  [[nodiscard]] bool matches_mean(double value) const {
    return count > 1 && std::abs(value - (sum / static_cast<double>(count))) <= 0.51 * refine_unit(1, value);
  }

  /// As for a total that was computed before some rows were edited or filtered out.
  [[nodiscard]] bool approximates_sum(double value) const {
    return std::abs(value) > 3 * max_magnitude && std::abs(value) > 0.5 * std::abs(sum) && nonzero_count > 1;
  }
};

/// The sums of a range of rows.
struct RowSums {
  std::vector<std::array<SumAccumulator, 2>> columns;  ///< in the order of `CellValues`
  std::size_t row_count = 0;

  void add(std::span<const CellValues> values) {
    columns.resize(std::max(columns.size(), values.size()));
    for (std::size_t column = 0; column < values.size(); ++column) {
      for (const std::size_t decimal_separator : {0U, 1U})
        columns[column][decimal_separator].add(values[column][decimal_separator]);
    }
    ++row_count;
  }
};

/// Counts of the numbers in a row by how they relate to the sums of other rows.
struct SumComparison {
  std::size_t sum_count = 0;
  std::size_t aggregate_count = 0;  ///< means and row counts
  std::size_t mismatch_count = 0;
  bool has_approximate_sum = false;
  double evidence_bits = 0;
};

SumComparison compare_with_sums(std::span<const CellValues> values, const RowSums& sums) {
  constexpr double mismatch_penalty_bits = 2;
  SumComparison comparison;
  for (std::size_t column = 0; column < std::min(values.size(), sums.columns.size()); ++column) {
    std::optional<double> bits;
    bool is_number = false;
    bool is_aggregate = false;
    for (const std::size_t decimal_separator : {0U, 1U}) {
      const double value = values[column][decimal_separator];
      if (std::isnan(value)) continue;
      const SumAccumulator& accumulator = sums.columns[column][decimal_separator];
      is_number = true;
      if (!bits) bits = accumulator.match_sum(value);
      is_aggregate |= accumulator.matches_mean(value) || value == static_cast<double>(sums.row_count);
      comparison.has_approximate_sum |= accumulator.approximates_sum(value);
    }
    if (bits) {
      ++comparison.sum_count;
      comparison.evidence_bits += *bits;
    } else if (is_aggregate) {
      ++comparison.aggregate_count;
    } else if (is_number) {
      ++comparison.mismatch_count;
      comparison.evidence_bits -= mismatch_penalty_bits;
    }
  }
  return comparison;
}

/// In ascending order of evidence that a row is an aggregate.
enum class RowLabel : std::uint8_t {
  none,
  weak,       ///< an empty label, or a word that is also a name
  statistic,  ///< "Average", "Max"
  total,
};

RowLabel classify_label(std::string_view cell) {
  constexpr std::size_t max_label_size = 60;
  constexpr std::array<std::string_view, 17> total_words{
      "total", "totals",        "subtotal", "totale", "totaal", "totalt",         "totaux",   "sum",      "summe",
      "summa", "zwischensumme", "gesamt",   "suma",   "soma",   "gesamtergebnis", "ergebnis", "insgesamt"};
  constexpr std::array<std::string_view, 9> statistic_words{"average", "avg",   "mean",       "median", "min",
                                                            "max",     "count", "mittelwert", "moyenne"};
  if (cell.size() > max_label_size) return RowLabel::none;
  const std::string text = to_lower_case(cell);
  if (std::ranges::count(statistic_words, text.substr(0, text.find(':'))) > 0) return RowLabel::statistic;
  for (std::size_t begin = 0, end = 0; begin < text.size(); begin = end + 1) {
    end = std::min(text.find_first_of(" :-_()", begin), text.size());
    if (std::ranges::count(total_words, std::string_view(text).substr(begin, end - begin)) > 0) return RowLabel::total;
  }
  return text == "somme" ? RowLabel::weak : RowLabel::none;
}

using LabelSet = std::set<std::string, std::less<>>;

/// Adds the cells of a data row that look like labels of totals, as the level "total loss" does.
void collect_levels(const CsvFields& data_row, LabelSet& levels) {
  for (const CsvField& field : data_row) {
    if (classify_label(trim(field.text)) != RowLabel::none) levels.emplace(trim(field.text));
  }
}

/// Cells in `levels` do not count as labels.
RowLabel classify_row(const CsvFields& row, const CsvFields& data_row, const LabelSet& levels = {}) {
  RowLabel label = get_cell(row, 0).empty() && !get_cell(data_row, 0).empty() ? RowLabel::weak : RowLabel::none;
  for (std::size_t column = 0; column < row.size(); ++column) {
    const std::string_view cell = get_cell(row, column);
    if (cell != get_cell(data_row, column) && !levels.contains(cell)) label = std::max(label, classify_label(cell));
  }
  return label;
}

std::size_t count_filled_cells(const CsvFields& row) {
  return static_cast<std::size_t>(
      std::ranges::count_if(row, [](const CsvField& field) { return !trim(field.text).empty(); }));
}

std::string_view get_first_filled_cell(const CsvFields& row) {
  const auto first = std::ranges::find_if(row, [](const CsvField& field) { return !trim(field.text).empty(); });
  return first == row.end() ? "" : trim(first->text);
}

bool starts_with_label(const CsvFields& row) {
  return classify_label(get_first_filled_cell(row)) >= RowLabel::statistic;
}

/// "Total" or "Grand total", but not "Total Recall".
bool is_bare_label(const CsvFields& row) {
  const std::string_view cell = get_first_filled_cell(row);
  return classify_label(cell.substr(cell.find_last_of(' ') + 1)) >= RowLabel::statistic;
}

/// Whether a third of the numbers in `row` have the magnitude of a sum of `row_count` rows such as those of `sample`.
bool has_magnitude_of_sums(const CsvFields& row, std::span<const CsvFields> sample, std::size_t row_count) {
  constexpr std::size_t max_sample_size = 100;
  const auto parse = [](std::string_view cell) {
    const CellValues values = parse_cell_values(cell);
    return std::isnan(values[0]) ? values[1] : values[0];
  };
  std::size_t number_count = 0;
  std::size_t outlier_count = 0;
  for (std::size_t column = 0; column < row.size(); ++column) {
    const double magnitude = std::abs(parse(get_cell(row, column)));
    if (!(magnitude > 0)) continue;
    ++number_count;
    std::vector<double> values;
    for (std::size_t index = 0; index < sample.size(); index += 1 + (sample.size() / max_sample_size)) {
      const double value = parse(get_cell(sample[index], column));
      values.push_back(std::isnan(value) ? 0 : value);
      if (2 * std::abs(value) >= magnitude) break;
    }
    std::ranges::sort(values);
    if (values.empty() || 2 * std::max(-values.front(), values.back()) >= magnitude) continue;
    const double min_sum = values.front() < 0 ? 0 : 0.25 * static_cast<double>(row_count) * values[values.size() / 2];
    outlier_count += magnitude >= min_sum ? 1 : 0;
  }
  return outlier_count > 0 && 3 * outlier_count >= number_count;
}

bool may_have_totals(RecordStream& rows, std::span<const CsvFields> sample) {
  if (rows.size() * sample.front().size() <= max_small_cell_count || sample.size() <= tail_row_count + 1) return true;
  sample = sample.subspan(1, sample.size() - tail_row_count - 1);
  for (std::size_t index = 0; index <= tail_row_count; ++index) {
    const CsvFields row = rows.read_fields(index == 0 ? 0 : rows.size() - index);
    if (has_magnitude_of_sums(row, sample, rows.size())) return true;
    // A label that the sample has too is a level, unless its row is as incomplete as a subtotal's.
    const auto lacks_label = [&](const CsvFields& other) { return classify_row(row, other) >= RowLabel::statistic; };
    if (index == 0 || !lacks_label(sample.front())) continue;
    if (std::ranges::all_of(sample, lacks_label) || count_filled_cells(row) < count_filled_cells(sample.front()))
      return true;
    if (index == 1 && classify_row(row, rows.read_fields(rows.size() - 2)) == RowLabel::total) return true;
  }
  return false;
}

/// Whether the sum of `column` over `row_count` rows, estimated from `sample`, is known to a fifth and fits `values`.
bool matches_estimated_sum(const CellValues& values, std::span<const CsvFields> sample, std::size_t column,
                           std::size_t row_count) {
  CellValues sums{};
  CellValues square_sums{};
  for (const CsvFields& row : sample) {
    const CellValues terms = parse_cell_values(get_cell(row, column));
    for (const std::size_t decimal_separator : {0U, 1U}) {
      sums[decimal_separator] += std::isnan(terms[decimal_separator]) ? 0 : terms[decimal_separator];
      square_sums[decimal_separator] +=
          std::isnan(terms[decimal_separator]) ? 0 : terms[decimal_separator] * terms[decimal_separator];
    }
  }
  const auto count = static_cast<double>(sample.size());
  return std::ranges::any_of(std::array{0U, 1U}, [&](std::size_t decimal_separator) {
    const double mean = sums[decimal_separator] / count;
    const double margin =
        4 * std::sqrt(std::max(0.0, (square_sums[decimal_separator] / count) - (mean * mean)) / count);
    return margin < 0.2 * std::abs(mean) &&
           std::abs((values[decimal_separator] / static_cast<double>(row_count)) - mean) <= margin;
  });
}

/// Whether the sample alone shows that the last row is the only total, which saves a large table a slow scan.
bool ends_with_single_total(RecordStream& rows, std::span<const CsvFields> sample) {
  constexpr std::size_t min_row_count = 10'000;
  if (rows.size() < min_row_count) return false;
  const CsvFields last_row = rows.read_fields(rows.size() - 1);
  const CsvFields previous_row = rows.read_fields(rows.size() - 2);
  if (classify_row(previous_row, sample.front()) != RowLabel::none || has_magnitude_of_sums(previous_row, sample, 0))
    return false;
  std::size_t evidence_count = classify_row(last_row, previous_row) == RowLabel::none ? 0 : 1;
  for (std::size_t column = 0; column < last_row.size() && evidence_count < 2; ++column) {
    const CellValues values = parse_cell_values(get_cell(last_row, column));
    evidence_count += matches_estimated_sum(values, sample, column, rows.size() - 1) ? 1 : 0;
  }
  return evidence_count == 2;
}

/// Takes the rows in order, and compares each with the sums of the data rows above it.
class TotalScanner {
 public:
  explicit TotalScanner(RecordStream& rows)
      : row_count_(rows.size()), first_row_(rows.read_fields(0)), second_row_(rows.read_fields(1)) {}

  void add_row(const CsvFields& row, std::size_t index, std::size_t offset) {
    values_.resize(row.size());
    for (std::size_t column = 0; column < row.size(); ++column)
      values_[column] = scan_cell_values(get_cell(row, column));
    if (index > 0 && is_total(row, index + tail_row_count >= row_count_)) {
      found_.offsets.push_back(offset);
      ++found_.trailing_count;
      group_sums_ = {};
      return;
    }
    found_.trailing_count = 0;
    all_sums_.add(values_);
    group_sums_.add(values_);
    if (index == 0) first_values_ = values_;
    if (index > 0) sums_below_first_.add(values_);
    if (index > 0 && index * row.size() < max_small_cell_count) collect_levels(row, levels_);
  }

  /// Subtotals are accepted only in a table that ends with a total.
  TotalRows finish(std::size_t first_offset) {
    if (found_.trailing_count > 0) {
      found_.offsets.resize(found_.offsets.size() - found_.trailing_count);
      return std::move(found_);
    }
    const SumComparison comparison = compare_with_sums(first_values_, sums_below_first_);
    if (!has_enough_evidence(comparison, classify_row(first_row_, second_row_, levels_), true)) return {};
    return {.offsets = {first_offset}};
  }

 private:
  static bool has_enough_evidence(const SumComparison& comparison, RowLabel label, bool is_at_edge) {
    constexpr double weak_label_bits = 7;
    const double required_bits = is_at_edge ? 10 : 20;
    if (comparison.sum_count == 0) return false;
    if (label == RowLabel::total && comparison.mismatch_count <= comparison.sum_count) return true;
    return comparison.evidence_bits + (label == RowLabel::none ? 0 : weak_label_bits) >= required_bits;
  }

  [[nodiscard]] bool is_total(const CsvFields& row, bool is_in_tail) const {
    const SumComparison with_group = compare_with_sums(values_, group_sums_);
    const bool follows_total = group_sums_.row_count == 0;
    if (with_group.sum_count == 0 && !follows_total && !is_in_tail) return false;
    const RowLabel label = classify_row(row, first_row_, levels_);
    if (follows_total && label >= RowLabel::statistic) return true;
    if (has_enough_evidence(with_group, label, is_in_tail)) return true;
    if (!is_in_tail) return false;
    const SumComparison with_all = compare_with_sums(values_, all_sums_);
    if (has_enough_evidence(with_all, label, true)) return true;
    const bool has_numbers = with_all.sum_count + with_all.aggregate_count + with_all.mismatch_count > 0;
    const bool is_text_only = row.size() > 1 && !has_numbers && count_filled_cells(row) == 1;
    if (follows_total && is_text_only) return true;
    if (label < RowLabel::statistic || !starts_with_label(row)) return false;
    if (with_all.aggregate_count > 0 && with_all.mismatch_count == 0 && is_bare_label(row)) return true;
    return label == RowLabel::total && ((is_text_only && is_bare_label(row)) || with_all.has_approximate_sum);
  }

  std::size_t row_count_;
  CsvFields first_row_;
  CsvFields second_row_;
  LabelSet levels_;
  std::vector<CellValues> values_;  ///< of the current row
  std::vector<CellValues> first_values_;
  RowSums all_sums_;
  RowSums group_sums_;  ///< since the last total
  RowSums sums_below_first_;
  TotalRows found_;
};

}  // namespace

TotalRows find_total_rows(RecordStream& rows, std::span<const CsvFields> sample, std::size_t window_bytes) {
  if (rows.size() < 3 || !may_have_totals(rows, sample)) return {};
  if (ends_with_single_total(rows, sample)) return {.trailing_count = 1};
  TotalScanner scanner(rows);
  CsvFields fields;
  rows.for_each_window(window_bytes, [&](const RecordWindow& window, std::size_t first_row) {
    for (std::size_t row = 0; row < window.size(); ++row) {
      if (row % 4096 == 0) rows.check_cancelled();
      const char* cursor = window.text.bytes.data() + window.starts[row];
      window.tokenizer.split_record(cursor, fields);
      scanner.add_row(fields, first_row + row, window.origin + window.starts[row]);
    }
    return true;
  });
  return scanner.finish(rows.get_row_offset(0));
}

}  // namespace boxwood::tables
