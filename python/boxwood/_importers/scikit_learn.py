"""Reads the node arrays of fitted scikit-learn trees, from which the core builds a model."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from boxwood import _core
from boxwood._core import Feature, InputError, LabelType, ScikitFamily, Task
from boxwood._data.columns import Array, format_level, is_missing
from boxwood._data.tables import to_outcome
from boxwood._importers.known_parameters import check_known, check_parameters

_TREES = ("DecisionTreeClassifier", "DecisionTreeRegressor", "ExtraTreeClassifier", "ExtraTreeRegressor")
_NODE_FIELDS = ("left_child", "right_child", "feature", "threshold", "missing_go_to_left")
_HISTOGRAM_FIELDS = ("left", "right", "feature_idx", "num_threshold", "missing_go_to_left", "is_categorical")
_KNOWN_NODE_FIELDS = (
    f"{' '.join(_NODE_FIELDS)} impurity left_cat_bitset n_node_samples split_kind weighted_n_node_samples"
)
_KNOWN_HISTOGRAM_FIELDS = f"{' '.join(_HISTOGRAM_FIELDS)} bin_threshold bitset_idx count depth gain is_leaf value"


def get_sklearn_name(estimator: Any) -> str | None:
    """Return the name of a scikit-learn class, or None for others: a subclass may predict differently."""
    return type(estimator).__name__ if type(estimator).__module__.startswith("sklearn.") else None


def make_outcome(classes: Any) -> _core.Outcome:
    """Return the outcome for these classes, or a regression outcome if `classes` is None."""
    return _core.Outcome("prediction", Task.regression, [], LabelType.real) if classes is None else to_outcome(classes)


def get_column_names(estimator: Any) -> tuple[list[str], bool]:
    """Return the estimator's column names, and False if they had to be generated."""
    if (names := getattr(estimator, "feature_names_in_", None)) is not None:
        return list(map(str, names)), True
    return [f"x{position}" for position in range(estimator.n_features_in_)], False


@dataclass
class _TreeArrays:
    family: ScikitFamily
    title: str
    values: list[Array]
    nodes: list[Array]  # concatenated over trees: left, right, feature, threshold, missing goes left, split kind
    loss: str = ""
    start: Sequence[float] = ()
    weights: Sequence[float] = ()
    # For all trees, or per tree: each categorical column's categories, in the order of their codes.
    categories: list[dict[int, Array]] = field(default_factory=list)
    level_bits: Array = field(default_factory=lambda: np.empty(0, np.uint32))


def _concatenate_nodes(nodes: Sequence[Array]) -> Array:
    return np.frombuffer(b"".join(array.data for array in nodes), nodes[0].dtype)  # np.concatenate is slow on records


def _get_categories(estimator: Any) -> dict[int, Array]:
    """Return the categories of a tree or a forest that encodes its own input."""
    if (encoder := getattr(estimator, "_categorical_encoder", None)) is None:
        return {}
    return dict(zip(np.flatnonzero(estimator.is_categorical_).tolist(), encoder.categories_, strict=True))


def _read_trees(family: ScikitFamily, title: str, trees: Sequence[Any], forest: Any = None) -> _TreeArrays:
    if get_sklearn_name(trees[0]) not in _TREES:
        raise InputError(f"its members are {type(trees[0]).__name__}, not trees")
    if trees[0].n_outputs_ != 1:
        raise InputError(f"it has {trees[0].n_outputs_} outputs")
    check_parameters(trees[0])
    states = [tree.tree_.__getstate__() for tree in trees]
    for name in states[0]:
        check_known(trees[0], "tree field", name, "max_depth node_count nodes values")
    nodes = _concatenate_nodes([state["nodes"] for state in states])
    for name in (names := nodes.dtype.names or ()):
        check_known(trees[0], "node field", name, _KNOWN_NODE_FIELDS)
    kinds = nodes["split_kind"] if "split_kind" in names else np.zeros(len(nodes), np.int8)  # new in 1.10
    arrays = _TreeArrays(
        family, title, [state["values"] for state in states], [*(nodes[name] for name in _NODE_FIELDS), kinds]
    )
    arrays.categories = list(map(_get_categories, trees if forest is None else [forest]))
    if "left_cat_bitset" in names:
        arrays.level_bits = np.ascontiguousarray(nodes["left_cat_bitset"][(kinds != 0) & (nodes["left_child"] > 0)])
    return arrays


