#include "table_io/csv/value_formats.hpp"

#include <algorithm>

#include "table_io/csv/cells.hpp"

namespace boxwood::tables {
namespace {

std::optional<double> parse_with_separator(std::string_view cell, bool is_point) {
  return parse_written_number(cell, is_point ? '.' : ',');
}

/// Whether some column parses only in the primary format, and whether some column parses only in the alternative.
struct FormatEvidence {
  bool supports_primary = false;
  bool supports_alternative = false;

  /// Returns whether either format parses the entire column.
  template <class Parse>
  bool add(const std::vector<std::string_view>& cells, const ValueFormats& formats, const Parse& parse) {
    const auto parses_all = [&](bool is_primary) {
      return std::ranges::all_of(
          cells, [&](std::string_view cell) { return parse(cell, is_primary) || formats.is_missing(cell); });
    };
    const bool primary_parses = parses_all(true);
    const bool alternative_parses = parses_all(false);
    supports_primary |= primary_parses && !alternative_parses;
    supports_alternative |= alternative_parses && !primary_parses;
    return primary_parses || alternative_parses;
  }

  [[nodiscard]] FormatChoice resolve_choice(const std::string& specified, std::string_view primary_name) const {
    if (!specified.empty()) return {specified == primary_name, true};
    return supports_primary == supports_alternative ? FormatChoice{} : FormatChoice{supports_primary};
  }
};

}  // namespace

bool ValueFormats::is_missing(std::string_view cell) const {
  if (missing.empty()) return is_missing_word(cell);
  return cell.empty() || std::ranges::find(missing, cell) != missing.end();
}

std::string infer_decimal_separator(const std::vector<std::string>& cells) {
  FormatEvidence decimal_evidence;
  for (const std::string& cell : cells) decimal_evidence.add({trim(cell)}, {}, parse_with_separator);
  if (decimal_evidence.supports_primary == decimal_evidence.supports_alternative) return "";
  return decimal_evidence.supports_primary ? "point" : "comma";
}

ValueFormats infer_value_formats(const Layout& layout, const TextFormat& format, const ReadOptions& options) {
  ValueFormats formats{.uses_semicolons = layout.rows.tokenizer().separator() == ';',
                       .missing = options.missing,
                       .two_digit_year_start = options.two_digit_year_start,
                       .ambiguous_numbers = format.ambiguous_numbers};
  FormatEvidence decimal_evidence;
  FormatEvidence date_order_evidence;
  for (const auto& cells : layout.samples) {
    if (std::ranges::all_of(cells, is_missing_word)) continue;
    if (!decimal_evidence.add(cells, formats, parse_with_separator) &&
        !date_order_evidence.add(cells, formats, parse_written_date))
      continue;
    formats.na_is_missing |= std::ranges::find(cells, "NA") != cells.end();
    formats.none_is_missing |= std::ranges::find(cells, "None") != cells.end();
  }
  formats.decimal_point = decimal_evidence.resolve_choice(options.decimal, "point");
  formats.day_first = date_order_evidence.resolve_choice(options.date_order, "day-first");
  return formats;
}

}  // namespace boxwood::tables
