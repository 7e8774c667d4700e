#pragma once

#include <optional>
#include <string>

#include "boxwood/data/table.hpp"
#include "table_io/arrow/arrow_abi.hpp"

namespace boxwood::arrow {

struct ImportedColumn {
  Feature feature;
  Column values;
};

/// Reads a stream of one column: numbers, booleans, dates, timestamps (in UTC), durations (in seconds) or strings,
/// optionally dictionary-encoded. Strings become a category with the sorted levels that occur. A single chunk of
/// doubles is not copied.
///
/// Returns nullopt for any other type. The arrays must be valid; nothing is checked, including UTF-8. The caller must
/// still release the stream.
std::optional<ImportedColumn> read_column(const std::string& name, ArrayStream& stream);

}  // namespace boxwood::arrow
