"""Reading a table from a file, as the command line does."""

import os
from collections.abc import Iterator, Sequence
from importlib import import_module
from typing import Any, Literal

import numpy as np

from boxwood import _core
from boxwood._api.arguments import validate_arguments, validate_methods
from boxwood._core import FeatureKind
from boxwood._data.columns import Array, EncodedColumn, from_seconds, look_up_codes, to_object_array

Names = str | Sequence[str | int | float]


def _to_string_list(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(map(str, names))


class _ColumnValues(np.ndarray[Any, Any]):
    """An array that carries its column name, which rules use as the name of their target."""

    name: str | None = None

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else np.asarray(array)


@validate_methods
class Table(_core.Table):
    """A table in boxwood's native format, which every function accepts without conversion.

    `table["age"]` is a NumPy array; `table[["age", "sex"]]`, `table[:100]` and `table[mask]` are tables.
    """

    @property
    def columns(self) -> list[str]:
        return list(self.names)

    @property
    def shape(self) -> tuple[int, int]:
        return self.row_count, len(self.names)

    def __len__(self) -> int:
        return int(self.row_count)

    def __iter__(self) -> Iterator[str]:
        return iter(self.columns)

    def __repr__(self) -> str:
        kinds = ", ".join(f"{feature.name}: {feature.kind.name}" for feature in self.features)
        return f"<boxwood.Table of {len(self):,} rows; {kinds}>"

    def __reduce__(self) -> tuple[Any, ...]:
        features = [(feature.name, feature.kind.name, feature.levels) for feature in self.features]
        return _unpickle, (features, [self.column(index) for index in range(len(features))], self.named)

    def _decode_column(self, position: int) -> Array:
        feature = self.feature(position)
        values: Array = self.column(position)
        if feature.kind == FeatureKind.category:
            return look_up_codes(to_object_array(feature.levels), values, None)
        if feature.kind == FeatureKind.date:
            return from_seconds(values, np.dtype("M8[us]"))
        if feature.kind == FeatureKind.boolean:
            return (
                look_up_codes(to_object_array([False, True]), values, None) if np.isnan(values).any() else values == 1
            )
        return values

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str):
            values = self._decode_column(self.get_column_index(key))
            if values.dtype.kind == "f" and np.all(np.abs(values) < 2**53) and np.all(values == np.rint(values)):
                values = values.astype(np.int64)
            named_values = values.view(_ColumnValues)
            named_values.name = key
            return named_values
        if isinstance(key, list) and key and isinstance(key[0], str):
            return Table(self.select([self.get_column_index(name) for name in key]))
        return Table(self.take(np.ascontiguousarray(np.arange(len(self), dtype=np.uint32)[key])))

    def drop(self, columns: Names) -> Table:
        """Return the table without these columns."""
        dropped = {self.get_column_index(name) for name in _to_string_list(columns)}
        return Table(self.select([index for index in range(self.shape[1]) if index not in dropped]))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        columns = [self._decode_column(index) for index in range(self.shape[1])]
        if any(column.dtype.kind not in "fb" for column in columns):
            columns = [column.astype(object) for column in columns]
        return np.asarray(np.column_stack(columns), dtype)

    def to_pandas(self) -> Any:
        return import_module("pandas").DataFrame({name: np.asarray(self[name]) for name in self.names})


def _unpickle(features: list[tuple[str, str, list[str]]], columns: list[Array], named: bool) -> Table:
    table = Table()
    table.named = named
    for (name, kind, levels), values in zip(features, columns, strict=True):
        table.add(EncodedColumn(FeatureKind[kind], values, levels).to_feature(name), values)
    return table


@validate_arguments
def read_table(
    path: str | os.PathLike[str],
    *,
    ignore: Names = (),
    categorical: Names = (),
    numeric: Names = (),
    missing: Names = (),
    encoding: str | None = None,
    separator: str | None = None,
    decimal: Literal["point", "comma", ".", ","] | None = None,
    date_order: Literal["day-first", "month-first"] | None = None,
    two_digit_year_start: int | None = None,
    header: bool | None = None,
    skip: int | None = None,
    keep_all_rows: bool = False,
    sheet: str | int | None = None,
    threads: int | None = None,
) -> Table:
    """Read CSV and other delimited text, ARFF, JSON Lines, a Parquet file or directory, or a spreadsheet.

    The options are those of the command line. Options left at their defaults are inferred from the file; an ambiguous
    file raises an `InputError` that names the option to set. Columns and sheets are counted from 1.
    """
    options = _core.ReadOptions()
    options.ignore, options.categorical = _to_string_list(ignore), _to_string_list(categorical)
    options.numeric, options.missing = _to_string_list(numeric), _to_string_list(missing)
    options.encoding, options.separator, options.date_order = encoding or "", separator or "", date_order or ""
    options.decimal = {".": "point", ",": "comma"}.get(decimal or "", decimal or "")
    if header is not None:
        options.header = "yes" if header else "no"
    for name, value in (("skip", skip), ("two_digit_year_start", two_digit_year_start)):
        if value is not None:
            if not isinstance(value, int | np.integer) or not 0 <= value < 2**63:
                raise _core.OptionError(f"{name} is {value!r}; expected an integer >= 0")
            setattr(options, name, int(value))
    options.keeps_all_rows = bool(keep_all_rows)
    options.sheet = "" if sheet is None else str(sheet)
    return Table(_core.read_table(os.fsencode(path), options, threads))
