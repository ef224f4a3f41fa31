"""Write a table chunk by chunk. Users' text stays text in a spreadsheet."""

import os
import re
import tempfile
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any

import pandas as pd
import pyarrow
import pyarrow.parquet

from ... import output
from ...errors import InputError

_FORMULA = re.compile(r"[=@\t\r]|[+-](?![\d.]+([eE][+-]?\d+)?$).", re.DOTALL)


def _inert(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def spreadsheet_safe(frame: pd.DataFrame) -> pd.DataFrame:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    columns = {
        _inert(name): column if column.dtype.kind in "biuf" else column.map(_inert)
        for name, column in frame.items()
    }
    return pd.DataFrame(columns)


def write_chunks(chunks: Iterable[pd.DataFrame], destination: output.File) -> int:
    """Write CSV, TSV or Parquet, by the file's suffix, and return the number of rows."""
    path = destination.path
    suffix = path.suffix.lower()
    if suffix not in (".csv", ".tsv", ".parquet"):
        raise InputError(f"--out must end in .csv, .tsv or .parquet; got {path.name!r}.")
    folder = next(parent for parent in Path(os.path.realpath(path)).parents if parent.exists())
    # The chunks may take hours to come. A file without a name leaves nothing, however that ends.
    with tempfile.TemporaryFile(dir=folder) as stream:
        if suffix == ".parquet":
            rows = _write_parquet(chunks, stream)
        else:
            rows = _write_text(chunks, stream, separator="\t" if suffix == ".tsv" else ",")
        destination.write(stream)
    return rows


def _write_text(chunks: Iterable[pd.DataFrame], stream: IO[bytes], separator: str) -> int:
    rows = 0
    for chunk in chunks:
        text = spreadsheet_safe(chunk).to_csv(sep=separator, header=not rows, index=False)
        stream.write(text.encode())
        rows += len(chunk)
    return rows


def _write_parquet(chunks: Iterable[pd.DataFrame], stream: IO[bytes]) -> int:
    rows = 0
    with ExitStack() as stack:
        for chunk in chunks:
            table = pyarrow.Table.from_pandas(chunk, preserve_index=False)
            if not rows:
                writer = stack.enter_context(pyarrow.parquet.ParquetWriter(stream, table.schema))
            writer.write_table(table.cast(writer.schema))
            rows += len(chunk)
    return rows
