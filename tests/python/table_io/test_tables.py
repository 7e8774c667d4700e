"""Round trips of tables and labels between Python and the core."""

import datetime
import decimal

import boxwood
import numpy as np
import pandas as pd
import polars as pl
import polars.testing
import pyarrow as pa
import pytest
from boxwood._data.tables import make_rebuilder, to_labels, to_outcome, to_table, to_target
from scipy import sparse

TIMESTAMPS = pd.to_datetime(["2021-03-28 01:30:00.25", None, "1950-01-01 00:00:00.0"])
PORTABLE_FRAME = pd.DataFrame(
    {
        "int": np.array([1, -2, 3], np.int16),
        "float": np.array([0.1, np.nan, 3], np.float32),
        "bool": [True, False, True],
        "text": ["b", None, "a"],
        "nullable int": pd.array([1, None, 3], "Int32"),
        "nullable bool": pd.array([True, None, False]),
        "moment": TIMESTAMPS,
        "zoned": TIMESTAMPS.tz_localize("Europe/Paris"),
        "span": pd.to_timedelta([1.5, None, 90], unit="s"),
        "level": pd.Categorical(["low", None, "high"], ["low", "mid", "high"], ordered=True),
        "day": [datetime.date(2020, 1, 31), None, datetime.date(1969, 12, 31)],
        "money": [decimal.Decimal("1.25"), None, decimal.Decimal("3.5")],
    }
)
PANDAS_ONLY_FRAME = PORTABLE_FRAME.assign(
    numbered=pd.Categorical([10, 2, 10]),
    bins=pd.cut([1, 5, 9], [0, 4, 10]),
    objects=pd.Series(["a", 1, np.nan], dtype=object),
    object_flags=[True, None, False],
    arrow_text=pd.array(["a", None, "b"], "string[pyarrow]"),
    arrow_int=pd.array([1, None, 2], "int64[pyarrow]"),
    arrow_moment=pd.array(TIMESTAMPS, "timestamp[us][pyarrow]"),
    sparse=pd.arrays.SparseArray([0, 1, 0]),
    empty=[None] * 3,
).rename(columns={"int": 7, "bool": ("a", "b")})


def round_trip(X):
    return make_rebuilder(X)(to_table(X))


def describe_columns(X):
    table = boxwood.Table(to_table(X))
    return {name: (table.feature(index).kind, repr(table[name].tolist())) for index, name in enumerate(table.columns)}


def test_round_trip_preserves_pandas_types():
    pd.testing.assert_frame_equal(round_trip(PANDAS_ONLY_FRAME), PANDAS_ONLY_FRAME)
    unnamed = pd.DataFrame(np.arange(6).reshape(3, 2))
    assert not to_table(unnamed).named
    pd.testing.assert_frame_equal(round_trip(unnamed), unnamed)


def test_round_trip_preserves_polars_and_arrow_types():
    frame = pl.from_pandas(PORTABLE_FRAME).with_columns(
        enum=pl.Series(["z", None, "a"], dtype=pl.Enum(["z", "m", "a"]))
    )
    polars.testing.assert_frame_equal(round_trip(frame), frame)
    table = pa.table(PORTABLE_FRAME).replace_schema_metadata()
    table = pa.concat_tables([table, table])
    assert round_trip(table).schema == table.schema
    assert round_trip(table).to_pylist() == table.to_pylist()
    assert round_trip(table)["level"].chunk(0).dictionary.to_pylist() == ["low", "mid", "high"]


def test_to_table_is_consistent_across_libraries():
    expected = describe_columns(PORTABLE_FRAME)
    assert to_table(PORTABLE_FRAME).column(7)[0] == TIMESTAMPS.tz_localize("Europe/Paris")[0].timestamp()
    assert describe_columns(pl.from_pandas(PORTABLE_FRAME)) == expected
    assert describe_columns(pa.table(PORTABLE_FRAME)) == expected
    assert describe_columns(PORTABLE_FRAME.astype(object)) == expected
    assert describe_columns(PORTABLE_FRAME.astype(object).to_dict("records")) == expected


