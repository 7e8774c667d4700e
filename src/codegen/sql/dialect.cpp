#include "codegen/sql/dialect.hpp"

#include <array>

#include "base/text.hpp"
#include "boxwood/codegen/export_options.hpp"

namespace boxwood {
namespace exports {
namespace {

constexpr std::array sql_dialect_registry{&sqlite_dialect, &postgresql_dialect, &duckdb_dialect, &spark_dialect};

}  // namespace

std::string quote_sql_identifier(std::string_view name) { return "\"" + replace_all(name, "\"", "\"\"") + "\""; }

std::string quote_sql_string(std::string_view text) { return "'" + replace_all(text, "'", "''") + "'"; }

const SqlDialect& find_sql_dialect(const std::string& name) {
  return *sql_dialect_registry.at(find_option_value("dialect", name, list_sql_dialects()));
}

}  // namespace exports

std::vector<std::string> list_sql_dialects() {
  std::vector<std::string> names;
  names.reserve(exports::sql_dialect_registry.size());
  for (const exports::SqlDialect* dialect : exports::sql_dialect_registry) names.emplace_back(dialect->name);
  return names;
}

}  // namespace boxwood
