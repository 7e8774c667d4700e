"""A directory of Parquet files, with Hive partitions, as one table."""

import os
from collections.abc import Iterator
from importlib import import_module
from typing import Any

from boxwood._core import InputError


def open_parquet_file(source: Any) -> Any:
    return import_module("pyarrow.parquet").ParquetFile(
        source,
        buffer_size=2**18,  # so that a row group is never fully in memory
        pre_buffer=False,
        coerce_int96_timestamp_unit="us",  # in nanoseconds, Spark's 9999-12-31 would overflow
    )


def _convert_partition_values(values: list[str | None]) -> Any:
    """Convert to the first Arrow type that parses all values. Identifiers such as 007 stay strings."""
    arrow, compute = import_module("pyarrow"), import_module("pyarrow.compute")
    texts = arrow.array(values, arrow.string())
    if compute.match_substring_regex(texts, r"^(0\d+|\d{17,})$").true_count:
        return texts
    for data_type in (arrow.int64(), arrow.float64(), arrow.bool_(), arrow.date32(), arrow.timestamp("us")):
        try:
            return texts.cast(data_type)
        except arrow.ArrowInvalid:
            continue
    return texts


class ParquetDirectory:
    """The files in the order of their paths, behind the part of `ParquetFile`'s interface that boxwood uses.

    It has the columns of all files, whereas a pyarrow dataset has those of the first. It buffers one batch at a time.
    """

    def __init__(self, path: str) -> None:
        self._arrow, datasets = import_module("pyarrow"), import_module("pyarrow.dataset")
        if os.path.isdir(os.path.join(path, "_delta_log")):
            raise InputError(f"{path!r} is a Delta table, whose files include deleted rows; export it as Parquet")
        path = os.path.abspath(path)
        self._paths: list[str] = datasets.dataset(path, format="parquet", schema=self._arrow.schema([])).files
        if not self._paths:
            raise InputError(f"{path!r} is a directory without Parquet files; specify a file")
        # Only the directories below `path` are partitions.
        segments = [os.path.relpath(os.path.dirname(file), path) + "/" for file in self._paths]
        names = dict.fromkeys(part.partition("=")[0] for text in segments for part in text.split("/") if "=" in part)
        hive = datasets.HivePartitioning(self._arrow.schema([(name, self._arrow.string()) for name in names]))
        keys = [datasets.get_partition_keys(hive.parse(text)) for text in segments]
        self._partitions = {name: _convert_partition_values([key.get(name) for key in keys]) for name in names}

        self._row_count = 0
        schema = self._arrow.schema([])
        for file_path in self._paths:
            with self._open_file(file_path) as file:
                self._row_count += file.metadata.num_rows
                fields = map(self._decode_field, file.schema_arrow)
                schemas = [self._arrow.schema(fields, file.schema_arrow.metadata), schema]
            schema = self._arrow.unify_schemas(schemas[::-1] if schema else schemas, promote_options="permissive")
        for name, values in self._partitions.items():
            if name not in schema.names:
                schema = schema.append(self._arrow.field(name, values.type))
        self.schema = schema

    def _open_file(self, path: str) -> Any:
        try:
            return open_parquet_file(path)
        except self._arrow.ArrowInvalid as error:
            raise InputError(f"cannot read {path!r} as Parquet: {error} Move it out of the directory.") from error

    def _decode_field(self, field: Any) -> Any:
        """Each file has its own dictionaries, and may lack a column."""
        is_dictionary = self._arrow.types.is_dictionary(field.type)
        return (field.with_type(field.type.value_type) if is_dictionary else field).with_nullable(True)

    def count_rows(self) -> int:
        return self._row_count

    def iter_batches(self, batch_size: int, columns: list[str]) -> Iterator[Any]:
        schema = self._arrow.schema(map(self.schema.field, columns), self.schema.metadata)
        for index, path in enumerate(self._paths):
            with self._open_file(path) as file:
                stored_names = set(file.schema_arrow.names)
                for batch in file.iter_batches(batch_size, columns=[name for name in columns if name in stored_names]):
                    arrays = [self._get_column(batch, index, field) for field in schema]
                    yield self._arrow.RecordBatch.from_arrays(arrays, schema=schema)

    def _get_column(self, batch: Any, file_index: int, field: Any) -> Any:
        if field.name in batch.schema.names:
            return batch[field.name].cast(field.type)
        if field.name in self._partitions:
            return self._arrow.repeat(self._partitions[field.name][file_index], len(batch)).cast(field.type)
        return self._arrow.nulls(len(batch), field.type)

    def read(self, columns: list[str]) -> Any:
        return self._arrow.Table.from_batches(list(self.iter_batches(2**20, columns)))
