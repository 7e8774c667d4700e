#include "boxwood/base/error.hpp"
#include "codegen/sql/dialect.hpp"
#include "codegen/syntax.hpp"

namespace boxwood::exports {
namespace {

/// Spark would read a value without a time zone in that of the session.
constexpr std::string_view spark_seconds = R"(unix_micros(CASE
      WHEN typeof($x) = 'timestamp' OR $text RLIKE ':.*[-+Z]' THEN CAST($x AS TIMESTAMP)
      ELSE CAST(CAST(CAST($x AS TIMESTAMP_NTZ) AS STRING) || 'Z' AS TIMESTAMP)
    END) / 1e6D)";

/// Spark compiles a statement into one Java method, and its compiler runs out of memory on a long one.
constexpr std::string_view spark_settings = R"(-- This statement is too long for Spark to compile. Run these first:
--   SET spark.sql.codegen.wholeStage = false
--   SET spark.sql.codegen.factoryMode = NO_CODEGEN
--   SET spark.sql.subexpressionElimination.enabled = false
)";

std::string quote_spark_identifier(std::string_view name) {
  if (name.find("${") != std::string_view::npos)
    throw InputError("Spark would read the name " + quote(name) + " as a variable; rename the column");
  return "`" + replace_all(name, "`", "``") + "`";
}

std::string quote_spark_string(std::string_view text) {
  return "'" + replace_all(replace_all(replace_all(text, "\\", "\\\\"), "'", "\\'"), "${", "$\\u007B") + "'";
}

/// Without the suffix the literal is a decimal, whose conversion to a double can be off by one ULP.
std::string format_spark_double(double value) { return format_double_literal(value) + "D"; }

}  // namespace

const SqlDialect spark_dialect{
    .name = "spark",
    .display_name = "Spark",
    .quote_identifier = quote_spark_identifier,
    .quote_string = quote_spark_string,
    .format_double = format_spark_double,
    .unit_weight = "1D",
    .to_text = "CAST($x AS STRING)",
    .raise_error = "raise_error($x)",
    .interval_branch =
        "WHEN $text LIKE 'INTERVAL%' "
        "THEN CAST(CAST(CAST($text AS INTERVAL DAY TO SECOND) AS DECIMAL(25, 6)) AS DOUBLE)",
    .checks_casts_statically = true,
    .is_int64 = "typeof($x) = 'bigint'",
    .epoch_seconds = spark_seconds,
    .utc_date_text =
        "CASE WHEN typeof($x) = 'timestamp' THEN CAST(date_from_unix_date(CAST(floor("
        "unix_micros(CAST($x AS TIMESTAMP)) / 864e8D) AS INT)) AS STRING) ELSE $text END",
    .has_numeric_type = "typeof($x) <> 'string'",
    .strip_padding = R"(btrim(replace($text, '\u00A0', ' '), ' \t\n\r'))",
    .pack_row = "struct(boxwood_row.*) AS boxwood_row",
    // Spark merges stages again, and a long chain of additions overflows its stack.
    .array_sum = "aggregate(array(\n  $terms\n  ), $initial, (total, tree) -> total + tree)",
    .supports_weighted_median = false,
    .max_compiled_size = 30'000,
    .long_statement_comment = spark_settings,
};

}  // namespace boxwood::exports
