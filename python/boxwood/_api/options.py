"""Converts keyword arguments to the core's options, whose tables declare the names, ranges and defaults."""

import functools
import numbers
import typing
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from boxwood import _core
from boxwood._api.arguments import MAX_COUNT, validate_value
from boxwood._core import OptionError
from boxwood._data.columns import format_level

Column = str | int
"""A column's name or, for an array, its zero-based index."""

get_option_tables = functools.cache(_core.get_option_tables)


def set_options(options: Any, **values: Any) -> None:
    for name, value in values.items():
        try:
            setattr(options, name, value)
        except TypeError:
            raise OptionError(f"{name} is {value!r}; help() on the function lists the valid values") from None


def validate_count(name: str, value: Any) -> int:
    """Check the type of a count. The core checks its range."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or not 0 <= int(value) <= MAX_COUNT:
        raise OptionError(f"{name} is {value!r}; expected a non-negative integer")
    return int(value)


def validate_number(name: str, value: Any) -> float:
    return float(validate_value(name, float, value))


def validate_boolean(name: str, value: Any) -> bool:
    return bool(validate_value(name, bool, value))


def get_column_name(column: Column) -> str:
    return column if isinstance(column, str) else f"x{column}"


def to_list(values: Any) -> list[Any]:
    """A scalar becomes a list of one item, and None an empty list."""
    if values is None:
        return []
    return list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]


def _get_items(name: str, mapping: Any) -> list[tuple[Any, Any]]:
    if mapping is not None and not isinstance(mapping, Mapping):
        raise OptionError(f"{name} is {mapping!r}; expected a dictionary")
    return list((mapping or {}).items())


def _to_label(label: Any) -> str | None:
    return None if label is None else format_level(label)


def _to_labels(labels: Any) -> list[str]:
    return [format_level(label) for label in to_list(labels)]


def _to_column_names(columns: Any) -> list[str]:
    return [get_column_name(column) for column in to_list(columns)]


def _convert_by_column(name: str, convert: Callable[[Any], Any] = lambda value: value) -> Callable[[Any], Any]:
    return lambda mapping: [(get_column_name(column), convert(value)) for column, value in _get_items(name, mapping)]


def _convert_bands(bands: Any) -> list[Any]:
    if bands is not None and not to_list(bands):
        raise OptionError("bands is empty; expected at least one cut")
    return to_list(bands)


def _convert_linked(linked: Any) -> list[list[str]]:
    groups = to_list(linked)
    if groups and all(isinstance(column, str | int | np.integer) for column in groups):
        groups = [groups]
    return [_to_column_names(group) for group in groups]


def _convert_class_weight(weights: Any) -> Any:
    if isinstance(weights, str) and weights == "balanced":
        return weights
    return [(format_level(label), weight) for label, weight in _get_items("class_weight", weights)]


# Only the options whose Python values differ from the core's.
_CONVERTERS: dict[str, Callable[[Any], Any]] = {
    "positive": _to_label,
    "bands": _convert_bands,
    "band_names": _to_labels,
    "max_rule_length": lambda length: 0 if length is None else length,
    "min_support": lambda support: None if support == "auto" else support,
    "otherwise": _to_label,
    "exclude": _to_column_names,
    "monotone": _convert_by_column("monotone"),
    "special": _convert_by_column("special", to_list),
    "linked": _convert_linked,
    "class_weight": _convert_class_weight,
    "ordered": _convert_by_column("ordered", _to_labels),
    "display_names": _convert_by_column("display_names"),
}


def convert_options(**keywords: Any) -> dict[str, Any]:
    """Convert keywords of `extract` to the values that the core's options take."""
    return {name: _CONVERTERS[name](value) if name in _CONVERTERS else value for name, value in keywords.items()}


def make_decision_options(
    threshold: float | None, flag_rate: float | None, positive: Any, bands: Any, band_names: Any
) -> _core.DecisionOptions:
    options = _core.DecisionOptions()
    converted = convert_options(positive=positive, bands=bands, band_names=band_names)
    set_options(options, threshold=threshold, flag_rate=flag_rate, **converted)
    return options


@functools.cache
def _get_extract_annotations() -> dict[str, Any]:
    from boxwood._api.extract import extract  # which imports this module

    return typing.get_type_hints(extract)


def make_extract_options(**keywords: Any) -> _core.ExtractOptions:
    """Validate keywords of `extract` against its annotations and convert them. Omitted ones keep their defaults."""
    values = {name: validate_value(name, _get_extract_annotations()[name], value) for name, value in keywords.items()}
    one_hot = values.pop("one_hot", True)
    groups = one_hot.items() if isinstance(one_hot, Mapping) else ()
    options = _core.ExtractOptions()
    options.set_one_hot(one_hot is True, [(name, _to_column_names(columns)) for name, columns in groups])
    set_options(options, **convert_options(**values))
    return options


_VALIDATORS: dict[str, Callable[[str, Any], Any]] = {
    "boolean": validate_boolean,
    "integer": validate_count,
    "number": validate_number,
    "string": lambda _name, label: format_level(label),
}


def make_learner_options(learner: str, parameters: Mapping[str, Any]) -> dict[str, Any]:
    """Check the types of those `parameters` that `learner` declares. None, or "auto" for a count, omits an option."""
    options = {}
    for name, option in get_option_tables()["learners"][learner].items():
        value = parameters.get(name)
        is_auto = option["type"] == "integer" and isinstance(value, str) and value == "auto"
        if name in parameters and not (option["default"] is None and (value is None or is_auto)):
            options[name] = _VALIDATORS[option["type"]](name, value)
    return options
