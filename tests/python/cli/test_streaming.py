"""Chunked reading yields the same output, notices and errors as reading the table in one chunk."""

import json
import os
import re
import subprocess
import sys

import boxwood
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from boxwood import _core
from cli_runner import run_boxwood

SINGLE_CHUNK_SIZE = 10**9
RULES = """\
if amount > 900 and kind in {b, c} then bad
if day >= 2021-05-01 and amount <= 30 then bad
if kind = a and amount > 1.5 and amount <= 400 then good
if day < 2021-02-10 then bad
otherwise good
"""


@pytest.fixture
def run_cli(tmp_path, monkeypatch, capfd):
    """Run a command in this process, for speed, and return its exit status, standard output and messages."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "rules.txt").write_text(RULES)

    def run_cli(command, chunk_size=SINGLE_CHUNK_SIZE):
        status = _core.run_command_line(
            [argument.encode() for argument in f"{command} --chunk-size {chunk_size}".split()]
        )
        stdout, stderr = capfd.readouterr()
        return (
            status,
            stdout,
            [line for line in stderr.splitlines() if "reading '" not in line and " so far" not in line],
        )

    return run_cli


@pytest.fixture
def run_chunked(run_cli):
    def run_chunked(command, chunk_sizes=(64, 700)):
        unchunked = run_cli(command)
        for chunk_size in chunk_sizes:
            assert run_cli(command, chunk_size) == unchunked, chunk_size
        return unchunked

    return run_chunked


def make_ledger(row_count=400, seed=0):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "amount": random.gamma(1, 400, row_count).round(3),
            "kind": random.choice(list("abcd"), row_count),
            "day": pd.Timestamp("2021-01-01") + pd.to_timedelta(np.sort(random.integers(0, 200, row_count)), "D"),
            "weight": random.random(row_count),
            "floor": random.integers(0, 4, row_count),
        }
    )
    return table.assign(truth=np.where(table.amount * random.random(row_count) > 300, "bad", "good"))


def write_lines(lines, name="t.csv", encoding="utf-8", end="\n"):
    with open(name, "w", encoding=encoding, newline="") as file:
        file.write(end.join(lines) + end)


def format_csv_lines(table, **options):
    return table.to_csv(index=False, **options).splitlines()


def replace_cell(lines, row, column, text):
    cells = lines[row].split(",")
    cells[column] = text
    return [*lines[:row], ",".join(cells), *lines[row + 1 :]]


def test_chunked_predict_matches_python_api(run_chunked):
    table = make_ledger()
    write_lines(format_csv_lines(table))
    status, stdout, _ = run_chunked("predict rules.txt t.csv", chunk_sizes=(1, 64, 5000))
    assert status == 0
    assert [line.split(",")[0] for line in stdout.splitlines()[1:]] == boxwood.load("rules.txt").predict(table).tolist()


@pytest.mark.parametrize(
    ("column", "cell", "status", "message"),
    [
        (0, "oops", 2, "'oops' in row 390 (line 391 "),
        (0, '"1,234.5"', 0, ""),
        (0, "12%", 2, "among percentages"),
        (0, "NA", 0, ""),
        (1, '"two\nlines, ""quoted"""', 0, ""),
        (1, '"open', 2, "line 391 of 't.csv' opens a quote"),
        (1, "x,y", 2, "line 391 of 't.csv' has 7 fields"),
        (2, "31/02/2021", 2, "'31/02/2021' in row 390"),
        (5, "", 2, "missing in row 390"),
        (5, "unheard of", 0, ""),
        (3, "-1", 2, "weight of row 390"),
        (4, "3+", 2, "'3+' in row 390"),
        (4, "007", 0, "codes such as '007' in row 390"),
    ],
)
def test_chunked_score_handles_unusual_cell_in_late_chunk(run_chunked, column, cell, status, message):
    write_lines(replace_cell(format_csv_lines(make_ledger()), 390, column, cell))
    run_chunked("predict rules.txt t.csv")
    actual_status, stdout, messages = run_chunked(
        "score rules.txt t.csv --target truth --weight weight --by floor,kind --json"
    )
    assert (actual_status, bool(stdout)) == (status, status == 0)
    assert message in "".join(messages)


