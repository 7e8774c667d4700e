"""Readers for the file formats that the core delegates to Python libraries. The bindings call them by name."""

import os
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from boxwood import _core
from boxwood._api.messages import notice
from boxwood._core import InputError
from boxwood._data.excel import Sheet
from boxwood._data.parquet_directory import ParquetDirectory, open_parquet_file
from boxwood._data.text_formats import decompress_file, read_json_lines

__all__ = ["decompress_file", "describe_columnar_file", "read_columnar_chunks", "read_json_lines", "read_spreadsheet"]


def _import_extra(module: str, extra: str, path: str) -> Any:
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(
            f"reading {path!r} needs {module.partition('.')[0]}; install boxwood with its extra [{extra}], "
            f"as by pip install '.[{extra}]' in its checkout, or save the table as CSV"
        ) from error


@contextmanager
def _open_reader(encoded_path: bytes) -> Iterator[Any]:
    """Open a Parquet file, Arrow file or Parquet directory, and convert its read errors to `InputError`."""
    path = os.fsdecode(encoded_path)
    is_parquet = path.lower().endswith((".parquet", ".pq")) or os.path.isdir(path)
    arrow = _import_extra("pyarrow", "parquet", path)
    try:
        if os.path.isdir(path):
            yield ParquetDirectory(path)
            return
        with arrow.OSFile(encoded_path) as file:
            if is_parquet:
                yield open_parquet_file(file)
            elif file.read_at(4, 0) == b"FEA1":  # Feather version 1 cannot be read in batches
                feather, converted = _import_extra("pyarrow.feather", "parquet", path), arrow.BufferOutputStream()
                feather.write_feather(feather.read_table(file), converted)
                yield arrow.ipc.open_file(converted.getvalue())
            else:
                yield arrow.ipc.open_file(file)
    except _core.Error:
        raise
    except (arrow.ArrowException, OSError, ValueError, TypeError) as error:
        raise InputError(f"cannot read {path!r} as {'Parquet' if is_parquet else 'Arrow'}: {error}") from error


def _list_columns(reader: Any) -> tuple[list[str], list[str]]:
    """Return the names of the scalar columns and of the nested columns."""
    from boxwood._data.arrow import is_nested_type

    schema = getattr(reader, "schema_arrow", reader.schema)
    nested = [field.name for field in schema if is_nested_type(field.type)]
    # pandas stores its row labels as columns.
    return [name for name in schema.names if name not in nested and not name.startswith("__index_level_")], nested


def _count_rows(reader: Any) -> int:
    return int(reader.count_rows() if hasattr(reader, "count_rows") else reader.metadata.num_rows)


def describe_columnar_file(encoded_path: bytes) -> tuple[list[str], int]:
    """Return the scalar column names and the row count of a Parquet or Arrow file."""
    with _open_reader(encoded_path) as reader:
        names, nested = _list_columns(reader)
        row_count = _count_rows(reader)
    path = os.fsdecode(encoded_path)
    for name in nested:
        notice(f"column {name!r} of {path!r} has nested values and is skipped")
    for name, occurrences in Counter(names).items():
        if occurrences > 1:
            raise InputError(f"{path!r} has several columns named {name!r}; rename or drop all but one")
    return names, row_count


def _is_period(field: Any) -> bool:
    """The type shows its extension only where pandas has registered it."""
    name = getattr(field.type, "extension_name", None) or (field.metadata or {}).get(b"ARROW:extension:name")
    return name in ("pandas.period", b"pandas.period")


def _format_periods(chunk: Any) -> Any:
    """pandas stores a period such as 2020-01 as an ordinal, which only pandas can format."""
    for index, field in enumerate(chunk.schema):
        if _is_period(field):
            if find_spec("pandas") is None:
                raise InputError(f"column {field.name!r} contains pandas periods; install pandas, or ignore it")
            periods = chunk.select([index]).to_pandas().iloc[:, 0]
            chunk = chunk.set_column(index, field.name, import_module("pyarrow").array(periods.astype("str")))
    return chunk


def _read_parquet_chunks(reader: Any, names: list[str], chunk_row_count: int) -> Iterator[Any]:
    if chunk_row_count >= _count_rows(reader):
        yield reader.read(names)
    else:
        for batch in reader.iter_batches(chunk_row_count, columns=names):
            yield import_module("pyarrow").Table.from_batches([batch])


def _read_arrow_chunks(reader: Any, names: list[str], chunk_row_count: int) -> Iterator[Any]:
    all_batches = range(reader.num_record_batches)
    for indices in [all_batches] if chunk_row_count >= _count_rows(reader) else ([index] for index in all_batches):
        table = import_module("pyarrow").Table.from_batches(map(reader.get_batch, indices)).select(names)
        table.validate(full=True)  # the file's offsets are otherwise used unchecked
        yield from (table.slice(start, chunk_row_count) for start in range(0, len(table), chunk_row_count))


def read_columnar_chunks(encoded_path: bytes, positions: list[int], chunk_row_count: int) -> Iterator[_core.Table]:
    """Yield the `describe_columnar_file` columns at `positions`, in chunks of at most `chunk_row_count` rows."""
    from boxwood._data.tables import to_table

    with _open_reader(encoded_path) as reader:
        names, _ = _list_columns(reader)
        names = [names[position] for position in positions]
        read_chunks = _read_parquet_chunks if hasattr(reader, "iter_batches") else _read_arrow_chunks
        yield from (
            to_table(_format_periods(chunk.select(names))) for chunk in read_chunks(reader, names, chunk_row_count)
        )


def read_spreadsheet(encoded_path: bytes, sheet: str, decimal: str) -> tuple[str, str, list[str]]:
    """Return the sheet as CSV, its decimal separator and its number-like text cells, for the core's CSV reader."""
    path = os.fsdecode(encoded_path)
    fastexcel, arrow, csv = (_import_extra(module, "excel", path) for module in ("fastexcel", "pyarrow", "pyarrow.csv"))
    try:
        with open(encoded_path, "rb") as file:
            cells = Sheet(fastexcel.read_excel(file.read()), sheet, path)
        text_cells = [] if decimal else cells.find_numeric_text_cells()
        decimal = decimal or _core.infer_decimal_separator(text_cells)
        columns = cells.to_text_columns(decimal)
    except (fastexcel.FastExcelError, OSError) as error:
        raise InputError(f"cannot read {path!r} as a spreadsheet: {str(error).splitlines()[0]}") from error
    text = arrow.BufferOutputStream()
    csv.write_csv(arrow.table(columns, names=[""] * len(columns)), text, csv.WriteOptions(include_header=False))
    return str(text.getvalue(), "utf-8"), decimal, text_cells
