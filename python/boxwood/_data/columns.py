"""Encoding of one column as the core's doubles, and decoding back to its original type."""

import datetime
import decimal
import numbers
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boxwood import _core
from boxwood._core import FeatureKind, InputError, SourceType

Doubles = NDArray[np.float64]
Array = NDArray[Any]

_EXACT_LIMIT = 2**53  # doubles hold every integer up to this magnitude
_EPOCH = datetime.datetime(1970, 1, 1)
_TICKS_PER_SECOND = {"ms": 10**3, "us": 10**6, "ns": 10**9}


@dataclass(frozen=True)
class EncodedColumn:
    """A column encoded as doubles, with the metadata needed to decode it."""

    kind: FeatureKind
    values: Doubles
    levels: Sequence[Any] = ()  # for a categorical column, as the original objects
    example: Any = None  # for an object column, one non-missing value
    missing: Any = None  # for an object column, the value that represents missing
    integers: Array | None = None  # the sorted distinct values, if they are integers that doubles would round
    ordered: bool = False  # whether `levels` run from low to high
    is_duration: bool = False
    has_missing: bool = False  # set by `drop_values`

    def drop_values(self) -> EncodedColumn:
        """Return a copy with only the metadata needed to decode columns like this one."""
        return replace(self, values=np.empty(0), has_missing=bool(np.isnan(self.values).any()))

    def to_feature(self, name: str) -> _core.Feature:
        if self.kind == FeatureKind.category:
            feature = _core.Feature.category(name, [format_level(level) for level in self.levels])
            feature.ordered = self.ordered and len(self.levels) > 0
        else:
            feature = getattr(_core.Feature, self.kind.name)(name)
        if self.is_duration:
            feature.source_type = SourceType.duration
        elif self.kind == FeatureKind.boolean or (self.levels and all(type(level) is bool for level in self.levels)):
            feature.source_type = SourceType.boolean
        return feature


def format_level(value: Any) -> str:
    """Format a level or a class label: 1 and 1.0 are "1", and True is "true"."""
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, float | np.floating):
        return str(_core.format_round_trip(float(value)))
    try:
        return value.decode() if isinstance(value, bytes) else str(value)
    except UnicodeDecodeError as error:
        raise InputError(f"the value {value!r} is not UTF-8 text; decode its column first") from error


def is_missing(value: Any) -> bool:
    """Whether `value` is None, NaN, NaT or pandas' NA, whose comparisons return NA."""
    return value is None or ((value != value) is not False and (value == value) is not np.True_)


def look_up_codes(values: Array, codes: Doubles, missing: Any) -> Array:
    """`values[code]` for each code, and `missing` for NaN."""
    missing_mask = np.isnan(codes)
    if not missing_mask.any():
        return values.take(codes.astype(np.intp))
    extended = np.append(values, np.array([missing], values.dtype))
    return np.asarray(extended.take(np.where(missing_mask, len(values), codes).astype(np.intp)))


def to_object_array(values: Sequence[Any]) -> Array:
    return np.fromiter(values, object, len(values))


def exceeds_exact_range(values: Array) -> bool:
    """Whether any value is so large that a double may not hold it exactly."""
    if values.size == 0:
        return False
    return bool(np.fmax.reduce(values, None) >= _EXACT_LIMIT or np.fmin.reduce(values, None) <= -_EXACT_LIMIT)


