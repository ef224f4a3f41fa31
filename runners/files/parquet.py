"""Read Parquet, as one file or as the folder of parts that Spark, Dask and pandas write."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import pandas as pd
import pyarrow
import pyarrow.dataset
import pyarrow.parquet

from ...errors import InputError
from ...table.frames import as_frame
from . import grid
from .headers import check_width


@dataclass(frozen=True)
class Parquet:
    """A table in Parquet that has been opened, but not yet read."""

    source: pyarrow.parquet.ParquetFile | pyarrow.dataset.Dataset
    schema: pyarrow.Schema

    @classmethod
    def of_file(cls, stream: IO[bytes]) -> "Parquet":
        file = pyarrow.parquet.ParquetFile(stream, pre_buffer=False)
        return cls(source=file, schema=file.schema_arrow)

    @classmethod
    def of_folder(cls, folder: Path) -> "Parquet":
        """Its parts, in the order of their names. A folder such as `year=2024` gives a column."""
        if (folder / "_delta_log").exists():
            raise InputError(
                f"{folder} is a Delta table, whose files still hold deleted rows. Export it as "
                "Parquet or CSV first."
            )
        parts = _parts_in(folder)
        files = [str(folder / part) for part in parts]
        try:
            schemas = [pyarrow.parquet.read_schema(file) for file in files]
        except pyarrow.ArrowInvalid:
            schemas = []
        if not schemas:
            raise InputError(f"{folder} is a folder, and not one of Parquet files. Name a file.")
        schema = pyarrow.unify_schemas(schemas, promote_options="permissive")

        # These are read as text, and get their kind later: 01234 must not become 1234.
        keys = [key for key in _partition_keys(parts) if key not in schema.names]
        key_fields = [pyarrow.field(key, pyarrow.string()) for key in keys]
        for key_field in key_fields:
            schema = schema.append(key_field)
        dataset = pyarrow.dataset.dataset(
            files,
            schema=schema,
            format="parquet",
            partitioning=pyarrow.dataset.partitioning(pyarrow.schema(key_fields), flavor="hive"),
            partition_base_dir=str(folder),
        )
        return cls(source=dataset, schema=schema)

    @property
    def index_columns(self) -> list[str]:
        """The columns that hold the index of the frame that pandas wrote."""
        return [name for name in self._pandas_metadata("index_columns") if isinstance(name, str)]

    @property
    def _category_columns(self) -> list[str]:
        """Parquet keeps a dictionary only for text. Of other categories, pandas leaves a note."""
        return [
            column["field_name"]
            for column in self._pandas_metadata("columns")
            if column["pandas_type"] == "categorical"
        ]

    def _pandas_metadata(self, key: str) -> list[Any]:
        metadata = self.schema.pandas_metadata or {}
        return metadata.get(key, [])

    def frames(self) -> Iterator[pd.DataFrame]:
        """Give the table in chunks, with its rows numbered from 1."""
        width = len(self.schema) - len(self.index_columns)
        check_width(width)
        category_columns = self._category_columns
        next_row = 1
        for table in self._tables(grid.chunk_rows(width)):
            frame = as_frame(table.replace_schema_metadata(None))
            frame = frame.astype({name: "category" for name in category_columns if name in frame})
            yield frame.set_axis(pd.RangeIndex(next_row, next_row + len(table), name="row"))
            next_row += len(table)
        if next_row == 1:
            raise InputError("The file is empty: it has no rows.")

    def _tables(self, chunk_rows: int) -> Iterator[pyarrow.Table]:
        """Tables of about so many rows, however small the parts are."""
        batches = []
        row_count = 0
        for batch in self._batches(chunk_rows):
            batches.append(batch)
            row_count += len(batch)
            if row_count >= chunk_rows:
                yield pyarrow.Table.from_batches(batches)
                batches = []
                row_count = 0
        if row_count:
            yield pyarrow.Table.from_batches(batches)

    def _batches(self, most_rows: int) -> Iterator[pyarrow.RecordBatch]:
        if isinstance(self.source, pyarrow.parquet.ParquetFile):
            return self.source.iter_batches(batch_size=most_rows)
        return self.source.to_batches(batch_size=most_rows, use_threads=False, fragment_readahead=1)


def _parts_in(folder: Path) -> list[Path]:
    """The files in a folder, relative to it, without hidden ones and markers such as _SUCCESS."""
    parts = []
    for path in sorted(folder.rglob("*"), key=_with_padded_numbers):
        part = path.relative_to(folder)
        is_hidden = any(name.startswith(("_", ".")) for name in part.parts)
        if path.is_file() and not is_hidden:
            parts.append(part)
    return parts


def _with_padded_numbers(path: Path) -> str:
    """A key that sorts part.2 before part.10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(path))


def _partition_keys(parts: list[Path]) -> list[str]:
    """The names in folders such as `year=2024`, in the order in which they first appear."""
    keys = []
    for part in parts:
        for folder_name in part.parent.parts:
            key, equals_sign, _ = folder_name.partition("=")
            if equals_sign and key not in keys:
                keys.append(key)
    return keys