def test_late_cell_determines_date_and_number_format(run_chunked):
    days = ["05/01/2021"] * 4000
    for last_value, rule in [("13/01/2021", "4"), ("01/13/2021", "2")]:
        write_lines(["amount,kind,day", *(f"7,d,{day}" for day in [*days, last_value])])
        assert run_chunked("predict rules.txt t.csv", [3000])[1].splitlines()[1] == f"bad,{rule}"
    for last_value, rule in [("1.234,5", "1"), ("1,234.5", "otherwise")]:
        write_lines(["amount;kind;day", *(f"{amount};b;2021-04-01" for amount in [*["1.250"] * 4000, last_value])])
        assert run_chunked("predict rules.txt t.csv", [3000])[1].splitlines()[1].endswith(f",{rule}")
    write_lines(["amount,kind,day", *(f"7,d,{day}" for day in days)])
    assert "is ambiguous" in run_chunked("predict rules.txt t.csv", [3000])[2][0]


def test_chunked_reading_matches_unchunked_on_malformed_files(run_chunked):
    random = np.random.default_rng(0)
    cells = ["", "NA", "None", "?", "x", "true", "1e3", '"1,5"', "$5", "007", '"a\r\nb"', '"', "é", "\0", "3/4/2021"]
    extra_lines = [
        "",
        ",,,,,",
        ",,",
        "amount,kind,day,weight,floor,truth",
        "Total,,,,,",
        "a note",
        "```",
        "(m),,,(kg),,",
    ]
    statuses = []
    for trial in range(120):
        lines = format_csv_lines(make_ledger(230, trial).iloc[:, : 3 if trial % 3 == 0 else 6])
        for _ in range(trial % 3):
            column = random.integers(lines[0].count(",") + 1)
            lines = replace_cell(lines, random.choice([1, 100, 229, 230]), column, cells[random.integers(len(cells))])
        for _ in range(trial % 5):
            lines.insert(random.choice([0, 1, 220, len(lines) - 1, len(lines), len(lines)]), random.choice(extra_lines))
        write_lines(lines, end=["\n", "\r\n", "\r", "\n"][trial % 4])
        command = "score rules.txt t.csv --target last --by 5 --json" if trial % 3 == 1 else "predict rules.txt t.csv"
        statuses.append(run_chunked(command, [random.integers(1, 300)])[0])
    assert 25 < statuses.count(0) < 100


def test_chunked_reading_supports_encodings_and_arff(run_chunked):
    table = make_ledger().replace({"kind": {"d": "é"}})
    write_lines(format_csv_lines(table))
    expected = run_chunked("predict rules.txt t.csv")
    write_lines(format_csv_lines(table), encoding="utf-16")
    assert run_chunked("predict rules.txt t.csv --encoding utf-16") == expected
    assert "not UTF-8" in run_chunked("predict rules.txt t.csv")[2][0]
    attribute_types = {
        "amount": "real",
        "kind": "{a,b,c,é}",
        "day": "date",
        "weight": "real",
        "floor": "real",
        "truth": "string",
    }
    header = [
        "@relation r",
        *(f"@attribute {name} {attribute_type}" for name, attribute_type in attribute_types.items()),
        "@data",
    ]
    write_lines([*header, *format_csv_lines(table, header=False)], "t.arff")
    assert run_chunked("predict rules.txt t.arff") == expected


