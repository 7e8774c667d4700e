"""Converts spreadsheet cells to text, preserving the information in their types."""

from functools import cached_property
from importlib import import_module
from typing import Any

from boxwood._api.messages import notice
from boxwood._core import InputError

_DATE = r"^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d$"
_SERIAL_DATE = r"^\d{5}(\.\d+)?$"
_SERIAL_OF_1970 = 25_569
_NUMBER_WITH_SEPARATOR = r"^.{0,24}\d[.,]\d.{0,24}$"


def _find_sheet_index(workbook: Any, sheet: str, path: str) -> int:
    names: list[str] = workbook.sheet_names
    if sheet in names:
        return names.index(sheet)
    if sheet.isdecimal() and 1 <= int(sheet) <= len(names):
        return int(sheet) - 1
    if sheet or not names:
        raise InputError(f"{path!r} has no sheet {sheet!r}; there are {', '.join(map(repr, names)) or 'none'}")
    if len(names) == 1:
        return 0
    # Choose the first visible sheet that is not much smaller than the largest, to skip sheets of notes.
    sheets = (workbook.load_sheet(index, header_row=None, dtypes="string") for index in range(len(names)))
    sizes = [loaded.height * (loaded.width - 0.9) * (loaded.visible == "visible") for loaded in sheets]
    index = next(index for index, size in enumerate(sizes) if 5 * size >= max(sizes))
    notice(f"the sheet {names[index]!r} of {path!r} is read; --sheet chooses another")
    return index


class Sheet:
    """One sheet of a fastexcel workbook. Its columns are Arrow arrays, from the first row of the sheet on."""

    def __init__(self, workbook: Any, sheet: str, path: str) -> None:
        self._workbook, self._index, self._path = workbook, _find_sheet_index(workbook, sheet, path), path
        self._arrow, self._compute = import_module("pyarrow"), import_module("pyarrow.compute")

    def _load(self, dtype: str) -> Any:
        return self._workbook.load_sheet(self._index, header_row=None, skip_rows=0, dtypes=dtype)

    @cached_property
    def _is_number(self) -> list[Any]:
        """For each column, a mask of the numeric cells. Numeric text also loads as a float, but not as a boolean."""
        return [column.is_valid() for column in self._load("boolean").to_arrow().columns]

    def _match(self, texts: Any, pattern: str) -> Any:
        return self._compute.match_substring_regex(texts, pattern).fill_null(False)

    def _restore_precision(self, index: int, texts: Any, numbers: Any, decimal: str) -> Any:
        """Restore the full precision of numbers, which fastexcel rounds to nine decimals in text."""
        rounded = self._match(texts, r"^-?(0|\d+\.\d+)$")
        if not rounded.true_count:
            return texts
        exact = numbers.cast(self._arrow.string())
        if decimal == "comma":
            exact = self._compute.replace_substring(exact, ".", ",")
        return self._compute.if_else(self._compute.and_(rounded, self._is_number[index]), exact, texts)

    def _convert_serial_dates(self, texts: Any) -> Any:
        """Convert serial numbers within a year of a column's dates: they are dates whose cells lost their format."""
        compute, arrow = self._compute, self._arrow
        is_date, is_serial = self._match(texts, _DATE), self._match(texts, _SERIAL_DATE)
        if not 0 < is_serial.true_count < is_date.true_count:
            return texts
        days = compute.subtract(compute.if_else(is_serial, texts, None).cast(arrow.float64()), _SERIAL_OF_1970)
        seconds = compute.round(compute.multiply(days, 86_400)).cast(arrow.int64())
        dates = compute.strptime(texts.filter(is_date), "%Y-%m-%d %H:%M:%S", "s", error_is_null=True)
        date_range, serial_range, year = (
            compute.min_max(dates.cast(arrow.int64())).as_py(),
            compute.min_max(seconds).as_py(),
            32e6,
        )
        if (
            date_range["min"] is None
            or serial_range["min"] < date_range["min"] - year
            or serial_range["max"] > date_range["max"] + year
        ):
            return texts
        line = compute.index(is_serial, True).as_py() + 1
        notice(f"numbers among dates, as in line {line:,} of {self._path!r}, are read as a spreadsheet's serial dates")
        return compute.if_else(is_serial, seconds.cast(arrow.timestamp("s")).cast(arrow.string()), texts)

    @cached_property
    def _texts_and_errors(self) -> tuple[Any, Any]:
        texts, errors = self._load("string").to_arrow_with_errors()
        return texts, errors

    def find_numeric_text_cells(self) -> list[str]:
        """Return the distinct text cells that have a point or a comma between digits."""
        cells: set[str] = set()
        for index, texts in enumerate(self._texts_and_errors[0].columns):
            matches = self._match(texts, _NUMBER_WITH_SEPARATOR)
            if matches.true_count:
                cells.update(texts.filter(self._compute.and_not(matches, self._is_number[index])).unique().to_pylist())
        return sorted(cells)

    def to_text_columns(self, decimal: str) -> list[Any]:
        """Return every cell as text. Numeric cells use the `decimal` separator, as text cells are assumed to."""
        texts, failures = self._texts_and_errors
        pairs = enumerate(zip(texts.columns, self._load("float").to_arrow().columns, strict=True))
        columns = [
            self._restore_precision(index, self._convert_serial_dates(text), number, decimal)
            for index, (text, number) in pairs
        ]
        error_columns: dict[int, list[str | None]] = {}
        for failure in failures.errors if failures else ():
            row, column = failure.offset_position
            if "Error(NA)" not in failure.detail:
                if column not in error_columns:
                    error_columns[column] = columns[column].to_pylist()
                error_columns[column][row] = "#ERROR!"
        return [
            self._arrow.array(error_columns[index], self._arrow.string()) if index in error_columns else text_column
            for index, text_column in enumerate(columns)
        ]
