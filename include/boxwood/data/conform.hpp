#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "boxwood/data/table.hpp"

namespace boxwood {

/// Returns, for each feature of `schema`, the index of the column of `table` with its name. Matches by position if
/// either is unnamed, in which case a different column count is an `InputError`.
std::vector<std::optional<std::size_t>> match_columns(const Table& table, const Schema& schema);

/// Converts `table` to the features, order and kinds of `schema`, with levels recoded by name.
///
/// Levels that the schema lacks are appended, so a code beyond the schema's levels means "unseen". Unchanged columns
/// share memory. If `needed` is not empty, the other features are skipped and get empty columns. A feature with
/// indicators is read from the table's 0/1 columns, and a 0/1 feature from the table's feature that has it as an
/// indicator. Throws an `InputError` for a column that is absent or cannot be converted.
Table conform(const Table& table, const Schema& schema, const std::vector<bool>& needed = {});

/// Returns the source column names of `features`; a one-hot group expands to its indicators.
std::vector<std::string> get_column_names(const std::vector<Feature>& features);

/// The inverse of `make_positional_name`.
std::optional<std::size_t> parse_positional_name(std::string_view name);

}  // namespace boxwood