@pytest.mark.parametrize("suffix", ["parquet", "feather"])
def test_chunked_reading_supports_parquet_and_arrow(run_chunked, suffix):
    table = make_ledger()
    write_lines(format_csv_lines(table))
    getattr(table, f"to_{suffix}")(f"t.{suffix}")
    for command in ["predict rules.txt {}", "score rules.txt {} --target truth --by amount,day,kind --weight weight"]:
        assert run_chunked(command.format(f"t.{suffix}"), [2000]) == run_chunked(command.format("t.csv"), [])
    table.loc[389, "truth"] = None
    getattr(table, f"to_{suffix}")(f"t.{suffix}")
    assert "missing in row 390" in run_chunked(f"score rules.txt t.{suffix} --target truth", [2000])[2][0]


def test_chunked_score_against_model_matches_unchunked(run_chunked, run_cli):
    table = make_ledger(1500)
    write_lines(format_csv_lines(table))
    assert run_cli("extract t.csv --target truth --ignore weight -o rules.json --save-model model.json")[0] == 0
    table.loc[1400:, "kind"] = "new"
    table.loc[::9, "amount"] = np.nan
    write_lines(format_csv_lines(table))
    assert "missing in 167 rows" in run_chunked("predict rules.json t.csv", [999])[2][0]
    run_chunked("predict model.json t.csv", [999])
    for options in ["--by amount,day,floor", "--flag-rate 0.1 --positive bad --weight weight", "--threshold 0.3"]:
        run_chunked(f"score rules.json t.csv --model model.json --json {options}", [999])


def test_chunked_r_squared_is_accurate_with_large_offset(run_chunked):
    table = make_ledger()
    table["truth"] = 1e6 + table.amount / 100
    write_lines(["if amount > 400 then 1000008", "otherwise 1000001.5"], "rules.txt")
    write_lines(format_csv_lines(table))
    score = json.loads(run_chunked("score rules.txt t.csv --target truth --weight weight --by kind --json")[1])
    errors, centered_target = np.where(table.amount > 400, 1000008, 1000001.5) - table.truth, table.truth - 1e6
    variance = np.average(
        (centered_target - np.average(centered_target, weights=table.weight)) ** 2, weights=table.weight
    )
    expected = 1 - np.average(errors**2, weights=table.weight) / variance
    assert score["summary"]["rule_accuracy"] == pytest.approx(expected, abs=1e-12)


def test_quintiles_are_exact_beyond_buffer_capacity(run_chunked):
    values = np.random.default_rng(0).normal(1, 1e-3, 90_001)
    write_lines(["if amount > 1 then bad", "otherwise good"], "rules.txt")
    write_lines(["amount", *map(str, values)])
    segments = json.loads(run_chunked("score rules.txt t.csv --by amount --json", [300_000])[1])["segments"]
    starts = np.sort(values)[[18_000, 36_000, 54_000, 72_000]]
    assert [float(segment["value"].split()[0]) for segment in segments[1:]] == starts.tolist()
    assert [segment["rows"] for segment in segments] == [18_000] * 4 + [18_001]


def test_score_is_invariant_to_weight_scale():
    table, rules = make_ledger(), boxwood.RuleSet.from_text(RULES)
    unscaled, *scaled = (
        boxwood.score(rules, table, table.truth, sample_weight=table.weight * 2.0**power).to_dict()
        for power in (0, 700, -700)
    )
    assert scaled == [unscaled, unscaled]


def test_late_error_leaves_no_output(run_cli, tmp_path):
    write_lines(replace_cell(format_csv_lines(make_ledger()), 390, 0, "oops"))
    write_lines(["before"], "out.csv")
    assert run_cli("predict rules.txt t.csv", 64)[:2] == (2, "")
    assert run_cli("predict rules.txt t.csv -o out.csv", 64)[0] == 2
    assert (tmp_path / "out.csv").read_text() == "before\n"
    assert sorted(os.listdir()) == ["out.csv", "rules.txt", "t.csv"]