def keep_large_integers(encoded: EncodedColumn, read_present: Callable[[], Array]) -> EncodedColumn:
    """Adjust `encoded` so that no integer is lost. `read_present` returns the exact non-missing values.

    Such a column becomes a category if its values repeat like identifiers, or if two of them round to the same double.
    Otherwise it stays a number, which suits timestamps, and each double maps to one of `Encoded.integers`.
    """
    if encoded.kind != FeatureKind.number or not exceeds_exact_range(encoded.values):
        return encoded
    exact = read_present()
    if exact.dtype.kind == "O":
        if not np.isfinite(encoded.values[~np.isnan(encoded.values)]).all() or any(
            value % 1 for value in map(Fraction, exact)
        ):
            return encoded
        exact = to_object_array(list(map(int, exact)))
    integers = np.sort(exact)
    integers = integers[np.append(True, integers[1:] != integers[:-1])]
    rounded = integers.astype(np.float64)
    if len(integers) > max(64, len(exact) // 5) and (rounded[1:] != rounded[:-1]).all():
        return replace(encoded, integers=integers)
    levels = integers.tolist()
    if levels == rounded.tolist():  # Python compares an int with a float exactly
        return replace(encoded, integers=integers)
    codes = np.full(len(encoded.values), np.nan)
    codes[~np.isnan(encoded.values)] = np.searchsorted(integers, exact)
    return replace(encoded, kind=FeatureKind.category, values=codes, levels=levels, integers=integers)


def decode_large_integers(original: EncodedColumn, feature: _core.Feature, values: Doubles, missing: Any) -> Array:
    """Invert `keep_large_integers`, returning objects. A synthetic value is rounded to the nearest integer."""
    assert original.integers is not None
    convert = decimal.Decimal if isinstance(original.example, decimal.Decimal) else int
    if feature.kind == FeatureKind.category:
        return look_up_codes(
            to_object_array([convert(decimal.Decimal(text)) for text in feature.levels]), values, missing
        )
    missing_mask = np.isnan(values)
    rounded = original.integers.astype(np.float64)
    nearest = np.searchsorted(rounded, values).clip(max=len(rounded) - 1)
    objects = original.integers.take(nearest).astype(object)
    synthetic = (rounded.take(nearest) != values) & ~missing_mask
    objects[synthetic] = list(map(round, values[synthetic].tolist()))
    objects = to_object_array(list(map(convert, objects)))
    objects[missing_mask] = missing
    return objects


def _to_seconds(values: Array) -> Doubles:
    unit = np.datetime_data(values.dtype)[0]
    if unit not in _TICKS_PER_SECOND:
        values = values.astype(f"{values.dtype.kind}8[s]")
    per_second = _TICKS_PER_SECOND.get(unit, 1)
    seconds, remainder = np.divmod(values.view(np.int64), per_second)
    return np.where(np.isnat(values), np.nan, seconds + remainder / per_second)


def from_seconds(seconds: Doubles, dtype: np.dtype[Any]) -> Array:
    missing_mask = np.isnan(seconds)
    micros = np.rint(np.where(missing_mask, 0, seconds) * 1e6).astype(np.int64)
    micros[missing_mask] = np.iinfo(np.int64).min  # NaT
    return micros.view(f"{dtype.kind}8[us]").astype(dtype)


def _date_to_seconds(value: Any) -> float:
    if isinstance(value, np.datetime64):
        return float(_to_seconds(np.array([value]))[0])
    if not isinstance(value, datetime.datetime):
        value = datetime.datetime.combine(value, datetime.time())
    return float(value.timestamp() if value.tzinfo else (value - _EPOCH).total_seconds())


_OBJECT_KINDS: list[tuple[Any, FeatureKind, Callable[[Any], float]]] = [
    (bool | np.bool_, FeatureKind.boolean, float),
    (numbers.Real | decimal.Decimal, FeatureKind.number, float),
    (datetime.date | np.datetime64, FeatureKind.date, _date_to_seconds),
    (datetime.timedelta, FeatureKind.number, datetime.timedelta.total_seconds),
]


def encode_distinct(distinct: Sequence[Any], codes: NDArray[np.integer[Any]]) -> EncodedColumn:
    """Encode a column given as its distinct objects and an index into them per row; -1 is missing."""
    present = [index for index, value in enumerate(distinct) if type(value) is str or not is_missing(value)]
    present_values = [distinct[index] for index in present]
    types = set(map(type, present_values))
    missing = (
        next((value for value in distinct if is_missing(value)), None) if len(present_values) < len(distinct) else None
    )
    value_by_code = np.full(len(distinct) + 1, np.nan)
    for accepted, kind, convert in _OBJECT_KINDS:
        if present_values and all(issubclass(value_type, accepted) for value_type in types):
            value_by_code[present] = list(map(convert, present_values))
            is_duration = accepted is datetime.timedelta
            encoded = EncodedColumn(
                kind, value_by_code.take(codes), (), present_values[0], missing, is_duration=is_duration
            )
            if not any(issubclass(value_type, numbers.Integral | decimal.Decimal) for value_type in types):
                return encoded
            return keep_large_integers(
                encoded, partial(to_object_array(distinct).take, codes[~np.isnan(encoded.values)])
            )
    texts = present_values if types == {str} else list(map(format_level, present_values))
    level_by_text = dict(zip(texts, present_values, strict=True))  # 1 and "1" are one level
    code_by_text = {text: code for code, text in enumerate(sorted(level_by_text))}
    value_by_code[present] = [code_by_text[text] for text in texts]
    return EncodedColumn(
        FeatureKind.category, value_by_code.take(codes), [level_by_text[text] for text in code_by_text], None, missing
    )


def _encode_objects(name: str, values: list[Any]) -> EncodedColumn:
    if values and type(values[0]) in (int, float) and set(map(type, values)) <= {int, float}:
        example = values[0] if float not in map(type, values) else 0.0
        encoded = EncodedColumn(FeatureKind.number, np.array(values, np.float64), (), example, np.nan)
        if not exceeds_exact_range(encoded.values) or int not in map(type, values):
            return encoded
        return keep_large_integers(encoded, lambda: to_object_array(values)[~np.isnan(encoded.values)])
    try:
        code_by_value = {value: code for code, value in enumerate(dict.fromkeys(values))}
    except TypeError as error:
        raise InputError(f"column {name!r} contains nested values; split it into scalar columns, or drop it") from error
    return encode_distinct(
        list(code_by_value), np.fromiter(map(code_by_value.__getitem__, values), np.intp, len(values))
    )


def encode_array(name: str, values: Array) -> EncodedColumn:
    """Encode a one-dimensional NumPy array. Contiguous doubles are not copied."""
    if isinstance(values, np.ma.MaskedArray):
        encoded = encode_array(name, values.data)
        return replace(encoded, values=np.where(np.ma.getmaskarray(values), np.nan, encoded.values))
    kind = values.dtype.kind
    if kind in "fiub":
        doubles = np.ascontiguousarray(values, np.float64)
        doubles = doubles if doubles.flags.aligned else doubles.copy()
        encoded = EncodedColumn(FeatureKind.boolean if kind == "b" else FeatureKind.number, doubles)
        return keep_large_integers(encoded, lambda: values) if kind in "iu" and values.itemsize == 8 else encoded
    if kind in "Mm":
        return EncodedColumn(
            FeatureKind.date if kind == "M" else FeatureKind.number, _to_seconds(values), is_duration=kind == "m"
        )
    if kind in "cV":
        raise InputError(f"column {name!r} is of type {values.dtype}; use real numbers, text, booleans or dates")
    return _encode_objects(name, values.tolist())


def get_level_objects(original: EncodedColumn, feature: _core.Feature) -> list[Any]:
    """Return the original object for each level of `feature`, or its string if `original` lacks the level."""
    level_by_text = {format_level(level): level for level in original.levels}
    return [level_by_text.get(text, text) for text in feature.levels]


def _decode_objects(original: EncodedColumn, values: Doubles) -> Array:
    example = original.example
    missing_mask = np.isnan(values)
    filled = np.where(missing_mask, 0, values)
    objects: Array
    if original.kind == FeatureKind.date:
        has_time = isinstance(example, datetime.datetime | np.datetime64)
        objects = from_seconds(filled, np.dtype("M8[us]" if has_time else "M8[D]")).astype(object)
        if zone := getattr(example, "tzinfo", None):
            objects = to_object_array([value.replace(tzinfo=datetime.UTC).astimezone(zone) for value in objects])
    elif isinstance(example, datetime.timedelta):
        objects = from_seconds(filled, np.dtype("m8[us]")).astype(object)
    elif isinstance(example, decimal.Decimal):
        objects = to_object_array([decimal.Decimal(format_level(value)) for value in filled])
    elif original.kind == FeatureKind.boolean:
        objects = filled.astype(bool).astype(object)
    else:
        is_integer = isinstance(example, numbers.Integral) and np.array_equal(filled, np.rint(filled))
        objects = (filled.astype(np.int64) if is_integer else filled).astype(object)
    objects[missing_mask] = original.missing
    return objects


def decode_array(original: EncodedColumn, dtype: np.dtype[Any], feature: _core.Feature, values: Doubles) -> Array:
    """Invert `encode_array`. If `dtype` cannot hold a missing value, the result is doubles or objects."""
    if original.integers is not None:
        if dtype.kind == "O":
            return decode_large_integers(original, feature, values, original.missing)
        objects = decode_large_integers(original, feature, values, np.nan)
        return objects if np.isnan(values).any() else objects.astype(dtype)
    if original.kind == FeatureKind.category:
        if dtype.kind in "UST" and not hasattr(dtype, "na_object") and np.isnan(values).any():
            return look_up_codes(to_object_array(get_level_objects(original, feature)), values, np.nan)
        objects = look_up_codes(to_object_array(get_level_objects(original, feature)), values, original.missing)
        return objects.astype(dtype.kind if dtype.kind in "US" else dtype, copy=False)
    if dtype.kind in "Mm":
        return from_seconds(values, dtype)
    if dtype.kind == "O":
        return _decode_objects(original, values)
    if dtype.kind == "f":
        return values.astype(dtype, copy=False)
    return values if np.isnan(values).any() else np.rint(values).astype(dtype)
