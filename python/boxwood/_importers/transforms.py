"""Traces each output column of scikit-learn's transformers back to an input column."""

import math
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from boxwood import _core
from boxwood._core import InputError, StepKind
from boxwood._data.columns import Array, format_level, is_missing, to_object_array
from boxwood._data.frames import is_sparse
from boxwood._importers.known_parameters import check_known, check_parameters
from boxwood._importers.scikit_learn import accepts_missing, get_sklearn_name


@dataclass(frozen=True)
class ColumnLineage:
    """The input column behind one transformed column, and the operations applied to it."""

    column: int
    is_float32: bool = False
    encoding: _core.Encoding | None = None
    steps: tuple[tuple[StepKind, Any, float], ...] = ()  # a fill value may be a string until it is encoded
    encodes_missing: bool = False  # `encoding` gives a number for a missing value

    def append_step(self, kind: StepKind, value: Any = 0, high: float = 0) -> ColumnLineage:
        rounds = self.is_float32 and kind in (StepKind.add, StepKind.multiply, StepKind.divide, StepKind.fill)
        stepped = replace(self, steps=(*self.steps, (kind, value, high)))
        return stepped.append_step(StepKind.to_float) if rounds else stepped

    @property
    def keeps_missing(self) -> bool:
        """Whether a missing value in the input column is still NaN."""
        return not self.encodes_missing and all(
            step[0] not in (StepKind.fill, StepKind.is_missing) for step in self.steps
        )

    def to_input(self) -> _core.Input:
        if any(isinstance(value, str) for _, value, _ in self.steps):
            raise InputError("strings are imputed but not encoded afterwards")
        steps = [_core.Step(kind, float(value), float(high)) for kind, value, high in self.steps]
        return _core.Input(self.column, self.encoding, steps)


def _append_steps(lineages: Sequence[ColumnLineage], kind: StepKind, values: Iterable[Any]) -> list[ColumnLineage]:
    return [lineage.append_step(kind, value) for lineage, value in zip(lineages, values, strict=True)]


def _mark_missing(lineage: ColumnLineage, missing: Any) -> ColumnLineage:
    """Append a step that converts an imputer's `missing_values` to NaN."""
    return lineage if is_missing(missing) else lineage.append_step(StepKind.mark_missing, missing, missing)


