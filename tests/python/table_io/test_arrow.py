"""Conversion of Arrow columns to core tables, compared with pyarrow's own values."""

import datetime
import decimal
import subprocess
import sys
import uuid

import boxwood
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from boxwood._data.tables import make_rebuilder, to_table
from cli_runner import run_boxwood

EPOCH = datetime.datetime(1970, 1, 1)
STRING_TYPES = [pa.string(), pa.large_string(), pa.string_view()]
DICTIONARY_TYPES = [pa.dictionary(pa.int16(), pa.string()), pa.dictionary(pa.uint32(), pa.large_string())]
NUMERIC_TYPES = [pa.type_for_alias(name) for name in ("i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8")]
TEMPORAL_TYPES = [
    pa.date32(),
    pa.date64(),
    pa.timestamp("us", "Asia/Tokyo"),
    *(data_type(unit) for data_type in (pa.timestamp, pa.duration) for unit in ("s", "ms", "us", "ns")),
]


def make_random_values(data_type, random, count=700):
    if data_type in STRING_TYPES + DICTIONARY_TYPES:
        # Lengths around those at which strings are stored or compared differently; only the suffixes differ.
        strings = ["x" * size + end for size in (0, 1, 7, 11, 12, 13, 14, 15, 16, 40) for end in ("", "\0", "a", "é")]
        return [strings[index] for index in random.integers(0, len(strings), count)]
    numbers = random.integers(0 if pa.types.is_unsigned_integer(data_type) else -120, 120, count).tolist()
    if pa.types.is_date(data_type):
        return [EPOCH.date() + datetime.timedelta(100 * number) for number in numbers]
    if data_type in TEMPORAL_TYPES:
        return [number * (7_654_000 if data_type.unit == "ns" else 7_654) for number in numbers]
    return [number > 0 for number in numbers] if data_type == pa.bool_() else numbers


def to_stored_value(value):
    if isinstance(value, datetime.datetime):
        return value.replace(tzinfo=value.tzinfo or datetime.UTC).timestamp()
    if isinstance(value, datetime.date):
        return (value - EPOCH.date()).total_seconds()
    if isinstance(value, datetime.timedelta):
        return value.total_seconds()
    return value if value is None or isinstance(value, str) else float(value)


def get_stored_values(table):
    levels = table.feature(0).levels if table.feature(0).kind.name == "category" else None
    return [None if np.isnan(value) else levels[int(value)] if levels else value for value in table.column(0).tolist()]


@pytest.mark.parametrize("null_fraction", [0, 0.3])
@pytest.mark.parametrize(
    "data_type", [*STRING_TYPES, *DICTIONARY_TYPES, *NUMERIC_TYPES, *TEMPORAL_TYPES, pa.bool_()], ids=str
)
def test_to_table_reads_slices_and_chunks(data_type, null_fraction):
    random = np.random.default_rng(3)
    first, second = (
        pa.array(
            [None if random.random() < null_fraction else value for value in make_random_values(data_type, random)],
            data_type,
        )
        for _ in range(2)
    )
    for chunks in ([first], [first[13:]], [first[3:9], first[500:], first[:0], second[129:400], first[1:2]], []):
        column = pa.chunked_array(chunks, data_type)
        table = to_table(pa.table({"a": column}))
        expected = [to_stored_value(value) for value in column.to_pylist()]
        if data_type in STRING_TYPES + DICTIONARY_TYPES:
            assert get_stored_values(table) == expected
            assert table.feature(0).levels == sorted(set(expected) - {None})
        else:
            assert get_stored_values(table) == pytest.approx(expected, abs=1e-9)


def test_to_table_reads_polars_and_pandas_strings():
    strings = [*make_random_values(pa.string(), np.random.default_rng(4)), None]
    series = pl.Series("a", strings)
    frames = [series.cast(data_type).to_frame() for data_type in (pl.String, pl.Categorical)]
    for frame in (*frames, pd.DataFrame({"a": pd.array(strings, "string[pyarrow]")})):
        assert get_stored_values(to_table(frame[5:])) == strings[5:]


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (pa.array([decimal.Decimal("1.25"), None]), [1.25, None]),
        (pa.array([b"b", None, b"a"]), ["b", None, "a"]),
        (pa.array([10, 2, None]).dictionary_encode(), ["10", "2", None]),
        (pa.array([datetime.time(9, 30)]), ["09:30:00"]),
        (pa.array([uuid.UUID(int=255).bytes, None], pa.uuid()), [str(uuid.UUID(int=255)), None]),
        (pa.array([b"ab", b"cd"], pa.binary(2)), ["ab", "cd"]),
        (pa.RunEndEncodedArray.from_arrays([2, 3], ["b", "a"]), ["b", "b", "a"]),
        (pa.nulls(2), [None, None]),
        (pa.array([None, None], pa.string()), [None, None]),
        (pa.DictionaryArray.from_arrays([1, 0, 2], [None, "a", "a"]), ["a", None, "a"]),
    ],
)
def test_uncommon_types_convert_from_memory_and_file(column, expected, tmp_path):
    table = pa.table({"a": column})
    with pa.ipc.new_file(tmp_path / "t.arrow", table.schema) as file:
        file.write(table)
    assert get_stored_values(to_table(table)) == get_stored_values(boxwood.read_table(tmp_path / "t.arrow")) == expected


