#include "codegen/sql/dialect.hpp"
#include "codegen/syntax.hpp"

namespace boxwood::exports {
namespace {

/// Without an exponent the literal is a decimal, whose conversion to a double can be off by one ULP.
std::string format_duckdb_double(double value) {
  const std::string text = format_double_literal(value);
  return text.find('e') == std::string::npos ? text + "e0" : text;
}

}  // namespace

const SqlDialect duckdb_dialect{
    .name = "duckdb",
    .display_name = "DuckDB",
    .format_double = format_duckdb_double,
    .unit_weight = "1e0",
    .to_text = "CAST($x AS VARCHAR)",
    .raise_error = "error($x)",
    .interval_branch = "WHEN typeof($x) = 'INTERVAL' THEN epoch(TRY_CAST($x AS INTERVAL))",
    .is_int64 = "typeof($x) = 'BIGINT'",
    .epoch_seconds = "epoch($x)",
    .utc_date_text =
        "CASE WHEN typeof($x) = 'TIMESTAMP WITH TIME ZONE' "
        "THEN CAST(make_timestamp(epoch_us(CAST($x AS TIMESTAMPTZ))) AS VARCHAR) ELSE $text END",
    .has_numeric_type = "typeof($x) SIMILAR TO '.*INT|.*INTEGER|DECIMAL.*|DOUBLE|FLOAT'",
    .integer_type_branch = "WHEN typeof($x) SIMILAR TO '.*INT|.*INTEGER' THEN $text",
    .strip_padding = "trim(replace($text, chr(160), ' '), concat(' ', chr(9), chr(10), chr(13)))",
    // trim() and translate() are slow.
    .ascii_key_branch =
        "WHEN strlen($text) = length($text) AND $text > '!' AND right($text, 1) > '!'\n"
        "        AND $text NOT IN ($missing) THEN lower($text)",
    .extra_nan_text = "-nan",
};

}  // namespace boxwood::exports
