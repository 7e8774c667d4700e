"""The classifiers of a study: the default set, and the adapters through which the core calls them."""

import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from importlib.util import find_spec
from typing import Any

import numpy as np

from boxwood import _core
from boxwood._api.arguments import validate_arguments
from boxwood._api.messages import notice
from boxwood._api.options import make_extract_options, validate_count
from boxwood._core import FeatureKind, InputError
from boxwood._data.columns import Array
from boxwood._estimators.learner_adapter import clone_with_seed, get_extraction_keywords, get_native_learner

_MAX_LEVEL_COUNT = 100
_MAX_SVC_ROW_COUNT = 10_000

# The error message ("" on success), the predictions and the scores.
_Trial = tuple[str, list[float], list[float]]


@validate_arguments
def default_classifiers(rows: int = 0) -> dict[str, Any]:
    """Return the default classifiers of `study`: boxwood's learners, and 14 from scikit-learn if it is installed.

    For more than 10,000 `rows`, the two support vector machines are omitted, and dimlp has fewer networks.
    """
    native: dict[str, Any] = {name: name for name in _core.study_learner_names()}
    if find_spec("sklearn") is None:
        notice("scikit-learn is not installed, so only boxwood's own learners are compared")
        return native
    from sklearn import discriminant_analysis as discriminant
    from sklearn import ensemble, linear_model, naive_bayes, neighbors, neural_network, svm, tree
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    from boxwood._estimators.model_estimators import DimlpClassifier

    if (network_count := _core.study_networks(validate_count("rows", rows))) is not None:
        native["dimlp"] = DimlpClassifier(n_estimators=network_count)
    scaled = {
        "LDA": discriminant.LinearDiscriminantAnalysis(),
        "QDA": discriminant.QuadraticDiscriminantAnalysis(reg_param=0.1),  # 0/1 columns make covariances singular
        "LogisticRegression": linear_model.LogisticRegression(),
        "SVC linear": svm.SVC(kernel="linear"),
        "SVC RBF": svm.SVC(),
        "KNeighbors": neighbors.KNeighborsClassifier(),
        "MLP": neural_network.MLPClassifier(),
    }
    if rows > _MAX_SVC_ROW_COUNT:
        notice(f"support vector machines are slow on {rows:,} rows, so the default classifiers omit them")
        del scaled["SVC linear"], scaled["SVC RBF"]
    unscaled = {
        "GaussianNB": naive_bayes.GaussianNB(),
        "DecisionTree": tree.DecisionTreeClassifier(),
        "Bagging": ensemble.BaggingClassifier(),
        "RandomForest": ensemble.RandomForestClassifier(),
        "ExtraTrees": ensemble.ExtraTreesClassifier(),
        "AdaBoost": ensemble.AdaBoostClassifier(),
        "GradientBoosting": ensemble.GradientBoostingClassifier(),
    }
    return (
        native | {name: make_pipeline(StandardScaler(), classifier) for name, classifier in scaled.items()} | unscaled
    )


def _encode_feature(feature: _core.Feature, training: Array, values: Array) -> Array:
    """Encode one feature as finite numeric columns, using the levels or quantiles of the training rows."""
    if feature.kind == FeatureKind.category:
        names = ["", *feature.levels]
        seen, codes = (np.nan_to_num(column + 1).astype(np.intp) for column in (training, values))  # missing is 0
        counts = Counter(seen.tolist())
        top_codes = sorted(counts, key=lambda code: (-counts[code], names[code]))[:_MAX_LEVEL_COUNT]
        return np.asarray(np.equal.outer(codes, sorted(top_codes, key=names.__getitem__)))
    finite = training[np.isfinite(training)]
    low, median, high = np.quantile(finite, [0, 0.5, 1]) if len(finite) else (0, 0, 0)
    return np.asarray(np.nan_to_num(values, nan=median, neginf=low, posinf=high))


def _encode_table(training: _core.Table, rows: _core.Table) -> Array:
    columns = [
        _encode_feature(feature, training.column(index), rows.column(index))
        for index, feature in enumerate(training.features)
    ]
    return np.column_stack(columns).astype(np.float64, copy=False)


def _predict_scores(fitted: Any, rows: Array, predictions: Array, class_count: int) -> Array:
    for method in ("predict_proba", "decision_function"):
        if hasattr(fitted, method):
            scores = np.asarray(getattr(fitted, method)(rows), np.float64)
            return np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
    return np.equal.outer(predictions, np.arange(class_count)).astype(np.float64)


def _make_trial_callback(estimator: Any) -> Callable[[_core.Table, _core.Target, _core.Table, int], _Trial]:
    from sklearn.exceptions import ConvergenceWarning

    def run_trial(training: _core.Table, target: _core.Target, test: _core.Table, seed: int) -> _Trial:
        rows = _encode_table(training, test)
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", ConvergenceWarning)  # it would be repeated for every fit
                fitted = clone_with_seed(estimator, seed)
                fitted.fit(_encode_table(training, training), target.labels.astype(np.intp))
                predictions = np.asarray(fitted.predict(rows), np.float64).ravel()
                scores = _predict_scores(fitted, rows, predictions, len(target.outcome.classes))
        except Exception as error:
            return f"it raised {type(error).__name__}: {' '.join(str(error).split())}", [], []
        return "", predictions.tolist(), scores.ravel().tolist()

    return run_trial


def name_classifiers(classifiers: Any) -> list[tuple[str, Any]]:
    """Return (name, classifier) pairs for one classifier, a list of them, or a dictionary keyed by name."""
    if isinstance(classifiers, Mapping):
        return [(str(name), classifier) for name, classifier in classifiers.items()]
    is_single = isinstance(classifiers, str) or hasattr(classifiers, "fit") or not isinstance(classifiers, Iterable)
    named = []
    name_counts = Counter[str]()
    for classifier in [classifiers] if is_single else classifiers:
        last = classifier.steps[-1][1] if hasattr(classifier, "steps") else classifier
        name = classifier if isinstance(classifier, str) else type(last).__name__
        name_counts[name] += 1
        named.append((name if name_counts[name] == 1 else f"{name} ({name_counts[name]})", classifier))
    return named


def to_core_classifier(name: str, classifier: Any, table: _core.Table) -> _core.Classifier:
    if hasattr(type(classifier), "__sklearn_tags__") and classifier.__sklearn_tags__().estimator_type == "regressor":
        raise InputError(f"{name} is a regressor, and a study compares classifiers")
    if (native := get_native_learner(classifier, table)) is not None:
        return _core.make_native_classifier(name, *native, make_extract_options(**get_extraction_keywords(classifier)))
    return _core.make_callback_classifier(name, _make_trial_callback(classifier))
