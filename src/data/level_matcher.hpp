#pragma once

// Which level a text value stands for when it is not spelled exactly like one. `conform` and the exports share this.

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "boxwood/data/table.hpp"

namespace boxwood {

enum class LevelMatching : std::uint8_t {
  exact,       ///< as other libraries compare text; a table that was read from a file is still matched by spelling
  normalized,  ///< by `LevelMatcher`
};

/// The words that mean a missing value in a category, unless they spell one of its levels.
inline constexpr std::array<std::string_view, 14> missing_category_words{
    "", "?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT", "None", "NULL", "null", "\\N"};

/// `text` with no-break spaces as spaces, and without spaces, tabs and line ends at either end.
std::string strip_padding(std::string_view text);

/// `strip_padding(text)` with ASCII letters in lower case. Every export target can compute this without a library.
std::string make_level_key(std::string_view text);

/// What a level spells as a number; "true" is 1 and "false" is 0. Nothing for NaN.
std::optional<double> parse_level_value(std::string_view level);

/// For a level that is an ISO date, the texts that Python and SQL engines give for the same instant.
std::vector<std::string> list_date_spellings(std::string_view level);

/// A level accepts the keys of its variants in letter case and Unicode normalization. A key that several levels
/// accept is ambiguous and matches none of them.
class LevelMatcher {
 public:
  /// `levels` must outlive the matcher.
  explicit LevelMatcher(std::span<const std::string> levels);

  /// The code of the only level that accepts the key of `value`.
  [[nodiscard]] std::optional<std::size_t> find_level(std::string_view value) const;
  /// Whether any level accepts the key of `value`.
  [[nodiscard]] bool is_known(std::string_view value) const { return code_by_key_.contains(make_level_key(value)); }
  /// Whether `value` is one of `missing_category_words`, apart from padding, and no level accepts it.
  [[nodiscard]] bool is_missing(std::string_view value) const;
  /// One text without padding for each key that only the level `code` accepts.
  [[nodiscard]] std::vector<std::string> list_spellings(std::size_t code) const;

 private:
  [[nodiscard]] std::vector<std::string> list_candidates(std::size_t code) const;

  static constexpr std::size_t ambiguous = -1;

  std::span<const std::string> levels_;
  bool is_yes_no_;  ///< the levels are words such as "Yes" and "No", which a boolean column may stand in for
  std::unordered_map<std::string, std::size_t> code_by_key_;
};

/// The `codes` of the category `found`, with NaN for each level that `LevelMatcher::is_missing` for `expected`.
Column mask_missing_words(const Feature& found, const Column& codes, const Feature& expected);

/// Also sets `is_retained` for each level that, if it were omitted, would be read as missing or as a retained level.
void mark_confusable_levels(const Feature& feature, std::vector<bool>& is_retained);

/// `conform` and `convert_column` with a choice of `matching`. Without it they use `LevelMatching::exact`.
Table conform(const Table& table, const Schema& schema, const std::vector<bool>& needed, LevelMatching matching);
Column convert_column(const Table& table, std::size_t position, Feature& expected, LevelMatching matching);

}  // namespace boxwood
