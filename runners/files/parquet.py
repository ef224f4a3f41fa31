"""Parquet, as one file or as the folder of parts that Spark, Dask and pandas write."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import pandas as pd
import pyarrow
import pyarrow.dataset
import pyarrow.parquet

from ...errors import InputError
from ...table.frames import as_frame
from . import grid
from .headers import check_width


def _by_number(path: Path) -> str:
    """So that part.2 comes before part.10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(path))


@dataclass(frozen=True)
class Parquet:
    source: pyarrow.parquet.ParquetFile | pyarrow.dataset.Dataset
    schema: pyarrow.Schema

    @classmethod
    def of_file(cls, stream: IO[bytes]) -> "Parquet":
        file = pyarrow.parquet.ParquetFile(stream, pre_buffer=False)
        return cls(file, file.schema_arrow)

    @classmethod
    def of_folder(cls, folder: Path) -> "Parquet":
        """Its parts in the order of their names. A folder such as `year=2024` is a column."""
        if (folder / "_delta_log").exists():
            raise InputError(f"{folder} is a Delta table, which keeps deleted rows. Export it.")
        ignored = ("_", ".")
        paths = [
            path.relative_to(folder)
            for path in sorted(folder.rglob("*"), key=_by_number)
            if path.is_file()
        ]
        paths = [path for path in paths if not any(part.startswith(ignored) for part in path.parts)]
        files = [str(folder / path) for path in paths]
        try:
            schemas = [pyarrow.parquet.read_schema(file) for file in files]
        except pyarrow.ArrowInvalid:
            schemas = []
        if not schemas:
            raise InputError(f"{folder} is a folder, and not one of Parquet files. Name a file.")
        schema = pyarrow.unify_schemas(schemas, promote_options="permissive")
        # As text, so that the gate decides what they are: 01234 must not become 1234.
        keys = dict.fromkeys(
            part.partition("=")[0] for path in paths for part in path.parts[:-1] if "=" in part
        )
        fields = [pyarrow.field(key, pyarrow.string()) for key in keys if key not in schema.names]
        for field in fields:
            schema = schema.append(field)
        dataset = pyarrow.dataset.dataset(
            files,
            schema=schema,
            format="parquet",
            partitioning=pyarrow.dataset.partitioning(pyarrow.schema(fields), flavor="hive"),
            partition_base_dir=str(folder),
        )
        return cls(dataset, schema)

    @property
    def index_columns(self) -> list[str]:
        """Those that hold the index of the frame that pandas wrote."""
        index = (self.schema.pandas_metadata or {}).get("index_columns", ())
        return [name for name in index if isinstance(name, str)]

    def _batches(self, size: int) -> Iterator[pyarrow.RecordBatch]:
        if isinstance(self.source, pyarrow.parquet.ParquetFile):
            return self.source.iter_batches(size)
        return self.source.to_batches(batch_size=size, use_threads=False, fragment_readahead=1)

    def _tables(self, size: int) -> Iterator[pyarrow.Table]:
        """Of about ``size`` rows, however small the parts are."""
        waiting = []
        rows = 0
        for batch in self._batches(size):
            waiting.append(batch)
            rows += len(batch)
            if rows >= size:
                yield pyarrow.Table.from_batches(waiting)
                waiting = []
                rows = 0
        if rows:
            yield pyarrow.Table.from_batches(waiting)

    def frames(self) -> Iterator[pd.DataFrame]:
        """Chunks of rows, numbered from 1."""
        width = len(self.schema) - len(self.index_columns)
        check_width(width)
        # Parquet keeps a dictionary only for text. Of other categories, pandas leaves a note.
        columns = (self.schema.pandas_metadata or {}).get("columns", ())
        declared = [c["field_name"] for c in columns if c["pandas_type"] == "categorical"]
        done = 0
        for table in self._tables(grid.chunk_rows(width)):
            frame = as_frame(table.replace_schema_metadata(None))
            frame = frame.astype({name: "category" for name in declared if name in frame})
            yield frame.set_axis(pd.RangeIndex(done + 1, done + len(table) + 1, name="row"))
            done += len(table)
        if not done:
            raise InputError("The file is empty: it has no rows.")
