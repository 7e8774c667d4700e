"""Variants of a file give the same table as the clean file, or an error that names the cause."""

import datetime
import gzip
import pickle

import boxwood
import numpy as np
import openpyxl
import pandas as pd
import pytest
from cli_runner import run_boxwood

CLEAN = """\
joined,income,score,member,zip,city
2021-03-04,52000.5,0.25,true,00701,Zürich
2020-11-23,1234,1.5,false,10001,"Paris, TX"
2019-01-15,,-2.125,true,02134,Zürich
2022-07-01,1250000,3,false,10001,
"""
EXPECTED = {
    "joined": ["2021-03-04", "2020-11-23", "2019-01-15", "2022-07-01"],
    "income": [52000.5, 1234, None, 1250000],
    "score": [0.25, 1.5, -2.125, 3],
    "member": [True, False, True, False],
    "zip": ["00701", "10001", "02134", "10001"],
    "city": ["Zürich", "Paris, TX", "Zürich", None],
}
HEADER, BODY = CLEAN.split("\n", 1)


def to_column_dict(table):
    def normalize_value(value):
        if isinstance(value, datetime.datetime):
            return value.isoformat().removesuffix("T00:00:00")
        return None if value != value else value

    return {name: [normalize_value(value) for value in table[name].tolist()] for name in table.columns}


