"""The learners as scikit-learn estimators, with the names and defaults of scikit-learn's own parameters."""

import math
import numbers
from typing import Any

import numpy as np

from boxwood import _core
from boxwood._api.arguments import MAX_COUNT, validate_arguments
from boxwood._api.options import make_learner_options, validate_count, validate_number
from boxwood._api.results import make_frame
from boxwood._core import OptionError
from boxwood._data.tables import to_table
from boxwood._estimators.base import NativeClassifier, NativeEstimator, NativeRegressor


def _is_fraction(value: Any) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, numbers.Integral) and 0 < float(value) <= 1


def _to_row_count(name: str, value: Any, table: _core.Table, minimum: int) -> int:
    return (
        max(math.ceil(validate_number(name, value) * table.row_count), minimum)
        if _is_fraction(value)
        else validate_count(name, value)
    )


def _to_feature_count(value: Any, feature_count: int) -> int | None:
    if value is None:
        return feature_count
    if isinstance(value, str):
        if value == "auto":
            return None
        if value not in ("sqrt", "log2"):
            raise OptionError(
                f"max_features is {value!r}; expected 'auto', 'sqrt', 'log2', a count, a fraction or None"
            )
        return max(math.isqrt(feature_count) if value == "sqrt" else feature_count.bit_length() - 1, 1)
    return (
        max(int(validate_number("max_features", value) * feature_count), 1)
        if _is_fraction(value)
        else validate_count("max_features", value)
    )


class _TreeEstimator(NativeEstimator):
    """A single tree, and the parameters that all tree learners share."""

    _learner = "tree"

    def __init__(
        self,
        *,
        max_depth: int | None = None,
        max_leaf_nodes: int | None = None,
        min_samples_leaf: float = 1,
        min_samples_split: float = 2,
        max_features: float | str | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self._store_parameters(locals())

    def _make_options(self, table: _core.Table) -> dict[str, Any]:
        resolved = {
            "max_depth": MAX_COUNT if self.max_depth is None else self.max_depth,
            "min_samples_leaf": _to_row_count("min_samples_leaf", self.min_samples_leaf, table, 1),
            "min_samples_split": _to_row_count("min_samples_split", self.min_samples_split, table, 2),
            "max_features": _to_feature_count(self.max_features, max(len(table.names), 1)),
        }
        return make_learner_options(self._learner, self.get_params() | resolved)


class _ForestEstimator(_TreeEstimator):
    _learner = "forest"

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        max_depth: int | None = None,
        max_leaf_nodes: int | None = None,
        min_samples_leaf: float = 1,
        min_samples_split: float = 2,
        max_features: float | str | None = "auto",
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self._store_parameters(locals())


class _BoostingEstimator(_TreeEstimator):
    _learner = "boosting"

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        learning_rate: float = 0.1,
        subsample: float = 1.0,
        max_depth: int | None = 3,
        max_leaf_nodes: int | None = None,
        min_samples_leaf: float = 1,
        min_samples_split: float = 2,
        max_features: float | str | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self._store_parameters(locals())


class _CartEstimator(_TreeEstimator):
    _learner = "cart"

    def __init__(
        self,
        *,
        cp: float = 0.01,
        max_depth: int | None = 30,
        max_leaf_nodes: int | None = None,
        min_samples_leaf: float = 7,
        min_samples_split: float = 20,
        max_features: float | str | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self._store_parameters(locals())


class _CtreeEstimator(_TreeEstimator):
    _learner = "ctree"

    def __init__(
        self,
        *,
        alpha: float = 0.05,
        max_depth: int | None = None,
        min_samples_leaf: float = 7,
        min_samples_split: float = 20,
        max_features: float | str | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self._store_parameters(locals())

    @validate_arguments
    def test_features(self, X: Any, y: Any, backend: str | None = None) -> Any:
        """Return a data frame of the association tests that select the split for these rows. It needs no `fit`.

        Each `feature` that varies has its `statistic`, `degrees_of_freedom` and adjusted `p_value`.
        """
        table = to_table(X)
        tests, names = _core.root_associations(table, self._make_target(y, np.asarray(y))), table.names
        columns: dict[str, list[Any]] = {
            "feature": [names[test.feature] for test in tests],
            "statistic": [test.statistic for test in tests],
            "degrees_of_freedom": [int(test.degrees_of_freedom) for test in tests],
            "p_value": [test.p_value for test in tests],
        }
        return make_frame(columns, backend)


class TreeClassifier(_TreeEstimator, NativeClassifier):
    """A decision tree, split by Gini impurity. Once fitted, `model_` is its `boxwood.Model`."""


class TreeRegressor(_TreeEstimator, NativeRegressor):
    """A regression tree, split by squared error. Once fitted, `model_` is its `boxwood.Model`."""


class CartClassifier(_CartEstimator, NativeClassifier):
    """A tree with the defaults of R's rpart: a split must remove more than `cp` of the root's errors."""


class CartRegressor(_CartEstimator, NativeRegressor):
    """A tree with the defaults of R's rpart: a split is pruned unless it adds more than `cp` to R²."""


class CtreeClassifier(_CtreeEstimator, NativeClassifier):
    """A conditional inference tree, as in R's partykit: it splits while a feature is significant at `alpha`."""


class CtreeRegressor(_CtreeEstimator, NativeRegressor):
    """A conditional inference tree for regression: it splits while a feature is significant at `alpha`."""


class ForestClassifier(_ForestEstimator, NativeClassifier):
    """A random forest, with the square root of the features at each split. `model_` is its `boxwood.Model`."""


class ForestRegressor(_ForestEstimator, NativeRegressor):
    """A random forest, with all features at each split. Once fitted, `model_` is its `boxwood.Model`."""


class BoostingClassifier(_BoostingEstimator, NativeClassifier):
    """Gradient boosting of the log loss. Once fitted, `model_` is its `boxwood.Model`."""


class BoostingRegressor(_BoostingEstimator, NativeRegressor):
    """Gradient boosting of the squared error. Once fitted, `model_` is its `boxwood.Model`."""


class DimlpClassifier(NativeClassifier):
    """An ensemble of DIMLP networks, by bagging or by arcing. Once fitted, `model_` is its `boxwood.Model`.

    Args:
        n_estimators: The number of networks.
        hidden: Units in the layer after the staircases; "auto" gives about one weight per row, from 2 to 100 units.
        arcing: Oversample the rows that earlier networks misclassified. Networks then train one at a time.
        smote: Balance the classes with SMOTE before training.
        epochs: Maximum number of epochs per network.
        patience: Stop a network after this many epochs without a lower out-of-bag error; "auto" is 200, and fewer on
            large tables.
        learning_rate: Step size of backpropagation, per row.
        batch_size: Number of rows per gradient step, from 1 to 8.
    """

    _learner = "dimlp"

    def __init__(
        self,
        n_estimators: int = 25,
        *,
        hidden: int | str = "auto",
        arcing: bool = False,
        smote: bool = False,
        epochs: int = 1500,
        patience: int | str = "auto",
        learning_rate: float = 0.1,
        batch_size: int = 8,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self._store_parameters(locals())
