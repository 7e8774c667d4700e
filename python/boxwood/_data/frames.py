"""Adapters that give each supported table type the `Frame` interface."""

import re
import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain
from typing import Any, Protocol

import numpy as np

from boxwood import _core
from boxwood._core import FeatureKind, InputError
from boxwood._data.arrow import decode_arrow, decode_cells, encode_arrow, read_stream
from boxwood._data.columns import (
    Array,
    Doubles,
    EncodedColumn,
    decode_array,
    decode_large_integers,
    encode_array,
    encode_distinct,
    exceeds_exact_range,
    get_level_objects,
    keep_large_integers,
    to_object_array,
)

DecodableColumn = tuple[EncodedColumn, _core.Feature, Doubles]


class Frame(Protocol):
    names: list[str]
    named: bool

    def get_matrix(self) -> Array | None:
        """Return all values as a matrix if they have one numeric dtype and are cheap to get; else None."""

    def encode(self, position: int) -> EncodedColumn: ...

    def rebuild(self, columns: Sequence[DecodableColumn]) -> Any:
        """Build a table of this type. Each column is its original encoding, and the new feature and values."""


def _make_positional_names(count: int) -> list[str]:
    return [f"x{position}" for position in range(count)]


def _fits_doubles(matrix: Array) -> bool:
    return matrix.dtype.kind == "f" or matrix.itemsize < 8 or not exceeds_exact_range(matrix)


class NumpyFrame:
    """A two-dimensional or structured array."""

    def __init__(self, array: Array) -> None:
        self.array = array
        self.named = array.dtype.names is not None
        if array.ndim != (1 if self.named else 2):
            raise InputError(
                f"the data has shape {array.shape}, but a table has rows and columns; "
                "use X.reshape(-1, 1) for one column, or X.reshape(1, -1) for one row"
            )
        self.names = list(array.dtype.names or _make_positional_names(array.shape[1]))

    def get_matrix(self) -> Array | None:
        is_numeric = self.array.dtype.kind in "fiu" and not isinstance(self.array, np.ma.MaskedArray)
        return self.array if is_numeric and _fits_doubles(self.array) else None

    def encode(self, position: int) -> EncodedColumn:
        name = self.names[position]
        return encode_array(name, self.array[name] if self.named else self.array[:, position])

    def rebuild(self, columns: Sequence[DecodableColumn]) -> Any:
        dtype = self.array.dtype
        if not self.named:
            return np.column_stack([decode_array(column[0], dtype, *column[1:]) for column in columns])
        arrays = [decode_array(column[0], dtype[index], *column[1:]) for index, column in enumerate(columns)]
        fields = [(name, array.dtype) for name, array in zip(self.names, arrays, strict=True)]
        return np.rec.fromarrays(arrays, dtype=fields).view(type(self.array))


class RowsFrame(NumpyFrame):
    """A list of rows, each a sequence or a dict."""

    def __init__(self, rows: Sequence[Any]) -> None:
        self.keys: list[Any] | None = None
        self.rows = rows
        if rows and isinstance(rows[0], Mapping):
            if not all(issubclass(kind, Mapping) for kind in set(map(type, rows))):
                index = next(index for index, row in enumerate(rows) if not isinstance(row, Mapping))
                raise InputError(f"row {index + 1} of the data is not a dict, but the first is; use one type of row")
            self.keys = list(dict.fromkeys(chain.from_iterable(rows)))
            rows = [[row.get(key) for key in self.keys] for row in rows]
        array = np.array(rows, dtype=object)
        if array.ndim == 1 and len(array) and all(isinstance(row, list | tuple | np.ndarray) for row in rows):
            row_index = next(row_index for row_index, row in enumerate(rows) if len(row) != len(rows[0]))
            raise InputError(
                f"row {row_index + 1} of the data has {len(rows[row_index])} values, but the first has {len(rows[0])}"
            )
        super().__init__(array)
        self.columns = NumpyFrame(array)
        if self.keys is not None:
            self.names, self.named = list(map(str, self.keys)), True

    def encode(self, position: int) -> EncodedColumn:
        return encode_array(self.names[position], self.array[:, position])

    def rebuild(self, columns: Sequence[DecodableColumn]) -> Any:
        rows = self.columns.rebuild(columns).tolist()
        if self.keys is None:
            return rows
        dicts = [dict(zip(self.keys, row, strict=True)) for row in rows]
        for key, (_, _, values) in zip(self.keys, columns, strict=True):
            for index in np.flatnonzero(np.isnan(values)).tolist() if key in self._optional_keys else ():
                del dicts[index][key]
        return dicts

    @cached_property
    def _optional_keys(self) -> set[Any]:
        """The keys that some dict omits, for which a missing value is represented by omission."""
        return {key for key, count in Counter(chain.from_iterable(self.rows)).items() if count < len(self.rows)}