@pytest.fixture
def read_columns(tmp_path):
    def read_columns(text, name="table.csv", **options):
        (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return to_column_dict(boxwood.read_table(tmp_path / name, **options))

    return read_columns


def replace_all(text, *pairs):
    for old, new in pairs:
        assert old in text
        text = text.replace(old, new)
    return text


def replace_separator(separator):
    return CLEAN.replace(",", separator).replace(f"Paris{separator}", "Paris,")


def replace_dates(*dates):
    return replace_all(CLEAN, *zip(EXPECTED["joined"], dates, strict=True))


EQUIVALENT_FILES = {
    "clean": CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "bom and no last line end": "\ufeff" + CLEAN.rstrip(),
    "empty lines": "\n" + CLEAN.replace("\n", "\n  \n"),
    "bare separators": CLEAN.replace('TX"\n', 'TX"\n,,,,,\n') + ",,,,,\n,,,,,\n",
    "semicolons": replace_separator(";"),
    "tabs": replace_separator("\t"),
    "bars": replace_separator("|"),
    "padded": replace_separator(" , "),
    "spaces": replace_all(replace_separator("   "), ("15      ", "15 NA "), ("10001   \n", "10001 NA\n")),
    "sep line": "sep=;\n" + replace_separator(";"),
    "decimal commas": replace_separator(";").replace(".", ","),
    "thousands points": replace_all(replace_separator(";").replace(".", ","), ("52000", "52.000"), ("1234", "1.234")),
    "thousands commas": replace_all(CLEAN, ("52000.5", '"$52,000.50"'), ("1234", '"$1,234"'), ("-2.125", "(2.125)")),
    "exponents": replace_all(CLEAN, ("1250000", "1.25E+06"), ("0.25", "+25e-2"), ("-2.", "\u22122.")),
    "title": "Customers of the north, 2024\n\n" + CLEAN,
    "padded titles": "Customers,,,,,\nExported,2024-01-05,,,,\n,,,,,\n" + CLEAN,
    "comments": "# one\n# two, three\n" + CLEAN,
    "group names": "Account,,,Person,,\n" + CLEAN,
    "units": f"{HEADER}\n,(EUR),-,,,\n{BODY}",
    "totals and notes": CLEAN + "Total,1303234.5,2.625,,,\n\nSource: the ledger\n",
    "repeated header": CLEAN.replace("2019", HEADER + "\n2019"),
    "files joined": CLEAN.replace("2019", f"\ufeff{HEADER}\n2019"),
    "codes as formulas": replace_all(CLEAN, ("00701", '="00701"'), ("02134", '"=""02134"""')),
    "empty columns around": "".join(f",{line},\n" for line in CLEAN.splitlines()),
    "separator after rows only": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "pandas index": "".join(f"{index - 1 if index else ''},{line}\n" for index, line in enumerate(CLEAN.splitlines())),
    "R row names": HEADER + "\n" + "".join(f'"{index}",{line}\n' for index, line in enumerate(BODY.splitlines())),
    "missing markers": replace_all(CLEAN, (",,", ",n/a,"), (",\n", ",?\n")),
    "uppercase booleans": replace_all(CLEAN, ("true", "TRUE"), ("false", "False")),
    "day first": replace_dates("04/03/2021", "23/11/2020", "15/01/2019", "01/07/2022"),
    "month first": replace_dates("3/4/21", "11/23/20", "1/15/19", "7/1/22"),
    "weekdays": replace_dates('"Thursday, March 4, 2021"', "Mon 23 Nov 2020", "Tue 2019-01-15", "Fri 1-Jul-22"),
    "month names": replace_dates("4 Mar 2021", "23-Nov-20", '"January 15, 2019"', "2022/7/1 12:00 AM"),
}


@pytest.mark.parametrize("name", EQUIVALENT_FILES)
def test_read_table_normalizes_file_variants(read_columns, name):
    assert read_columns(EQUIVALENT_FILES[name]) == EXPECTED


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_read_table_requires_encoding_for_non_utf8(read_columns, encoding):
    with pytest.raises(boxwood.InputError, match=r"is not UTF-8 text.*--encoding"):
        read_columns(CLEAN.encode(encoding))
    assert read_columns(CLEAN.encode(encoding), encoding=encoding) == EXPECTED


def test_explicit_encoding_preserves_last_character(read_columns):
    assert read_columns("a,b\n1,שלום".encode("cp1255"), encoding="cp1255") == {"a": [1], "b": ["שלום"]}


@pytest.mark.parametrize(
    "invalid_bytes", [b"\xe9", b"\xc0\x80", b"\xed\xa0\x80", b"\xf4\x90\x80\x80", b"\x80" * 5, b"\0"]
)
def test_invalid_utf8_error_reports_line(read_columns, invalid_bytes):
    lines = ("a,b\n" + "1,é€😀\n" * 30_000 + "2,").encode()
    assert set(read_columns(lines + b"x")["b"]) == {"é€😀", "x"}
    with pytest.raises(boxwood.InputError, match=r"line 30,002 .* is not UTF-8"):
        read_columns(lines + invalid_bytes)


@pytest.mark.parametrize(
    "invalid_bytes", [b"\xc3", b"\xa9", b"\xc3a\xa9", b"\xe2\x82abc\xac", b"\xc3" + b"a" * 64 + b"\xa9", b"\0"]
)
def test_invalid_utf8_is_detected_at_any_offset(read_columns, invalid_bytes):
    for padding in range(64):
        before, after = b"a,b\n1," + b"x" * padding, b"\n2," + b"y" * 200
        assert read_columns(before + "é€".encode() + after)["b"][0] == "x" * padding + "é€"
        with pytest.raises(boxwood.InputError, match=r"line 2 .* is not UTF-8"):
            read_columns(before + invalid_bytes + after)


def test_read_table_warns_about_likely_typos(read_columns, caplog):
    assert read_columns("a,b\n12,yes\n05,no\n7,Yes.\n") == {"a": ["12", "05", "7"], "b": ["yes", "no", "Yes."]}
    assert "'a' has codes such as '05' in row 2" in caplog.text
    assert "'b' has both 'yes' and 'Yes.'" in caplog.text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("a,b\n", "no rows"),
        ("a,b,c\n1,2,3\n4,5\n6,7,8\n", "line 3 .* has 2 fields, but the header has 3"),
        ("a,b\n1,2\n3,4,5\n6,7\n", "line 3 .* has 3 fields"),
        ("a,b\n1,2,3\n4,5,6\n", "line 2 .* has 3 fields"),
        ("a,b,c\n1,2\n3,4\n", "line 2 .* has 2 fields"),
        ("1,2\n3,4,5\n6,7,8\n", "line 1 .* has 2 fields"),
        ("a,b\nx,1\ny,2\nz", "line 4 .* has 1 field"),
        ('a,b\n1,x\n2,"y\n3,z\n', "line 3 .* opens a quote"),
        ("a,b\n1,x\n\n2,x\noops,y\n4,y\n", r"'a' has 'oops' in row 3 \(line 5"),
        ("a,b\n2020-01-01,x\n2020-02-30,x\n2020-03-01,y\n", "'2020-02-30' in row 2.*a date is expected"),
        ("a;b\n1,5;x\n2.5;x\n3,5;y\n", "'2.5' in row 2"),
        ("a,b\n01/02/2024,x\n03/04/2024,x\n", "is ambiguous.*--date-order"),
        ("a;b\n1.234;x\n5.678;x\n", "is ambiguous.*--decimal"),
        ('a,b\n"1,234",x\n"5,678",x\n', "is ambiguous.*--decimal"),
        ("a,b\nkg,cm\n1,2\n3,4\n", "line 2 .* row of units"),
        ("weight,2020\n1.5,2\n2.5,3\n", "--header"),
        (gzip.compress(CLEAN.encode()), "not UTF-8"),
    ],
)
def test_read_table_reports_cause_of_invalid_file(read_columns, text, message):
    with pytest.raises(boxwood.InputError, match=message):
        read_columns(text)


