#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "boxwood/data/table.hpp"

namespace boxwood {

/// Converts the column at `position` to the kind of `expected`, appending unseen levels to `expected.levels`. Shares
/// memory if nothing changes. Throws an `InputError` that names the first row that cannot be converted.
Column convert_column(const Table& table, std::size_t position, Feature& expected);

/// Parses "true" or "false", case-insensitively.
std::optional<bool> parse_boolean(std::string_view text);

/// Whether `text` is a digit string that would not round-trip as a number: "007", or more than 16 digits.
bool is_digit_identifier(std::string_view text);

/// Converts ASCII characters to lower case.
std::string to_lower_case(std::string_view text);

}  // namespace boxwood
