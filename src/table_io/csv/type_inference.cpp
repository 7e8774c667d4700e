#include "table_io/csv/type_inference.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <unordered_map>

#include "base/text.hpp"
#include "boxwood/base/error.hpp"
#include "data/convert.hpp"
#include "data/level_matcher.hpp"
#include "table_io/csv/cells.hpp"

namespace boxwood::tables {
namespace {

/// The distinct texts of a column, parsed as numbers or as dates in one format.
struct ParseResult {
  std::vector<double> values;  ///< NaN if missing or unparsable
  std::size_t rows = 0;        ///< the number of rows that parse
  std::size_t distinct = 0;
  std::optional<bool> is_primary;  ///< nullopt if both formats give the same values
};

constexpr const char* decimal_remedy = "--decimal point or --decimal comma";

bool is_unambiguous_missing_word(std::string_view cell) {
  constexpr std::array<std::string_view, 12> words{"",     "?",    "NaN",  "nan",  "N/A", "n/a",
                                                   "NULL", "null", "#N/A", "<NA>", "\\N", "NaT"};
  return cell.size() <= 4 && std::ranges::find(words, cell) != words.end();
}

bool is_abbreviation(std::string_view cell) {
  return cell.size() >= 2 && cell.size() <= 5 &&
         std::ranges::all_of(cell, [](char character) { return character >= 'A' && character <= 'Z'; });
}

/// Converts no-break spaces to spaces, and unwraps ="007", the spreadsheet notation that preserves leading zeros.
std::string normalize_level(std::string_view cell) {
  if (cell.size() > 3 && cell.starts_with("=\"") && cell.ends_with('"')) {
    cell = cell.substr(1);
    while (cell.size() > 2 && cell.front() == '"' && cell.back() == '"') cell = cell.substr(1, cell.size() - 2);
  }
  std::string level;
  for (std::size_t index = 0; (index = cell.find("\u00A0")) != std::string_view::npos; cell.remove_prefix(index + 2)) {
    level.append(cell.substr(0, index)).push_back(' ');
  }
  return level.empty() ? unescape_quotes(cell) : unescape_quotes(level.append(cell));
}

bool has_three_digits(std::string_view cell) {
  return std::ranges::count_if(cell, [](char character) { return character >= '0' && character <= '9'; }) >= 3;
}

/// Whether the last digit is 0, whatever symbols follow it.
bool has_trailing_zero(std::string_view cell) {
  const std::size_t index = cell.find_last_of("0123456789");
  return index != std::string_view::npos && cell[index] == '0';
}

class TypeInferrer {
 public:
  TypeInferrer(const TypeInferenceInput& column, const DistinctTexts& distinct)
      : name_(column.name),
        column_(distinct),
        formats_(column.formats),
        century_(column.century),
        counts_(distinct.counts) {
    cells_.reserve(counts_.size());
    for (std::size_t index = 0; index < counts_.size(); ++index) {
      cells_.push_back(trim(distinct.texts[index]));
      if (formats_.is_missing(cells_.back())) continue;
      present_.push_back(static_cast<std::uint32_t>(index));
      present_rows_ += counts_[index];
    }
  }

  TypedColumn parse_as_expected(const Feature& expected) {
    if (expected.is_nominal()) return make_category_column(&expected);
    const bool is_date = expected.kind == FeatureKind::date;
    if (!is_date && all_present(parse_boolean)) return make_boolean_column();
    const ParseResult parsed = parse_in_best_format(is_date);
    if (parsed.rows < present_rows_) reject_unparsed_cell(parsed, is_date, "");
    return make_value_column(parsed, is_date);
  }

  TypedColumn parse_as_resolved(const ParseFormat& format, const std::optional<Feature>& expected) {
    format_ = format;
    if (format.kind == FeatureKind::category) return make_category_column(expected ? &*expected : nullptr);
    if (format.kind == FeatureKind::boolean) return make_boolean_column();
    const bool is_date = format.kind == FeatureKind::date;
    return finish(is_date ? Feature::date(name_) : Feature::number(name_),
                  parse_cells(is_date, format.is_primary.value_or(true)).values);
  }

