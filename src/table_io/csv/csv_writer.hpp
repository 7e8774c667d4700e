#pragma once

#include <string>
#include <string_view>

namespace boxwood {

/// Formats `text` as a CSV field, quoted if it is empty, has a comma, a quote or a line end, or has surrounding spaces.
std::string format_csv_field(std::string_view text);

/// Prefixes `text` with an apostrophe if a spreadsheet would evaluate it as a formula. A number such as -1 and a single
/// symbol are not formulas.
std::string escape_formula(std::string_view text);

}  // namespace boxwood
