"""Checks that a black box gives the same predictions for rebuilt rows as for the original rows."""

import sys
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from boxwood import _core
from boxwood._core import FeatureKind, InputError
from boxwood._data.columns import Array
from boxwood._data.frames import is_instance_of, is_sparse

_SAMPLE_ROW_COUNT = 128
_MAX_EDGE_CASE_COUNT = 1024
_MAX_SCANNED_ROW_COUNT = 200_000
_MAX_LEVELS_PER_COLUMN = 32


def take_rows(X: Any, rows: Array) -> Any:
    """Return these rows of a user's table, as a table of the same type."""
    if hasattr(X, "iloc"):
        return X.iloc[rows]
    if isinstance(X, list | tuple):
        return [X[row] for row in rows]
    if is_sparse(X):
        return X.tocsr()[rows]
    if not hasattr(X, "column_names"):
        return X[rows]
    arrow = sys.modules["pyarrow"]
    if not any(map(arrow.types.is_run_end_encoded, X.schema.types)):
        return X.take(rows)
    # pyarrow cannot take rows of a run-end encoded column.
    slices = [X.slice(row, 1) for row in rows.tolist()]
    return arrow.concat_batches(slices) if isinstance(X, arrow.RecordBatch) else arrow.concat_tables(slices)


def get_evenly_spaced_rows(count: int, max_count: int) -> Array:
    """Return at most `max_count` evenly spaced indices below `count`."""
    return np.arange(count) if count <= max_count else np.arange(max_count) * count // max_count


def _find_edge_values(feature: _core.Feature, values: Array) -> list[int]:
    """Return the rows of the first missing value, and of the extremes or the rarest levels."""
    absent = np.isnan(values)
    rows = [int(absent.argmax())]
    if absent.all():
        return rows
    if feature.kind != FeatureKind.category:
        return [*rows, int(np.nanargmin(values)), int(np.nanargmax(values))]
    counts = np.bincount(values[~absent].astype(np.intp))
    used = np.flatnonzero(counts)
    rarest = used[np.argsort(counts[used], kind="stable")[:_MAX_LEVELS_PER_COLUMN]]
    return rows + [int((values == code).argmax()) for code in rarest]


def _find_distinct_types(X: Any) -> list[int]:
    """Return one row for each type of value in each object column, such as None and NaN, or 1 and "1"."""
    columns: list[Any] = []
    if is_instance_of(X, "pandas", "DataFrame"):
        columns = [series.to_numpy() for _, series in X.items() if series.dtype == object]
    elif isinstance(X, np.ndarray) and X.dtype == object:
        columns = list(X.T)
    elif isinstance(X, list | tuple):
        cells = (row.items() if isinstance(row, Mapping) else enumerate(row) for row in X[:_MAX_SCANNED_ROW_COUNT])
        return list({(key, type(value)): index for index, row in enumerate(cells) for key, value in row}.values())
    rows: list[int] = []
    for column in columns:
        scanned = column[:_MAX_SCANNED_ROW_COUNT]
        rows += dict(zip(map(type, scanned), range(len(scanned)), strict=True)).values()
    return rows


def choose_check_rows(X: Any, table: _core.Table) -> Array:
    """Return a bounded sample of rows that are evenly spaced in `X` or contain a column's edge cases."""
    rows_by_column = [_find_edge_values(feature, table.column(index)) for index, feature in enumerate(table.features)]
    # Every column gets its first few rows before any gets more.
    ranked = sorted((rank, row) for rows in rows_by_column for rank, row in enumerate(rows))
    edge_cases = list(dict.fromkeys([*_find_distinct_types(X), *(row for _, row in ranked)]))[:_MAX_EDGE_CASE_COUNT]
    return np.union1d(get_evenly_spaced_rows(table.row_count, _SAMPLE_ROW_COUNT), np.array(edge_cases, np.intp))


def _find_differences(first: Array, second: Array) -> Array:
    """Return the rows in which two arrays of predictions differ by more than rounding."""
    if first.shape != second.shape:
        return np.arange(len(first))
    if first.dtype.kind == "f" and second.dtype.kind == "f":
        scale = np.abs(first[np.isfinite(first)]).max(initial=0)
        equal = np.isclose(first, second, rtol=1e-5, atol=1e-6 * scale, equal_nan=True)
    else:
        equal = first.astype(str) == second.astype(str)
        if first.dtype.kind != "O" and second.dtype.kind != "O":
            equal |= first == second
    return np.flatnonzero(~equal.reshape(len(first), -1).all(axis=1))


def _list_cells(X: Any, row: int) -> dict[Any, str]:
    if is_instance_of(X, "pandas", "DataFrame"):
        return {name: repr(series.iloc[row]) for name, series in X.items()}
    if isinstance(X, list | tuple | np.ndarray):
        cells = X[row]
        return {key: repr(value) for key, value in (cells.items() if isinstance(cells, Mapping) else enumerate(cells))}
    return {}


def _describe_change(original: Any, rebuilt: Any, row: int) -> str:
    before, after = _list_cells(original, row), _list_cells(rebuilt, row)
    for column, text in before.items():
        if after.get(column) != text:
            return (
                f"column {column!r} has {text} there, which is rebuilt as {after.get(column, 'absent')}; convert "
                "the column to one type (float64, int64, bool, text or dates), with a single missing-value marker"
            )
    return "the model may read something besides the values, such as the index; make that a column"


def check_rebuilt_rows(
    name: str, predict: Callable[[Any, int], Array], X: Any, table: _core.Table, rebuild: Callable[[_core.Table], Any]
) -> None:
    """Raise an `InputError` if `predict(rows, row_count)` differs between rows of `X` and the same rows rebuilt."""
    if isinstance(X, _core.Table):
        return
    rows = choose_check_rows(X, table)
    sample = table.take(rows.astype(np.uint32))

    def take_original() -> Any:  # a new copy for each call, as a model may change its input
        return take_rows(X if hasattr(X, "__getitem__") or is_sparse(X) else np.asarray(X), rows)

    expected = predict(take_original(), len(rows))
    try:
        differences = _find_differences(expected, predict(rebuild(sample), len(rows)))
    except InputError as error:
        if error.__cause__ is None:
            raise
        raise InputError(
            f"{error}, but only for the rows of {table.source} as boxwood rebuilds them; give each column one type, "
            "and let the model read only the columns"
        ) from error.__cause__
    if len(differences) == 0 or len(_find_differences(expected, predict(take_original(), len(rows)))) > 0:
        return  # a nondeterministic model cannot be compared
    first = int(differences[0])
    raise InputError(
        f"{name} predicts differently for row {rows[first] + 1} of {table.source} as boxwood rebuilds it than for "
        f"the original:  {_describe_change(take_original(), rebuild(sample), first)}"
    )
