"""The `Model` class, and the conversion of users' models by exact import or as black boxes."""

import os
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, cast

import numpy as np

from boxwood import _core
from boxwood._api.arguments import validate_arguments, validate_methods
from boxwood._api.messages import notice
from boxwood._core import InputError, OptionError, Task
from boxwood._data.columns import Array, format_level
from boxwood._data.frames import is_sparse
from boxwood._data.tables import get_class_labels, to_labels, to_outcome, to_table, to_task
from boxwood._distributed.partitions import is_dask, map_predictions, map_probabilities, select_columns
from boxwood._importers.black_box import BlackBoxPredictor, make_black_box
from boxwood._importers.fitted_estimator import PipelineModel, has_no_trees, import_estimator, is_onnx
from boxwood._importers.import_check import matches_original
from boxwood._importers.input_forms import (
    CodeLabels,
    adapt_model,
    find_code_labels,
    has_large_integers,
    is_numeric_array,
    mark_stored_zeros,
)


@validate_methods
class Model:
    """A model that boxwood trained, loaded or imported. It needs no other library to predict."""

    def __init__(self, core: _core.Model, classes: Any = None, pipeline: PipelineModel | None = None) -> None:
        self._core = core
        self._pipeline = pipeline
        self._classes: Array | None = None if classes is None else np.asarray(classes)
        schema = core.schema
        self._outcome = schema.outcome
        self._names = [feature.name for feature in schema.features] if schema.named else None
        self._used_features = [index for index, is_used in enumerate(core.features_read()) if is_used] or None
        policy = core.get_input_policy()
        self._absent_is_missing = policy.absent_is_missing
        self._rounds_integer_arrays = policy.rounds_integer_arrays
        self._has_codings = bool(policy.codings)
        self._adapted: dict[tuple[CodeLabels, bool, bool], Model] = {}
        if pipeline is None and (policy.variants or policy.absent_is_missing):
            self._pipeline = PipelineModel(core)

    def _get_storage_variant(self, X: Any) -> Model:
        """Return the variant of this model for the sparsity and dtypes of `X`. It is valid for other inputs too."""
        core = self._core if self._pipeline is None else self._pipeline.get_model(X)
        return self if core is self._core else Model(core, self._classes, self._pipeline)

    def _adapt_to_input(self, X: Any) -> Model:
        """Return this model, adapted to interpret the type of `X` as its source library does."""
        model = self._get_storage_variant(X)
        labels = find_code_labels(model._core, X) if model._has_codings else ()
        reads_codes = model._has_codings and is_numeric_array(X)
        rounds_input = model._rounds_integer_arrays and has_large_integers(X)
        if not any(key := (labels, reads_codes, rounds_input)):
            return model
        if (adapted := model._adapted.get(key)) is None:
            core = adapt_model(model._core, labels, reads_codes=reads_codes, rounds_input=rounds_input)
            model._adapted = {key: (adapted := Model(core, self._classes))}
        return adapted

    def _make_saved_core(self) -> _core.Model:
        return self._core if self._pipeline is None else self._pipeline.attach_variants(self._core)

    def _predict(self, X: Any, threads: int | None, *, scores: bool) -> Array:
        results: Array | None = None
        if self._absent_is_missing and is_sparse(X):
            X = mark_stored_zeros(X)
        if type(X) is np.ndarray and X.ndim == 2 and X.dtype in (np.float32, np.float64) and X.flags.aligned:
            results = cast("Array | None", self._core.predict_matrix(X, scores, threads))
        if results is None:
            table = to_table(X, self._names, self._used_features, threads)
            results = self._core.scores(table, threads) if scores else self._core.predict(table, threads)
        return results

    @property
    def classes_(self) -> Array:
        """The class labels, in the order of the columns of `predict_proba`."""
        if self._outcome.task == Task.regression:
            raise AttributeError("a regression model has no classes_")
        return get_class_labels(self._outcome) if self._classes is None else self._classes

    @property
    def monotone(self) -> dict[str, int]:
        """The features in which the response, or the last class's score, is known to increase (1) or decrease (-1)."""
        pairs = zip(self._core.schema.features, self._core.monotone(), strict=False)
        return {feature.name: direction for feature, direction in pairs if direction}

    def predict(self, X: Any, *, threads: int | None = None) -> Any:
        """Predict one label or value per row, as an array, or as a Dask series for a Dask data frame.

        Columns are matched by name, or by position if either side has no names.
        """
        if is_dask(X):
            predict = partial(self.predict, threads=threads or 1)
            return map_predictions(
                predict, select_columns(X, self._names), "prediction", getattr(self, "classes_", None)
            )
        return to_labels(self._adapt_to_input(X)._predict(X, threads, scores=False), self._outcome, self._classes)

    def predict_proba(self, X: Any, *, threads: int | None = None) -> Any:
        """Predict the probability of each class, with one row per row of `X`."""
        if self._outcome.task == Task.regression:
            raise OptionError("a regression model has no class probabilities; use predict")
        if is_dask(X):
            predict = partial(self.predict_proba, threads=threads or 1)
            return map_probabilities(predict, select_columns(X, self._names), self.classes_)
        return self._adapt_to_input(X)._predict(X, threads, scores=True).reshape(-1, len(self._outcome.classes))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a boxwood model file, which `boxwood.load` and the command line read."""
        self._make_saved_core().save(path)

    def export(
        self,
        to: str,
        *,
        dialect: str | None = None,
        table: str | None = None,
        name: str | None = None,
        columns: Mapping[str, str] | None = None,
        duration_unit: str | None = None,
    ) -> str:
        """Export a tree ensemble as "sql", "python", "c", "cpp" or "java"; a single tree also as "text" or "svg".

        The options are those of `RuleSet.export`.
        """
        return str(
            _core.export(self._core, to, dialect, table, name, columns=dict(columns or {}), duration_unit=duration_unit)
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (self._make_saved_core().to_bytes(), self._classes)

    def __repr__(self) -> str:
        return f"<boxwood.Model: {self._core.description}>"


def _unpickle(content: bytes, classes: Array | None) -> Model:
    return Model(_core.model_from_bytes(content, "the pickled model", _core.ImportOptions()), classes)


def _unwrap_model(source: Any) -> Model | None:
    """Return `source` if it is a boxwood model, or its `model_` if it is a fitted boxwood estimator."""
    for candidate in (source, getattr(source, "model_", None)):
        if isinstance(candidate, Model):
            return candidate
        if isinstance(candidate, _core.Model):
            return Model(candidate, getattr(source, "classes_", None))
    return None


@validate_arguments
def import_model(
    source: Any,
    X: Any = None,
    *,
    classes: Sequence[Any] | None = None,
    rounds: int | None = None,
    missing: float | None = None,
    categories: Mapping[str, Sequence[Any]] | None = None,
) -> Model:
    """Import a fitted tree ensemble or a model file. Raise `InputError` if an exact import is not possible.

    Args:
        source: A fitted estimator, pipeline or booster, an ONNX model, or the path of a model file.
        X: Rows representative of the model's inputs. They supply metadata that the model lacks, such as category
            labels, and a fitted object is compared with its import on rows built from their values.
        classes: Class names, in the model's class order.
        rounds: Number of boosting rounds to use, for an XGBoost or LightGBM model.
        missing: For an XGBoost file, the value that marked missing entries in training.
        categories: For each column, the category labels in code order, if an XGBoost or LightGBM file omits them.
    """
    options = _core.ImportOptions()
    if rounds is not None and rounds < 1:
        raise OptionError(f"rounds is {rounds}; expected an integer >= 1")
    options.rounds, options.missing = rounds, missing
    if classes is not None:
        options.classes = to_outcome(classes).classes
    if categories is not None:
        options.categories = {str(name): list(map(format_level, labels)) for name, labels in categories.items()}
    if (unwrapped := _unwrap_model(source)) is not None:
        if classes is None and rounds is None and missing is None and categories is None:
            return unwrapped
        return Model(_core.model_from_bytes(unwrapped._make_saved_core().to_bytes(), "the model", options), classes)
    table = None if X is None else to_table(X)
    if table is not None:
        options.columns = table.features
    if isinstance(source, str | os.PathLike):
        core = _core.load_model(Path(source), options)
        model = Model(adapt_model(core, find_code_labels(core, X)), classes)
        return model if X is None or X is table else model._get_storage_variant(X)
    if table is None or is_onnx(source):
        return Model(*import_estimator(source, options, classes))
    return _import_and_check(BlackBoxPredictor(source, table), X, table, options, classes)


def _import_and_check(
    predictor: BlackBoxPredictor, X: Any, table: _core.Table, options: _core.ImportOptions, classes: Any = None
) -> Model:
    imported = Model(*import_estimator(predictor.model, options, classes, predictor.adapt(X)))
    is_overridden = options.rounds is not None or options.missing is not None
    if not is_overridden and not matches_original(imported, predictor, X, table):
        raise InputError(f"{predictor.name} and its import give different predictions")
    return imported


def _import_or_wrap(predictor: BlackBoxPredictor, X: Any, table: _core.Table, task: Task | None) -> Model:
    if predictor.is_function or has_no_trees(predictor.model):
        return Model(*make_black_box(predictor, X, table, task))
    options = _core.ImportOptions()
    options.columns = table.features
    try:
        return _import_and_check(predictor, X, table, options)
    except InputError as error:
        if error is predictor.failure:
            raise
        reason = str(error)
    wrapped = Model(*make_black_box(predictor, X, table, task))
    notice(f"{reason}, so it is called as a black box")
    return wrapped


def to_model(
    model: Any, X: Any, table: _core.Table, task: Task | str | None = None, threads: int | None = None
) -> Model:
    """Convert any supported model to a `Model` for rows like `X`. `table` is `X` as a core table."""
    task = to_task(task)
    if table.row_count == 0:
        raise InputError("the data has no rows")
    if isinstance(model, str | os.PathLike) or is_onnx(model):
        converted = import_model(model, table)
    else:
        converted = _unwrap_model(model) or _import_or_wrap(BlackBoxPredictor(model, table), X, table, task)
    if task is not None and task != converted._outcome.task:
        raise OptionError(f"task is {task.name!r}, but the model is for {converted._outcome.task.name}; omit task")
    return converted._adapt_to_input(X)