@pytest.mark.parametrize(
    ("text", "options", "column"),
    [
        ("a,b\n01/02/2024,1\n", {"date_order": "month-first"}, ["2024-01-02"]),
        ("a,b\n01/02/2024,31/12/2024\n", {}, ["2024-02-01"]),
        ("a,b\n01.02.2024,1\n", {}, ["2024-02-01"]),
        ("a,b\n2024-01-02T03:04:05.5+02:00,1\n", {}, ["2024-01-02T01:04:05.500000"]),
        ("a;b\n1.234;1\n", {"decimal": "comma"}, [1234]),
        ("a;b\n1.234;0,5\n", {}, [1234]),
        ("a;b\n1.234;0.5\n", {}, [1.234]),
        ('a,b\n"1,250",1\n950,1\n', {}, [1250, 950]),
        ("a,b\n12.5%,1\n3%,1\n", {}, [0.125, 0.03]),
        ("a,b\n007,1\n12,1\n", {"numeric": "a"}, [7, 12]),
        ("a,b\n1.0,1\n12,1\n", {"categorical": "first"}, ["1.0", "12"]),
        ("a,b\n-999,1\n12,1\n", {"missing": "-999"}, [None, 12]),
        ("a,b\nNA,1\nEU,1\n", {}, ["NA", "EU"]),
        ("a,b\nNA,1\nred,1\n", {}, [None, "red"]),
        ("a,b\nNA,1\nred,1\n,1\n", {}, ["NA", "red", None]),
        ("a,b\nNA,1\nred,1\n", {"missing": "?"}, ["NA", "red"]),
        ("a,b\nNone,1\nMild,1\nnone,1\n", {}, ["None", "Mild", "none"]),
        ("a,b\nNone,None\nMild,1\nMild,2\n", {}, [None, "Mild", "Mild"]),
        ('a,b\n5\'10",1\n"say ""hi""\n!",1\n"Big" Joe,1\n', {}, ["5'10\"", 'say "hi"\n!', '"Big" Joe']),
        ("a,b\n" + "0,1\n1,1\n3+,1\n" * 5, {}, ["0", "1", "3+"] * 5),
        ("a\nNew York\nRome\nOslo\n", {}, ["New York", "Rome", "Oslo"]),
        ('a\n1.5\n""\n2\n', {}, [1.5, None, 2]),
        ("x,y,z\na,2020\n1,2\n", {"skip": 1, "header": True}, [1]),
    ],
)
def test_read_table_parses_cells_by_content_and_options(read_columns, text, options, column):
    assert read_columns(text, **options)["a"] == column


def test_read_table_detects_header(read_columns):
    assert read_columns(" 1  2.5\n 3  4\n") == {"x0": [1, 3], "x1": [2.5, 4]}
    assert read_columns("1,5;2\n3,5;4\n") == {"x0": [1.5, 3.5], "x1": [2, 4]}
    assert read_columns("red,,y\nred,big,n\nblue,big,y\n")["x1"] == [None, "big", "big"]
    assert read_columns("colour,size\nred,big\nred,big\n") == {"colour": ["red", "red"], "size": ["big", "big"]}
    assert read_columns("0,1\n0.5,2\n1.5,3\n") == {"0": [0.5, 1.5], "1": [2, 3]}
    assert list(read_columns("a,a,b\n1,2,3\n")) == ["a", "a.1", "b"]


def test_read_table_drops_only_identifiers(read_columns, caplog):
    rows = np.arange(1, 41)
    frame = pd.DataFrame(
        {"PassengerId": rows, "name": [f"person {index}" for index in rows], "age": rows, "paid": rows * 3}
    )
    frame["shop_id"] = rows % 4
    assert list(read_columns(frame.to_csv(index=False))) == ["age", "paid", "shop_id"]
    assert "'PassengerId' looks like an identifier" in caplog.text
    columns = read_columns(frame.to_csv(index=False), numeric="PassengerId", categorical="name", ignore=["AGE", "last"])
    assert list(columns) == ["PassengerId", "name", "paid"]
    sorted_prices = frame[["age", "paid"]] * 123_457
    assert list(read_columns(sorted_prices.to_csv(index=False, header=False))) == ["x0", "x1"]


