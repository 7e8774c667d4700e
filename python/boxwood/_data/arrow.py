"""Encoding and decoding of Arrow columns. The core reads the common types, and pyarrow converts the others."""

import sys
from dataclasses import replace
from importlib import import_module
from typing import Any

import numpy as np

from boxwood import _core
from boxwood._core import FeatureKind, InputError
from boxwood._data.columns import (
    Array,
    Doubles,
    EncodedColumn,
    decode_array,
    decode_large_integers,
    encode_array,
    get_level_objects,
    keep_large_integers,
    look_up_codes,
    to_object_array,
)


def read_stream(name: str, column: Any) -> EncodedColumn | None:
    """Encode any library's column through Arrow's stream interface, if its type is a common one."""
    result: Any = _core.read_arrow_column(name, column.__arrow_c_stream__())
    if result is None:
        return None
    kind, values, levels = result
    try:
        return EncodedColumn(kind, values, list(map(bytes.decode, levels)))
    except UnicodeDecodeError as error:
        raise InputError(
            f"column {name!r} contains {error.object[:40]!r}, which is not UTF-8 text; decode it, or drop it"
        ) from error


def is_nested_type(data_type: Any) -> bool:
    """Whether this pyarrow type has several values per cell, such as a list or a struct."""
    types = sys.modules["pyarrow"].types
    if types.is_dictionary(data_type) or types.is_run_end_encoded(data_type):
        return is_nested_type(data_type.value_type)
    return (
        is_nested_type(data_type.storage_type)
        if hasattr(data_type, "storage_type")
        else bool(types.is_nested(data_type))
    )


def _expand_runs(column: Any) -> Any:
    if not sys.modules["pyarrow"].types.is_run_end_encoded(column.type):
        return column
    return import_module("pyarrow.compute").run_end_decode(column)


def encode_arrow(name: str, column: Any) -> EncodedColumn:
    """Encode a pyarrow chunked array."""
    types, encoded = sys.modules["pyarrow"].types, _encode_values(name, column)
    data_type = column.type.value_type if types.is_run_end_encoded(column.type) else column.type
    if types.is_integer(data_type) or types.is_decimal(data_type):
        return keep_large_integers(encoded, lambda: _expand_runs(column).drop_null().to_numpy())
    return replace(encoded, is_duration=types.is_duration(data_type))


def _encode_values(name: str, column: Any) -> EncodedColumn:
    if encoded := read_stream(name, column):
        return encoded
    arrow, data_type = sys.modules["pyarrow"], column.type
    if is_nested_type(data_type):
        raise InputError(f"column {name!r} is of type {data_type}; split it into scalar columns, or drop it")
    if arrow.types.is_decimal(data_type):  # a direct cast is not correctly rounded: 1.15 would exceed 1.15
        return encode_arrow(name, column.cast(arrow.string()).cast(arrow.float64()))
    if arrow.types.is_dictionary(data_type):
        return encode_arrow(name, column.cast(data_type.value_type).cast(arrow.large_string()))
    if "binary" in str(data_type):
        return encode_arrow(
            name, arrow.chunked_array([column.cast(arrow.large_binary()).combine_chunks().view("large_string")])
        )
    return encode_array(name, to_object_array(column.to_pylist()) if data_type == arrow.uuid() else column.to_numpy())


def _encode_dictionary(template: Any, cells: list[Any]) -> Any:
    """Dictionary-encode `cells`, keeping the level order and unused levels of `template`: a model may use the codes."""
    arrow, data_type = sys.modules["pyarrow"], template.type
    levels = dict.fromkeys(template.combine_chunks().dictionary.to_pylist())
    levels |= dict.fromkeys(cell for cell in cells if cell is not None)
    code_by_level = {level: code for code, level in enumerate(levels) if level is not None}
    return arrow.DictionaryArray.from_arrays(
        arrow.array(list(map(code_by_level.get, cells)), data_type.index_type),
        arrow.array(list(levels), data_type.value_type),
        ordered=data_type.ordered,
    )


def decode_cells(original: EncodedColumn, feature: _core.Feature, values: Doubles, dtype: str) -> Array | list[Any]:
    """Decode values as input for an Arrow column. `dtype` is the NumPy type closest to the column's type."""
    if original.integers is not None:
        return list(decode_large_integers(original, feature, values, None))
    if original.kind == FeatureKind.category:
        return list(look_up_codes(to_object_array(get_level_objects(original, feature)), values, None))
    return np.rint(values) if dtype == "i8" else decode_array(original, np.dtype(dtype), feature, values)


def decode_arrow(template: Any, original: EncodedColumn, feature: _core.Feature, values: Doubles) -> Any:
    """Invert `encode_arrow`, returning an array of the exact type of `template`."""
    arrow, data_type = sys.modules["pyarrow"], template.type
    types = arrow.types
    if types.is_run_end_encoded(data_type):
        decoded = decode_arrow(_expand_runs(template), original, feature, values)
        return import_module("pyarrow.compute").run_end_encode(decoded, run_end_type=data_type.run_end_type)
    if original.integers is not None:
        return arrow.array(decode_cells(original, feature, values, "O"), data_type)
    if types.is_dictionary(data_type):
        decoded = decode_arrow(arrow.nulls(1, data_type.value_type), original, feature, values)
        return _encode_dictionary(template, decoded.to_pylist())
    if original.kind == FeatureKind.date:
        dtype = "M8[D]" if types.is_date(data_type) else "M8[us]"
    else:
        dtype = "m8[us]" if types.is_duration(data_type) else "i8" if types.is_integer(data_type) else "f8"
    # Keep the original column's representation of missing numbers: NaN or null.
    nulls = (
        None if original.has_missing and types.is_floating(data_type) and template.null_count == 0 else np.isnan(values)
    )
    return arrow.array(decode_cells(original, feature, values, dtype), mask=nulls).cast(data_type, safe=False)
