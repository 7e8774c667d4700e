"""Calls a user's estimator or function, and interprets its predictions."""

import contextlib
import sys
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from boxwood import _core
from boxwood._api.messages import notice
from boxwood._core import InputError, LabelType, Task
from boxwood._data.columns import Array, is_missing
from boxwood._data.frames import is_instance_of
from boxwood._data.tables import make_rebuilder, to_target
from boxwood._importers.rebuild_check import check_rebuilt_rows, get_evenly_spaced_rows, take_rows
from boxwood._importers.scikit_learn import get_sklearn_name, make_outcome

_MAX_PROBED_ROW_COUNT = 100_000
_BATCH_ROWS = 16_384

_Callback = Callable[[_core.Table], Array]


def is_rejection(error: BaseException) -> bool:
    """Whether an error from a black box is about the rows, and not an interrupt or a failure of its environment."""
    return isinstance(error, InputError) and not isinstance(error.__cause__, OSError | MemoryError)


def _get_fitted_names(model: Any) -> list[str] | None:
    """Return the column names that the model was fitted on, or None if its library generated them."""
    if is_instance_of(model, "lightgbm", "Booster"):
        return None if model.feature_name()[:1] == ["Column_0"] else list(model.feature_name())
    for attribute in ("feature_names_in_", "feature_names_", "feature_names"):
        names = getattr(model, attribute, None)
        if isinstance(names, list | np.ndarray) and len(names) and names[0] not in ("0", "Column_0"):
            return list(names)
    return None


class BlackBoxPredictor:
    """Wraps a user's estimator or function. Calling it returns an array or raises an `InputError`."""

    def __init__(self, model: Any, table: _core.Table) -> None:
        self.model = model
        self.is_function = not hasattr(model, "predict")
        self.name = "the function" if self.is_function else f"the {type(model).__name__}"
        self.failure: InputError | None = None
        if isinstance(model, type):
            raise InputError(f"{model.__name__} is a class; pass a fitted instance of it")
        if self.is_function and not callable(model):
            raise InputError(f"a {type(model).__name__} is not a model; pass a fitted estimator, a function or a path")
        self._table = table
        self._fitted_names = None if self.is_function else _get_fitted_names(model)

    def adapt(self, X: Any) -> Any:
        """Return `X` with the columns that the model was fitted on, in training order."""
        expected = self._fitted_names
        if expected is None or expected == (names := self._table.names):
            return X
        if not self._table.named:
            if isinstance(X, np.ndarray) and len(names) == len(expected) and "pandas" in sys.modules:
                return sys.modules["pandas"].DataFrame(X, columns=expected, copy=False)
            return X
        # LightGBM replaces spaces in column names by underscores.
        name_by_alias = {name.replace(" ", "_"): name for name in names} | {name: name for name in names}
        if not set(expected) <= name_by_alias.keys():
            return X
        expected = [name_by_alias[name] for name in expected]
        if hasattr(X, "iloc"):
            return X.iloc[:, [self._table.get_column_index(name) for name in expected]]
        return X.select(expected) if hasattr(X, "select") else X

    @contextlib.contextmanager
    def _wrap_errors(self) -> Iterator[None]:
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "X (has|does not have valid) feature names")
                yield
        except Exception as error:
            unfitted = type(error).__name__ == "NotFittedError"
            reason = "is not fitted; call its fit first" if unfitted else f"raised {type(error).__name__}: {error}"
            self.failure = InputError(f"{self.name} {reason}")
            raise self.failure from error

    def __call__(self, X: Any, row_count: int, method: str = "predict") -> Array:
        """Return one prediction, or one row of scores, for each of the `row_count` rows of `X`."""
        with self._wrap_errors():
            X = self.adapt(X)
            if is_instance_of(self.model, "xgboost", "Booster"):
                X = sys.modules["xgboost"].DMatrix(X, enable_categorical=True)
            # The base class `CatBoost` returns margins unless classes are requested.
            returns_margins = type(self.model).__name__ == "CatBoost" and len(self.model.classes_) > 0
            keywords = {"prediction_type": "Class"} if returns_margins else {}
            output = self.model(X) if self.is_function else getattr(self.model, method)(X, **keywords)
            values = np.asarray(output)
            if isinstance(output, list | tuple) and values.dtype.kind == "U":
                values = np.array(output, object)  # NumPy would convert a NaN among strings to "nan"
        if values.ndim not in (1, 2) or len(values) != row_count or values.size == 0:
            raise InputError(
                f"{self.name} returned shape {values.shape} for {row_count} rows; expected one prediction per row"
            )
        return values[:, 0] if values.shape[1:] == (1,) else values

    def check_rebuilt(self, X: Any, table: _core.Table, rebuild: Callable[[_core.Table], Any]) -> None:
        """Raise an `InputError` if the probabilities, or else the predictions, for `X` change when it is rebuilt."""
        has_probabilities = hasattr(self.model, "predict_proba") and hasattr(self.model, "classes_")
        method = "predict_proba" if has_probabilities else "predict"
        check_rebuilt_rows(self.name, partial(self, method=method), X, table, rebuild)

    def get_declared_task(self) -> Task | None:
        if self.is_function:
            return None
        if is_instance_of(self.model, "lightgbm", "Booster"):
            classifies = str(self.model.params.get("objective")).startswith(("binary", "multiclass"))
            return Task.classification if classifies else None
        kind = getattr(self.model, "_estimator_type", None)
        with contextlib.suppress(AttributeError):
            kind = self.model.__sklearn_tags__().estimator_type
        return {"classifier": Task.classification, "regressor": Task.regression}.get(str(kind))