def test_read_table_distinguishes_sequence_ids_from_measurements(read_columns):
    rows = np.arange(40)
    frame = pd.DataFrame({"Sale no.": 1000 + 2 * rows, "Reynolds number": 997 * rows, "floor number": rows % 5})
    assert list(read_columns(frame.to_csv(index=False))) == ["Reynolds number", "floor number"]


@pytest.mark.parametrize(("distinct_count", "is_dropped"), [(20_000, True), (19_650, True), (19_500, False)])
def test_read_table_drops_identifiers_in_long_files(read_columns, distinct_count, is_dropped):
    keys = [
        f"key {index}" if index < distinct_count else f'"key {index - distinct_count + 1} "' for index in range(20_000)
    ]
    text = "key,size\n" + "".join(f"{key},1\n" for key in keys)
    assert ("key" not in read_columns(text)) == is_dropped
    assert len(set(read_columns(text, categorical="key")["key"])) == distinct_count


@pytest.mark.parametrize("threads", [1, 3])
def test_multi_block_file_round_trips(tmp_path, threads):
    random = np.random.default_rng(0)
    row_count = 40_000
    frame = pd.DataFrame(
        {
            "wide": random.normal(size=row_count) * 10.0 ** random.integers(-30, 30, row_count),
            "short": np.where(random.random(row_count) < 0.1, np.nan, random.normal(0, 100, row_count).round(3)),
            "text": random.choice(['a\n"b",\n\n1,2,3,4\nc', "x\ny\nz\n" * 9 + "!", "plain", "é,ü"], row_count),
            "late_code": [*map(str, random.integers(1, 9, row_count - 1)), "007"],
        }
    )
    frame.to_csv(tmp_path / "large.csv", index=False)
    actual = boxwood.read_table(tmp_path / "large.csv", threads=threads).to_pandas()
    pd.testing.assert_frame_equal(actual, frame, check_exact=True)


ARFF = """\
% A comment
@RELATION 'the weather'
@attribute 'out look' {sunny, 'rain, heavy', NA}
@ATTRIBUTE heat REAL % degrees
@attribute grade {1,2}
@attribute day date "dd/MM/yyyy"
@data
'rain, heavy', 0.5, 2, 01/02/2024
% between rows
NA,?,1,?
?,?,?,?
{1 3, 3 "05/06/2024"}
"""


def test_read_table_reads_arff(read_columns):
    assert read_columns(ARFF, "weather.arff") == {
        "out look": ["rain, heavy", "NA", None, "sunny"],
        "heat": [0.5, None, None, 3],
        "grade": ["2", "1", None, "1"],
        "day": ["2024-02-01", None, None, "2024-06-05"],
    }
    with pytest.raises(boxwood.InputError, match=r"'hot' in row 2 \(line 10"):
        read_columns(ARFF.replace("NA,?", "NA,hot"))
    with pytest.raises(boxwood.InputError, match=r"line 10 .* 3 values for 4 attributes"):
        read_columns(ARFF.replace("NA,?", "NA"))