def _read_bagging(estimator: Any) -> _TreeArrays:
    trees = estimator.estimators_
    arrays = _read_trees(ScikitFamily.average, "bagging", trees)
    subsets = estimator.estimators_features_
    arrays.categories = [
        {int(columns[index]): levels for index, levels in categories.items()}
        for columns, categories in zip(subsets, arrays.categories, strict=True)
    ]
    pairs = zip(subsets, trees, strict=True)
    arrays.nodes[2] = np.concatenate([columns[np.maximum(tree.tree_.feature, 0)] for columns, tree in pairs])
    for tree_index, tree in enumerate(trees if hasattr(estimator, "classes_") else ()):
        widened = np.zeros(
            (len(arrays.values[tree_index]), len(estimator.classes_))
        )  # a tree may not have seen every class
        widened[:, tree.classes_] = arrays.values[tree_index][:, 0]
        arrays.values[tree_index] = widened
    return arrays


def _read_adaboost(estimator: Any) -> _TreeArrays:
    if getattr(estimator, "algorithm", None) == "SAMME.R":
        raise InputError("it uses the algorithm SAMME.R")
    arrays = _read_trees(ScikitFamily.adaboost, "AdaBoost", estimator.estimators_)
    arrays.weights = estimator.estimator_weights_[: len(estimator.estimators_)].tolist()
    return arrays


def _read_boosting(estimator: Any) -> _TreeArrays:
    init = estimator.init_
    dummy = get_sklearn_name(init) in ("DummyClassifier", "DummyRegressor")
    if init != "zero" and (not dummy or init.strategy == "stratified"):
        raise InputError(f"it starts from a {type(init).__name__}")
    arrays = _read_trees(ScikitFamily.gradient_boosting, "gradient boosting", estimator.estimators_.ravel().tolist())
    arrays.loss = estimator.loss
    arrays.start = estimator._raw_predict_init(np.zeros((1, estimator.n_features_in_), np.float32))[0].tolist()
    arrays.weights = [estimator.learning_rate] * len(arrays.values)
    return arrays


def _read_histogram_boosting(estimator: Any) -> _TreeArrays:
    if not isinstance(estimator.loss, str):
        raise InputError("it has a custom loss")
    trees = [tree for round_trees in estimator._predictors for tree in round_trees]
    nodes = _concatenate_nodes([tree.nodes for tree in trees])
    for name in nodes.dtype.names or ():
        check_known(estimator, "node field", name, _KNOWN_HISTOGRAM_FIELDS)
    values = [np.ascontiguousarray(tree.nodes["value"]) for tree in trees]
    fields = [nodes[name] for name in _HISTOGRAM_FIELDS]
    arrays = _TreeArrays(ScikitFamily.histogram_boosting, "histogram gradient boosting", values, fields, estimator.loss)
    arrays.start = estimator._baseline_prediction.ravel().tolist()
    if (is_categorical := estimator.is_categorical_) is not None:
        # The trees number the categorical columns first.
        arrays.nodes[2] = np.argsort(~is_categorical, kind="stable")[arrays.nodes[2]]
        categories = estimator._preprocessor.named_transformers_["encoder"].categories_
        arrays.categories = [dict(zip(np.flatnonzero(is_categorical).tolist(), categories, strict=True))]
        splits = [tree.nodes[(tree.nodes["is_categorical"] != 0) & (tree.nodes["is_leaf"] == 0)] for tree in trees]
        pairs = zip(trees, splits, strict=True)
        arrays.level_bits = np.concatenate([tree.raw_left_cat_bitsets[array["bitset_idx"]] for tree, array in pairs])
    return arrays


