#include "codegen/sql/dialect.hpp"
#include "codegen/syntax.hpp"

namespace boxwood::exports {
namespace {

/// The meaning of a backslash in an ordinary string depends on a server setting.
std::string quote_postgresql_string(std::string_view text) {
  const std::string literal = quote_sql_string(text);
  return text.find('\\') == std::string_view::npos ? literal : "E" + replace_all(literal, "\\", "\\\\");
}

}  // namespace

const SqlDialect postgresql_dialect{
    .name = "postgresql",
    .display_name = "PostgreSQL",
    .ignores_identifier_case = false,
    .quote_string = quote_postgresql_string,
    .format_double = format_double_literal,
    .unit_weight = "CAST(1 AS float8)",
    .to_text = "CAST($x AS text)",
    .literal_to_double = "CAST($x AS float8)",  // a literal is a decimal
    .to_float = "CAST($x AS real)",
    .float_to_double = "CAST($x AS float8)",
    .exp = "exp(greatest(least($x, 700), -700))",  // overflow and underflow are errors
    .raise_error = "CAST($x AS float8)",           // the error for an invalid number quotes it
    .interval_branch =
        "WHEN pg_typeof($x) = CAST('interval' AS regtype) "
        "THEN CAST(extract(epoch FROM CAST($text AS interval)) AS float8)",
    .is_int64 = "pg_typeof($x) = CAST('bigint' AS regtype)",
    // Every number is read from its text, so a `real` is the decimal that clients see.
    .number_branch = "",
    .number_fallback = "CAST($text AS float8)$divisor",
    .epoch_seconds = "CAST(extract(epoch FROM $x) AS float8)",
    .utc_date_text =
        "CASE WHEN pg_typeof($x) = CAST('timestamptz' AS regtype) "
        "THEN CAST(CAST($text AS timestamptz) AT TIME ZONE 'UTC' AS text) ELSE $text END",
    .number_or_null =
        "CAST(substring($text FROM '^ *[-+]?[0-9]{1,30}[.]?[0-9]{0,30}(?:e[-+]?[0-9]{1,2})? *$') AS float8)",
    .has_numeric_type = "CAST(pg_typeof($x) AS text) ~ 'int$|integer|numeric|double|real'",
    .integer_branch = "WHEN $text ~ '^(-0|-?(0|[1-9][0-9]*)[.]0*)$' THEN CAST(trunc(CAST($text AS numeric)) AS text)",
    .strip_padding = R"(btrim(replace($text, chr(160), ' '), E' \t\n\r'))",
    .ascii_lower = "lower($x COLLATE \"C\")",
    .unpack_row = "(boxwood_row).*",
    // In a lateral subquery, the barrier still lets a filter on the result reach the table.
    .lateral_inputs =
        "SELECT boxwood_values.*, boxwood_row\n  FROM $source, LATERAL (SELECT\n    $columns\n"
        "  OFFSET 0) AS boxwood_values",
    .stage_barrier = "\n  OFFSET 0",
};

}  // namespace boxwood::exports
