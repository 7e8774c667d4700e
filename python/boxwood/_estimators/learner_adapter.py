"""Adapts learners for cross-validation: learner names, boxwood estimators and other libraries' estimators."""

import sys
from typing import Any

from boxwood import _core
from boxwood._core import InputError
from boxwood._data.tables import align_labels


def _is_native(learner: Any) -> bool:
    base = sys.modules.get("boxwood._estimators.base")
    return base is not None and isinstance(learner, base.NativeEstimator)


def align_to_estimator(X: Any, model: Any) -> Any:
    """If `model` is a fitted boxwood estimator, reorder `X` as it does: integer columns are matched by label."""
    is_fitted = _is_native(model) and hasattr(model, "n_features_in_")
    return align_labels(X, model._fitted._core.schema) if is_fitted else X


def learns_rules(learner: Any) -> bool:
    name = learner._learner if _is_native(learner) else learner
    return isinstance(name, str) and bool(_core.learns_rules(name))


def get_extraction_keywords(learner: Any) -> dict[str, Any]:
    """Return the keywords of `extract` that the learner's parameters map to."""
    return dict(learner._get_extraction_keywords()) if _is_native(learner) else {}


def get_native_learner(learner: Any, table: _core.Table) -> tuple[str, dict[str, Any]] | None:
    """Return the name and options of a native learner, or None for another library's estimator."""
    if isinstance(learner, str):
        return learner, {}
    if _is_native(learner):
        return learner._learner, learner._make_options(table)
    if isinstance(learner, type) or not hasattr(learner, "fit"):
        raise InputError(f"{learner!r} is not a learner; pass an estimator, or a name such as 'forest'")
    return None


def clone_with_seed(estimator: Any, seed: int) -> Any:
    """Return an unfitted copy in which each `random_state` that was None is `seed`."""
    from sklearn.base import clone

    cloned = clone(estimator)
    parameters = cloned.get_params()
    cloned.set_params(
        **{name: seed for name, value in parameters.items() if name.endswith("random_state") and value is None}
    )
    return cloned