  TypedColumn infer_and_parse() {
    const bool only_words_for_missing =
        present_.empty() && cells_.size() > 1 && !std::ranges::all_of(cells_, is_unambiguous_missing_word);
    if (only_words_for_missing || starts_with_many_words()) return make_category_column(nullptr);
    if (has_digit_identifiers()) return make_identifier_column();
    if (!present_.empty() && all_present(parse_boolean)) return make_boolean_column();
    for (const bool is_date : {false, true}) {
      const ParseResult parsed = parse_in_best_format(is_date);
      if (parsed.rows == present_rows_) return make_value_column(parsed, is_date);
      if (are_unparsed_cells_errors(parsed))
        reject_unparsed_cell(parsed, is_date, ", or read the column with --categorical");
      if (10 * parsed.rows < present_rows_) continue;
      const std::uint32_t word = find_first_unparsed(parsed);
      notices_.push_back("column " + quote(name_) + " has " + quote(cells_[word]) + " in row " +
                         format_count(column_.first_row(word) + 1) + " among " + (is_date ? "dates" : "numbers") +
                         ", so it is read as categories");
      break;
    }
    return make_category_column(nullptr);
  }

 private:
  template <class Predicate>
  [[nodiscard]] bool all_present(const Predicate& predicate) const {
    return std::ranges::all_of(present_,
                               [&](std::uint32_t index) { return static_cast<bool>(predicate(cells_[index])); });
  }
  template <class Predicate>
  [[nodiscard]] bool any_present(const Predicate& predicate) const {
    return !all_present([&](std::string_view cell) { return !predicate(cell); });
  }

  [[nodiscard]] bool starts_with_many_words() const {
    constexpr std::ptrdiff_t sample_size = 1000;
    return std::ssize(cells_) > sample_size && std::none_of(cells_.begin(), cells_.begin() + sample_size, is_value);
  }

  [[nodiscard]] bool has_digit_identifiers() const {
    return any_present(is_digit_identifier) &&
           !any_present([](std::string_view cell) { return cell.find_first_of(".,") != cell.npos; });
  }

  [[nodiscard]] std::string describe_cell(std::uint32_t index) const {
    const std::size_t row = column_.first_row(index);
    return "column " + quote(name_) + " has " + quote(cells_[index]) + " in row " + format_count(row + 1) + " (" +
           column_.format_location(row) + ")";
  }

  [[nodiscard]] ParseResult parse_cells(bool is_date, bool is_primary) const {
    ParseResult parsed{.values = std::vector<double>(cells_.size(), missing_value), .is_primary = is_primary};
    for (const std::uint32_t index : present_) {
      const auto value = is_date ? century_.parse_date(cells_[index], is_primary)
                                 : parse_written_number(cells_[index], is_primary ? '.' : ',');
      if (!value) continue;
      parsed.values[index] = *value;
      parsed.rows += counts_[index];
      ++parsed.distinct;
    }
    return parsed;
  }

  /// Guesses the format of a column such as "1,250" or "01/02/2024" when the file has no other evidence. Decimals
  /// appear in all cells or without a trailing 0, so a column with both "950" and "1,250" groups thousands. A point is
  /// a decimal point unless it may group thousands likewise, or a cell without one has three digits.
  [[nodiscard]] std::optional<bool> guess_format(bool is_date, std::string_view example) const {
    const bool points = example.find('.') != std::string_view::npos;
    if (is_date) return example.substr(0, 3).find('.') != std::string_view::npos ? std::optional(true) : std::nullopt;
    if (!points) return suggests_grouping(',') ? std::optional(true) : std::nullopt;
    return suggests_grouping('.') || has_hundreds('.') || formats_.uses_semicolons ? std::nullopt : std::optional(true);
  }

  /// Whether a cell with `separator` has a trailing zero although another cell has no `separator`.
  [[nodiscard]] bool suggests_grouping(char separator) const {
    const auto has_separator = [&](std::string_view cell) { return cell.find(separator) != cell.npos; };
    return !all_present(has_separator) &&
           any_present([&](std::string_view cell) { return has_separator(cell) && has_trailing_zero(cell); });
  }

  [[nodiscard]] bool has_hundreds(char separator) const {
    return any_present(
        [&](std::string_view cell) { return cell.find(separator) == cell.npos && has_three_digits(cell); });
  }

  /// Whether the column is like "12.500" and "950", although other columns use that separator for decimals.
  [[nodiscard]] bool contradicts_decimal_separator(bool is_point, std::string_view example) const {
    const char separator = is_point ? '.' : ',';
    return example.find(separator) != example.npos && suggests_grouping(separator) && has_hundreds(separator);
  }

  [[noreturn]] void reject_ambiguous_cell(std::uint32_t index, const std::string& remedy) const {
    throw InputError(describe_cell(index) + ", which is ambiguous; specify its format with " + remedy);
  }

