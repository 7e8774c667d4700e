"""Imports a fitted object of any library, with the transformers before it."""

import contextlib
import copy
import math
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from boxwood import _core
from boxwood._core import Feature, InputError, OptionError, StepKind, Task
from boxwood._data.frames import is_sparse
from boxwood._importers.input_forms import adapt_model, find_code_labels
from boxwood._importers.known_parameters import check_parameters
from boxwood._importers.scikit_learn import get_column_names, get_sklearn_name, make_outcome, read_sklearn_ensemble
from boxwood._importers.transforms import ColumnLineage, TransformState

_WITHOUT_TREES = ("discriminant", "gaussian", "linear_model", "naive_bayes", "neighbors", "neural_network", "svm")


def _get_library(estimator: Any) -> str:
    """Return the package that defines the estimator's exact class; a user's subclass may predict differently."""
    return type(estimator).__module__.partition(".")[0]


def is_onnx(model: Any) -> bool:
    return _get_library(model).startswith("onnx") and hasattr(model, "SerializeToString")


def _unwrap(estimator: Any) -> tuple[list[Any], Any]:
    """Return the transformers and the final estimator."""
    transformers: list[Any] = []
    while True:
        name = get_sklearn_name(estimator) or ""
        if name == "Pipeline":
            check_parameters(estimator)
            transformers += [step for _, step in estimator.steps[:-1] if not (isinstance(step, str) or step is None)]
            estimator = estimator.steps[-1][1]
        elif name.endswith("SearchCV"):
            if not hasattr(estimator, "best_estimator_"):
                raise InputError("it is not fitted, or not refitted")
            estimator = estimator.best_estimator_
        elif name == "FrozenEstimator":
            estimator = estimator.estimator
        else:
            return transformers, estimator


def has_no_trees(estimator: Any) -> bool:
    """Whether the final estimator is a scikit-learn model without trees, for which no import is attempted."""
    try:
        library, _, module = type(_unwrap(estimator)[1]).__module__.partition(".")
    except InputError:
        return False
    return library == "sklearn" and module.startswith(_WITHOUT_TREES)


def _serialize_xgboost(estimator: Any, options: _core.ImportOptions) -> bytes:
    if not hasattr(estimator, "get_booster"):
        if options.rounds is None:
            options.rounds = estimator.num_boosted_rounds() or None  # a Booster does not stop at its best round
        return bytes(estimator.save_raw("ubj"))
    if options.missing is None and estimator.missing is not None and not math.isnan(estimator.missing):
        options.missing = estimator.missing
    return bytes(estimator.get_booster().save_raw("ubj"))


def _serialize_lightgbm(estimator: Any, options: _core.ImportOptions) -> bytes:
    if hasattr(estimator, "get_params") and estimator.get_params().get("pred_early_stop"):
        raise InputError("it has the parameter pred_early_stop, which skips trees")
    text: str = getattr(estimator, "booster_", estimator).model_to_string(None if options.rounds is None else -1)
    return text.encode()


def _serialize_catboost(estimator: Any, options: _core.ImportOptions, X: Any) -> bytes:
    if type(estimator).__name__ == "CatBoost" and str(estimator.get_param("loss_function")).startswith(
        ("Poisson", "Tweedie")
    ):
        raise InputError("it predicts the logarithm of its response; use CatBoostRegressor")
    if not options.columns:  # its file omits the trailing columns that `drop_unused_features` dropped
        options.columns = [
            Feature.number(f"x{index}") for index in range(getattr(estimator, "n_features_in_", None) or 0)
        ]
    categorical = estimator.get_cat_feature_indices()
    pool = sys.modules["catboost"].Pool(X, cat_features=categorical) if categorical and X is not None else None
    with tempfile.TemporaryDirectory() as directory:
        estimator.save_model(str(path := Path(directory, "model.json")), format="json", pool=pool)
        return path.read_bytes()


