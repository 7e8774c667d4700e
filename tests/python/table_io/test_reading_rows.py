"""Which rows of a file are data, and how the output of `predict` is joined to them."""

import csv
import io
import subprocess
import sys
from pathlib import Path

import boxwood
import numpy as np
import openpyxl
import pandas as pd
import pytest
from boxwood import _core


@pytest.fixture
def run_predict(tmp_path, monkeypatch, capfd):
    """Returns the output rows of `predict`, after checking that they do not depend on the chunk size."""
    monkeypatch.chdir(tmp_path)

    def run_predict(text, name="rows.csv", rules="if sales > 500 then big\notherwise small\n"):
        Path("rules.txt").write_text(rules)
        if text is not None:
            Path(name).write_bytes(text.encode())
        outputs = []
        for chunk_size in (b"1000000000", b"16" if text else b"20000", b"300" if text else b"99999"):
            status = _core.run_command_line([b"predict", b"rules.txt", name.encode(), b"--chunk-size", chunk_size])
            output, errors = capfd.readouterr()
            assert status == 0, errors
            outputs.append(output)
        assert len(set(outputs)) == 1
        return list(csv.DictReader(io.StringIO(outputs[0])))

    return run_predict


@pytest.mark.parametrize(
    "text",
    [
        "sales\n900\n\n100\n600\n",
        "sales\r\n900\r\n \r\n100\r\n600",
        "sales,note\n900,a\n,\n100,b\n600,c\n\n",
        "name,sales,note\nAin,900,a\nNord,100,\nOise,300,b\nSomme,5000,\n",
        "name,sales\nShell,900\nBP,100\nEni,300\nTotal,700\n",
        "name,sales\nA,900\nB,100\nC,300\n,700\n",
    ],
)
def test_predict_outputs_one_row_per_data_row(run_predict, text):
    rows = run_predict(text)
    assert [row["prediction"] for row in rows] == ["big", "small", "small", "big"]
    assert list(rows[0]) == ["prediction", "rule"]


@pytest.mark.parametrize("seed", range(12))
def test_predict_outputs_source_line_numbers(run_predict, seed):
    random = np.random.default_rng(seed)
    header = "name,sales,note"
    lines = [*(["Sales by shop", ""] if seed % 2 else []), header]
    expected, total = {}, 0
    for index, sales in enumerate(random.integers(1, 1000, 60)):
        if index % 10 == 5 and seed % 3:
            lines.append(["", header][random.integers(2)])
        expected[len(lines) + 1] = "big" if sales > 500 else "small"
        lines += [f'shop{index},{sales},"two', 'lines"'] if index % 7 == 3 else [f"shop{index},{sales},x"]
        total += sales
    lines += [f"All shops,{total},"] if seed % 3 != 1 else []
    rows = run_predict(["\n", "\r\n", "\r"][seed // 4].join(lines))
    assert {int(row["line"]): row["prediction"] for row in rows} == expected


def test_predict_outputs_workbook_row_numbers(run_predict):
    workbook = openpyxl.Workbook()
    for row in ([], ["Report"], [], ["name", "sales"], ["two\nlines", 912], ["b", 107], [], ["c", 655]):
        workbook.active.append(row)
    workbook.save("rows.xlsx")
    rows = run_predict(None, "rows.xlsx")
    assert [(row["line"], row["prediction"]) for row in rows] == [("5", "big"), ("6", "small"), ("8", "big")]


def test_predict_keeps_every_arff_instance(run_predict):
    header = "@relation r\n@attribute name string\n@attribute sales real\n@data\n"
    assert len(run_predict(header + "a,123\nb,456\nTotal,579\n% comment\nc,?\n", "rows.arff")) == 4
    rows = run_predict("@relation r\n@attribute sales real\n@data\n900\n\n% comment\n?\n", "rows.arff")
    assert rows == [{"prediction": "big", "rule": "1"}, {"prediction": "small", "rule": "otherwise"}]


@pytest.mark.parametrize("label", ["=1+1", "+A1", "-2+3", "@SUM(A1)", "-1", "+1", "-0.5", "-", "a=b"])
def test_predict_escapes_formula_labels(run_predict, label):
    rows = run_predict("sales\n900\n", rules=f'if sales > 500 then "{label}"\notherwise small\n')
    assert rows[0]["prediction"] == ("'" + label if label in ("=1+1", "+A1", "-2+3", "@SUM(A1)") else label)


def test_predict_does_not_overwrite_stdin_file(tmp_path):
    (tmp_path / "rules.txt").write_text("if sales > 500 then big\notherwise small\n")
    (path := tmp_path / "rows.csv").write_text(text := "Report,\nname,sales\na,900\n")
    for name, status in (("rows.csv", 2), ("out.csv", 0)):
        with path.open() as file:
            command = [sys.executable, "-m", "boxwood", "predict", "rules.txt", "-", "-o", name]
            assert subprocess.run(command, stdin=file, cwd=tmp_path, capture_output=True).returncode == status
    assert path.read_text() == text
    assert (tmp_path / "out.csv").read_text() == "line,prediction,rule\n3,big,1\n"


def make_sales(row_count, seed=0):
    random = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "region": np.sort(np.resize(["east", "north", "south"], row_count)),
            "units": random.integers(1, 200, row_count),
            "profit": random.normal(0, 500, row_count),
            "rate": random.random(row_count),
        }
    )


def make_total(frame, label):
    return pd.DataFrame([[label, frame.units.sum(), frame.profit.sum(), frame.rate.mean()]], columns=frame.columns)


