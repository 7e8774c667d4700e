"""Conversion of tables and labels to and from the core's types."""

import sys
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any

import numpy as np

from boxwood import _core
from boxwood._core import FeatureKind, InputError, LabelType, OptionError, Task
from boxwood._data.columns import Array, EncodedColumn, encode_array, format_level, look_up_codes, to_object_array
from boxwood._data.frames import Frame, NumpyFrame, PandasFrame, is_instance_of, is_sparse, to_frame_adapter


def _to_checked_frame(X: Any) -> Frame:
    frame = to_frame_adapter(X)
    if frame.named and len(set(frame.names)) < len(frame.names):
        name = Counter(frame.names).most_common(1)[0][0]
        raise InputError(f"the data has several columns named {name!r}; rename or drop all but one")
    return frame


def _to_floats(matrix: Array) -> Array:
    return np.require(matrix, np.float32 if matrix.dtype == np.float32 else np.float64, "A")


def to_table(
    X: Any, columns: Collection[str] | None = None, positions: Sequence[int] | None = None, threads: int | None = None
) -> _core.Table:
    """Convert any table, sharing its memory where it can.

    To save time, only `columns` of a named table are converted, or only the columns at `positions` of an unnamed
    matrix. The other columns are omitted or empty.
    """
    if isinstance(X, _core.Table):
        return X
    frame = _to_checked_frame(X)
    selected: Sequence[int] = range(len(frame.names))
    if frame.named:
        positions = None
        if columns and (requested := set(columns)) <= set(frame.names):
            positions = selected = [index for index in selected if frame.names[index] in requested]
    if (matrix := frame.get_matrix()) is not None:
        return _core.Table.from_matrix(_to_floats(matrix), frame.names if frame.named else None, positions, threads)
    table = _core.Table()
    table.named = frame.named
    for position in selected:
        encoded = frame.encode(position)
        table.add(encoded.to_feature(frame.names[position]), encoded.values)
    return table


def align_labels(X: Any, schema: _core.Schema) -> Any:
    """Reorder the columns of `X` to match `schema`, if it is a pandas frame with integer column labels."""
    if not is_instance_of(X, "pandas", "DataFrame") or X.columns.inferred_type != "integer":
        return X
    positions = list(range(X.shape[1]))
    labels = X.columns.tolist()
    if not schema.named:
        return X[positions] if labels != positions and sorted(labels) == positions else X
    names = [name for feature in schema.features for name in filter(None, feature.indicators or [feature.name])]
    if labels != positions or not set(names) <= set(map(str, positions)):
        return X
    return X[list(dict.fromkeys([*map(int, names), *positions]))]


def make_rebuilder(X: Any) -> Callable[[_core.Table], Any]:
    """Return a function that converts a core table with the features of `X` to the type and dtypes of `X`."""
    if isinstance(X, _core.Table):
        return type(X)
    frame = _to_checked_frame(X)

    def get_order(table: _core.Table) -> Iterable[int]:
        is_same = not (frame.named and table.named) or table.names == frame.names
        return range(len(frame.names)) if is_same else map(table.get_column_index, frame.names)

    matrix = frame.get_matrix() if isinstance(frame, NumpyFrame) else None
    if matrix is not None and matrix.dtype in (np.float32, np.float64):
        dtype, width = matrix.dtype, matrix.shape[1]

        def rebuild(table: _core.Table) -> Any:
            table.fill(result := np.empty((table.row_count, width), dtype))
            return result
    elif isinstance(frame, PandasFrame) and set(X.dtypes.tolist()) in ({np.dtype("f4")}, {np.dtype("f8")}):
        dtype, labels = X.dtypes.iloc[0], X.columns

        def rebuild(table: _core.Table) -> Any:
            values = np.array([table.column(index) for index in get_order(table)], dtype)
            return frame.pandas.DataFrame(values.T, columns=labels, copy=False)
    else:
        originals = [frame.encode(index).drop_values() for index in range(len(frame.names))]

        def rebuild(table: _core.Table) -> Any:
            pairs = zip(originals, get_order(table), strict=True)
            return frame.rebuild([(original, table.feature(index), table.column(index)) for original, index in pairs])

    if is_sparse(X):
        sparse_type = type(X)
        return lambda table: sparse_type(rebuild(table))
    return rebuild


def _infer_label_type(labels: Sequence[Any]) -> LabelType:
    for accepted, label_type in (
        (bool | np.bool_, LabelType.boolean),
        (int | np.integer, LabelType.integer),
        (int | np.integer | float | np.floating, LabelType.real),
    ):
        if all(isinstance(label, accepted) for label in labels):
            return label_type
    return LabelType.text


