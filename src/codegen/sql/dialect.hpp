#pragma once

#include <string>
#include <string_view>

namespace boxwood::exports {

/// `name` in double quotes, as in standard SQL.
std::string quote_sql_identifier(std::string_view name);
/// `text` in single quotes, as in standard SQL.
std::string quote_sql_string(std::string_view text);

/// The spellings and limits of one SQL engine. A field with a default can be omitted if the default fits.
///
/// In a pattern, "$x" is the operand and "$text" is the operand cast to text; the comments list other placeholders. A
/// "branch" is one WHEN ... THEN of a CASE, and is omitted if its pattern is empty.
struct SqlDialect {
  std::string_view name;          ///< the value of `ExportOptions::dialect`
  std::string_view display_name;  ///< for messages

  // Identifiers and literals.
  bool ignores_identifier_case = true;
  std::string (*quote_identifier)(std::string_view name) = quote_sql_identifier;
  std::string (*quote_string)(std::string_view text) = quote_sql_string;
  /// A literal that the engine reads as exactly `value`.
  std::string (*format_double)(double value) = nullptr;
  std::string_view unit_weight;  ///< 1 as a double

  // Casts and functions.
  std::string_view to_text;
  std::string_view literal_to_double = "$x";
  std::string_view to_float = "CAST($x AS FLOAT)";
  std::string_view float_to_double = "CAST($x AS DOUBLE)";
  std::string_view exp = "exp($x)";
  std::string_view greatest = "greatest($x)";
  std::string_view raise_error;  ///< aborts the query with the message $x

  // Reading a number or a boolean from a column of any type.
  std::string_view interval_branch;  ///< converts an interval to seconds
  /// Whether a cast between a number and an interval is an error even in a branch that is never taken.
  bool checks_casts_statically = false;
  std::string_view is_int64;
  /// Converts a value that is a number and not NaN; $divisor scales a duration.
  std::string_view number_branch =
      "WHEN NOT isnan(coalesce(TRY_CAST($x AS DOUBLE), CAST('NaN' AS DOUBLE))) THEN TRY_CAST($x AS DOUBLE)$divisor";
  std::string_view infinity_cases;              ///< maps the words for infinity, if `number_branch` does not
  std::string_view number_fallback = "$error";  ///< for any other value; $error, $divisor

  // Reading a date.
  std::string_view epoch_seconds;  ///< $error, and $missing, the list of words for a missing value
  std::string_view utc_date_text;  ///< text that starts with the date in UTC, whatever the session's time zone

  // Reading a category.
  std::string_view number_or_null = "TRY_CAST($x AS DOUBLE)";
  std::string_view has_numeric_type;
  /// Gives the canonical text of an integer; $number is `number_or_null`, and $integer that as the text of a BIGINT. As
  /// text, an identifier such as "007" is not the number 7.
  std::string_view integer_branch =
      "WHEN $number % 1 = 0 AND abs($number) < 1e15\n        AND ($number = 0 OR $text NOT LIKE '0%') THEN $integer";
  std::string_view integer_type_branch;  ///< a faster `integer_branch` for columns of an integer type
  std::string_view strip_padding;
  /// Changes only ASCII letters, as `make_level_key` does.
  std::string_view ascii_lower = "translate($x, 'ABCDEFGHIJKLMNOPQRSTUVWXYZ', 'abcdefghijklmnopqrstuvwxyz')";
  std::string_view ascii_key_branch;  ///< a faster key for unpadded ASCII text that is not in $missing
  std::string_view extra_nan_text;    ///< how the engine can print NaN, besides the usual words
  /// Whether tables imported from a file keep its words for a missing value as text.
  bool imports_missing_as_text = false;

  // The structure of a statement. A barrier stops the planner from inlining a SELECT's expressions into each use.
  std::string_view pack_row = "boxwood_row";      ///< passes the user's columns through the table expressions
  std::string_view unpack_row = "boxwood_row.*";  ///< selects them again
  std::string_view lateral_inputs;                ///< replaces the first SELECT, if not empty; $columns, $source
  std::string_view inputs_barrier;                ///< ends the first SELECT if there are many tests
  std::string_view stage_barrier;                 ///< ends each later one
  std::string_view array_sum;                     ///< replaces a chain of additions, if not empty; $terms, $initial
  bool supports_weighted_median = true;
  std::size_t max_compiled_size = std::string::npos;  ///< a longer statement starts with `long_statement_comment`
  std::string_view long_statement_comment;
};

extern const SqlDialect sqlite_dialect, postgresql_dialect, duckdb_dialect, spark_dialect;

/// Throws an `OptionError` for an unknown `name`.
const SqlDialect& find_sql_dialect(const std::string& name);

}  // namespace boxwood::exports