_READERS = {
    "DecisionTree": lambda tree: _read_trees(ScikitFamily.average, "", [tree]),
    "ExtraTree": lambda tree: _read_trees(ScikitFamily.average, "", [tree]),
    "RandomForest": lambda forest: _read_trees(ScikitFamily.average, "random forest", forest.estimators_, forest),
    "ExtraTrees": lambda forest: _read_trees(ScikitFamily.average, "extra-trees forest", forest.estimators_, forest),
    "Bagging": _read_bagging,
    "AdaBoost": _read_adaboost,
    "GradientBoosting": _read_boosting,
    "HistGradientBoosting": _read_histogram_boosting,
}


def _index_levels(categories: list[dict[int, Array]]) -> tuple[dict[int, list[str]], list[dict[int, list[int]]]]:
    """Return the levels of each categorical column, and per encoder the level of each code, which is -1 for None."""
    indices: dict[int, dict[str, int]] = {}
    levels_by_code: list[dict[int, list[int]]] = []
    for by_column in categories:
        levels_by_code.append({})
        for column, levels in by_column.items():
            labels = levels.tolist()
            if sum(map(is_missing, labels)) > 1:
                raise InputError("its encoder distinguishes None from NaN")
            if labels and isinstance(labels[-1], float) and is_missing(labels[-1]):  # NaN has no code
                labels.pop()
            index = indices.setdefault(column, {})
            levels_by_code[-1][column] = [
                -1 if is_missing(label) else index.setdefault(format_level(label), len(index)) for label in labels
            ]
    return {column: list(index) for column, index in indices.items()}, levels_by_code


def accepts_missing(estimator: Any) -> bool:
    """Whether one of scikit-learn's estimators or transformers accepts NaN in a dense input."""
    return bool(estimator.__sklearn_tags__().input_tags.allow_nan)


def _get_monotonic_directions(estimator: Any, names: list[str]) -> list[int]:
    constraints = getattr(estimator, "monotonic_cst", None)
    if isinstance(constraints, dict):
        constraints = [constraints.get(name, 0) for name in names]
    return [] if constraints is None else [int(direction) for direction in constraints]


def read_sklearn_ensemble(estimator: Any) -> _core.EnsembleBuilder:
    """Read the trees of a fitted estimator. An `InputError` gives the reason if it cannot: "it has 2 outputs"."""
    reader = _READERS.get((get_sklearn_name(estimator) or "").removesuffix("Classifier").removesuffix("Regressor"))
    if reader is None:
        raise InputError("it is not a supported tree ensemble")
    if not hasattr(estimator, "n_features_in_"):
        raise InputError("it is not fitted")
    check_parameters(estimator)
    arrays: _TreeArrays = reader(estimator)
    levels, levels_by_code = _index_levels(arrays.categories)
    names, named = get_column_names(estimator)
    features = [
        Feature.category(name, levels[index]) if index in levels else Feature.number(name)
        for index, name in enumerate(names)
    ]
    schema = _core.Schema(features, make_outcome(getattr(estimator, "classes_", None)), named)
    tree_count = len(arrays.values)
    title = f"{arrays.title} of {tree_count:,} tree{'s' * (tree_count != 1)}" if arrays.title else "decision tree"
    types = (np.int64, np.int64, np.int64, np.float64, np.uint8, np.int8)
    nodes: list[Array] = [np.ascontiguousarray(array, dtype) for array, dtype in zip(arrays.nodes, types, strict=True)]
    head = (arrays.family, schema, f"a scikit-learn {title}", arrays.loss, arrays.start, arrays.weights)
    arguments: tuple[Any, ...] = (*head, arrays.values, *nodes, arrays.level_bits, levels_by_code)
    parts = _core.import_scikit(*arguments)
    if not accepts_missing(estimator):
        parts.policy.required_features = list(range(len(features)))
    parts.keep_proven_directions(_get_monotonic_directions(estimator, names))
    return parts