  /// The numeric cells of a spreadsheet say nothing about the decimal separator of its text cells.
  void check_text_cells() const {
    const auto ambiguous = std::ranges::find_if(
        present_, [&](std::uint32_t index) { return formats_.ambiguous_numbers.contains(cells_[index]); });
    if (ambiguous == present_.end()) return;
    const auto has_point = [&](std::string_view cell) {
      return cell.find('.') != cell.npos && formats_.ambiguous_numbers.contains(cell);
    };
    if (any_present(has_point) || !guess_format(false, cells_[*ambiguous]))
      reject_ambiguous_cell(*ambiguous, decimal_remedy);
  }

  void check_centuries(const ParseResult& parsed) const {
    for (const std::uint32_t index : present_) {
      if (!century_.is_ambiguous(cells_[index], parsed.is_primary.value_or(true), parsed.values[index])) continue;
      throw InputError(describe_cell(index) +
                       ", whose two-digit year can be in the past or in the future; give the first " +
                       "of the hundred possible years with --two-digit-year-start, such as 1930 or 1970");
    }
  }

  /// Parses in the format that accepts more rows. A tie is resolved only if the entire column parses.
  [[nodiscard]] ParseResult parse_in_best_format(bool is_date) const {
    const FormatChoice& choice = is_date ? formats_.day_first : formats_.decimal_point;
    if (choice.is_specified) return parse_cells(is_date, *choice.is_primary);
    ParseResult first = parse_cells(is_date, true);
    ParseResult second = parse_cells(is_date, false);
    if (first.rows != second.rows) return std::move(first.rows > second.rows ? first : second);
    const auto differing = std::ranges::find_if(
        present_, [&](std::uint32_t index) { return first.values[index] != second.values[index]; });
    if (differing == present_.end()) first.is_primary.reset();
    if (differing == present_.end() || first.rows < present_rows_) return first;
    if (!is_date && choice.is_primary && contradicts_decimal_separator(*choice.is_primary, cells_[*differing]))
      reject_ambiguous_cell(*differing, decimal_remedy);
    const auto is_primary = choice.is_primary ? choice.is_primary : guess_format(is_date, cells_[*differing]);
    if (is_primary) return std::move(*is_primary ? first : second);
    reject_ambiguous_cell(*differing, is_date ? "--date-order day-first or --date-order month-first" : decimal_remedy);
  }

  [[nodiscard]] std::uint32_t find_first_unparsed(const ParseResult& parsed) const {
    return *std::ranges::find_if(present_, [&](std::uint32_t index) { return std::isnan(parsed.values[index]); });
  }

  /// Whether the unparsable cells are errors: they are rare, or few among many distinct values. A frequent one among a
  /// few numbers, as in "0", "1", "2", "3+", is a level.
  [[nodiscard]] bool are_unparsed_cells_errors(const ParseResult& parsed) const {
    constexpr std::size_t max_levels = 12;
    const std::size_t word_rows = present_rows_ - parsed.rows;
    const std::size_t words = present_.size() - parsed.distinct;
    if (parsed.distinct > max_levels && all_present(is_value)) return true;  // mixed formats in one column
    if (word_rows >= parsed.rows) return parsed.distinct > max_levels && words <= 2;
    return word_rows <= 2 || 20 * word_rows <= present_rows_ ||
           (parsed.distinct > max_levels && 5 * words <= parsed.distinct);
  }

  [[noreturn]] void reject_unparsed_cell(const ParseResult& parsed, bool is_date, const char* other_remedy) const {
    throw InputError(describe_cell(find_first_unparsed(parsed)) + ", where " + (is_date ? "a date" : "a number") +
                     " is expected; correct it, declare it with --missing" + other_remedy);
  }

  TypedColumn finish(Feature feature, std::vector<double> value_by_text) {
    format_.kind = feature.kind;
    return {std::move(feature), std::move(value_by_text), std::move(notices_), format_};
  }

  TypedColumn make_value_column(const ParseResult& parsed, bool is_date) {
    is_date ? check_centuries(parsed) : check_text_cells();
    const auto is_percent = [](std::string_view cell) { return cell.find('%') != cell.npos; };
    if (any_present(is_percent)) {
      const auto non_percent = std::ranges::find_if(present_, [&](std::uint32_t index) {
        return !is_percent(cells_[index]) && std::abs(parsed.values[index]) > 1;
      });
      if (non_percent != present_.end())
        throw InputError(describe_cell(*non_percent) + " among percentages; use one format for the column");
      notices_.push_back("the percentages of column " + quote(name_) + " are read as fractions: 50% is 0.5");
    }
    format_.is_primary = parsed.is_primary;
    return finish(is_date ? Feature::date(name_) : Feature::number(name_), parsed.values);
  }

