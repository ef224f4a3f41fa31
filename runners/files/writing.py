"""Write a table chunk by chunk, so that users' text stays text in a spreadsheet."""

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

_SEPARATORS = {".csv": ",", ".tsv": "\t"}
_UNSIGNED_NUMBER = r"[\d.]+([eE][+-]?\d+)?"
_START_OF_FORMULA = re.compile(rf"[=@\t\r]|[+-](?!{_UNSIGNED_NUMBER}$).", re.DOTALL)


def spreadsheet_safe(frame: pd.DataFrame) -> pd.DataFrame:
    """Put an apostrophe before each text that a spreadsheet would run as a formula.

    >>> spreadsheet_safe(pd.DataFrame({"a": ["=1+1", "-5"]}))["a"].tolist()
    ["'=1+1", '-5']
    """
    columns = {}
    for name, column in frame.items():
        if column.dtype.kind not in "biuf":
            column = column.map(_escape_formula)
        columns[_escape_formula(name)] = column
    return pd.DataFrame(columns)


def _escape_formula(value: Any) -> Any:
    if isinstance(value, str) and _START_OF_FORMULA.match(value):
        return f"'{value}"
    return value


def write_chunks(chunks: Iterable[pd.DataFrame], destination: output.File) -> int:
    """Write CSV, TSV or Parquet, by the file's suffix, and return the number of rows."""
    path = destination.path
    suffix = path.suffix.lower()
    if suffix not in (*_SEPARATORS, ".parquet"):
        raise InputError(f"--out must end in .csv, .tsv or .parquet; got {path.name!r}.")
    parents = Path(os.path.realpath(path)).parents
    nearest_folder = next(parent for parent in parents if parent.exists())
    # The chunks may take hours to come. An unnamed file leaves nothing behind if the run is killed.
    with tempfile.TemporaryFile(dir=nearest_folder) as stream:
        if suffix == ".parquet":
            row_count = _write_parquet(chunks, stream)
        else:
            row_count = _write_text(chunks, stream, separator=_SEPARATORS[suffix])
        destination.write(stream)
    return row_count


def _write_text(chunks: Iterable[pd.DataFrame], stream: IO[bytes], separator: str) -> int:
    row_count = 0
    for chunk in chunks:
        text = spreadsheet_safe(chunk).to_csv(sep=separator, header=row_count == 0, index=False)
        stream.write(text.encode())
        row_count += len(chunk)
    return row_count


def _write_parquet(chunks: Iterable[pd.DataFrame], stream: IO[bytes]) -> int:
    """The first chunk decides the columns' types."""
    row_count = 0
    with ExitStack() as stack:
        for chunk in chunks:
            table = pyarrow.Table.from_pandas(chunk, preserve_index=False)
            if row_count == 0:
                writer = stack.enter_context(pyarrow.parquet.ParquetWriter(stream, table.schema))
            writer.write_table(table.cast(writer.schema))
            row_count += len(chunk)
    return row_count
