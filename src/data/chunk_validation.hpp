#pragma once

#include <cstddef>
#include <string>

#include "boxwood/data/table.hpp"

// Validation for a table that is processed in chunks. Each function throws an `InputError`.

namespace boxwood {

/// Enforces the class limit of `make_target`.
void check_class_count(std::size_t count, const std::string& target);

/// Checks that the only column of `times` holds dates or numbers, with no missing value.
void check_times(const Table& times);

/// Like `check_weights`, but all weights may be zero, since other chunks may have positive ones.
void check_chunk_weights(std::span<const double> weights, const Table& chunk);

}  // namespace boxwood
