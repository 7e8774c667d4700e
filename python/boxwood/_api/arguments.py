"""Validates the arguments of public functions against their annotations, and converts NumPy scalars."""

import functools
import inspect
import numbers
import os
import reprlib
import types
import typing
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal

import numpy as np

from boxwood._core import OptionError

MAX_COUNT = 2**63 - 1

_SIGNED_PARAMETERS = {"n_jobs"}
_DESCRIPTIONS: dict[Any, str] = {
    None: "None",
    types.NoneType: "None",
    bool: "True or False",
    int: "an integer",
    float: "a number",
    str: "a string",
    os.PathLike: "a path",
}


class _MismatchError(Exception):
    """A value is not of the annotated type."""


def _get_origin(annotation: Any) -> Any:
    return typing.get_origin(annotation) or annotation


def _describe_type(annotation: Any) -> str:
    origin, parameters = _get_origin(annotation), typing.get_args(annotation)
    if origin is typing.Union:
        return " or ".join(dict.fromkeys(map(_describe_type, parameters)))
    if origin is Literal:
        return " or ".join(map(repr, parameters))
    if origin is Mapping:
        return "a dictionary" + ("" if parameters[1] is Any else f" (each value {_describe_type(parameters[1])})")
    if origin in (Sequence, Iterable, list, tuple):
        return "a list" + ("" if parameters[0] is Any else f" (each item {_describe_type(parameters[0])})")
    return _DESCRIPTIONS.get(origin) or f"a {origin.__name__}"


def _is_utf8(text: str) -> bool:
    return text.isascii() or not any("\ud800" <= character <= "\udfff" for character in text)


def _convert_scalar(origin: Any, value: Any) -> Any:
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value[()]
    is_boolean = isinstance(value, bool | np.bool_)
    if origin is bool and (is_boolean or (isinstance(value, numbers.Integral) and value in (0, 1))):
        return bool(value)
    if origin is int and isinstance(value, numbers.Integral) and not is_boolean and abs(int(value)) < 2**64:
        return int(value)
    if origin is float and isinstance(value, numbers.Real) and not is_boolean:
        # np.float32(0.3) stands for 0.3, and not for 0.30000001192092896.
        return float(str(value)) if isinstance(value, np.floating) else float(value)
    if origin is str and isinstance(value, str) and _is_utf8(value):
        return str.__str__(value)
    if origin is os.PathLike and isinstance(value, str | bytes | os.PathLike) and "\0" not in os.fsdecode(value):
        return os.fsdecode(value) if isinstance(value, str | bytes) else value
    raise _MismatchError


def _convert(annotation: Any, value: Any) -> Any:
    if annotation is Any:
        return value
    origin, parameters = _get_origin(annotation), typing.get_args(annotation)
    if origin is typing.Union:
        if value is None and types.NoneType in parameters:
            return None
        for alternative in parameters:
            try:
                return _convert(alternative, value)
            except _MismatchError:
                continue
        raise _MismatchError
    if origin is Literal:  # the function names the choices if the string is none of them
        return _convert_scalar(str, value)
    if origin in (bool, int, float, str, os.PathLike):
        return _convert_scalar(origin, value)
    if origin is Mapping and isinstance(value, Mapping):
        return {_convert(parameters[0], key): _convert(parameters[1], item) for key, item in value.items()}
    if origin in (Sequence, Iterable, list, tuple):
        if isinstance(value, Iterable) and not isinstance(value, str | bytes) and getattr(value, "ndim", 1) > 0:
            return [_convert(parameters[0], item) for item in value]
        if origin is not Sequence:
            raise _MismatchError
        return [_convert(parameters[0], value)]  # one item stands for a list of it
    if not isinstance(origin, type) or isinstance(value, origin):  # an alias such as NDArray is left to the function
        return value
    raise _MismatchError


def validate_threads(threads: Any) -> int | None:
    """The number of threads for the core; None means one per core."""
    if threads is None:
        return None
    if isinstance(threads, bool) or not isinstance(threads, numbers.Integral) or not 1 <= int(threads) <= MAX_COUNT:
        raise OptionError(f"threads is {threads!r}; expected an integer >= 1, or None for one per core")
    return int(threads)


def validate_value(name: str, annotation: Any, value: Any) -> Any:
    """`value` as a plain Python value of the annotated type, or an `OptionError` that names the parameter."""
    if name == "threads":
        return validate_threads(value)
    try:
        converted = _convert(annotation, value)
    except _MismatchError, OverflowError:
        raise OptionError(f"{name} is {reprlib.repr(value)}; expected {_describe_type(annotation)}") from None
    if type(converted) is int and converted < 0 and name not in _SIGNED_PARAMETERS:
        raise OptionError(f"{name} is {converted}; expected a non-negative integer")
    return converted


def validate_arguments[**Parameters, Return](function: Callable[Parameters, Return]) -> Callable[Parameters, Return]:
    """Pass each argument whose annotation is not `Any` through `validate_value`."""

    @functools.cache
    def get_annotations() -> tuple[list[tuple[int, str]], dict[str, Any]]:
        """The indices and names of the positional parameters to validate, and the annotations of all."""
        annotations = {name: hint for name, hint in typing.get_type_hints(function).items() if hint is not Any}
        parameters = enumerate(inspect.signature(function).parameters.values())
        positional = [
            (index, parameter.name)
            for index, parameter in parameters
            if parameter.kind == parameter.POSITIONAL_OR_KEYWORD
        ]
        return [(index, name) for index, name in positional if name in annotations], annotations

    @functools.wraps(function)
    def call_validated(*arguments: Any, **keywords: Any) -> Any:
        positional, annotations = get_annotations()
        values = list(arguments)
        for index, name in positional:
            if index < len(values):
                values[index] = validate_value(name, annotations[name], values[index])
        for name, value in keywords.items():
            if name in annotations:
                keywords[name] = validate_value(name, annotations[name], value)
        return function(*values, **keywords)

    return call_validated


def validate_methods[Class: type](cls: Class) -> Class:
    """Apply `validate_arguments` to the public methods and class methods that `cls` defines."""
    for name, member in list(vars(cls).items()):
        if name.startswith("_"):
            continue
        if isinstance(member, classmethod):
            setattr(cls, name, classmethod(validate_arguments(member.__func__)))
        elif inspect.isfunction(member):
            setattr(cls, name, validate_arguments(member))
    return cls
