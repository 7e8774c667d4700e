"""Base classes of boxwood's scikit-learn estimators, which convert arguments for a native learner and its model."""

import numbers
import os
from typing import Any, ClassVar, Self

import numpy as np

from boxwood import _core
from boxwood._api.arguments import validate_value
from boxwood._api.model import Model
from boxwood._api.options import make_learner_options, validate_count
from boxwood._api.rule_set import RuleSet
from boxwood._core import InputError, OptionError
from boxwood._data.columns import Array
from boxwood._data.frames import is_sparse
from boxwood._data.tables import align_labels, to_categorical_target, to_table, to_target

try:
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_array, check_is_fitted, check_random_state, column_or_1d
except ModuleNotFoundError as error:
    raise ModuleNotFoundError("boxwood's estimators need scikit-learn: pip install scikit-learn") from error


def _to_checked_table(X: Any, threads: int | None) -> _core.Table:
    if is_sparse(X) or (isinstance(X, np.ndarray) and X.dtype.names is None):
        check_array(X, dtype=None, accept_sparse=True, ensure_all_finite=False)  # for scikit-learn's own messages
    return to_table(X, threads=threads)


class NativeEstimator(BaseEstimator):  # type: ignore[misc]
    """A subclass names its learner, and has `random_state` and `n_jobs` among the parameters of its `__init__`."""

    _learner: ClassVar[str]
    random_state: Any
    n_jobs: int | None

    def _make_options(self, table: _core.Table) -> dict[str, Any]:
        """The parameters that the learner's option table declares."""
        return make_learner_options(self._learner, self.get_params())

    def _make_target(self, y: Any, values: Array) -> _core.Target:
        """`values` is `y` as a one-dimensional array."""
        raise NotImplementedError

    def _get_classes(self, target: _core.Target, values: Array) -> Array | None:
        return None

    def _get_extraction_keywords(self) -> dict[str, Any]:
        """For a learner that extracts its rules, the keywords of `extract` that its parameters map to."""
        return {}

    def _train(
        self,
        options: dict[str, Any],
        table: _core.Table,
        target: _core.Target,
        weights: Array | None,
        classes: Array | None,
    ) -> None:
        fitted = _core.make_learner(self._learner, options).fit(
            table, target, weights, self._get_seed(), self._get_thread_count()
        )
        self.model_ = Model(fitted, classes)

    @property
    def _fitted(self) -> Model | RuleSet:
        return self.model_

    def _store_parameters(self, parameters: dict[str, Any]) -> None:
        self.__dict__.update({name: value for name, value in parameters.items() if name != "self"})

    def _get_seed(self) -> int:
        if isinstance(self.random_state, numbers.Integral):
            return validate_count("random_state", self.random_state)
        if self.random_state is not None and self.random_state is not np.random:
            validate_value("random_state", int | np.random.RandomState, self.random_state)
        return int(check_random_state(self.random_state).randint(2**31 - 1))

    def _get_thread_count(self) -> int | None:
        if self.n_jobs is None:
            return None
        if validate_value("n_jobs", int, self.n_jobs) == 0:
            raise OptionError(
                f"n_jobs is {self.n_jobs!r}; expected a number of threads, or None or -1 for one per core"
            )
        return int(self.n_jobs if self.n_jobs > 0 else max((os.cpu_count() or 1) + 1 + self.n_jobs, 1))

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train on any table. Text columns are categories, and missing values need no imputation."""
        if y is None:
            raise InputError(f"{type(self).__name__} requires y to be passed, but the target y is None")
        table = _to_checked_table(X, self._get_thread_count())
        options = self._make_options(table)
        values = np.asarray(y)
        values = values if values.ndim == 1 else column_or_1d(values, warn=True)
        target = self._make_target(y, values)
        try:
            weights = None if sample_weight is None else np.ascontiguousarray(sample_weight, np.float64)
        except (TypeError, ValueError) as error:
            raise InputError(f"sample_weight must hold one number for each row: {error}") from error
        if weights is not None and weights.shape != (table.row_count,):
            raise InputError(f"sample_weight has shape {weights.shape}; expected one weight for each row")
        self._train(options, table, target, weights, self._get_classes(target, values))
        self.n_features_in_ = len(table.names)
        self.__dict__.pop("feature_names_in_", None)
        if table.named:
            self.feature_names_in_ = np.array(table.names, dtype=object)
        return self

    def _to_prediction_table(self, X: Any) -> _core.Table:
        check_is_fitted(self, "n_features_in_")
        table = _to_checked_table(align_labels(X, self._fitted._core.schema), self._get_thread_count())
        by_name = table.named and hasattr(self, "feature_names_in_")
        if not by_name and len(table.names) != self.n_features_in_:
            raise InputError(
                f"X has {len(table.names)} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input"
            )
        return table

    def predict(self, X: Any) -> Array:
        """Predict the class or value of each row. Columns are matched by name if both tables have names."""
        table = self._to_prediction_table(X)
        return np.asarray(self._fitted.predict(table, threads=self._get_thread_count()))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        return tags


class NativeClassifier(ClassifierMixin, NativeEstimator):  # type: ignore[misc]
    def _make_target(self, y: Any, values: Array) -> _core.Target:
        if values.dtype.kind == "f" and np.isfinite(values).all():
            check_classification_targets(values)  # rejects a continuous target
        is_categorical = hasattr(y, "iloc") and hasattr(getattr(y, "dtype", None), "categories")
        return to_categorical_target(y) if is_categorical else to_target(y, "classification")

    def _get_classes(self, target: _core.Target, values: Array) -> Array | None:
        examples = np.empty(len(target.outcome.classes), np.intp)
        examples[target.labels.astype(np.intp)] = np.arange(len(values))
        return values[examples]

    @property
    def classes_(self) -> Array:
        return self._fitted.classes_

    def predict_proba(self, X: Any) -> Array:
        """Predict the probability of each class, in the order of `classes_`."""
        table = self._to_prediction_table(X)
        return np.asarray(self._fitted.predict_proba(table, threads=self._get_thread_count()))


class NativeRegressor(RegressorMixin, NativeEstimator):  # type: ignore[misc]
    def _make_target(self, y: Any, values: Array) -> _core.Target:
        return to_target(y, "regression")
