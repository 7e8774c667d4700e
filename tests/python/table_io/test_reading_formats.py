"""Compressed text, JSON Lines and Parquet directories, and ambiguous cells."""

import datetime
import json
from importlib import import_module

import boxwood
import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from boxwood import _core


def read_frame(path, text=None, **options):
    if text is not None:
        path.write_text(text)
    return boxwood.read_table(path, **options).to_pandas()


def run_predict(capfd, rules, path, chunk_size):
    (rules_path := path.with_name("rules.txt")).write_text(rules)
    status = _core.run_command_line([b"predict", bytes(rules_path), bytes(path), b"--chunk-size=%d" % chunk_size])
    output, errors = capfd.readouterr()
    return errors if status else [line.split(",")[0] for line in output.splitlines()[1:]]


@pytest.fixture
def frame():
    random = np.random.default_rng(0)
    columns = {"zip": np.sort(random.choice(["00701", "10001"], 300)), "size": random.normal(size=300)}
    return pd.DataFrame(columns | {"city": random.choice(["Zürich", 'a "b"\nc'], 300), "flag": columns["size"] > 1})


@pytest.mark.parametrize("name", ["t.csv.gz", "t.csv.bz2", "t.csv.xz", "t.jsonl", "t.ndjson.gz", "t.parquet", "t"])
def test_each_format_round_trips_frame(tmp_path, capfd, frame, name):
    path = tmp_path / name
    frame["size"] = frame["size"].round(6)
    if "csv" in name:
        frame.to_csv(path, index=False)
    elif "json" in name:
        frame.to_json(path, orient="records", lines=True)
    else:
        frame.to_parquet(path, partition_cols=["zip"])
        (path / "_SUCCESS").touch()
    pd.testing.assert_frame_equal(read_frame(path)[frame.columns], frame, check_exact=True)
    for rules, mask in (("size > 0", frame["size"] > 0), ('zip = "00701"', frame.zip == "00701")):
        predictions = run_predict(capfd, f"if {rules} then a\notherwise b\n", path, 500)
        assert predictions == np.where(mask, "a", "b").tolist()


@pytest.mark.parametrize(("suffix", "module"), [("gz", "gzip"), ("xz", "lzma"), ("zst", "compression.zstd")])
def test_read_table_rejects_truncated_archive(tmp_path, frame, suffix, module):
    compressed = import_module(module).compress(frame.to_csv(index=False).encode())
    (path := tmp_path / f"t.csv.{suffix}").write_bytes(compressed)
    assert len(read_frame(path)) == len(frame)
    path.write_bytes(compressed[:-20])
    with pytest.raises(boxwood.InputError, match=r"cannot read .*t\.csv"):
        read_frame(path)


def test_json_lines_columns_are_union_of_keys(tmp_path, caplog):
    records = [{"a": 1, "tags": None}, {}, {"b": "NA", "a": 2.5, "tags": [1]}, {"a": float("nan"), "b": "x\ny"}]
    text = "\n\n".join(map(json.dumps, records))
    expected = pd.DataFrame({"a": [1, None, 2.5, None], "b": [None, None, "NA", "x\ny"]})
    pd.testing.assert_frame_equal(read_frame(tmp_path / "t.jsonl", text), expected)
    assert "'tags'" in caplog.text
    for line, message in (("[1]", "line 8 .* not a JSON object"), ('{"a": "oops"}', r"'oops' in row 5 \(line 8")):
        with pytest.raises(boxwood.InputError, match=message):
            read_frame(tmp_path / "t.jsonl", f"{text}\n{line}", numeric="a")


def test_parquet_directory_columns_are_union_of_files(tmp_path):
    root = tmp_path / "outer=1" / "table"
    parts = {
        "year=2023/city=New%20York": {"a": [1]},
        "year=2024/city=__HIVE_DEFAULT_PARTITION__": {"b": ["late"], "a": [2.5]},
    }
    for directory, columns in parts.items():
        (root / directory).mkdir(parents=True)
        pq.write_table(pa.table(columns), root / directory / "part.parquet")
    expected = pd.DataFrame({"a": [1, 2.5], "b": [None, "late"], "year": [2023, 2024], "city": ["New York", None]})
    pd.testing.assert_frame_equal(read_frame(root, numeric="year"), expected)
    (root / "notes.txt").write_text("not Parquet")
    with pytest.raises(boxwood.InputError, match=r"notes\.txt"):
        read_frame(root)


@pytest.mark.parametrize(
    ("pattern", "strftime_pattern"),
    [
        ("dd/MM/yyyy", "%d/%m/%Y"),
        ("MM/dd/yyyy", "%m/%d/%Y"),
        ("yyyy-dd-MM", "%Y-%d-%m"),
        ("yyyyMMddHHmmss", "%Y%m%d%H%M%S"),
        ("yyyy-MM", "%Y-%m"),
        ("yyyy-MM-dd'T'HH:mm:ssZ", "%Y-%m-%dT%H:%M:%S%z"),
        ("EEE, d MMMM yyyy hh:mm a", "%a, %d %B %Y %I:%M %p"),
        ("yy.MM.dd", "%y.%m.%d"),
    ],
)
def test_arff_date_uses_attribute_format(tmp_path, pattern, strftime_pattern):
    zone = datetime.timezone(datetime.timedelta(hours=-5))
    seconds = np.random.default_rng(0).integers(10**6, 1_700_000_000, 50)
    texts = [datetime.datetime.fromtimestamp(second, zone).strftime(strftime_pattern) for second in seconds]
    header = f'@relation r\n@attribute a date "{pattern}"\n@attribute b date "MM/dd/yyyy"\n@data\n'
    text = header + "".join(f'"{date}",01/02/2020\n' for date in texts)
    actual = read_frame(tmp_path / "t.arff", text)
    assert actual.a.tolist() == pd.to_datetime(texts, format=strftime_pattern, utc=True).tz_localize(None).tolist()
    assert set(actual.b) == {pd.Timestamp("2020-01-02")}
    with pytest.raises(boxwood.InputError, match=r"line 55 .* '31/01/2020' for the attribute 'b'"):
        read_frame(tmp_path / "t.arff", text + "?,31/01/2020\n")