  TypedColumn make_identifier_column() {
    const auto code =
        *std::ranges::find_if(present_, [&](std::uint32_t index) { return is_digit_identifier(cells_[index]); });
    notices_.push_back("column " + quote(name_) + " has codes such as " + quote(cells_[code]) + " in row " +
                       format_count(column_.first_row(code) + 1) +
                       ", so it is read as categories; --numeric reads numbers");
    return make_category_column(nullptr);
  }

  TypedColumn make_boolean_column() {
    std::vector<double> values(cells_.size(), missing_value);
    for (const std::uint32_t index : present_) values[index] = parse_boolean(cells_[index]) == true ? 1 : 0;
    return finish(Feature::boolean(name_), std::move(values));
  }

  /// "NA" can mean North America, and "None" can be a level. Both are missing if the file's numeric columns use them
  /// so; "NA" also if the column has no other missing-value marker and its levels are not abbreviations.
  [[nodiscard]] bool is_missing_level(std::string_view cell, bool levels_known) {
    if (!formats_.missing.empty()) return formats_.is_missing(cell);
    if (cell != "NA" && cell != "None") return is_unambiguous_missing_word(cell);
    if (levels_known) return true;
    std::optional<bool>& decided = cell == "NA" ? format_.na_is_missing : format_.none_is_missing;
    if (decided) return *decided;
    const bool among_abbreviations = !present_.empty() && all_present(is_abbreviation) &&
                                     !any_present([](std::string_view other) { return other == "YES"; });
    const bool used_for_numbers = cell == "NA" ? formats_.na_is_missing : formats_.none_is_missing;
    const bool missing = std::ranges::none_of(cells_, is_unambiguous_missing_word) &&
                         (used_for_numbers || (cell == "NA" && !among_abbreviations));
    if (missing && !used_for_numbers) {
      notices_.push_back("'NA' in column " + quote(name_) +
                         " is read as missing; --missing sets the missing-value markers");
    }
    decided = missing;
    return missing;
  }

  /// "Yes" next to "yes" or "yes." is more often a typo than a distinct level, but only the user can decide.
  void log_near_duplicate_levels(const std::vector<std::string>& levels) {
    constexpr std::size_t max_levels = 1000;
    if (levels.size() > max_levels) return;
    std::unordered_map<std::string, std::string_view> level_by_key;
    for (const std::string_view level : levels) {
      const auto [duplicate, is_new] =
          level_by_key.emplace(make_name_key(level.substr(0, level.find_last_not_of('.') + 1)), level);
      if (is_new) continue;
      notices_.push_back("column " + quote(name_) + " has both " + quote(duplicate->second) + " and " + quote(level) +
                         ", which are read as different values");
      return;
    }
  }

  TypedColumn make_category_column(const Feature* expected) {
    const bool levels_known = expected != nullptr && !expected->levels.empty();
    std::unordered_map<std::string_view, std::string_view> known;  // a model's levels may have padding
    if (levels_known) {
      for (const std::string& level : expected->levels) known.emplace(level, level);
      for (const std::string& level : expected->levels) known.emplace(trim(level), level);
    }
    Feature feature = Feature::category(name_, {});
    feature.levels.reserve(cells_.size());  // `code_of` holds views into them
    const auto is_normalized = [](std::string_view text) {
      return trim(text).size() == text.size() &&
             std::ranges::none_of(text, [](char character) { return character == '"' || character == '\xA0'; });
    };
    const bool may_merge = levels_known || !std::ranges::all_of(column_.texts, is_normalized);
    std::unordered_map<std::string_view, std::size_t> code_of;
    std::vector<double> codes(cells_.size(), missing_value);
    for (std::size_t index = 0; index < cells_.size(); ++index) {
      std::string level = normalize_level(cells_[index]);
      auto found = levels_known ? known.find(unescape_quotes(column_.texts[index])) : known.end();
      if (levels_known && found == known.end()) found = known.find(level);
      const bool is_level = found != known.end() && formats_.missing.empty();
      const auto matches_level = [&] {  // "None" for "none"
        return levels_known && formats_.missing.empty() && LevelMatcher(expected->levels).is_known(level);
      };
      if (!is_level && is_missing_level(level, levels_known) && !matches_level()) continue;
      feature.levels.push_back(found == known.end() ? std::move(level) : std::string(found->second));
      std::size_t code = feature.levels.size() - 1;
      if (may_merge) code = code_of.emplace(feature.levels.back(), code).first->second;
      if (code + 1 < feature.levels.size()) feature.levels.pop_back();
      codes[index] = static_cast<double>(code);
    }
    if (!levels_known) log_near_duplicate_levels(feature.levels);
    // Sorting now saves a pass over the rows, but would be wasted on an identifier.
    if (2 * feature.levels.size() < std::reduce(counts_.begin(), counts_.end()))
      sort_levels(feature.levels, codes, codes);
    return finish(std::move(feature), std::move(codes));
  }

