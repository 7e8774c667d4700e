"""Dask data frames, partition by partition. Dask is imported only when such a frame is passed."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

from boxwood._core import InputError
from boxwood._data.columns import Array
from boxwood._data.frames import is_instance_of

_MERGE_FAN_IN = 4


def is_dask(value: Any) -> bool:
    return is_instance_of(value, "dask.dataframe", "DataFrame")


@contextmanager
def _annotate_errors(partition: int) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"in partition {partition}: {error}") from error


def select_columns(X: Any, columns: Collection[str] | None) -> Any:
    """Select `columns` if `X` has them all, so that Dask need not read the others."""
    requested = set(columns or ()) - {""}
    return X[[name for name in X.columns if name in requested]] if requested and requested <= set(X.columns) else X


def _predict_partition(predict: Callable[[Any], Array], empty: Any, frame: Any, partition_info: Any = None) -> Any:
    if len(frame) == 0:
        return empty
    with _annotate_errors(partition_info["number"]):
        values = predict(frame)
    if values.ndim == 1:
        # A numeric or boolean type cannot hold the None of a row without a prediction.
        dtype = object if values.dtype == object and empty.dtype.kind != "O" else empty.dtype
        return type(empty)(values, frame.index, dtype, empty.name)
    return type(empty)(values, frame.index, empty.columns)


def map_predictions(predict: Callable[[Any], Array], X: Any, name: str, template: Array | None = None) -> Any:
    """Return a Dask series of `predict(partition)`, with the dtype of `template`, or float64 without it."""
    dtype: Any = np.float64 if template is None else template.dtype
    if template is not None and template.dtype.kind in "USTO":  # Dask cannot write a column of objects to Parquet
        dtype = "str" if all(isinstance(value, str) for value in template) else object
    empty = import_module("pandas").Series([], X._meta.index, dtype, name)
    return X.map_partitions(partial(_predict_partition, predict, empty), meta=empty)


def map_probabilities(predict: Callable[[Any], Array], X: Any, classes: Array) -> Any:
    """Return a Dask data frame of `predict(partition)`, with a column for each class."""
    empty = import_module("pandas").DataFrame(np.empty((0, len(classes))), X._meta.index, classes)
    return X.map_partitions(partial(_predict_partition, predict, empty), meta=empty)


class DatasetArguments(NamedTuple):
    """A table with its per-row arguments, each of which is values, column names or None."""

    X: Any
    y: Any = None
    weights: Any = None
    groups: Any = None
    times: Any = None


class _AttachedSeries(NamedTuple):
    """A reference to a series that is stored as a column of the frame."""

    column: Any
    name: Any


def _detach_series(arguments: DatasetArguments, frame: Any) -> DatasetArguments:
    attached = [argument.column for argument in arguments if isinstance(argument, _AttachedSeries)]
    row_arguments = (
        frame[argument.column].rename(argument.name) if isinstance(argument, _AttachedSeries) else argument
        for argument in arguments[1:]
    )
    return DatasetArguments(frame.drop(columns=attached), *row_arguments)


def _run_task(task: Callable[..., Any], arguments: DatasetArguments, partition_index: int, frame: Any) -> Any:
    with _annotate_errors(partition_index):
        return task(_detach_series(arguments, frame), partition_index, frame) if len(frame) else None


def _merge_present(merge: Callable[[list[Any]], Any], *results: Any) -> Any:
    present = [result for result in results if result is not None]
    return merge(present) if present else None


def _check_paired(X: Any, series: Any, role: str) -> None:
    """Dask aligns rows by index, and a file that it reads has the same index values in every partition."""
    if X.known_divisions and series.known_divisions:
        return
    if not import_module("dask.dataframe.dask_expr._expr").are_co_aligned(X.expr, series.expr):
        raise InputError(
            f"the Dask series for {role} does not come from the data frame, so their rows cannot be paired; "
            "merge it into the frame, and pass the column name"
        )


class Partitions:
    """A Dask data frame with its per-row arguments attached, so that each task gets aligned rows of all."""

    def __init__(self, arguments: DatasetArguments) -> None:
        frame, row_arguments = arguments.X, {}
        for role, value in list(arguments._asdict().items())[1:]:
            if is_instance_of(value, "dask.dataframe", "Series"):
                _check_paired(arguments.X, value, role)
                frame = frame.assign(**{f"boxwood {role}": value})
                row_arguments[role] = _AttachedSeries(f"boxwood {role}", value.name)
            elif role == "y" and isinstance(value, str):
                if value not in frame.columns:
                    raise InputError(f"the data has no column {value!r} to be the target")
                row_arguments[role] = _AttachedSeries(value, value)
            elif value is None or (role != "y" and _are_column_names(value)):
                row_arguments[role] = value
            else:
                raise InputError(f"with a Dask data frame, pass {role} as a Dask series or a column name")
        self._frame = frame
        self._arguments = DatasetArguments(None, **row_arguments)
        self._partitions = frame.to_delayed()
        self._dask = import_module("dask")

    def split_arguments(self, frame: Any) -> DatasetArguments:
        """Split `frame` into the features and the attached per-row arguments."""
        return _detach_series(self._arguments, frame)

    def compute_all(self) -> DatasetArguments:
        return self.split_arguments(self._frame.compute())

    def compute_lengths(self) -> Sequence[int]:
        return list(self._dask.compute(*(self._dask.delayed(len)(partition) for partition in self._partitions)))

    def head(self) -> DatasetArguments:
        """Return the first rows of the first non-empty partition."""
        for partition in self._partitions:
            if len(frame := partition.head(10_000).compute()):
                return self.split_arguments(frame)
        raise InputError("the data has no rows")

    def reduce(self, task: Callable[[DatasetArguments, int, Any], Any], merge: Callable[[list[Any]], Any]) -> Any:
        """Apply `task(arguments, partition_index, frame)` to each non-empty partition, and merge in row order.

        Neither function may mutate its arguments: after the loss of a worker, Dask runs tasks again.
        """
        delayed = self._dask.delayed
        run, join = delayed(partial(_run_task, task, self._arguments)), delayed(partial(_merge_present, merge))
        results = [run(partition_index, partition) for partition_index, partition in enumerate(self._partitions)]
        while len(results) > 1:
            results = [join(*results[start : start + _MERGE_FAN_IN]) for start in range(0, len(results), _MERGE_FAN_IN)]
        if (merged := results[0].compute()) is None:
            raise InputError("the data has no rows")
        return merged


def _are_column_names(value: Any) -> bool:
    return isinstance(value, str) or (isinstance(value, list | tuple) and all(isinstance(name, str) for name in value))
