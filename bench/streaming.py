"""Time and peak memory of `predict`, `score` and `extract` on generated files of growing size, compared with peers.

Usage: python bench/streaming.py [--megabytes 100 400] [--threads N]

Each run is a process of its own. DuckDB runs the rules' SQL export on the same file, and pandas reads it in chunks for
the same rules. Every peer's predictions are compared with boxwood's.
"""

import argparse
import filecmp
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import boxwood
import numpy as np
import polars as pl
import pyarrow.parquet as pq
from workloads import print_header, print_row

RULES = """\
if amount0 > 1500 and kind8 in {"level 1", "level 2"} then bad
if count1 <= 24 and with_missing > 0.7 then bad
if amount1 <= 200 and kind2 = "level 0" then bad
otherwise good
"""
TESTED_COLUMNS = "amount0,amount1,count1,with_missing,kind2,kind8"  # the columns that the peers read
# Peak memory is read from /proc, since that of getrusage starts at the parent's.
REPORT = """
import os, re, sys
print(sum(os.times()[:2]), re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1], file=sys.stderr)
"""
BOXWOOD = "from boxwood.__main__ import main\nassert main() == 0"
DUCKDB = """
import duckdb, sys
threads, path, columns, statement = sys.argv[1:]
connection = duckdb.connect(config={"threads": threads, "autoinstall_known_extensions": False})
connection.sql("SET enable_progress_bar = false")
connection.sql(f"CREATE VIEW data AS SELECT {columns} FROM '{path}'")
print(connection.execute(statement).fetchone()[0])
"""
PANDAS = """
import sys, boxwood, pandas as pd
rules = boxwood.load("rules.txt")
with open("peer.csv", "w") as out:
    out.write("prediction,rule\\n")
    columns = sys.argv[2].split(",")
    for chunk in pd.read_csv(sys.argv[1], usecols=columns, chunksize=100_000):
        numbers = pd.Series(rules.deciding_rule(chunk)).replace(0, "otherwise")
        pd.DataFrame({"prediction": rules.predict(chunk), "rule": numbers}).to_csv(out, header=False, index=False)
"""


def make_row_block(row_count=200_000):
    random = np.random.default_rng(0)
    columns = {f"amount{index}": random.gamma(2, 500, row_count).round(2) for index in range(4)}
    columns |= {f"count{index}": random.poisson(3 * 10**index, row_count) for index in range(3)}
    columns |= {
        f"kind{size}": random.choice([f"level {index}" for index in range(size)], row_count) for size in (2, 8, 40, 300)
    }
    columns["with_missing"] = np.where(random.random(row_count) < 0.2, np.nan, random.random(row_count).round(3))
    table = pl.DataFrame(columns, nan_to_null=True)
    predictions = boxwood.RuleSet.from_text(RULES).predict(table)
    return table.with_columns(truth=np.where(random.random(row_count) < 0.05, "good", predictions).astype(str))


def write_files(directory, megabytes):
    """Writes one block of rows repeatedly, as CSV and as Parquet. Returns the row count."""
    block = make_row_block()
    header, text = block.write_csv().split("\n", 1)
    repeats = max(1, round(megabytes * 1e6 / len(text)))
    with (
        open(directory / "table.csv", "w") as file,
        pq.ParquetWriter(directory / "table.parquet", block.to_arrow().schema) as parquet,
    ):
        file.write(header + "\n")
        for _ in range(repeats):
            file.write(text)
            parquet.write_table(block.to_arrow())
    return repeats * len(block)


def measure_process(directory, code, *arguments):
    """Returns the output, the CPU time and the peak memory in MB."""
    command = [sys.executable, "-c", code + "\n" + REPORT, *map(str, arguments)]
    completed = subprocess.run(command, cwd=directory, capture_output=True, text=True, check=True)
    seconds, kilobytes = map(float, completed.stderr.split()[-2:])
    return completed.stdout, seconds, kilobytes / 1024


def compare_tools(directory, row_count, threads, with_pandas):
    select = boxwood.RuleSet.from_text(RULES).export("sql", dialect="duckdb")
    copy = (
        f"COPY (SELECT prediction, coalesce(nullif(rule, 0)::text, 'otherwise') AS rule FROM ({select})) TO 'peer.csv'"
    )
    count = f"SELECT sum(same) FROM (SELECT count_if(prediction = truth) AS same FROM ({select}) GROUP BY rule, truth)"

    def run_boxwood(*arguments):
        return measure_process(directory, BOXWOOD, *arguments, "--threads", threads)

    def format_row(job, boxwood_result, **peers):
        cells = {
            "rows": f"{row_count:,}",
            "job": job,
            "boxwood": f"{boxwood_result[1]:.2f} s, {boxwood_result[2]:.0f} MB",
            "DuckDB": "",
            "pandas": "",
        }
        return cells | {
            name: f"{seconds:.2f} s ({seconds / boxwood_result[1]:.1f}x), {peak_megabytes:.0f} MB"
            for name, (_, seconds, peak_megabytes) in peers.items()
        }

    def measure_and_verify_peer(*command):
        metrics = measure_process(directory, *command)
        assert filecmp.cmp(directory / "boxwood.csv", directory / "peer.csv", shallow=False)
        return metrics

    for path, kind in [("table.csv", "CSV"), ("table.parquet", "Parquet")]:
        boxwood_result = run_boxwood("predict", "rules.txt", path, "-o", "boxwood.csv")
        peers = {"DuckDB": measure_and_verify_peer(DUCKDB, threads, path, TESTED_COLUMNS, copy)}
        if kind == "CSV" and with_pandas:
            peers["pandas"] = measure_and_verify_peer(PANDAS, path, TESTED_COLUMNS)
        yield format_row(f"predict, {kind}", boxwood_result, **peers)
    boxwood_result = run_boxwood("score", "rules.txt", "table.csv", "--target", "truth", "--json")
    peer = measure_process(directory, DUCKDB, threads, "table.csv", TESTED_COLUMNS + ",truth", count)
    assert json.loads(boxwood_result[0])["summary"]["rule_accuracy"] == int(peer[0]) / row_count
    yield format_row("score, CSV", boxwood_result, DuckDB=peer)
    yield format_row(
        "extract, CSV", run_boxwood("extract", "table.csv", "--target=truth", "--learner=cart", "--sample=200000")
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--megabytes", type=int, nargs="+", default=[100, 400])
    parser.add_argument("--threads", type=int, default=1)
    arguments = parser.parse_args()
    print_header("rows", "job", "boxwood", "DuckDB", "pandas")
    for megabytes in arguments.megabytes:
        with tempfile.TemporaryDirectory() as name:
            directory = Path(name)
            (directory / "rules.txt").write_text(RULES)
            for table_row in compare_tools(
                directory, write_files(directory, megabytes), arguments.threads, megabytes <= 200
            ):
                print_row(*table_row.values())


if __name__ == "__main__":
    main()
