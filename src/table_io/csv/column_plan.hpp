#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "boxwood/table_io/table_reader.hpp"

namespace boxwood::tables {

/// How one column of a file is read and used.
struct ColumnPlan {
  enum class Role : std::uint8_t {
    feature,
    target,
    excluded,
    placeholder,  ///< not read, but matching by position counts it
    identifier,   ///< read, then excluded
  };

  std::string name;
  Role role = Role::feature;
  std::optional<Feature> expected;  ///< its kind, if known in advance
  bool may_be_identifier = true;
  std::vector<std::string> auxiliary_names;  ///< its names as an auxiliary column, for any role

  [[nodiscard]] bool is_read() const {
    return role == Role::feature || role == Role::target || !auxiliary_names.empty();
  }
};

struct FileColumns {
  const std::vector<std::string>& names;
  bool named = true;
  const std::string& source;
  std::span<const std::vector<std::string_view>> samples;  ///< as in `Layout`, if the file is text
};

/// Resolves the columns that `options` and `request` name. Case and whitespace in a name may differ if the match is
/// unique. Throws an `InputError` for an absent column.
std::vector<ColumnPlan> plan_columns(const FileColumns& file, const ReadOptions& options, const TableRequest& request);

}  // namespace boxwood::tables
