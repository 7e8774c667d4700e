"""Display of results as text, as notebook HTML, and as data frames of an installed library."""

from html import escape
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from boxwood._api.arguments import validate_methods
from boxwood._core import OptionError

_BACKENDS = ("pandas", "polars", "pyarrow")


class Result:
    """Base class of results. It displays as `__str__`, in a notebook too unless a subclass overrides `_to_html`.

    The public methods of a subclass validate their arguments.
    """

    def __init_subclass__(cls) -> None:
        validate_methods(cls)

    def __repr__(self) -> str:
        return str(self)

    def _to_html(self) -> str:
        return f'<pre style="white-space: pre; font-family: monospace">{escape(str(self))}</pre>'

    def _repr_html_(self) -> str:
        # The CSS classes stop a notebook from rendering the text between two dollar signs as mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore" style="overflow-x: auto">\n{self._to_html()}</div>\n'


def make_frame(columns: dict[str, list[Any]], backend: str | None = None) -> Any:
    if backend is not None and backend not in _BACKENDS:
        raise OptionError(f"backend is {backend!r}; expected 'pandas', 'polars' or 'pyarrow'")
    selected: Any = backend or next(filter(find_spec, _BACKENDS), None)
    if selected is None:
        raise ImportError("a data frame needs pandas, Polars or pyarrow: pip install pandas")
    return import_module("narwhals").from_dict(columns, backend=selected).to_native()