def test_read_table_reads_workbook_like_csv(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Notes on the data"])
    sheet = workbook.create_sheet("Data")
    for row in (["Customers"], [], [None, *EXPECTED, "tiny"]):
        sheet.append(row)
    tiny = [1e-12, 0.123456789012345, -1e-30, 0]
    for joined, *rest in zip(*EXPECTED.values(), tiny, strict=True):
        sheet.append([None, datetime.date.fromisoformat(joined), *rest])
    workbook.save(path := tmp_path / "book.xlsx")
    assert to_column_dict(boxwood.read_table(path)) == EXPECTED | {"tiny": tiny}
    with pytest.raises(boxwood.InputError, match="no sheet 'Other'; there are 'Sheet', 'Data'"):
        boxwood.read_table(path, sheet="Other")
    sheet["C5"] = "#DIV/0!"
    workbook.save(path)
    with pytest.raises(boxwood.InputError, match=r"'income' has '#ERROR!' in row 2 \(line 5"):
        boxwood.read_table(path, sheet=2)


def write_workbook(path, *rows):
    workbook = openpyxl.Workbook()
    for row in rows:
        workbook.active.append(row)
    workbook.save(path)
    return path


def test_read_table_converts_unformatted_date_serial(tmp_path):
    days = [[datetime.date(2024, 1, day), day] for day in (1, 2, 3)]
    path = write_workbook(tmp_path / "book.xlsx", ["sold", "size"], *days, [45_322, 4])
    assert to_column_dict(boxwood.read_table(path))["sold"] == ["2024-01-01", "2024-01-02", "2024-01-03", "2024-01-31"]
    with pytest.raises(boxwood.InputError, match="'12345'"):
        boxwood.read_table(write_workbook(path, ["sold", "size"], *days * 9, [12_345, 4]))


def test_read_table_preserves_parquet_types(tmp_path, read_columns):
    frame = pd.DataFrame(EXPECTED, index=[7, 3, 9, 4]).assign(lists=[[1]] * 4, id=[1, 2, 3, 4])
    frame.assign(joined=pd.to_datetime(frame.joined)).to_parquet(path := tmp_path / "table.parquet")
    assert to_column_dict(boxwood.read_table(path)) == EXPECTED
    assert to_column_dict(boxwood.read_table(path, categorical="score"))["score"] == ["0.25", "1.5", "-2.125", "3"]
    for name in ("broken.parquet", "broken.xlsx"):
        with pytest.raises(boxwood.InputError, match="cannot read"):
            read_columns("not that", name)


@pytest.fixture(scope="module")
def frame():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"size": random.integers(0, 9, 200), "code": random.choice(["007", "12", "NA"], 200)})
    return frame.assign(label=np.where((frame["size"] > 3) & (frame.code != "12"), "yes", "no"))


def run_predict(*arguments, stdin=None):
    """Return the first column of the output of `boxwood predict`, without the header."""
    output = run_boxwood("predict", *arguments, stdin=stdin).stdout
    return [line.split(",")[0] for line in output.splitlines()[1:]]


def test_predict_parses_columns_with_rule_schema(frame, tmp_path):
    rules = tmp_path / "rules.json"
    run_boxwood("extract", "-", "--target", "LABEL", "--missing", "?", "-o", rules, stdin=frame.to_csv(index=False))
    assert run_predict(rules, "-", stdin="junk,Code ,size\n1,12,8\n2,12,1\noops,12,7\n") == ["no"] * 3
    assert run_predict(rules, "-", stdin="code;size\nNA;8\n007;8,5\n") == ["yes", "yes"]
    assert len(run_predict(rules, "-", stdin="code,size\n12,8\n,\n007,8\n")) == 3
    assert run_predict(rules, "-", "--ignore", "last", stdin="8,007,no\n") == ["yes"]
    assert "--ignore last" in run_boxwood("predict", rules, "-", stdin="8,007,no\n", status=2).stderr
    assert "did you mean 'sise'" in run_boxwood("predict", rules, "-", stdin="code,sise\n12,8\n", status=2).stderr
    frame.to_parquet(tmp_path / "rows.parquet")
    assert run_predict(rules, tmp_path / "rows.parquet") == frame.label.tolist()


def test_extract_and_predict_accept_headerless_file(frame, tmp_path):
    keyed = frame[["label", "size", "code"]].assign(key=[f"row_{index}" for index in frame.index])
    keyed.to_csv(path := tmp_path / "rows.data", sep=" ", header=False, index=False)
    run_boxwood("extract", path, "--target", "first", "-o", rules := tmp_path / "rules.json")
    assert run_predict(rules, path) == frame.label.tolist()
    assert run_predict(rules, "-", stdin="8 007\n") == ["yes"]
    assert "by position" in run_boxwood("predict", rules, "-", stdin="8 007 row_1\n", status=2).stderr


def test_api_accepts_read_table_result(frame, tmp_path):
    frame.to_csv(tmp_path / "rows.csv", index=False)
    table = pickle.loads(pickle.dumps(boxwood.read_table(tmp_path / "rows.csv", missing="?")))
    X, y = table.drop("label"), table["label"]
    assert (X.shape, len(table[y == "yes"]), len(table[5:8])) == ((200, 2), sum(frame.label == "yes"), 3)
    forest = boxwood.ForestClassifier().fit(X, y)
    assert boxwood.extract(forest, X, y).predict(X).tolist() == frame.label.tolist()
    rules = boxwood.extract(lambda rows: rows["size"] > 3, X)
    assert rules.predict(X).tolist() == (frame["size"] > 3).tolist()


def test_read_table_rejects_multibyte_separator(tmp_path):
    (path := tmp_path / "rows.csv").write_text("sep=\xa0\na b\n1 2\n")
    with pytest.raises(boxwood.Error, match=r"separator is '.*expected 'tab'"):
        boxwood.read_table(path)
