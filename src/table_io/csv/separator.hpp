#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "table_io/csv/records.hpp"

namespace boxwood::tables {

/// Parses the value of `ReadOptions::separator`.
char parse_separator(const std::string& name);

/// Returns the separator that splits the first lines from `begin` into the most consistent fields.
char guess_separator(std::string_view text, std::size_t begin);

/// Returns the most common field count; on a tie, the first.
std::size_t find_modal_width(std::span<const CsvFields> rows);

}  // namespace boxwood::tables