  const std::string& name_;
  const DistinctTexts& column_;
  const ValueFormats& formats_;
  const CenturyResolver& century_;
  std::span<const std::size_t> counts_;
  std::vector<std::string_view> cells_;  ///< the distinct texts, trimmed
  std::vector<std::uint32_t> present_;   ///< indices of the cells that are not missing markers
  std::size_t present_rows_ = 0;
  std::vector<std::string> notices_;
  ParseFormat format_;
};

}  // namespace

void sort_levels(std::vector<std::string>& levels, std::span<const double> codes, std::span<double> new_codes) {
  std::vector<std::size_t> order(levels.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t code) -> const std::string& { return levels[code]; });
  std::vector<std::string> sorted;
  std::vector<double> new_code(order.size());
  for (const std::size_t code : order) {
    new_code[code] = static_cast<double>(sorted.size());
    sorted.push_back(std::move(levels[code]));
  }
  levels = std::move(sorted);
  std::ranges::transform(codes, new_codes.begin(), [&](double code) {
    return std::isnan(code) ? code : new_code[static_cast<std::uint32_t>(code)];
  });
}

bool ParseFormat::is_compatible_with(const ParseFormat& column_format) const {
  const auto agrees = [&](std::optional<bool> ParseFormat::* choice) {
    return !(this->*choice) || this->*choice == column_format.*choice;
  };
  return kind == column_format.kind && agrees(&ParseFormat::is_primary) && agrees(&ParseFormat::na_is_missing) &&
         agrees(&ParseFormat::none_is_missing);
}

TypedColumn infer_column_type(const TypeInferenceInput& column, const DistinctTexts& distinct,
                              const std::optional<ParseFormat>& resolved) {
  TypeInferrer inferrer(column, distinct);
  if (resolved) return inferrer.parse_as_resolved(*resolved, column.expected);
  return column.expected ? inferrer.parse_as_expected(*column.expected) : inferrer.infer_and_parse();
}

std::uint32_t compute_traits(const TypeInferenceInput& column, std::string_view text) {
  const std::string_view cell = trim(text);
  std::uint32_t traits = 0;
  const auto append_traits = [&](std::initializer_list<bool> flags) {
    for (const bool flag : flags) traits = (traits << 1U) | (flag ? 1U : 0U);
  };
  const auto has = [&](char symbol) { return cell.find(symbol) != cell.npos; };
  const std::string level = cell.starts_with('=') ? normalize_level(cell) : std::string(cell.substr(0, 5));
  append_traits({column.formats.is_missing(cell), is_unambiguous_missing_word(cell), level == "NA", level == "None",
                 cell == "YES", is_abbreviation(cell), parse_boolean(cell).has_value(), is_digit_identifier(cell),
                 has('.'), has(','), has('%'), has_trailing_zero(cell), has_three_digits(cell),
                 column.formats.ambiguous_numbers.contains(cell)});
  const auto append_parse_traits = [&](std::optional<double> first, std::optional<double> second) {
    append_traits({first.has_value(), second.has_value(), first == second, std::abs(first.value_or(0)) > 1,
                   std::abs(second.value_or(0)) > 1});
  };
  const auto may_be = [&](FeatureKind kind) { return !column.expected || column.expected->kind == kind; };
  if (may_be(FeatureKind::number))
    append_parse_traits(parse_written_number(cell, '.'), parse_written_number(cell, ','));
  if (may_be(FeatureKind::date)) {
    const auto day_first = column.century.parse_date(cell, true);
    const auto month_first = column.century.parse_date(cell, false);
    append_parse_traits(day_first, month_first);
    append_traits({day_first && column.century.is_ambiguous(cell, true, *day_first),
                   month_first && column.century.is_ambiguous(cell, false, *month_first)});
  }
  return traits;
}

}  // namespace boxwood::tables
