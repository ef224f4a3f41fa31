"""Open a user's file or dataframe, and take its rows of data, with their cells still unread."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from ...errors import InputError, unknown
from ...table import asides
from ...table.frames import as_frame, matching
from ...table.reading import Reading
from ..files import grid
from ..files.formats import TableFile
from ..files.options import ReadOptions
from .openml import local_file

MAX_CELLS = 200_000_000
FRAME = "(a dataframe)"  # a dataset's `path`, if it has no file
# The options that say what a value means. The others say where a file's cells are.
_VALUE_OPTIONS = {"decimal", "date_order", "missing", "keep_case", "unreadable_as_missing"}


@dataclass(frozen=True, kw_only=True)
class RawTable:
    """The rows of a file or a dataframe that are data, and what their source says of them."""

    cells: pd.DataFrame
    reading: Reading
    notes: list[str] = field(default_factory=list)
    not_features: dict[str, str] = field(default_factory=dict)  # columns, and what they are
    weights: pd.Series | None = None  # an ARFF file's own


@contextmanager
def opened(
    path: str, options: ReadOptions, expected: list[str], *, finds_asides: bool = True
) -> Iterator[TableFile]:
    """A local file, or one from OpenML. The ``expected`` columns help to find its header."""
    with local_file(path) as (local_path, ignored):
        yield TableFile(
            local_path,
            options,
            expected,
            finds_asides=finds_asides,
            not_features=dict.fromkeys(ignored, "marked so on OpenML"),
        )


def from_file(file: TableFile) -> RawTable:
    """All of a file's rows but totals, notes and the like."""
    chunks = []
    cell_count = 0
    for chunk in file.chunks():
        chunks.append(chunk)
        cell_count += chunk.size
        if cell_count > MAX_CELLS:
            raise InputError(f"The table has over {MAX_CELLS:,} cells, the limit. Use a sample.")
    cells = grid.joined(chunks)
    notes = file.notes + asides.sentences(file.asides, str(cells.index.name), asides.LEFT_OUT)
    if len(file.asides) == len(cells):
        raise InputError(f"{file.path} has no rows of data. {notes[-1]}")
    if file.asides:
        cells = cells.drop(index=list(file.asides))
    return RawTable(
        cells=cells,
        reading=file.reading,
        notes=notes,
        not_features=file.not_features,
        weights=file.weights,
    )


def from_frame(
    frame: Any, options: ReadOptions, known_values: Callable[[], Collection[str]] = tuple
) -> RawTable:
    """The same for a dataframe. A row that holds one of a model's ``known_values`` is data."""
    for name in options.model_dump(exclude_defaults=True):
        if name not in (*_VALUE_OPTIONS, "types"):
            raise InputError(f"{name} says how to read a file. Leave it out for a dataframe.")
    reading = Reading(**options.model_dump(include=_VALUE_OPTIONS))
    table = as_frame(frame).reset_index(drop=True)
    cells = asides.without_asides(table, reading, asides.LEFT_OUT, known_values)
    return RawTable(cells=cells.reset_index(drop=True), reading=reading)


def find_column(name: str, columns: list[str], role: str = "column") -> str:
    """A column by its name; failing that by its number from 1, or as "last"."""
    match = matching(name, columns)
    if match:
        return match
    if name == "last":
        named_columns = [column for column in columns if not column.startswith("__index_level_")]
        return named_columns[-1]
    if name.isdecimal() and 1 <= int(name) <= len(columns):
        return columns[int(name) - 1]
    raise unknown(role, name, columns)
