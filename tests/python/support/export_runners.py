"""Runs exported code and SQL on a data frame.

Each runner takes a dict of cases and returns, per case, one (prediction, details) pair per row. The details are the
deciding rule of a rule set, the probabilities of a classifier (in SQL, only one of them), or empty for a regressor.
"""

import contextlib
import csv
import io
import json
import os
import re
import sqlite3
import warnings
from dataclasses import dataclass, field

import boxwood
import duckdb
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from external_tools import find_tool, run_command, start_postgresql, start_spark_session

FIELD_TERMINATOR, MISSING = "\x1f", "\x15"


@dataclass
class Case:
    predictor: boxwood.RuleSet | boxwood.Model
    rows: pd.DataFrame
    parsed_rows: pd.DataFrame | None = None  # for the doubles of C, C++ and Java, if `rows` has them as text
    sql_options: dict = field(default_factory=dict)
    keeps_nan: bool = False  # a database that has NaN stores it instead of NULL

    def export_sql(self, dialect, table):
        return self.predictor.export("sql", dialect=dialect, table=table, **self.sql_options)

    @property
    def is_rules(self):
        return isinstance(self.predictor, boxwood.RuleSet)

    @property
    def class_count(self):
        return len(getattr(self.predictor, "classes_", ()))

    def list_input_columns(self):
        """Return the column names in the order of the fields of the exported row type."""
        core = self.predictor._core
        if self.is_rules:
            tested_indices = [index for index, is_tested in enumerate(core.tested_features()) if is_tested]
        else:
            tested_indices = sorted(
                {index for tree in json.loads(core.to_bytes())["trees"] for index in tree["feature"]}
            )
        features = core.schema.features
        return [
            name for index in tested_indices for name in features[index].indicators or [features[index].name] if name
        ]

    def list_records(self):
        """Return the rows as lists of Python values, with None for missing values."""
        return list_records(self.rows if self.parsed_rows is None else self.parsed_rows)


def list_records(rows):
    return rows.astype(object).where(rows.notna(), None).to_numpy().tolist()


def run_python(cases, _directory):
    results = {}
    for name, case in cases.items():
        namespace = {}
        exec(compile(case.predictor.export("python"), name, "exec"), namespace)
        rows = case.rows.to_dict("records") if case.predictor._core.schema.named else case.rows.to_numpy()
        get_details = (
            (lambda row, namespace=namespace: namespace["decide"](row)[1])
            if case.is_rules
            else namespace.get("probabilities")
        )
        results[name] = [(namespace["predict"](row), get_details and get_details(row)) for row in rows]
    return results


# For each case, a driver reads the row count and the fields of each row, and prints the predictions.
C_DRIVER = r"""
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
static const char *read_text(void) {
  char *field = NULL;
  size_t size = 0;
  const long end = getdelim(&field, &size, 0x1f, stdin);
  field[end - 1] = 0;
  return field[0] == 0x15 ? NULL : field;
}
static double read_number(void) { return atof(read_text()); }
static void put_text(const char *value) { printf("%s\x1f", value ? value : "null"); }
static void put_number(double value) { printf("%.17g\x1f", value); }
#define put(value) _Generic(value, const char *: put_text, default: put_number)(value)
int main(void) {
BODY}
"""

CPP_DRIVER = r"""
#include <cstdio>
#include <cstdlib>
static std::optional<std::string_view> read_text() {
  char *field = nullptr;
  size_t size = 0;
  const size_t length = getdelim(&field, &size, 0x1f, stdin) - 1;
  if (field[0] == 0x15) return std::nullopt;
  return std::string_view(field, length);
}
static double read_number() { return std::atof(read_text()->data()); }
inline void put(std::string_view value) { std::printf("%.*s\x1f", static_cast<int>(value.size()), value.data()); }
static void put(double value) { std::printf("%.17g\x1f", value); }
template <class T> void put(std::optional<T> value) { value ? put(*value) : put("null"); }
int main() {
BODY}
"""

JAVA_DRIVER = r"""
public class Main {
  static java.util.Iterator<String> fields;
  static StringBuilder out = new StringBuilder();
  static String read_text() { String field = fields.next(); return field.equals("\025") ? null : field; }
  static double read_number() { return Double.parseDouble(read_text()); }
  static void put(Object value) { out.append(value).append("\037"); }
  static void put(Boolean value) { out.append(value == null ? "null" : value ? "1" : "0").append("\037"); }
  static void put(boolean value) { put(value ? 1 : 0); }
  public static void main(String[] arguments) throws Exception {
    fields = java.util.List.of(new String(System.in.readAllBytes(), "UTF-8").split("\037", -1)).iterator();
BODY    System.out.write(out.toString().getBytes("UTF-8"));
    System.out.flush();
  }
}
"""

