#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

namespace boxwood::tables {

/// Parses the dates of one column, and gives a two-digit year its century.
///
/// With `start_year`, such a year is in [start_year, start_year + 99]. Otherwise a birth date is never in the future,
/// and other dates are from 1969 to 2068; those after next year are ambiguous unless the column holds due dates.
class CenturyResolver {
 public:
  CenturyResolver(std::string_view column_name, std::optional<std::size_t> start_year);

  /// As `parse_written_date`.
  [[nodiscard]] std::optional<double> parse_date(std::string_view text, bool day_first) const;
  /// Whether `text`, for which `parse_date` gave `seconds`, could as well be a hundred years earlier.
  [[nodiscard]] bool is_ambiguous(std::string_view text, bool day_first, double seconds) const;

 private:
  int start_year_;
  std::optional<double> max_seconds_;  ///< a later date is moved back by a century
  std::optional<double> min_ambiguous_seconds_;
};

}  // namespace boxwood::tables
