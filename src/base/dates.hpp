#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace boxwood {

/// Formats a Unix timestamp as "2024-03-01" at midnight, else as "2024-03-01T14:30:00", with enough fractional digits
/// to round-trip through `parse_iso_date`. Outside the years 0 to 9999 it is formatted as a number.
std::string format_date(double seconds);

/// Parses "2024-03-01", optionally followed by "T" or a space and a time as in `parse_time_of_day`.
std::optional<double> parse_iso_date(std::string_view text);

/// Returns the Unix timestamp of 00:00 on a Gregorian date, or nullopt if the date is invalid.
std::optional<std::int64_t> compute_midnight(int year, int month, int day);

/// Parses "14:30", "14:30:05.25" or "2:30 PM" as a timestamp on the day that starts at `midnight`. With a suffix "Z",
/// "UTC" or an offset such as "+02:00", the result is in UTC.
std::optional<double> parse_time_of_day(std::int64_t midnight, std::string_view text);

}  // namespace boxwood
