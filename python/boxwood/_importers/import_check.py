"""Compares an imported model with the object that it was imported from."""

import contextlib
import sys
from typing import TYPE_CHECKING, Any

import numpy as np

from boxwood import _core
from boxwood._core import Task
from boxwood._data.columns import Array
from boxwood._data.frames import is_instance_of
from boxwood._data.tables import make_rebuilder
from boxwood._importers.black_box import BlackBoxPredictor
from boxwood._importers.rebuild_check import get_evenly_spaced_rows, take_rows

if TYPE_CHECKING:
    from boxwood._api.model import Model

_SAMPLE_SIZE = 128


def _make_batches(model: Model, X: Any, table: _core.Table) -> list[tuple[Any, int]]:
    """Return (rows, row count) pairs: a sample of `X` with missing values, and probes for each kind of split."""
    missing_rows = np.array(_core.first_missing_rows(table)[:_SAMPLE_SIZE], np.intp)
    indices = np.union1d(get_evenly_spaced_rows(table.row_count, _SAMPLE_SIZE), missing_rows)
    sample = take_rows(X, indices)
    probe_table, source_rows = model._adapt_to_input(X)._core.make_probe_rows(table)
    if probe_table.row_count == 0:
        return [(sample, len(indices))]
    probes = make_rebuilder(take_rows(X, np.array(source_rows, np.intp)))(probe_table)
    row_count = len(indices) + probe_table.row_count
    # A forest's time is mostly overhead per call, so the two are joined where that keeps their types.
    if type(sample) is np.ndarray and sample.dtype == probes.dtype:
        return [(np.concatenate([sample, probes]), row_count)]
    if is_instance_of(sample, "pandas", "DataFrame") and sample.dtypes.equals(probes.dtypes):
        return [(sys.modules["pandas"].concat([sample, probes], ignore_index=True), row_count)]
    return [(sample, len(indices)), (probes, probe_table.row_count)]


def _matches_output(model: Model, predictor: BlackBoxPredictor, rows: Any, expected: Array) -> bool:
    if model._outcome.task == Task.regression:
        actual = model.predict(rows, threads=1)
    elif expected.dtype.kind != "f" and hasattr(predictor.model, "classes_"):  # it returns only labels
        relabelled = type(model)(model._core, predictor.model.classes_, model._pipeline)
        return np.array_equal(relabelled.predict(rows, threads=1), expected)
    else:
        actual = model.predict_proba(rows, threads=1)
        if expected.ndim == 1:  # XGBoost's multi:softmax gives only the class
            actual = actual.argmax(axis=1) if actual.shape[1] > 2 else actual[:, -1]
    if expected.shape != actual.shape or expected.dtype.kind not in "fiu":
        return False
    return np.allclose(actual, expected, rtol=1e-5, atol=1e-6 * np.abs(expected).max(initial=0))


def matches_original(model: Model, predictor: BlackBoxPredictor, X: Any, table: _core.Table) -> bool:
    """Whether `model` predicts what `predictor` does on rows like `X`, whose core table is `table`."""
    method = "predict_proba" if hasattr(predictor.model, "predict_proba") else "predict"
    joblib = sys.modules.get("joblib")  # starting its threads would take longer than these rows
    with joblib.parallel_backend("sequential") if joblib else contextlib.nullcontext():
        return all(
            _matches_output(model, predictor, rows, predictor(rows, row_count, method))
            for rows, row_count in _make_batches(model, X, table)
        )
