#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>

#include "boxwood/base/error.hpp"
#include "boxwood/data/schema.hpp"
#include "importers/json_value.hpp"

namespace boxwood::fuzz {

/// A few bytes can declare a huge schema, which would take as long to exercise as thousands of other inputs.
inline constexpr std::size_t max_schema_size = 300;

inline void require(bool condition, const std::string& message) {
  if (!condition) throw std::logic_error(message);
}

/// The result of `read`, or nullopt if it throws an `Error`. The message must be UTF-8 for Python to raise it.
template <class Read>
auto try_read(const Read& read) -> std::optional<decltype(read())> {
  try {
    return read();
  } catch (const Error& error) {
    require(sanitize_utf8(error.what()) == error.what(), std::string("a message is not UTF-8: ") + error.what());
    return std::nullopt;
  }
}

inline bool are_equal_with_nan(std::span<const double> lhs_values, std::span<const double> rhs_values) {
  return std::ranges::equal(lhs_values, rhs_values,
                            [](double lhs, double rhs) { return lhs == rhs || (std::isnan(lhs) && std::isnan(rhs)); });
}

inline bool is_small_schema(const Schema& schema) {
  const auto has_few_levels = [](const Feature& feature) { return feature.levels.size() <= max_schema_size; };
  return schema.features.size() <= max_schema_size && schema.outcome.classes.size() <= max_schema_size &&
         std::ranges::all_of(schema.features, has_few_levels);
}

}  // namespace boxwood::fuzz