# Per language: the row declaration, the prediction, the deciding rule, and code that stores the probabilities in `p`.
DRIVER_SNIPPETS = {
    "c": ("N_row row;", "N_predict(&row)", "N_decide(&row).rule", "double p[K]; N_probabilities(&row, p);"),
    "cpp": ("N::Row row;", "N::predict(row)", "N::decide(row).rule", "auto p = N::probabilities(row);"),
    "java": ("N.Row row = new N.Row();", "N.predict(row)", "N.decide(row).rule", "double[] p = N.probabilities(row);"),
}


def format_field(value, is_text):
    if is_text:
        return MISSING if value is None else str(value)
    if isinstance(value, pd.Timedelta):
        value = value.total_seconds()
    number = value.timestamp() if isinstance(value, pd.Timestamp) else float("nan" if value is None else value)
    return json.dumps(number)


def write_driver_sources(cases, language, directory):
    """Write the exported files, and return the body of the driver and its standard input."""
    body, input_fields = "", []
    for name, case in cases.items():
        source = case.predictor.export(language, name=name)
        (directory / f"{name}.{language}").write_text(source)
        members = re.search(r"(?:typedef struct|struct Row|class Row) \{\n(.*?)^ *\}", source, re.M | re.S)[1]
        fields = re.findall(r"^ +(?:public )?(double|const char|std::\S+|String) \*?(\w+)", members, re.M)
        positions = [case.rows.columns.get_loc(column) for column in case.list_input_columns()]
        input_fields.append(str(len(case.rows)))
        for row in case.list_records():
            input_fields += [
                format_field(row[index], field_type != "double")
                for index, (field_type, _) in zip(positions, fields, strict=True)
            ]
        declaration, prediction, rule, probabilities = (
            text.replace("K", str(case.class_count)).replace("N", name) for text in DRIVER_SNIPPETS[language]
        )
        read_fields = "".join(
            f"row.{field} = read_{'number' if field_type == 'double' else 'text'}(); " for field_type, field in fields
        )
        print_details = f"put({rule});" if case.is_rules else ""
        if case.class_count and not case.is_rules:
            print_details = f"{probabilities} for (int i = 0; i < {case.class_count}; i++) put(p[i]);"
        statements = f"{declaration} {read_fields}put({prediction}); {print_details}"
        body += f"  for (double n = read_number(); n > 0; n--) {{ {statements} }}\n"
    return body, FIELD_TERMINATOR.join([*input_fields, ""])


def parse_driver_output(cases, output):
    fields = iter(output.split(FIELD_TERMINATOR))

    def parse_row(case):
        prediction = next(fields)
        return prediction, int(next(fields)) if case.is_rules else [
            float(next(fields)) for _ in range(case.class_count)
        ]

    return {name: [parse_row(case) for _ in range(len(case.rows))] for name, case in cases.items()}


def run_native(cases, directory, language, compiler, standard, driver):
    body, driver_input = write_driver_sources(cases, language, directory)
    includes = "".join(f'#include "{name}.{language}"\n' for name in cases)
    (directory / f"main.{language}").write_text(includes + driver.replace("BODY", body))
    strict_flags = [
        "-Wall",
        "-Wextra",
        "-Wpedantic",
        "-Werror",
        "-Wno-maybe-uninitialized",
        "-D_POSIX_C_SOURCE=200809L",
    ]
    run_command(
        find_tool(compiler), f"-std={standard}", *strict_flags, f"main.{language}", "-lm", "-o", "main", cwd=directory
    )
    return parse_driver_output(cases, run_command(directory / "main", stdin=driver_input))


def run_c(cases, directory):
    return run_native(cases, directory, "c", "gcc", "c11", C_DRIVER)


def run_cpp(cases, directory):
    return run_native(cases, directory, "cpp", "g++", "c++17", CPP_DRIVER)


def run_java(cases, directory):
    body, driver_input = write_driver_sources(cases, "java", directory)
    (directory / "Main.java").write_text(JAVA_DRIVER.replace("BODY", body))
    startup_flags = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
    strict_flags = ["-encoding", "ASCII", "--release", "11", "-Xlint:all,-options", "-Werror"]
    run_command(find_tool("javac"), *(f"-J{flag}" for flag in startup_flags), *strict_flags, *directory.glob("*.java"))
    return parse_driver_output(
        cases, run_command(find_tool("java"), *startup_flags, "-cp", directory, "Main", stdin=driver_input)
    )


def quote(name):
    return '"' + name.replace('"', '""') + '"'


def add_row_numbers(case):
    """Return the rows with categories as objects and a leading "row number" column, for sorting the results."""
    rows = case.rows.reset_index(drop=True).reset_index(names="row number")
    return rows.astype(dict.fromkeys(rows.select_dtypes("category"), object))


