"""Builds the core's dataset: a table with its labels, weights, groups and timestamps."""

from typing import Any

import numpy as np

from boxwood import _core
from boxwood._core import InputError, Task
from boxwood._data.columns import encode_array
from boxwood._data.tables import to_table, to_target


def is_column_selection(argument: Any, table: _core.Table) -> bool:
    """Whether `argument` lists column names, rather than one value for each row of `table`."""
    is_list = isinstance(argument, list | tuple) and len(argument) != table.row_count
    return isinstance(argument, str) or (is_list and all(isinstance(name, str) for name in argument))


def get_auxiliary_columns(argument: Any, table: _core.Table, default_name: str) -> _core.Table:
    """Return the columns of `table` that `argument` names, or convert `argument` (a table or one value per row)."""
    columns = _core.Table()
    if argument is None:
        return columns
    if is_column_selection(argument, table):
        return table.select(
            [table.get_column_index(name) for name in ([argument] if isinstance(argument, str) else argument)]
        )
    if hasattr(argument, "to_frame") and isinstance(argument.name, str) and argument.name:
        argument = argument.to_frame()
    if hasattr(argument, "columns"):
        return to_table(argument)
    values = np.asarray(argument)
    if values.ndim != 1:
        raise InputError(f"the {default_name} has shape {values.shape}; expected one value per row, or a column name")
    encoded = encode_array(default_name, values)
    columns.add(encoded.to_feature(default_name), encoded.values)
    return columns


def make_dataset(table: _core.Table, y: Any, task: Task, weights: Any = None, groups: Any = None) -> _core.Dataset:
    target = None if y is None else to_target(y, task)
    return _core.Dataset(
        table, target, get_auxiliary_columns(weights, table, "weight"), get_auxiliary_columns(groups, table, "group")
    )