class PandasFrame:
    """pandas is called directly: its column labels need not be strings, and object columns can hold any type."""

    def __init__(self, frame: Any) -> None:
        self.frame = frame
        self.pandas = sys.modules["pandas"]
        labels = frame.columns.tolist()
        self.named = labels != list(range(len(labels)))
        self.names = list(map(str, labels)) if self.named else _make_positional_names(len(labels))
        self.labels = labels

    def get_matrix(self) -> Array | None:
        # pandas' public API does not tell whether `to_numpy` copies, so it is only used for small frames.
        dtypes = set(self.frame.dtypes.tolist())
        if len(dtypes) != 1 or not isinstance(dtype := dtypes.pop(), np.dtype) or dtype.kind not in "fiu":
            return None
        return matrix if self.frame.size < 1_000_000 and _fits_doubles(matrix := self.frame.to_numpy()) else None

    def _get_arrow_strings(self, series: Any) -> Any:
        """Return the Arrow column behind a string series, dictionary-encoded or not; else None."""
        if not isinstance(series.array, self.pandas.arrays.ArrowExtensionArray):
            return None
        column = series.array.__arrow_array__()
        return column if re.search("string|binary|uuid", str(column.type)) else None

    def encode(self, position: int) -> EncodedColumn:
        name, series = self.names[position], self.frame[self.labels[position]]
        dtype = series.dtype
        if isinstance(dtype, np.dtype) and dtype.kind != "O":
            return encode_array(name, series.to_numpy())
        if isinstance(dtype, self.pandas.CategoricalDtype):
            codes, levels = series.array.codes, dtype.categories.tolist()
            return EncodedColumn(
                FeatureKind.category, np.where(codes < 0, np.nan, codes), levels, ordered=bool(dtype.ordered)
            )
        if isinstance(dtype, self.pandas.DatetimeTZDtype):
            return encode_array(name, series.dt.tz_convert(None).to_numpy())
        if dtype.kind in "fiub":
            kind = FeatureKind.boolean if dtype.kind == "b" else FeatureKind.number
            encoded = EncodedColumn(kind, np.ascontiguousarray(series.to_numpy(np.float64, na_value=np.nan)))
            return keep_large_integers(encoded, lambda: series.dropna().to_numpy()) if dtype.kind in "iu" else encoded
        if (column := self._get_arrow_strings(series)) is not None:
            return encode_arrow(name, column)
        try:
            codes, distinct = series.factorize() if isinstance(dtype, np.dtype) else series.array.factorize()
        except TypeError, NotImplementedError:
            return encode_array(name, series.to_numpy())
        missing_rows = np.flatnonzero(codes < 0)
        encoded = encode_distinct(distinct.tolist(), codes)
        return replace(encoded, missing=series.iloc[missing_rows[0]] if len(missing_rows) else np.nan)

    def _decode(self, template: Any, original: EncodedColumn, feature: _core.Feature, values: Doubles) -> Any:
        pandas, dtype = self.pandas, template.dtype
        if isinstance(dtype, pandas.ArrowDtype) and (
            self._get_arrow_strings(template) is not None or "dictionary" in dtype.name
        ):
            decoded = decode_arrow(template.array.__arrow_array__(), original, feature, values)
            return pandas.arrays.ArrowExtensionArray(decoded)
        if original.integers is not None and not isinstance(dtype, np.dtype):
            return pandas.array(decode_large_integers(original, feature, values, None), dtype)
        if dtype == np.bool_ and np.isnan(values).any():  # as `read_csv` and `reindex` give such a column
            original, dtype = replace(original, missing=np.nan), np.dtype(object)
        if isinstance(dtype, np.dtype):
            array = decode_array(original, dtype, feature, values)
            # Only a series keeps pandas from inferring a type for objects, but making one is slow.
            return array if array.dtype.kind in "fiub" else pandas.Series(array, dtype=array.dtype, copy=False)
        if isinstance(dtype, pandas.DatetimeTZDtype):
            naive = decode_array(original, np.dtype(f"M8[{dtype.unit}]"), feature, values)
            return pandas.Series(naive).dt.tz_localize("UTC").dt.tz_convert(dtype.tz)
        if original.kind == FeatureKind.category:
            levels = get_level_objects(original, feature)
            codes = np.where(np.isnan(values), -1, values).astype(np.intp)
            if not isinstance(dtype, pandas.CategoricalDtype):
                return pandas.array(levels, dtype=dtype).take(codes, allow_fill=True)
            known = set(original.levels)
            if unseen := [level for level in levels if level not in known]:
                dtype = pandas.CategoricalDtype([*original.levels, *unseen], dtype.ordered)
            codes = np.append(dtype.categories.get_indexer(levels), -1).take(codes)
            return pandas.Categorical.from_codes(codes, dtype=dtype)
        if dtype.kind in "fiub":
            return pandas.Series(values if dtype.kind == "f" else np.rint(values)).astype(dtype)
        return pandas.array(decode_array(replace(original, missing=None), np.dtype(object), feature, values), dtype)

    @cached_property
    def _series(self) -> list[Any]:
        return [series for _, series in self.frame.items()]

    def rebuild(self, columns: Sequence[DecodableColumn]) -> Any:
        decoded = (self._decode(template, *column) for template, column in zip(self._series, columns, strict=True))
        frame = self.pandas.DataFrame(dict(enumerate(decoded)))
        frame.columns = self.frame.columns
        return frame