@pytest.mark.parametrize("dtype", ["f8", "f4", "f2", ">f8", "i8", "u1", "?", "U4", "O"])
@pytest.mark.parametrize("apply_layout", [np.ascontiguousarray, np.asfortranarray, lambda X: X[::-2, ::3]])
def test_to_table_accepts_any_array_dtype_and_order(dtype, apply_layout):
    values = np.random.default_rng(0).integers(0, 2 if dtype == "?" else 200, (700, 7))
    X = apply_layout(values.astype(dtype))
    table = boxwood.Table(to_table(X))
    assert np.array_equal(np.asarray(table).astype(float), apply_layout(values))
    assert round_trip(X).dtype.kind == X.dtype.kind
    assert np.array_equal(round_trip(X), X)


def test_to_table_accepts_lists_records_and_sparse_matrices():
    rows = [[1, "a", 0.5, True], [2, None, 1.5, False]]
    assert repr(round_trip(rows)) == repr(rows)
    records = np.array([(1, "ab"), (2, "c")], [("n", "i4"), ("s", "U2")])
    assert to_table(records).names == ["n", "s"]
    assert np.array_equal(round_trip(records), records)
    assert np.isnan(to_table(np.ma.masked_equal([[1], [9]], 9)).column(0)).tolist() == [False, True]
    matrix = sparse.csr_matrix(np.eye(3))
    assert type(round_trip(matrix)) is sparse.csr_matrix
    assert np.array_equal(round_trip(matrix).toarray(), np.eye(3))


def test_rebuild_adds_unseen_levels():
    X = PORTABLE_FRAME[["text", "level"]]
    new_rows = pd.DataFrame({"level": ["new", "low"], "text": ["a", "new"]})
    rebuilt = make_rebuilder(X)(to_table(new_rows))
    assert rebuilt.to_dict("list") == {"text": ["a", "new"], "level": ["new", "low"]}
    assert rebuilt.level.cat.categories.tolist() == ["low", "mid", "high", "new"]


def test_to_table_converts_only_requested_columns():
    X = PORTABLE_FRAME.assign(lists=[[1]] * 3)
    assert to_table(X, ["text", "int"]).names == ["int", "text"]
    assert to_table(PORTABLE_FRAME, ["txet"]).names == list(PORTABLE_FRAME)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (np.zeros(3), "reshape"),
        ([[1, 2], [3]], "row 2"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), "several columns named 'a'"),
        (pd.DataFrame({"a": [[1], [2]]}), "'a' contains nested values"),
        (pl.DataFrame({"a": [[1], [2]]}), "'a' is of type"),
        (pl.LazyFrame({"a": [1]}), "collect"),
        (sparse.csr_matrix((10**6, 10**6)), "sparse"),
        ("data.csv", "read_table"),
    ],
)
def test_to_table_rejects_non_tabular_input(X, message):
    with pytest.raises(boxwood.InputError, match=message):
        to_table(X)


@pytest.mark.parametrize(
    "labels", [["b", "a", "b"], [True, False, True], [10, 2, 10], [1.0, 0.0, 1.0], [2**62 + 1, 2**62, 2**62]]
)
@pytest.mark.parametrize("make_container", [list, np.array, pd.Series, pd.Categorical, pl.Series, pa.array])
def test_labels_round_trip_with_original_type(labels, make_container):
    target = to_target(make_container(labels))
    assert repr(to_labels(target.labels, target.outcome).tolist()) == repr(labels)
    assert target.outcome.classes == to_outcome(np.unique(labels)).classes


def test_to_target_keeps_name_and_rejects_missing_values():
    assert to_target(pd.DataFrame({"price": [0.5, 1.5]})).outcome.name == "price"
    assert to_target(pl.Series("price", [0.5, 1.5])).outcome.name == "price"
    for y in (["a", float("nan")], pd.array([1, None]), pl.Series(["a", None])):
        with pytest.raises(boxwood.InputError, match="missing in row 2"):
            to_target(y)


def test_to_table_requires_utf8_bytes():
    assert to_table([["é".encode()]]).feature(0).levels == ["é"]
    with pytest.raises(boxwood.InputError, match="is not UTF-8"):
        to_table([["é".encode("cp1252")]])
