"""Adapts an imported model to the type of its input, which decides how XGBoost and LightGBM read a value."""

from typing import Any

import numpy as np

from boxwood import _core
from boxwood._core import StepKind
from boxwood._data.columns import format_level
from boxwood._data.frames import is_instance_of, is_sparse

CodeLabels = tuple[tuple[int, tuple[str, ...]], ...]

_MAX_EXACT_FLOAT32_INTEGER = 2**24


def is_numeric_array(X: Any) -> bool:
    """Whether the libraries read the categories in `X` as codes."""
    return is_sparse(X) or (isinstance(X, np.ndarray | list | tuple) and np.asarray(X).dtype.kind in "fiub")


def has_large_integers(X: Any) -> bool:
    """Whether `X` is an array of integers that float32 does not hold exactly."""
    if not isinstance(X, np.ndarray) or X.dtype.kind not in "iu":
        return False
    return max(int(X.max(initial=0)), -int(X.min(initial=0))) > _MAX_EXACT_FLOAT32_INTEGER


def find_code_labels(model: _core.Model, X: Any) -> CodeLabels:
    """Return the categories in `X`, if any, of each feature for which `model` has only codes."""
    if not is_instance_of(X, "pandas", "DataFrame"):
        return ()
    features = [coding.feature for coding in model.get_input_policy().codings if not coding.has_labels]
    if not features:
        return ()
    schema, dtypes = model.schema, list(X.dtypes)
    positions = dict(enumerate(range(len(dtypes))))
    if schema.named and all(isinstance(name, str) for name in X.columns):
        by_name = {name.replace(" ", "_"): index for index, name in enumerate(X.columns)}
        by_name |= {name: index for index, name in enumerate(X.columns)}
        positions = {
            index: by_name[feature.name] for index, feature in enumerate(schema.features) if feature.name in by_name
        }
    return tuple(
        (feature, tuple(map(format_level, dtype.categories.tolist())))
        for feature in features
        if feature in positions and is_instance_of(dtype := dtypes[positions[feature]], "pandas", "CategoricalDtype")
    )


def adapt_model(
    model: _core.Model, labels: CodeLabels, *, reads_codes: bool = False, rounds_input: bool = False
) -> _core.Model:
    """Return `model` with `labels` for its codes, with codes for its labels, or with its input rounded to float32."""
    if not (labels or reads_codes or rounds_input):
        return model
    parts = _core.EnsembleBuilder.from_model(model)
    for feature, names in labels:
        parts.label_codes(feature, list(names))
    if reads_codes:
        parts.use_codes_as_levels()
    if rounds_input:
        schema, steps = parts.schema, [_core.Step(StepKind.to_float, 0, 0)]
        parts.fold(
            [_core.Input(index, None, steps) for index in range(len(schema.features))], schema.features, schema.named
        )
    return parts.build()


def mark_stored_zeros(X: Any) -> Any:
    """Return sparse `X` with each stored 0 replaced by a value that splits like 0 but is not absent."""
    matrix = X.tocsr()
    if np.count_nonzero(matrix.data) == len(matrix.data):
        return X
    matrix = matrix.astype(np.float32 if matrix.dtype == np.float32 else np.float64)
    matrix.data[matrix.data == 0] = 1e-30
    return matrix