class TransformState:
    """The columns between two transformers."""

    def __init__(
        self, lineages: list[ColumnLineage], sparse: bool, levels: dict[int, dict[str, int]], required: set[int]
    ) -> None:
        self.lineages = lineages
        self.sparse = sparse
        self.levels = levels  # the code of each level, per encoded input column; shared by branches
        self.required = required  # the input columns in which a missing value raises an error; shared by branches

    def reject_missing(self, lineages: Iterable[ColumnLineage]) -> None:
        self.required.update(lineage.column for lineage in lineages if lineage.keeps_missing)

    def apply(self, transformer: Any) -> None:
        if transformer is None or (isinstance(transformer, str) and transformer == "passthrough"):
            return
        name = get_sklearn_name(transformer) or ""
        handler = _HANDLERS.get(name, TransformState._apply_selector if name in _SELECTORS else None)
        if handler is None:
            raise InputError(f"it has a {type(transformer).__name__} before its trees")
        if name not in ("Pipeline", "ColumnTransformer", "FeatureUnion", "FunctionTransformer"):
            self._unify_dtypes()
            if not accepts_missing(transformer):
                self.reject_missing(self.lineages)
        if name not in _SELECTORS:  # a selector's parameters only affect `get_support`
            check_parameters(transformer)
        handler(self, transformer)

    def _unify_dtypes(self) -> None:
        if not all(lineage.is_float32 for lineage in self.lineages):
            self.lineages = [replace(lineage, is_float32=False) for lineage in self.lineages]

    def _apply_branch(self, transformer: Any, positions: Iterable[int], weight: float | None) -> TransformState:
        branch = TransformState([self.lineages[index] for index in positions], self.sparse, self.levels, self.required)
        branch.apply(transformer)
        if weight is not None:
            branch.lineages = [lineage.append_step(StepKind.multiply, weight) for lineage in branch.lineages]
        return branch

    def _apply_pipeline(self, pipeline: Any) -> None:
        for _, step in pipeline.steps:
            self.apply(step)

    def _apply_column_transformer(self, union: Any) -> None:
        weights, positions = union.transformer_weights or {}, union._transformer_to_input_indices
        kept = [
            (name, transformer)
            for name, transformer, _ in union.transformers_
            if transformer != "drop" and len(positions[name])
        ]
        self.lineages = [
            lineage
            for name, transformer in kept
            for lineage in self._apply_branch(transformer, positions[name], weights.get(name)).lineages
        ]
        self.sparse = union.sparse_output_

    def _apply_feature_union(self, union: Any) -> None:
        weights, all_indices = union.transformer_weights or {}, range(len(self.lineages))
        kept = [(name, transformer) for name, transformer in union.transformer_list if transformer != "drop"]
        branches = [self._apply_branch(transformer, all_indices, weights.get(name)) for name, transformer in kept]
        self.lineages = [lineage for branch in branches for lineage in branch.lineages]
        self.sparse = any(branch.sparse for branch in branches)

    def _apply_function_transformer(self, transformer: Any) -> None:
        if transformer.func is not None:
            raise InputError("it has a FunctionTransformer before its trees")
        if transformer.validate:
            self.reject_missing(self.lineages)

    def _apply_selector(self, selector: Any) -> None:
        self.lineages = [self.lineages[index] for index in selector.get_support(indices=True)]

    def _center_and_scale(self, center: Array | None, scale: Array | None) -> None:
        if center is not None:
            self.lineages = _append_steps(self.lineages, StepKind.add, -center)
        if scale is not None and self.sparse:
            self.lineages = _append_steps(self.lineages, StepKind.multiply, 1 / scale)
        elif scale is not None:
            self.lineages = _append_steps(self.lineages, StepKind.divide, scale)

    def _apply_standard_scaler(self, scaler: Any) -> None:
        dtype = np.float32 if self.lineages[0].is_float32 and not self.sparse else np.float64
        center = scaler.mean_.astype(dtype) if scaler.with_mean else None
        self._center_and_scale(center, scaler.scale_.astype(dtype) if scaler.with_std else None)

    def _apply_robust_scaler(self, scaler: Any) -> None:
        self._center_and_scale(scaler.center_, scaler.scale_)

    def _clip(self, low: float, high: float) -> None:
        bounds = np.array([low, high], np.float32 if self.lineages[0].is_float32 else np.float64).tolist()
        self.lineages = [lineage.append_step(StepKind.clip, *bounds) for lineage in self.lineages]

    def _apply_max_abs_scaler(self, scaler: Any) -> None:
        self._center_and_scale(None, scaler.scale_)
        if getattr(scaler, "clip", False):
            self._clip(-1, 1)

    def _apply_min_max_scaler(self, scaler: Any) -> None:
        self.lineages = _append_steps(
            _append_steps(self.lineages, StepKind.multiply, scaler.scale_), StepKind.add, scaler.min_
        )
        if scaler.clip:
            self._clip(*scaler.feature_range)

    def _apply_binarizer(self, binarizer: Any) -> None:
        threshold = np.float32(binarizer.threshold) if self.lineages[0].is_float32 else binarizer.threshold
        self.lineages = [lineage.append_step(StepKind.above, threshold) for lineage in self.lineages]

    def _apply_missing_indicator(self, indicator: Any) -> None:
        if indicator.error_on_new and indicator.features == "missing-only":
            indicated = set(indicator.features_.tolist())
            self.reject_missing(lineage for index, lineage in enumerate(self.lineages) if index not in indicated)
        selected = [_mark_missing(self.lineages[index], indicator.missing_values) for index in indicator.features_]
        self.lineages = [replace(lineage.append_step(StepKind.is_missing), is_float32=True) for lineage in selected]

    def _apply_imputer(self, imputer: Any) -> None:
        fills = imputer.statistics_
        if (dtype := getattr(imputer, "_fill_dtype", fills.dtype)).kind == "f":
            fills = fills.astype(dtype)
        pairs = zip(self.lineages, fills.tolist(), strict=True)
        kept = [(lineage, fill) for lineage, fill in pairs if imputer.keep_empty_features or not is_missing(fill)]
        flags = (
            self._apply_branch(imputer.indicator_, range(len(self.lineages)), None).lineages
            if imputer.add_indicator
            else []
        )
        self.lineages = [
            _mark_missing(lineage, imputer.missing_values).append_step(StepKind.fill, fill) for lineage, fill in kept
        ]
        self.lineages += flags

    def _apply_encoder(self, encoder: Any) -> None:
        policy = getattr(encoder, "handle_unknown", "ignore")
        check_known(encoder, "handle_unknown", policy, "error ignore infrequent_if_exist use_encoded_value warn")
        codes, self.sparse = _encode_categories(encoder)
        one_hot = get_sklearn_name(encoder) == "OneHotEncoder"
        widths = encoder._n_features_outs if one_hot else [codes.shape[1] // len(self.lineages)] * len(self.lineages)
        is_float32 = codes.dtype == np.float32
        lineages: list[ColumnLineage] = []
        for index, (lineage, width) in enumerate(zip(self.lineages, widths, strict=True)):
            categories = encoder.categories_[index].tolist()
            level_codes, rows, missing_row = self._map_levels(lineage, categories)
            if missing_row is None and policy == "error":
                self.required.add(lineage.column)
            for output in range(len(lineages), len(lineages) + width):
                values = codes[:, output].toarray()[:, 0] if self.sparse else codes[:, output]
                unseen = _get_unseen_value(encoder, index, output, categories, values)
                differs = values[rows] != unseen
                missing = unseen if missing_row is None else float(values[missing_row])
                encoding = _core.Encoding(
                    level_codes[differs].tolist(), values[rows][differs].tolist(), unseen, missing
                )
                lineages.append(
                    ColumnLineage(lineage.column, is_float32, encoding, encodes_missing=not math.isnan(missing))
                )
        self.lineages = lineages

    def _map_levels(self, lineage: ColumnLineage, categories: list[Any]) -> tuple[Array, Array, int | None]:
        """Return the codes of the input levels, their indices in `categories`, and the index for a missing value."""
        steps = [step for step in lineage.steps if step[0] != StepKind.to_float]
        kinds = [kind for kind, _, _ in steps]
        if lineage.encoding is not None or kinds not in ([], [StepKind.fill], [StepKind.mark_missing, StepKind.fill]):
            raise InputError("it encodes a column that was computed from another")
        row_by_level = {format_level(level): row for row, level in enumerate(categories) if not is_missing(level)}
        absent = [row for row, level in enumerate(categories) if is_missing(level)]  # imputers keep None
        if len(absent) > 1:
            raise InputError("its encoder distinguishes None from NaN")
        filled = row_by_level.get(format_level(steps[-1][1])) if steps else None
        if len(steps) == 2 and filled is not None:
            row_by_level[format_level(steps[0][1])] = filled
        code_by_level = self.levels.setdefault(lineage.column, {})
        codes = np.array([code_by_level.setdefault(level, len(code_by_level)) for level in row_by_level], np.intp)
        return codes, np.array(list(row_by_level.values()), np.intp), absent[0] if absent else filled


def _encode_categories(encoder: Any) -> tuple[Any, bool]:
    """Encode the encoder's own categories (row i has each column's ith). Also return whether that is sparse."""
    count = max(map(len, encoder.categories_))
    probe = np.column_stack(
        [np.resize(to_object_array(categories.tolist()), count) for categories in encoder.categories_]
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        codes = encoder.transform(probe)
    return (codes.tocsc(), True) if is_sparse(codes) else (np.asarray(codes), False)


def _get_unseen_value(encoder: Any, feature: int, output: int, categories: list[Any], values: Array) -> float:
    """Return one output of the encoder for an unseen level; NaN, or 0 for one-hot, where the encoder would raise."""
    name = get_sklearn_name(encoder)
    if name == "TargetEncoder":
        means = np.ravel(encoder.target_mean_)
        return float(means[output % len(means)])
    if name == "OrdinalEncoder":
        return float(encoder.unknown_value) if encoder.handle_unknown == "use_encoded_value" else math.nan
    pooled = encoder.handle_unknown in ("infrequent_if_exist", "warn") and hasattr(encoder, "infrequent_categories_")
    if not pooled or (rare := encoder.infrequent_categories_[feature]) is None:
        return 0.0
    return float(values[list(map(format_level, categories)).index(format_level(rare.tolist()[0]))])


_SELECTORS = (
    "GenericUnivariateSelect",
    "RFE",
    "RFECV",
    "SelectFdr",
    "SelectFpr",
    "SelectFromModel",
    "SelectFwe",
    "SelectKBest",
    "SelectPercentile",
    "SequentialFeatureSelector",
    "VarianceThreshold",
)
_HANDLERS: dict[str, Callable[[TransformState, Any], None]] = {
    "Pipeline": TransformState._apply_pipeline,
    "ColumnTransformer": TransformState._apply_column_transformer,
    "FeatureUnion": TransformState._apply_feature_union,
    "FunctionTransformer": TransformState._apply_function_transformer,
    "StandardScaler": TransformState._apply_standard_scaler,
    "RobustScaler": TransformState._apply_robust_scaler,
    "MaxAbsScaler": TransformState._apply_max_abs_scaler,
    "MinMaxScaler": TransformState._apply_min_max_scaler,
    "Binarizer": TransformState._apply_binarizer,
    "MissingIndicator": TransformState._apply_missing_indicator,
    "SimpleImputer": TransformState._apply_imputer,
    "OneHotEncoder": TransformState._apply_encoder,
    "OrdinalEncoder": TransformState._apply_encoder,
    "TargetEncoder": TransformState._apply_encoder,
}