def _read_ensemble(estimator: Any, options: _core.ImportOptions, X: Any) -> _core.EnsembleBuilder:
    library = _get_library(estimator)
    if library == "xgboost":
        content = _serialize_xgboost(estimator, options)
    elif library == "lightgbm":
        content = _serialize_lightgbm(estimator, options)
    elif library == "catboost":
        content = _serialize_catboost(estimator, options, X)
    elif is_onnx(estimator):
        content = estimator.SerializeToString()
    elif options.rounds is not None or options.missing is not None or options.categories:
        raise OptionError("rounds, missing and categories are for XGBoost and LightGBM models")
    else:
        return read_sklearn_ensemble(estimator)
    return _core.import_ensemble(content, "it", options)


def _find_float32_columns(X: Any, names: list[str], named: bool) -> tuple[bool, ...]:
    if not hasattr(X, "dtypes"):
        return (getattr(X, "dtype", None) == np.float32,) * len(names)
    types = list(X.dtypes)
    float32_types = {dtype for dtype in set(types) if str(dtype).lower() == "float32"}
    by_name = dict(zip(X.columns, types, strict=True)) if named and float32_types else {}
    if by_name.keys() >= set(names):
        types = [by_name[name] for name in names]
    return tuple(dtype in float32_types for dtype in types) if len(types) == len(names) else (False,) * len(names)


_Storage = tuple[tuple[int, ...], bool]  # the float32 columns, and whether the input is sparse


class PipelineModel:
    """A tree ensemble and the transformers that precede it.

    Their result depends on the storage type: scalers compute in float32 on float32 columns, and XGBoost treats absent
    sparse entries as missing. So the transformers are folded into a separate model for each storage type.
    """

    def __init__(
        self,
        trees: _core.Model,
        transformers: Sequence[Any] = (),
        columns: Sequence[Feature] = (),
        *,
        rejects_sparse_nan: bool = False,
    ) -> None:
        self._trees = trees
        self._transformers = copy.deepcopy(transformers)  # the user may fit them again
        self._columns = {feature.name: feature for feature in columns}
        self._policy = trees.get_input_policy()
        self._rejects_sparse_nan = rejects_sparse_nan
        # A saved pipeline has no transformers, only the variants that were folded from them.
        self._folded: dict[_Storage, _core.Model] = {
            (tuple(variant.float32_features), variant.is_sparse): variant.model or trees
            for variant in self._policy.variants
        }
        if transformers:
            self._names, self._named = get_column_names(transformers[0])
        else:
            self._names, self._named = [feature.name for feature in trees.schema.features], trees.schema.named

    def get_model(self, X: Any) -> _core.Model:
        """Return the model for the storage type of `X`; if `X` is None, for dense rows in float64."""
        sparse = is_sparse(X)
        if not self._transformers and not self._policy.variants:
            return self._get_variant(((), True)) if sparse else self._trees
        float32_mask = _find_float32_columns(X, self._names, self._named)
        return self._get_variant((tuple(index for index, is_float32 in enumerate(float32_mask) if is_float32), sparse))

    def attach_variants(self, model: _core.Model) -> _core.Model:
        """Return `model`, a result of `get_model`, with the variants for other storage types attached for saving."""
        if not self._transformers and model is self._trees:
            return model
        storages = {*self._folded, ((), False)}
        if self._transformers:
            sparse_values = {False, self._transformers[0].__sklearn_tags__().input_tags.sparse}
            storages |= {
                (float32_columns, sparse)
                for float32_columns in ((), tuple(range(len(self._names))))
                for sparse in sparse_values
            }
        variants = []
        for float32_columns, sparse in sorted(storages):
            with contextlib.suppress(InputError):  # the pipeline does not accept this storage type
                variant = self._get_variant((float32_columns, sparse))
                variants.append(
                    _core.StorageVariant(sparse, list(float32_columns), None if variant is model else variant)
                )
        parts = _core.EnsembleBuilder.from_model(model)
        parts.policy.variants = variants
        return parts.build()

    def _get_variant(self, storage: _Storage) -> _core.Model:
        float32_columns, sparse = storage
        if storage in self._folded:
            return self._folded[storage]
        if not self._transformers and (self._policy.variants or not (sparse and self._policy.absent_is_missing)):
            return self._folded.get(((), sparse), self._trees)
        return self._folded.setdefault(storage, self._fold(set(float32_columns), sparse))

    def _fold(self, float32_columns: set[int], sparse: bool) -> _core.Model:
        state = TransformState(
            [ColumnLineage(index, index in float32_columns) for index in range(len(self._names))], sparse, {}, set()
        )
        for transformer in self._transformers:
            state.apply(transformer)
        lineages = state.lineages
        rejects_all = state.sparse and self._rejects_sparse_nan
        state.reject_missing(lineages if rejects_all else [lineages[index] for index in self._policy.required_features])
        absent_is_missing = state.sparse and self._policy.absent_is_missing
        if absent_is_missing:
            lineages = [lineage.append_step(StepKind.mark_missing, 0, 0) for lineage in lineages]
        used_columns = {lineage.column for lineage in lineages}
        columns = [Feature.number(name) for name in self._names]
        for position, name in enumerate(self._names):
            if position in state.levels:
                columns[position] = Feature.category(name, list(state.levels[position]))
            elif position not in used_columns:
                columns[position] = self._columns.get(name, columns[position])
        parts = _core.EnsembleBuilder.from_model(self._trees)
        parts.fold([lineage.to_input() for lineage in lineages], columns, self._named)
        if self._transformers:
            parts.description = f"a pipeline that ends in {parts.description}"
            parts.policy = _core.InputPolicy()  # the trees' own policy is about the output of the transformers
            parts.policy.required_features = sorted(state.required)
            # A Binarizer drops stored zeros.
            binarizes = any(step[0] == StepKind.above for lineage in lineages for step in lineage.steps)
            parts.policy.absent_is_missing = sparse and absent_is_missing and not binarizes
        return parts.build()