def test_read_table_resolves_two_digit_years(tmp_path):
    def read_years(name, **options):
        text = f"{name},n\n1/31/67,1\n12/25/68,1\n5/20/90,1\n3/4/05,1\n3/4/2050,1\n"
        return read_frame(tmp_path / "t.csv", text, **options)[name].dt.year.tolist()

    past, future = [1967, 1968, 1990, 2005, 2050], [2067, 2068, 1990, 2005, 2050]
    for name in ("born", "DOB", "dateOfBirth", "Geburtsdatum"):
        assert read_years(name) == past
    assert read_years("expiry_date") == future
    assert read_years("hired", two_digit_year_start=1930) == past
    assert read_years("born", two_digit_year_start=1970) == future
    with pytest.raises(boxwood.InputError, match=r"'1/31/67' in row 1.*--two-digit-year-start"):
        read_years("hired")


def test_ambiguous_century_is_detected_in_any_chunk(tmp_path, capfd):
    (path := tmp_path / "t.csv").write_text("hired\n" + "1/31/15\n" * 3000 + "1/31/67\n")
    for chunk_size in (2000, 10**9):
        assert "row 3,001" in run_predict(capfd, "if hired < 1970-01-01 then a\notherwise b\n", path, chunk_size)


@pytest.mark.parametrize("separator", ",\t|; ")
@pytest.mark.parametrize("cells", [["12.500", "950"], ["2.655", "950"], ["0", "1.200"], ["12.500 €", "95 €"]])
def test_read_table_rejects_ambiguous_thousands_point(tmp_path, separator, cells):
    text = f"a{separator}b\n" + "".join(f'"{cell}"{separator}x\n' for cell in cells)
    with pytest.raises(boxwood.InputError, match=r"is ambiguous.*--decimal"):
        read_frame(tmp_path / "t.csv", text)
    expected = [int(cell.replace(".", "").rstrip(" €")) for cell in cells]
    assert read_frame(tmp_path / "t.csv", decimal="comma").a.tolist() == expected


@pytest.mark.parametrize("cells", [["12.500", "950.000"], ["2.655", "3"], ["12.500", "950", "0.125"]])
def test_unambiguous_points_are_decimal_separators(tmp_path, cells):
    assert read_frame(tmp_path / "t.csv", "\n".join(["a", *cells])).a.tolist() == list(map(float, cells))


@pytest.mark.parametrize(("common", "rare"), [("12.500", "950"), ("950", "12.500")])
def test_ambiguous_point_is_detected_in_late_chunk(tmp_path, capfd, common, rare):
    (path := tmp_path / "t.csv").write_text("\n".join(["a", *[common] * 5000, rare]))
    for chunk_size in (2000, 10**9):
        assert "is ambiguous" in run_predict(capfd, "if a > 1000 then a\notherwise b\n", path, chunk_size)


@pytest.mark.parametrize("decimal", ".,")
def test_other_columns_do_not_resolve_contradictory_separator(tmp_path, decimal):
    template = "a;b\n{};0.5\n950;1.25\n".replace(".", decimal)
    with pytest.raises(boxwood.InputError, match=r"is ambiguous.*--decimal"):
        read_frame(tmp_path / "t.csv", template.format(f"12{decimal}500"))
    assert read_frame(tmp_path / "t.csv", decimal=decimal).a.tolist() == [12.5, 950]
    assert read_frame(tmp_path / "t.csv", template.format(f"12{decimal}125")).a.tolist() == [12.125, 950]


def test_workbook_text_cells_infer_decimal_separator(tmp_path):
    def read_cells(*cells, **options):
        workbook = openpyxl.Workbook()
        for cell in ("a", *cells):
            workbook.active.append([cell, "b" if cell == "a" else 0.25])
        workbook.save(tmp_path / "t.xlsx")
        return read_frame(tmp_path / "t.xlsx", **options).iloc[:, 0].tolist()

    with pytest.raises(boxwood.InputError, match=r"'2.655' in row 2 \(line 3.*--decimal"):
        read_cells(1.5, "2.655", 950)
    assert read_cells(1.5, "2.655", 950, ignore="a") == [0.25] * 3
    assert read_cells(1.234, "2.655", decimal="comma") == [1.234, 2655]
    assert read_cells(1.234, "2.655", "7,5") == [1.234, 2655, 7.5]
    assert read_cells(1.234, "2.655", "7.5") == [1.234, 2.655, 7.5]
    assert read_cells(12.125, "1,250", 950) == [12.125, 1250, 950]
