#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "boxwood/data/schema.hpp"

namespace boxwood::tables {

/// What is known about a delimited text from the format that it was translated from.
struct TextFormat {
  /// As in ARFF and JSON Lines: every record is a data row, so there are no totals, notes or repeated headers.
  bool has_only_data = false;
  bool is_spreadsheet = false;
  std::vector<std::optional<Feature>> declared;  ///< per column, if the format declares types
  /// Text cells of a spreadsheet, such as "2.655", whose decimal separator is unknown.
  std::set<std::string, std::less<>> ambiguous_numbers;
};

}  // namespace boxwood::tables