@pytest.mark.parametrize("data_type", [pa.decimal32(7, 2), pa.decimal128(38, 2), pa.decimal256(50, 20)], ids=str)
def test_to_table_rounds_decimals_correctly(data_type):
    numbers = [decimal.Decimal(cents).scaleb(-2) for cents in range(-500, 3000)]
    assert get_stored_values(to_table(pa.table({"a": pa.array(numbers, data_type)}))) == list(map(float, numbers))


@pytest.mark.parametrize(
    ("series", "expected"),
    [
        (pl.Series([uuid.UUID(int=2), None], dtype=pl.Object), [str(uuid.UUID(int=2)), None]),
        (pl.Series([2**100, None, -3], dtype=pl.Int128), [2**100, None, -3]),
        (pl.Series([b"b", None]), ["b", None]),
        (pl.Series([datetime.time(9, 30), None]), ["09:30:00", None]),
    ],
)
def test_uncommon_polars_types_round_trip(series, expected):
    frame = pl.DataFrame({"a": series})
    assert get_stored_values(to_table(frame)) == expected
    rebuilt = make_rebuilder(frame)(to_table(frame))
    assert (rebuilt["a"].dtype, rebuilt["a"].to_list()) == (series.dtype, series.to_list())


def make_dictionary_array(levels):
    return pa.DictionaryArray.from_arrays(pa.array([2, None, 0, 2], pa.int8()), levels)


@pytest.mark.parametrize("in_pandas", [False, True])
@pytest.mark.parametrize(
    "column",
    [
        pa.array(["b", None, "a"], pa.string_view()),
        pa.array([uuid.UUID(int=255).bytes, None], pa.uuid()),
        pa.array([b"b", None, b"a"]),
        *(make_dictionary_array(pa.array(["low", "mid", "high"], data_type)) for data_type in STRING_TYPES),
        *(
            make_dictionary_array(pa.array([30, 4, 100], data_type))
            for data_type in (pa.int64(), pa.float64(), pa.date32())
        ),
    ],
    ids=lambda column: str(column.type),
)
def test_rebuild_preserves_arrow_types_and_codes(column, in_pandas):
    X = pd.DataFrame({"a": pd.arrays.ArrowExtensionArray(column)}) if in_pandas else pa.table({"a": column})
    rebuilt = make_rebuilder(X)(to_table(X))["a"]
    assert (rebuilt.array.__arrow_array__() if in_pandas else rebuilt).chunk(0).equals(column)


def test_read_table_reads_extreme_int96_timestamps(tmp_path):
    timestamps = [datetime.datetime(9999, 12, 31), datetime.datetime(1, 1, 1), EPOCH]
    legacy_options = {"use_deprecated_int96_timestamps": True, "store_schema": False}
    pq.write_table(pa.table({"a": timestamps}), tmp_path / "t.parquet", **legacy_options)
    assert get_stored_values(boxwood.read_table(tmp_path / "t.parquet")) == list(map(to_stored_value, timestamps))


@pytest.mark.parametrize("suffix", ["parquet", "feather"])
def test_read_table_reads_pandas_periods(tmp_path, suffix):
    frame = pd.DataFrame({"month": pd.PeriodIndex(["2020-01", None, "1960-12"], freq="M")})
    getattr(frame, f"to_{suffix}")(path := tmp_path / f"t.{suffix}")
    assert (
        get_stored_values(boxwood.read_table(path))
        == get_stored_values(to_table(frame))
        == ["2020-01", None, "1960-12"]
    )
    (rules := tmp_path / "rules.txt").write_text('if month = "2020-01" then yes\notherwise no\n')
    assert run_boxwood("predict", rules, path).stdout.split()[1:] == ["yes,1", "no,otherwise", "no,otherwise"]


def test_predict_skips_interval_column(tmp_path):
    pd.DataFrame({"x": [1, 9], "bins": pd.cut([1, 9], 2)}).to_feather(path := tmp_path / "t.feather")
    (rules := tmp_path / "rules.txt").write_text("if x > 5 then yes\notherwise no\n")
    completed = run_boxwood("predict", rules, path)
    assert completed.stdout.split()[1:] == ["no,otherwise", "yes,1"]
    assert "column 'bins'" in completed.stderr


@pytest.mark.parametrize("data_type", [pa.string(), pa.binary()], ids=str)
def test_read_table_rejects_invalid_utf8(tmp_path, data_type):
    pq.write_table(pa.table({"town": pa.array([b"K\xf6ln"]).view(data_type)}), tmp_path / "t.parquet")
    with pytest.raises(boxwood.InputError, match=r"'town' contains .*xf6.* not UTF-8"):
        boxwood.read_table(tmp_path / "t.parquet")


def test_read_table_rejects_corrupt_offset(tmp_path):
    table = pa.table({"a": ["x" * 77, "y" * 22, "z"]})
    with pa.ipc.new_file(path := tmp_path / "t.arrow", table.schema) as file:
        file.write(table)
    path.write_bytes(path.read_bytes().replace(np.int32([77, 99]).tobytes(), np.int32([2**30, 99]).tobytes()))
    with pytest.raises(boxwood.InputError, match=r"cannot read .* as Arrow"):
        boxwood.read_table(path)


def test_read_table_reads_parquet_without_dataframe_library(tmp_path):
    pq.write_table(pa.table({"a": ["x", None], "b": [1, None], "c": [EPOCH, None]}), tmp_path / "t.parquet")
    code = (
        "import sys, boxwood; print(boxwood.read_table('t.parquet').shape, {'pandas', 'narwhals'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True) == "(2, 3) set()\n"