def to_outcome(classes: Any, name: str = "prediction") -> _core.Outcome:
    """Return the outcome of a classifier with these `classes_`, in the same order."""
    labels = classes.tolist() if hasattr(classes, "tolist") else list(classes)
    return _core.Outcome(
        name, Task.classification, [format_level(label) for label in labels], _infer_label_type(labels)
    )


def _get_target_name(name: Any) -> str:
    return name if isinstance(name, str) and name else "prediction"


def _get_name_and_values(y: Any) -> tuple[str, Array]:
    """Return the name and values of a one-dimensional array-like or a single-column table."""
    name = getattr(y, "name", None)
    if len(getattr(y, "columns", ())) == 1:
        name = frame.names[0] if (frame := to_frame_adapter(y)).named else None
    if is_instance_of(y, "pyarrow", "ChunkedArray") or is_instance_of(y, "pyarrow", "Array"):
        y = y.cast(y.type.value_type) if sys.modules["pyarrow"].types.is_dictionary(y.type) else y
    values = np.asarray(y)
    if isinstance(y, list | tuple) and values.dtype.kind == "U":
        values = np.array(y, object)  # NumPy would convert a NaN among strings to "nan"
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.ndim != 1:
        raise InputError(f"the target has shape {values.shape}; expected one value per row")
    return _get_target_name(name), values


def _make_core_target(name: str, encoded: EncodedColumn, task: Task | None) -> _core.Target:
    table = _core.Table()
    table.add(encoded.to_feature(name), encoded.values)
    return _core.make_target(table, 0, task)


def to_task(task: Task | str | None) -> Task | None:
    if not isinstance(task, str):
        return task
    if task not in Task.__members__:
        raise OptionError(f"task is {task!r}; expected 'classification' or 'regression'")
    return Task[task]


def to_target(y: Any, task: Task | str | None = None) -> _core.Target:
    """Convert true labels or target values. Classes are sorted as in scikit-learn."""
    if isinstance(y, _core.Target):
        return y
    task = to_task(task)
    name, values = _get_name_and_values(y)
    if task is None and str(getattr(y, "dtype", "")) == "category":
        task = Task.classification
    return _values_to_target(name, values, task)


def to_categorical_target(y: Any) -> _core.Target:
    """Convert a pandas categorical column from its codes, which avoids reading every label."""
    array = y.array
    if (codes := array.codes).min(initial=0) < 0:
        return to_target(y, Task.classification)  # raises an error that names the row with the missing label
    used = np.flatnonzero(np.bincount(codes))
    level_target = _values_to_target(_get_target_name(y.name), np.asarray(array.categories)[used], Task.classification)
    label_by_code = np.empty(len(array.categories))
    label_by_code[used] = level_target.labels
    return _core.Target(level_target.outcome, label_by_code.take(codes))


def _values_to_target(name: str, values: Array, task: Task | None) -> _core.Target:
    encoded = encode_array(name, values)
    if encoded.integers is not None and encoded.kind == FeatureKind.category:
        encoded = EncodedColumn(
            FeatureKind.number, look_up_codes(encoded.integers.astype(np.float64), encoded.values, np.nan)
        )
    target = _make_core_target(name, encoded, task)
    if target.outcome.task == Task.regression:
        return target
    labels = target.labels
    if encoded.kind == FeatureKind.number and np.abs(encoded.values).max(initial=0) >= 2**53:
        classes, codes = np.unique(values, return_inverse=True)  # doubles cannot distinguish such integers
        return _core.Target(to_outcome(classes, name), codes.astype(np.float64))
    if values.dtype.kind == "f":
        return _core.Target(_core.Outcome(name, Task.classification, target.outcome.classes, LabelType.real), labels)
    return target


def get_class_labels(outcome: _core.Outcome) -> Array:
    """Return the classes of `outcome` in their original label type."""
    names = outcome.classes
    if outcome.label_type == LabelType.boolean:
        return np.array([name == "true" for name in names])
    if outcome.label_type == LabelType.integer:
        labels = [int(name) if name.lstrip("-").isdigit() else int(float(name)) for name in names]
        return np.array(labels, np.int64) if all(abs(label) < 2**63 for label in labels) else to_object_array(labels)
    if outcome.label_type == LabelType.real:
        return np.array([float(name) for name in names])
    return to_object_array(names)


def to_labels(predictions: Array, outcome: _core.Outcome, classes: Any = None) -> Array:
    """Convert the core's predictions to labels: those in `classes` if given, else those of `outcome`."""
    if outcome.task == Task.regression:
        return predictions
    labels = get_class_labels(outcome) if classes is None else np.asarray(classes)
    return labels.take(predictions.astype(np.intp, copy=False))