def _to_doubles(predictor: BlackBoxPredictor, values: Array) -> Array:
    """Convert predictions to doubles, in which NaN marks a rejected row."""
    try:
        return np.ascontiguousarray(values, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{predictor.name} returned {values.flat[0]!r}; expected a number") from error


def _to_finite_doubles(predictor: BlackBoxPredictor, values: Array) -> Array:
    numbers = _to_doubles(predictor, values)
    if not np.isfinite(numbers).all():
        raise InputError(f"{predictor.name} returned NaN or infinity; expected a finite number for every row")
    return numbers


def _require_single_output(predictor: BlackBoxPredictor, values: Array) -> Array:
    if values.ndim != 1:
        raise InputError(
            f"{predictor.name} has {values.shape[1]} outputs, and rules describe one; pass a function that selects it, "
            "such as lambda X: model.predict(X)[:, 0]"
        )
    return values


def _factorize(predictor: BlackBoxPredictor, values: Array) -> tuple[list[Any], Array]:
    """Return the distinct labels and each row's index into them."""
    if _require_single_output(predictor, values).dtype.kind == "O":
        objects = values.tolist()
        code_by_label = {label: code for code, label in enumerate(dict.fromkeys(objects))}
        labels, codes = list(code_by_label), np.fromiter(map(code_by_label.__getitem__, objects), np.intp, len(objects))
    else:
        unique, codes = np.unique(values, return_inverse=True)
        labels = unique.tolist()
    return labels, codes


def _check_labels(predictor: BlackBoxPredictor, values: Array) -> list[Any]:
    """Return the distinct labels predicted for real rows, none of which may be missing."""
    labels, _ = _factorize(predictor, values)
    if any(map(is_missing, labels)):
        raise InputError(f"{predictor.name} returned NaN or None; expected a class or a number for every row")
    return labels


def _to_class_indices(predictor: BlackBoxPredictor, values: Array, classes: Array) -> Array:
    labels, codes = _factorize(predictor, values)
    index_by_label = {label: index for index, label in enumerate(classes.tolist())}
    indices = [np.nan if is_missing(label) else index_by_label.get(label, -1) for label in labels]
    return np.array(indices, np.float64).take(codes)


def _to_scores(predictor: BlackBoxPredictor, values: Array) -> Array:
    scores = _to_doubles(predictor, values)
    return scores if scores.ndim == 2 else np.column_stack([1 - scores, scores])


def _holds_probabilities(predictor: BlackBoxPredictor, values: Array, task: Task | None) -> bool:
    """Whether a model without `classes_` gives one probability per class, or that of the second of two."""
    if task == Task.regression or values.dtype.kind != "f":
        return False
    if not 0 <= _to_finite_doubles(predictor, values).min() <= values.max() <= 1:
        return False
    if values.ndim == 1:
        return task == Task.classification and not np.array_equal(values, np.rint(values))
    return task == Task.classification or np.allclose(values.sum(axis=1), 1, atol=1e-3)


def _infer_classes(predictor: BlackBoxPredictor, values: Array, task: Task | None) -> Array | None:
    """Infer the classes from the predictions for real rows; return None for regression."""
    labels = _check_labels(predictor, values)
    target = to_target(values, task)
    outcome = target.outcome
    if outcome.task == Task.regression:
        return None
    if task is None and (len(labels) <= 2 or outcome.label_type == LabelType.text):  # the core logs other cases
        notice(f"the predictions of {predictor.name} are treated as classes, such as {', '.join(outcome.classes[:10])}")
    return values[np.unique(target.labels, return_index=True)[1]]


def _predict_sample(predictor: BlackBoxPredictor, X: Any, row_count: int, max_row_count: int) -> Array:
    if row_count <= min(max_row_count, _BATCH_ROWS):
        # A model may modify its input.
        return predictor(X.copy() if isinstance(X, np.ndarray) or hasattr(X, "iloc") else X, row_count)
    rows = get_evenly_spaced_rows(row_count, max_row_count)
    batches = np.split(rows, range(_BATCH_ROWS, len(rows), _BATCH_ROWS))
    return np.concatenate([predictor(take_rows(X, batch), len(batch)) for batch in batches])


def _describe_model(model: Any) -> str:
    if get_sklearn_name(model) == "Pipeline":
        return f"pipeline that ends in {type(model[-1]).__name__}"
    return type(model).__name__


def _make_callback_model(
    predictor: BlackBoxPredictor,
    table: _core.Table,
    classes: Array | None,
    predict: _Callback,
    score: _Callback | None = None,
) -> tuple[_core.Model, Array | None]:
    description = "a function" if predictor.is_function else f"a black-box {_describe_model(predictor.model)}"
    schema = _core.Schema(table.features, make_outcome(classes), table.named)
    return _core.callback_model(schema, description, predict, score), classes


def make_black_box(
    predictor: BlackBoxPredictor, X: Any, table: _core.Table, task: Task | None
) -> tuple[_core.Model, Array | None]:
    """Return a core model that calls the user's model on tables like `X`, and its classes."""
    rebuild = make_rebuilder(X)
    if (declared := predictor.get_declared_task()) is not None:
        task = declared
    declared_classes = None if task == Task.regression else getattr(predictor.model, "classes_", None)
    is_outcome_known = task == Task.regression or (declared_classes is not None and len(declared_classes) > 0)
    sample_predictions = _predict_sample(
        predictor, X, table.row_count, 8 if is_outcome_known else _MAX_PROBED_ROW_COUNT
    )

    def call_model(rows: _core.Table, method: str = "predict") -> Array:
        return predictor(rebuild(rows), rows.row_count, method)

    if not is_outcome_known and _holds_probabilities(predictor, sample_predictions, task):
        class_numbers = np.arange(_to_scores(predictor, sample_predictions).shape[1])
        predictor.check_rebuilt(X, table, rebuild)
        if task is None:
            notice(
                f"the predictions of {predictor.name} are treated as the probabilities "
                f"of classes 0 to {class_numbers[-1]}"
            )

        def score(rows: _core.Table) -> Array:
            return _to_scores(predictor, call_model(rows))

        def predict(rows: _core.Table) -> Array:
            scores = score(rows)
            return np.where(np.isfinite(scores).all(axis=1), scores.argmax(axis=1), np.nan)

        return _make_callback_model(predictor, table, class_numbers, predict, score)

    _require_single_output(predictor, sample_predictions)
    predictor.check_rebuilt(X, table, rebuild)
    classes = declared_classes if is_outcome_known else _infer_classes(predictor, sample_predictions, task)
    if classes is None:
        _to_finite_doubles(predictor, sample_predictions)

        def predict_values(rows: _core.Table) -> Array:
            return _to_doubles(predictor, _require_single_output(predictor, call_model(rows)))

        return _make_callback_model(predictor, table, None, predict_values)
    labels = np.asarray(classes)
    _check_labels(predictor, sample_predictions)
    if (_to_class_indices(predictor, sample_predictions, labels) < 0).any():
        raise InputError(
            f"{predictor.name} predicts labels that are not among its classes_; pass a function that returns classes"
        )
    has_probabilities = is_outcome_known and hasattr(predictor.model, "predict_proba")
    proba = (lambda rows: _to_doubles(predictor, call_model(rows, "predict_proba"))) if has_probabilities else None
    return _make_callback_model(
        predictor, table, labels, lambda rows: _to_class_indices(predictor, call_model(rows), labels), proba
    )


def check_other_rows(
    model: Any, core: _core.Model, X: Any, table: _core.Table, rows: Any, other_table: _core.Table
) -> None:
    """If `core` calls `model` as a black box, run the rebuild check on `rows`, whose core table is `other_table`.

    Rows of another type or with other columns than `X` cannot be given to the model as they are, and are not checked.
    """
    is_comparable = type(rows) is type(X) and other_table.names == table.names and other_table.row_count > 0
    if rows is X or not is_comparable or not _core.is_callback_model(core):
        return
    rebuild = make_rebuilder(X)
    BlackBoxPredictor(model, other_table).check_rebuilt(
        rows, other_table, lambda sample: rebuild(_core.conform(sample, core.schema))
    )