def _import(
    estimator: Any, options: _core.ImportOptions, classes: Any, X: Any
) -> tuple[_core.Model, Any, PipelineModel]:
    transformers, final = _unwrap(estimator)
    inner_options = _core.ImportOptions(options)
    if transformers:
        inner_options.columns = []
    fitted_classes = getattr(final, "classes_", None)
    fitted_classes = fitted_classes if isinstance(fitted_classes, np.ndarray) and len(fitted_classes) else None
    if fitted_classes is not None and len(fitted_classes) == 2:
        inner_options.classes = ["0", "1"]  # a classifier may have been fitted with the objective of a regression
    try:
        parts = _read_ensemble(final, inner_options, None if transformers else X)
    except OptionError as error:
        if options.classes or options.rounds is not None or options.missing is not None or options.categories:
            raise
        raise InputError("its objective does not match its classes") from error

    schema = parts.schema
    class_count = len(schema.outcome.classes)
    if fitted_classes is not None and len(fitted_classes) != class_count:
        raise InputError("its objective does not match its classes")
    if type(final).__name__.endswith("Regressor") and schema.outcome.task != Task.regression:
        raise InputError("it is a regressor with the objective of a classifier")
    if classes is not None and (len(classes) != class_count or len(set(options.classes)) != class_count):
        raise OptionError(
            f"the model has {class_count} classes; pass that many distinct names in classes, in the model's order"
        )
    if (labels := fitted_classes if classes is None else classes) is not None:
        parts.schema = _core.Schema(schema.features, make_outcome(labels), schema.named)
    if transformers and any(coding.has_lost_labels for coding in parts.policy.codings):
        raise InputError("its booster omits the labels of its categories; list them in code order with categories=")
    trees = parts.build()
    if not transformers:
        trees = adapt_model(trees, find_code_labels(trees, X))
    pipeline = PipelineModel(trees, transformers, options.columns, rejects_sparse_nan=_get_library(final) == "sklearn")
    return pipeline.get_model(X), labels, pipeline


def import_estimator(
    estimator: Any, options: _core.ImportOptions, classes: Any = None, X: Any = None
) -> tuple[_core.Model, Any, PipelineModel]:
    """Return the core model for rows like `X`, its original class labels, and the source of its storage variants."""
    prefix = f"the {type(estimator).__name__} cannot be imported"
    try:
        return _import(estimator, options, classes, X)
    except OptionError:
        raise
    except InputError as error:
        raise InputError(f"{prefix}: {error}") from error
    except Exception as error:  # libraries differ in their not-fitted errors, and their internals change
        unfitted = "NotFitted" in type(error).__name__
        raise InputError(f"{prefix}: {'it is not fitted' if unfitted else repr(error)}") from error