def read_units(path, parts, **options):
    pd.concat(parts).to_csv(path, index=False, float_format="%.2f", **options)
    return boxwood.read_table(path, categorical="region")["units"].tolist()


@pytest.mark.parametrize("row_count", [6, 200, 12_000])
@pytest.mark.parametrize("label", ["Total général", "Somme", "合計", "", "east"])
def test_read_table_detects_total_rows_by_sum(tmp_path, row_count, label):
    frame, path = make_sales(row_count), tmp_path / "rows.csv"
    total, expected = make_total(frame, label), frame.units.tolist()
    assert read_units(path, [frame, total]) == expected
    assert read_units(path, [frame, total], sep=";", decimal=",") == expected
    assert read_units(path, [total, frame]) == expected


@pytest.mark.parametrize("row_count", [30, 12_000])
@pytest.mark.parametrize("has_grand_total", [False, True])
def test_read_table_drops_subtotal_rows(tmp_path, run_predict, row_count, has_grand_total):
    frame = make_sales(row_count)
    parts = [part for name, group in frame.groupby("region") for part in (group, make_total(group, f"{name} Total"))]
    parts += [make_total(frame, "")] if has_grand_total else []
    assert read_units(tmp_path / "rows.csv", parts) == frame.units.tolist()
    rows = run_predict(None, rules="if units > 100 then big\notherwise small\n")
    lines = Path("rows.csv").read_text().splitlines()
    assert [int(lines[int(row["line"]) - 1].split(",")[1]) for row in rows] == frame.units.tolist()


def test_read_table_keeps_outlier_in_last_row(tmp_path):
    frame = make_sales(12_000)
    frame.loc[len(frame)] = ["east", frame.units.sum() + 5000, 1.5, 0.5]
    assert read_units(tmp_path / "rows.csv", [frame]) == frame.units.tolist()


def test_read_table_keeps_all_rows_of_random_tables(tmp_path):
    random = np.random.default_rng(0)
    for trial in range(600):
        shape = random.integers(3, 40), random.integers(1, 6)
        values = [
            random.integers(0, 10, shape),
            100 * random.integers(1, 10, shape),
            random.poisson(0.2, shape),
            random.lognormal(3, 2, shape).round(2),
            random.normal(0, 50, shape).round(),
        ][trial % 5]
        frame = pd.DataFrame(np.sort(values, axis=0) if trial % 2 else values).add_prefix("c")
        frame.insert(0, "claim", random.choice(["theft", "total loss"], len(frame)) if len(frame) > 15 else "theft")
        frame.to_csv(tmp_path / "rows.csv", index=False)
        assert len(boxwood.read_table(tmp_path / "rows.csv")) == len(frame), frame


@pytest.mark.parametrize("name", ["CUSTOMERID", "Kundennummer", "key", "n"])
def test_read_table_drops_row_counter_with_any_name(tmp_path, name):
    random = np.random.default_rng(0)
    counter = np.arange(200)
    features = {"year": 1800 + counter, "price": random.choice(10**6, 200, replace=False), "size": counter // 2}
    for values in (counter, 5000 - counter, random.permutation(counter), 70_000 + counter * 5 // 4):
        pd.DataFrame(features | {name: values}).to_csv(tmp_path / "rows.csv", index=False)
        assert boxwood.read_table(tmp_path / "rows.csv").columns == list(features)
    assert name in boxwood.read_table(tmp_path / "rows.csv", numeric=name).columns


def test_sampling_drops_shuffled_row_counter(tmp_path, capfd):
    counter = np.random.default_rng(0).permutation(5000)
    pd.DataFrame({"n": counter, "x": counter % 7, "y": counter < 1000}).to_csv(tmp_path / "rows.csv", index=False)
    options = b"--target y --learner cart --sample 1000 --chunk-size 2000".split()
    assert _core.run_command_line([b"extract", bytes(tmp_path / "rows.csv"), *options]) == 0
    assert "'n' looks like an identifier" in capfd.readouterr().err


@pytest.mark.parametrize(
    "text",
    [
        "name,sales,cost\nA,13,21\nB,24,37\nC,11,5\nD,48,63\n",
        "name,sales,cost\nA,13,21\nB,24,37\nC,11,9\n\nD,,\n",
        "name,sales,cost\n(none),,\nB,24,37\nC,11,5\nD,12,8\n",
    ],
)
def test_keep_all_rows_reads_totals_notes_and_units_as_data(tmp_path, capfd, text):
    (path := tmp_path / "rows.csv").write_text(text)
    assert len(boxwood.read_table(path)["sales"]) == 3
    assert len(boxwood.read_table(path, keep_all_rows=True)["sales"]) == 4
    (rules := tmp_path / "rules.txt").write_text("if sales > 20 then big\notherwise small\n")
    capfd.readouterr()
    assert _core.run_command_line([b"predict", bytes(rules), bytes(path), b"--keep-all-rows"]) == 0
    assert len(capfd.readouterr().out.splitlines()) == 5


def test_repeated_value_after_cancelling_rows_is_not_a_total(run_predict):
    sales = [851, -851, 515, -515, 1234.56, 1234.56]
    assert len(run_predict("name,sales\n" + "".join(f"A,{value}\n" for value in sales))) == len(sales)


def test_predict_reports_empty_rules_file(tmp_path, capfd):
    (rules := tmp_path / f"{'long_' * 20}rules.txt").write_text("\n")
    assert _core.run_command_line([b"predict", bytes(rules), bytes(tmp_path / "rows.csv")]) == 2
    assert f"'{rules}' is empty" in capfd.readouterr().err