def test_predict_spools_piped_input(run_cli, tmp_path):
    write_lines(format_csv_lines(make_ledger()))
    command = [sys.executable, "-m", "boxwood", "predict", "rules.txt", "-", "--chunk-size", "99", "-o", "/dev/stdout"]
    text = (tmp_path / "t.csv").read_text()
    (spool := tmp_path / "spool").mkdir()

    def run_piped():
        return subprocess.run(command, input=text, capture_output=True, text=True, env=os.environ | {"TMPDIR": spool})

    assert run_piped().stdout == run_cli("predict rules.txt t.csv")[1]
    spool.rmdir()  # fails if a temporary file remains
    assert "set TMPDIR" in run_piped().stderr


def make_rare_class_table(row_count=30_000):
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        {"index": range(row_count), "x": random.random(row_count).round(4), "z": random.random(row_count).round(4)}
    )
    table["key"] = [f"k{index}" for index in range(row_count)]
    table["truth"] = np.where(
        table.z > 0.9985, "rare", np.where(table.x + 0.3 * random.random(row_count) > 0.9, "b", "a")
    )
    return table.sort_values("truth").assign(index=range(row_count))


def test_sample_keeps_rare_class_and_represents_file(run_chunked, run_cli):
    table = make_rare_class_table()
    write_lines(format_csv_lines(table))
    command = "extract t.csv --target truth --trees 10 --sample 2000 --max-rules 3 -o rules.json --json"
    status, stdout, messages = run_chunked(command + " --save-model model.json", [20_000])
    assert status == 0
    rare_count = sum(table.truth == "rare")
    assert f"sample of 2,000 of 30,000 rows; rare classes are oversampled ({rare_count} rows)" in messages[0]
    assert sum("looks like an identifier" in message for message in messages) == 2
    rules = boxwood.load("rules.json")
    assert np.mean(rules.predict(table[table.truth == "rare"]) == "rare") > 0.8
    assert json.loads(stdout)["made"]["options"]["sample"] == "2,000 of 30,000 rows"
    full_summary = json.loads(run_cli("score rules.json t.csv --model model.json --json")[1])["summary"]
    assert rules.summary["rule_accuracy"] == pytest.approx(full_summary["rule_accuracy"], abs=0.04)


def test_extract_samples_table_above_100_million_cells(run_cli):
    row_count = 10**6 + 1
    steps = np.arange(row_count) % 100
    constant = pa.array(np.zeros(row_count, np.int8))
    pq.write_table(
        pa.table({"truth": steps > 59, "step": steps} | {f"c{index}": constant for index in range(98)}), "t.parquet"
    )
    status, stdout, messages = run_cli("extract t.parquet --target truth --learner cart", chunk_size=40_000_000)
    assert status == 0
    assert "sample of 200,000 of 1,000,001 rows" in messages[0]
    assert re.search(r"step (>= 60|> 59) then true", stdout)


def test_sampled_metrics_are_unbiased_by_rare_class(run_cli):
    """The model misclassifies all of a class that is 0.5% of the rows and 5% of a sample."""
    x = np.random.default_rng(0).random(20_000).round(4)
    boxwood.TreeClassifier().fit(pd.DataFrame({"x": x}), x > 0.5).model_.save("model.json")
    write_lines(
        format_csv_lines(
            pd.DataFrame({"x": x, "truth": np.where(x > 0.995, "other", np.where(x > 0.5, "true", "false"))})
        )
    )
    command = "extract t.csv --target truth --model model.json --sample 3000 --test t.csv --json --seed"
    accuracies = [json.loads(run_cli(f"{command} {seed}", 30_000)[1])["summary"]["model_accuracy"] for seed in range(4)]
    assert np.mean(accuracies) == pytest.approx(np.mean(x <= 0.995), abs=0.0005)


def test_sample_reports_errors_in_unsampled_rows(run_cli):
    write_lines(replace_cell(format_csv_lines(make_ledger()), 390, 5, ""))
    assert "missing in row 390" in run_cli("extract t.csv --target truth --sample 20", 500)[2][0]
    assert "--sample is 'some'" in run_boxwood("extract", "t.csv", "--target=1", "--sample=some", status=2).stderr
