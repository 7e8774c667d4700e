#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "boxwood/data/schema.hpp"
#include "table_io/csv/century.hpp"
#include "table_io/csv/value_formats.hpp"

namespace boxwood::tables {

/// The distinct fields of a column, in order of first occurrence.
struct DistinctTexts {
  std::span<const std::string_view> texts;
  std::span<const std::size_t> counts;                      ///< the row count of each
  std::function<std::size_t(std::size_t)> first_row;        ///< the first row of a text
  std::function<std::string(std::size_t)> format_location;  ///< formats a row's location in the file
};

/// The column-level decisions that affect the value of a cell. An unset decision had no effect.
struct ParseFormat {
  FeatureKind kind = FeatureKind::category;
  std::optional<bool> is_primary;  ///< true for a decimal point, or for day-first dates
  std::optional<bool> na_is_missing;
  std::optional<bool> none_is_missing;

  /// Whether cells parsed in this format have the same values as in `column_format`.
  [[nodiscard]] bool is_compatible_with(const ParseFormat& column_format) const;
  bool operator==(const ParseFormat&) const = default;
};

struct TypedColumn {
  Feature feature;
  std::vector<double> value_by_text;  ///< per text
  std::vector<std::string> notices;
  ParseFormat format;
};

struct TypeInferenceInput {
  const std::string& name;
  const std::optional<Feature>& expected;
  const ValueFormats& formats;
  CenturyResolver century;
};

/// Infers the type of a text column, unless its format is already `resolved`. With an expected feature, the result has
/// that kind and its levels are never treated as missing; an expected boolean may be returned as a category.
///
/// Throws an `InputError` that names the row of an unparsable cell, or of an ambiguous number or date.
TypedColumn infer_column_type(const TypeInferenceInput& column, const DistinctTexts& distinct,
                              const std::optional<ParseFormat>& resolved = {});

/// Returns a bit set of the properties of `text` that affect `infer_column_type`. It must distinguish any two texts
/// that this function treats differently.
std::uint32_t compute_traits(const TypeInferenceInput& column, std::string_view text);

/// Sorts the levels, so that their codes do not depend on the order of the rows. The two spans may be the same.
void sort_levels(std::vector<std::string>& levels, std::span<const double> codes, std::span<double> new_codes);

}  // namespace boxwood::tables
