"""Write a table chunk by chunk. Users' text stays text in a spreadsheet."""

import re
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow
import pyarrow.parquet

from ... import atomic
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


def write_chunks(chunks: Iterable[pd.DataFrame], path: Path) -> int:
    """The number of rows. After an error, no partial file is left."""
    suffix, rows = path.suffix.lower(), 0
    if suffix not in (".csv", ".tsv", ".parquet"):
        raise InputError(f"--out must end in .csv, .tsv or .parquet; got {path.name!r}.")
    with atomic.replacing(path) as temporary, ExitStack() as stack:
        for chunk in chunks:
            if suffix == ".parquet":
                table = pyarrow.Table.from_pandas(chunk, preserve_index=False)
                if not rows:
                    writer = stack.enter_context(
                        pyarrow.parquet.ParquetWriter(temporary, table.schema)
                    )
                writer.write_table(table.cast(writer.schema))
            else:
                separator = "\t" if suffix == ".tsv" else ","
                spreadsheet_safe(chunk).to_csv(
                    temporary, sep=separator, mode="a", header=not rows, index=False
                )
            rows += len(chunk)
    return rows