def make_arrow_table(case):
    rows = add_row_numbers(case)
    keeps_nan = {name: case.keeps_nan and dtype.kind == "f" for name, dtype in rows.dtypes.items()}
    return pa.table({name: pa.array(rows[name], from_pandas=not keeps_nan[name]) for name in rows})


def format_csv(case):
    """Format the rows for PostgreSQL's COPY, in which only an unquoted empty field is NULL."""
    rows = add_row_numbers(case)
    for name in rows.select_dtypes("float32"):
        rows[name] = rows[name].astype(str).astype(float)
    missing = ["NaN" if case.keeps_nan and dtype.kind == "f" else "" for dtype in rows.dtypes]
    lines = (
        ",".join(text if value is None else quote(str(value)) for value, text in zip(row, missing, strict=True))
        for row in list_records(rows)
    )
    return "".join(f"{line}\n" for line in lines)


def get_postgresql_type(dtype):
    if isinstance(dtype, pd.DatetimeTZDtype):
        return "timestamptz"
    types = {"f": "float8", "i": "bigint", "b": "boolean", "M": "timestamp", "m": "interval", "O": "text"}
    return "real" if dtype == "float32" else types[dtype.kind]


def parse_query_result(case, names, rows):
    rows = sorted(rows, key=lambda row: int(row[names.index("row number")]))
    assert names[0] == "prediction"
    assert names[1] == "rule" if case.is_rules else (names[1] == "probability") == (case.class_count > 0)
    if case.is_rules:
        return [
            (None, None) if row[1] in (None, "") and row[0] in (None, "") else (row[0], int(row[1])) for row in rows
        ]
    return [(row[0], case.class_count and float(row[1])) for row in rows]


def run_query(connection, case, name, dialect):
    statement = case.export_sql(dialect, name)
    if dialect == "duckdb":  # fetchall needs pytz for a timestamp with a zone
        table = connection.sql(statement).to_arrow_table()
        return parse_query_result(case, table.column_names, zip(*(column.to_pylist() for column in table), strict=True))
    cursor = connection.execute(statement)
    return parse_query_result(case, [column[0] for column in cursor.description], cursor.fetchall())


def run_sqlite(cases, _directory):
    with contextlib.closing(sqlite3.connect(":memory:")) as connection:
        for name, case in cases.items():
            with warnings.catch_warnings(action="ignore", category=UserWarning):  # that durations become integers
                add_row_numbers(case).to_sql(name, connection, index=False)
        return {name: run_query(connection, case, name, "sqlite") for name, case in cases.items()}


def run_duckdb(cases, _directory):
    with duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False}) as connection:
        connection.execute("SET TimeZone = 'Asia/Tokyo'")
        for name, case in cases.items():
            connection.from_arrow(make_arrow_table(case)).create(name)
        return {name: run_query(connection, case, name, "duckdb") for name, case in cases.items()}


def run_postgresql(cases, _directory):
    results = {}
    with start_postgresql() as psql:
        for name, case in cases.items():
            rows = add_row_numbers(case)
            columns = ", ".join(
                f"{quote(column)} {get_postgresql_type(dtype)}" for column, dtype in rows.dtypes.items()
            )
            script = "SET TimeZone = 'Asia/Tokyo';\n"
            script += f"CREATE TABLE {quote(name)} ({columns});\nCOPY {quote(name)} FROM STDIN (FORMAT csv);\n"
            script += format_csv(case) + "\\.\n"
            script += case.export_sql("postgresql", f"public.{name}")
            names, *result_rows = csv.reader(io.StringIO(psql(script)))
            results[name] = parse_query_result(case, names, result_rows)
    return results


def run_spark(cases, directory):
    results = {}
    with start_spark_session(directory) as spark:
        spark.conf.set("spark.sql.session.timeZone", "America/New_York")
        for name, case in cases.items():
            if name == "weighted_median":
                continue
            pq.write_table(make_arrow_table(case), directory / f"{name}.parquet", coerce_timestamps="us")
            spark.read.parquet(str(directory / f"{name}.parquet")).createTempView(name)
            statement = case.export_sql("spark", name)
            settings = re.findall(r"^--   SET (\S+) = (\S+)", statement, re.M)
            for key, value in settings:
                spark.conf.set(key, value)
            frame = spark.sql(statement)
            results[name] = parse_query_result(case, frame.columns, frame.collect())
            for key, _ in settings:
                spark.conf.unset(key)
    return results


RUNNERS = {
    "python": run_python,
    "c": run_c,
    "cpp": run_cpp,
    "java": run_java,
    "sqlite": run_sqlite,
    "duckdb": run_duckdb,
    "postgresql": run_postgresql,
    "spark": run_spark,
}
TARGETS = ["spark"] if os.environ.get("BOXWOOD_SPARK") else [target for target in RUNNERS if target != "spark"]
