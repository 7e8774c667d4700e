#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace boxwood {

struct ExportOptions {
  std::string to;                      ///< one of `list_export_targets()`
  std::optional<std::string> dialect;  ///< for SQL: one of `list_sql_dialects()`; by default "sqlite"
  std::optional<std::string> table;    ///< for SQL: "name" or "schema.name"; by default "data"
  /// The symbol prefix in C, the namespace in C++, the class in Java (optionally qualified by its package). By default
  /// "rules" or "model", capitalized in Java.
  std::optional<std::string> name;
  /// For sql-monitor: the label column (by default the rules' target, if it is named), the segment column, the weight
  /// column, and the period by which a segment column of dates is grouped.
  std::optional<std::string> target;
  std::optional<std::string> by;
  std::optional<std::string> weight;
  std::optional<std::string> period;
  /// For SQL: the database column of each feature whose name differs there.
  std::map<std::string, std::string> columns;
  /// For SQL: one of `list_duration_units()`, the unit of durations that the database stores as numbers.
  std::optional<std::string> duration_unit;
};

std::vector<std::string> list_sql_dialects();
/// Each is a thousandth of the one before, starting with seconds.
std::vector<std::string> list_duration_units();

namespace exports {

/// The index of `value` in `choices`. Throws an `OptionError` that names `option` if it is not there.
std::size_t find_option_value(const std::string& option, const std::string& value,
                              const std::vector<std::string>& choices);

}  // namespace exports

}  // namespace boxwood
