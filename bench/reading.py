"""Time to read a 100 MB CSV file versus pandas, or to convert tables that are already in memory.

Usage: python bench/reading.py [--quick] [--memory] [--threads N] [--repeat N]

The files are generated. pandas.read_csv runs with its default engine and with its pyarrow engine. They and Polars
get the same threads as boxwood; before pandas 3.1, the default engine uses one.
The readers are interleaved, and every time is the minimum of its runs.
"""

import argparse
import logging
import os
import tempfile
import time
import timeit
from pathlib import Path

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("--quick", action="store_true", help="files of 20 MB, and fewer rows in memory")
parser.add_argument("--memory", action="store_true", help="time tables in memory in place of files")
parser.add_argument("--threads", type=int, default=os.cpu_count())
parser.add_argument("--repeat", type=int, default=3)
ARGUMENTS = parser.parse_args()
os.environ["POLARS_MAX_THREADS"] = str(ARGUMENTS.threads)  # read once, on import

import boxwood  # noqa: E402
import numpy as np  # noqa: E402
import pandas as pd  # noqa: E402
import polars as pl  # noqa: E402
import pyarrow as pa  # noqa: E402
from boxwood._data.tables import to_table  # noqa: E402
from workloads import print_table  # noqa: E402


def measure_min_time(function, number=1):
    return min(timeit.repeat(function, number=number, repeat=ARGUMENTS.repeat)) / number


def measure_wall_and_cpu_time(function):
    wall_start, cpu_start = time.perf_counter(), time.process_time()
    function()
    return time.perf_counter() - wall_start, time.process_time() - cpu_start


def make_numeric_table(random, row_count, decimals=None):
    values = random.normal(0, 100, (row_count, 20))
    return pl.DataFrame(values if decimals is None else values.round(decimals))


def make_mixed_table(random, row_count):
    columns = {f"amount{index}": random.gamma(2, 500, row_count).round(2) for index in range(4)}
    columns |= {f"count{index}": random.poisson(3 * 10**index, row_count) for index in range(3)}
    for levels in (2, 8, 40, 300, 5000):
        columns[f"kind{levels}"] = random.choice([f"level {index}" for index in range(levels)], row_count)
    columns["day"] = np.datetime64("2015-01-01") + random.integers(0, 3000, row_count).astype("m8[D]")
    columns["flag"] = random.random(row_count) < 0.3
    columns["with_missing"] = np.where(random.random(row_count) < 0.2, np.nan, random.random(row_count).round(3))
    return pl.DataFrame(columns, nan_to_null=True)


def make_table_with_identifier(random, row_count):
    return make_mixed_table(random, row_count).with_columns(
        key=pl.format("C-{}", pl.Series(random.permutation(row_count) * 7919))
    )


def make_table_with_accents(random, row_count):
    return make_mixed_table(random, row_count).with_columns(pl.col("kind40").str.replace("level", "région"))


FILES = {
    "numbers, 3 decimals": (lambda random, row_count: make_numeric_table(random, row_count, 3), {}),
    "numbers, 17 digits": (make_numeric_table, {}),
    "small integers": (lambda random, row_count: pl.DataFrame(random.integers(0, 16, (row_count, 50))), {}),
    "mixed": (make_mixed_table, {}),
    "mixed, text in quotes": (make_mixed_table, {"quote_style": "non_numeric"}),
    "mixed, decimal commas": (make_mixed_table, {"separator": ";", "decimal_comma": True}),
    "mixed, with accents": (make_table_with_accents, {}),
    "mixed, with an identifier": (make_table_with_identifier, {}),
}


def time_file(path, name, size):
    make_table, style = FILES[name]
    random = np.random.default_rng(0)
    bytes_per_row = len(make_table(random, 5000).write_csv(**style)) / 5000
    make_table(random, int(size / bytes_per_row)).write_csv(path, **style)
    has_decimal_comma = "decimal_comma" in style
    pandas_options = {"sep": ";", "decimal": ","} if has_decimal_comma else {}
    readers = {
        "boxwood": lambda: boxwood.read_table(path, threads=ARGUMENTS.threads),
        "pandas": lambda: pd.read_csv(path, **pandas_options),
        "pandas with pyarrow": lambda: pd.read_csv(path, engine="pyarrow", **pandas_options),
        "Polars": lambda: pl.read_csv(path, **(style if has_decimal_comma else {})),
    }
    timings = [[measure_wall_and_cpu_time(function) for function in readers.values()] for _ in range(ARGUMENTS.repeat)]
    return [
        {"file": name} | dict(zip(readers, format_cells(*times), strict=True)) for times in np.min(timings, axis=0).T
    ]


def format_cells(boxwood_seconds, *peers):
    return [f"{boxwood_seconds:.2f} s", *(f"{seconds:.2f} s ({seconds / boxwood_seconds:.1f}x)" for seconds in peers)]


def time_conversions(row_count):
    random = np.random.default_rng(0)
    values = random.random((row_count, 50))
    makers = {
        "NumPy float64, 50 columns": lambda: values,
        "NumPy float32, 50 columns": lambda: values.astype(np.float32),
        "pandas, 50 numbers": lambda: pd.DataFrame(values).add_prefix("f"),
        "Polars, 50 numbers": lambda: pl.DataFrame(values),
        "pandas, 15 mixed": lambda: make_mixed_table(random, row_count).to_pandas(),
        "Polars, 15 mixed": lambda: make_mixed_table(random, row_count),
        "Arrow, 15 mixed": lambda: make_mixed_table(random, row_count).to_arrow(),
    }
    for name, make_table in makers.items():
        X = make_table()
        seconds = measure_min_time(lambda X=X: to_table(X, threads=ARGUMENTS.threads), max(1, 20_000 // row_count))
        yield {"table": name, "rows": f"{row_count:,}", "boxwood": f"{1000 * seconds:.2f} ms"}


def time_files():
    logging.getLogger("boxwood").setLevel(logging.ERROR)
    pa.set_cpu_count(ARGUMENTS.threads)
    if hasattr(pd.options.mode, "max_threads"):
        pd.options.mode.max_threads = ARGUMENTS.threads
    with tempfile.TemporaryDirectory() as directory:
        rows = [time_file(Path(directory) / "table.csv", name, 2e7 if ARGUMENTS.quick else 1e8) for name in FILES]
    for measure, table in zip(("Wall", "CPU"), zip(*rows, strict=True), strict=True):
        print_table(f"{measure} time on {ARGUMENTS.threads} threads, versus pandas {pd.__version__}", list(table))


def time_memory():
    sizes = (1000, 100_000 if ARGUMENTS.quick else 1_000_000)
    print_table("Converting an in-memory table", [row for size in sizes for row in time_conversions(size)])


if __name__ == "__main__":
    if ARGUMENTS.memory:
        time_memory()
    else:
        time_files()
