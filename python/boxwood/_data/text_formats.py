"""Compressed text and JSON Lines as blocks of bytes for the core's reader of delimited text."""

import csv
import io
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import IO, Any

from boxwood._api.messages import notice
from boxwood._core import InputError, OptionError

_BLOCK_BYTES = 2**18
_MAX_COLUMN_COUNT = 1_000_000
_COMPRESSION_MODULES = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma", ".zst": "compression.zstd"}
# Numbers keep their digits, so that the core reads them as it does in CSV.
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=lambda name: "" if name == "NaN" else name)


@contextmanager
def _open_decompressed(path: str) -> Iterator[IO[bytes]]:
    module = _COMPRESSION_MODULES.get(Path(path).suffix.lower(), "io")
    try:
        with import_module(module).open(path, "rb") as file:
            yield file
    except InputError, OptionError, MemoryError:
        raise
    except Exception as error:  # each compression module has its own exception types
        raise InputError(f"cannot read {path!r}: {error}") from error


def decompress_file(encoded_path: bytes) -> Iterator[bytes]:
    with _open_decompressed(os.fsdecode(encoded_path)) as file:
        while block := file.read(_BLOCK_BYTES):
            yield block


def _read_records(path: str, encoding: str) -> Iterator[dict[str, Any] | None]:
    """Yield the object on each line, or None for a blank line."""
    with _open_decompressed(path) as file:
        try:
            lines = io.TextIOWrapper(file, encoding or "utf-8-sig")
        except LookupError as error:
            raise OptionError(f"encoding {encoding!r} is unknown; common ones are cp1252 and utf-16") from error
        line_number = 0
        try:
            for line_number, line in enumerate(lines, 1):  # noqa: B007 (the error message reads it)
                if line.isspace():
                    yield None
                elif isinstance(record := _DECODER.decode(line), dict):
                    yield record
                else:
                    raise json.JSONDecodeError("Expecting '{'", line, 0)
        except json.JSONDecodeError as error:
            raise InputError(
                f"line {line_number:,} of {path!r} is not a JSON object ({error.msg}, character {error.pos + 1}); "
                "write one object on each line"
            ) from error
        except UnicodeError as error:
            raise InputError(
                f"{path!r} is not {encoding or 'UTF-8'} text; specify its encoding with --encoding"
            ) from error


def _find_scalar_keys(path: str, encoding: str) -> list[str]:
    """Return the keys of all records in order of first occurrence, except those with array or object values."""
    is_nested: dict[str, bool] = {}
    for record in filter(None, _read_records(path, encoding)):
        if record.keys() <= is_nested.keys() and {list, dict}.isdisjoint(map(type, record.values())):
            continue
        for key, value in record.items():
            is_nested[key] = is_nested.get(key, False) or isinstance(value, list | dict)
        if len(is_nested) > _MAX_COLUMN_COUNT:
            raise InputError(f"{path!r} is too large: the limit is {_MAX_COLUMN_COUNT:,} columns")
    for key in filter(is_nested.get, is_nested):
        notice(f"column {key!r} of {path!r} has nested values and is skipped")
    return [key for key, nested in is_nested.items() if not nested]


def read_json_lines(encoded_path: bytes, encoding: str) -> Iterator[bytes]:
    """Yield CSV with a header and one record per line. A null and an absent key are empty fields."""
    path = os.fsdecode(encoded_path)
    keys = _find_scalar_keys(path, encoding)
    if not keys:
        return
    buffer = io.StringIO()
    writer = csv.writer(buffer, quoting=csv.QUOTE_ALL)
    writer.writerow(keys)
    for record in _read_records(path, encoding):
        writer.writerow(() if record is None else map(record.get, keys))
        if buffer.tell() >= _BLOCK_BYTES:
            yield buffer.getvalue().encode(errors="backslashreplace")
            buffer.seek(0)
            buffer.truncate()
    yield buffer.getvalue().encode(errors="backslashreplace")