class ArrowFrame:
    """A pyarrow table."""

    named = True

    def __init__(self, table: Any) -> None:
        self.table = table
        self.names = list(table.column_names)

    def get_matrix(self) -> Array | None:
        return None

    def encode(self, position: int) -> EncodedColumn:
        return encode_arrow(self.names[position], self.table.column(position))

    def rebuild(self, columns: Sequence[DecodableColumn]) -> Any:
        decoded = [
            decode_arrow(template, *column) for template, column in zip(self.table.columns, columns, strict=True)
        ]
        return type(self.table).from_arrays(decoded, self.names)


class PolarsFrame:
    named = True

    def __init__(self, frame: Any) -> None:
        self.frame = frame
        self.polars = sys.modules["polars"]
        self.names = list(frame.columns)

    def get_matrix(self) -> Array | None:
        return None

    def encode(self, position: int) -> EncodedColumn:
        polars, name, series = self.polars, self.names[position], self.frame.to_series(position)
        dtype = series.dtype
        if dtype.is_nested():
            raise InputError(f"column {name!r} is of type {dtype}; split it into scalar columns, or drop it")
        is_wide = dtype.is_decimal() or str(dtype).endswith("Int128")
        readable = series.cast(polars.Float64) if is_wide else series
        encoded = (dtype != polars.Object and read_stream(name, readable)) or encode_array(name, readable.to_numpy())
        if is_wide:
            return keep_large_integers(encoded, lambda: to_object_array(series.drop_nulls().to_list()))
        if dtype.is_integer():
            return keep_large_integers(encoded, lambda: series.drop_nulls().to_numpy())
        return replace(encoded, is_duration=True) if dtype == polars.Duration else encoded

    def _decode(self, template: Any, original: EncodedColumn, feature: _core.Feature, values: Doubles) -> Any:
        polars, dtype = self.polars, template.dtype
        if dtype == polars.Object:
            return polars.Series(template.name, list(decode_array(original, np.dtype(object), feature, values)), dtype)
        numpy_dtypes = {polars.Date: "M8[D]", polars.Datetime: "M8[us]", polars.Duration: "m8[us]"}
        cells = decode_cells(
            original, feature, values, "i8" if dtype.is_integer() else numpy_dtypes.get(dtype.base_type(), "f8")
        )
        if original.integers is not None:
            return polars.Series(template.name, cells, polars.Int128).cast(dtype)
        # Keep the original column's representation of missing numbers: NaN or null.
        has_nan = original.has_missing and dtype.is_float() and template.null_count() == 0
        series = polars.Series(template.name, cells, nan_to_null=not has_nan)
        if dtype == polars.Enum and not set(feature.levels) <= set(dtype.categories):
            dtype = polars.Enum(list(dict.fromkeys([*dtype.categories, *feature.levels])))
        return series.cast(dtype)

    def rebuild(self, columns: Sequence[DecodableColumn]) -> Any:
        pairs = zip(self.frame.get_columns(), columns, strict=True)
        return self.polars.DataFrame([self._decode(template, *column) for template, column in pairs])


def is_instance_of(value: Any, module: str, name: str) -> bool:
    """`isinstance` that never imports `module`: it is False if the module is not loaded."""
    return module in sys.modules and isinstance(value, getattr(sys.modules[module], name))


def is_sparse(value: Any) -> bool:
    return "scipy.sparse" in sys.modules and bool(sys.modules["scipy.sparse"].issparse(value))


def _densify(matrix: Any) -> Array:
    max_cell_count = 250_000_000
    if np.prod(matrix.shape, dtype=np.float64) > max_cell_count:
        raise InputError(
            f"the sparse matrix of shape {matrix.shape} has more than {max_cell_count:,} cells, which boxwood would "
            "have to densify; pass fewer rows or columns"
        )
    return np.asarray(matrix.toarray())


def to_frame_adapter(data: Any) -> Frame:
    if isinstance(data, np.ndarray):
        return NumpyFrame(data if isinstance(data, np.ma.MaskedArray) else np.asarray(data))
    if is_instance_of(data, "pandas", "DataFrame"):
        return PandasFrame(data)
    if isinstance(data, list | tuple):
        return RowsFrame(data)
    if is_sparse(data):
        return NumpyFrame(_densify(data))
    if is_instance_of(data, "polars", "DataFrame"):
        return PolarsFrame(data)
    if is_instance_of(data, "pyarrow", "RecordBatch"):
        data = sys.modules["pyarrow"].Table.from_batches([data])
    if is_instance_of(data, "pyarrow", "Table"):
        return ArrowFrame(data)
    import narwhals

    frame = narwhals.from_native(data, pass_through=True)
    if isinstance(frame, narwhals.DataFrame):
        return ArrowFrame(frame.to_arrow())
    if isinstance(frame, narwhals.LazyFrame):
        raise InputError("the data is a lazy frame; collect it first")
    if hasattr(data, "__array__"):
        return NumpyFrame(np.asarray(data))
    remedy = "read a file with boxwood.read_table" if isinstance(data, str) else "pass an array or a data frame"
    raise InputError(f"the data is of type {type(data).__name__}, which is not a table; {remedy}")
