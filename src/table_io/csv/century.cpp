#include "table_io/csv/century.hpp"

#include <algorithm>
#include <chrono>
#include <initializer_list>
#include <string>

#include "base/dates.hpp"
#include "data/convert.hpp"
#include "table_io/csv/cells.hpp"

namespace boxwood::tables {
namespace {

/// Whether a word of `name` starts with one of `stems`. Words may be joined in camel case.
bool has_word_stem(std::string_view name, std::initializer_list<std::string_view> stems) {
  const std::string lower = to_lower_case(name);
  for (std::size_t index = 0; index < name.size(); ++index) {
    const bool starts_word =
        index == 0 || lower[index - 1] < 'a' || lower[index - 1] > 'z' || lower[index] != name[index];
    const auto is_prefix = [&](std::string_view stem) {
      return std::string_view(lower).substr(index).starts_with(stem);
    };
    if (starts_word && std::ranges::any_of(stems, is_prefix)) return true;
  }
  return false;
}

}  // namespace

CenturyResolver::CenturyResolver(std::string_view column_name, std::optional<std::size_t> start_year)
    : start_year_(static_cast<int>(start_year.value_or(posix_start_year))) {
  if (start_year) return;
  const auto today = std::chrono::floor<std::chrono::days>(std::chrono::system_clock::now());
  const int current_year = static_cast<int>(std::chrono::year_month_day(today).year());
  if (has_word_stem(column_name, {"birth", "born", "dob", "dateofbirth", "bday", "geburt", "geboren", "geboorte",
                                  "naissance", "nacimiento", "nascita", "nascimento"})) {
    start_year_ = current_year - 99;
    max_seconds_ = std::chrono::duration<double>((today + std::chrono::days(2)).time_since_epoch()).count();
  } else if (!has_word_stem(column_name, {"expir", "due", "maturity", "deadline", "until", "renewal"})) {
    min_ambiguous_seconds_ = static_cast<double>(compute_midnight(current_year + 2, 1, 1).value_or(0));
  }
}

std::optional<double> CenturyResolver::parse_date(std::string_view text, bool day_first) const {
  const auto seconds = parse_date_from_year(text, day_first, start_year_);
  if (seconds && max_seconds_ && *seconds >= *max_seconds_)
    return parse_date_from_year(text, day_first, start_year_ - 1);
  return seconds;
}

bool CenturyResolver::is_ambiguous(std::string_view text, bool day_first, double seconds) const {
  return min_ambiguous_seconds_ && seconds >= *min_ambiguous_seconds_ &&
         parse_date_from_year(text, day_first, start_year_ - 100) != seconds;
}

}  // namespace boxwood::tables
