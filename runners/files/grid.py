"""Turn the rows of a text file or a sheet into chunks of a table."""

from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice
from typing import Any

import numpy as np
import pandas as pd
import pyarrow

from ...errors import InputError
from ...table.values import TEXT
from .headers import NoDataNote, Row, Top, filled, find_top
from .options import ReadOptions
from .short_rows import ShortRows, wrong_width

SAMPLE_ROWS = 200  # a file's layout is worked out from its first rows
CHUNK_CELLS = 400_000


def positional(width: int) -> list[str]:
    """The names of columns that have no header."""
    return [f"column_{number}" for number in range(1, width + 1)]


def chunk_rows(width: int) -> int:
    """How many rows a chunk has, in a table of so many columns."""
    return max(CHUNK_CELLS // max(width, 1), SAMPLE_ROWS)


def joined(chunks: list[pd.DataFrame]) -> pd.DataFrame:
    """Join chunks. A column of categories stays one, even if each chunk has other categories."""
    category_columns = chunks[0].select_dtypes("category").columns
    return pd.concat(chunks).astype(dict.fromkeys(category_columns, "category"))


def frames(
    rows: Iterator[Row],
    options: ReadOptions,
    *,
    expected: Collection[str],
    notes: list[str],
    typed: bool = False,
) -> Iterator[pd.DataFrame]:
    """Give the table's cells in chunks, indexed by line.

    Parameters
    ----------
    rows : iterator
        All of the file's rows, with its titles and its header.
    options : ReadOptions
    expected : collection of str
        Names that help to recognise the header.
    notes : list of str
        It is told of the lines that are skipped.
    typed : bool
        Whether the cells are a workbook's numbers, dates and texts. They stay such objects.
    """
    sample = _take_sample(rows)
    top = find_top(sample, options, expected, notes)
    names = _column_names(top)
    body = _Body(top, sample)
    body_rows = body.rows(rest=rows)
    has_rows = False
    while True:
        # One flat list: if each row stayed a list, the garbage collector would walk them all.
        flat_cells = []
        lines = []
        for line, cells in islice(body_rows, chunk_rows(len(names))):
            lines.append(line)
            flat_cells += cells
        if not lines:
            break
        has_rows = True
        index = pd.Index(lines, name="line")
        if typed:
            yield _frame_of_objects(flat_cells, index, names)
        else:
            yield _frame_of_texts(flat_cells, index, names)
    if not has_rows:
        raise InputError("The file has a header but no rows, so it is empty.")
    notes += body.notes()


def _take_sample(rows: Iterator[Row]) -> list[Row]:
    """Take the first rows. Empty ones do not count towards the sample's size."""
    sample = []
    filled_rows = 0
    for line, cells in rows:
        sample.append((line, cells))
        if filled(cells):
            filled_rows += 1
        if filled_rows == SAMPLE_ROWS:
            break
    return sample


def _column_names(top: Top) -> list[str]:
    names = positional(len(top.cells))
    if top.is_header:
        for position, cell in enumerate(top.cells):
            if cell.strip():
                names[position] = " ".join(cell.split())
    return names


class _Body:
    """The rows below the header, each brought to the table's width.

    A row whose cells are all empty is a row. A line with nothing on it is skipped, except in a
    table of one column.
    """

    def __init__(self, top: Top, sample: list[Row]) -> None:
        self._width = len(top.cells)
        self._named_width = self._width  # without columns at the right that have no name
        self._header = None
        first_line = top.line
        if top.is_header:
            self._header = top.cells
            named = [position for position, cell in enumerate(top.cells) if cell.strip()]
            self._named_width = named[-1] + 1
            first_line += 1
        self._sample = [(line, cells) for line, cells in sample if line >= first_line]
        self._short_rows = ShortRows(self._sample, self._named_width)
        self._empty_lines: list[int] = []
        self._header_lines: list[int] = []

    def rows(self, rest: Iterable[Row]) -> Iterator[Row]:
        """Those of the sample, and then of the ``rest`` of the file."""
        last_line = 0
        for line, cells in chain(self._sample, rest):
            if cells == self._header:
                self._header_lines.append(line)
                continue
            if len(cells) != self._width:
                if len(cells) <= 1 and self._width > 1 and not filled(cells):
                    self._empty_lines.append(line)
                    continue
                cells = self._at_full_width(line, cells)
            last_line = line
            yield line, cells
        self._short_rows.check(last_line)

    def _at_full_width(self, line: int, cells: list[Any]) -> list[Any]:
        if filled(cells[self._width :]):
            raise wrong_width(line, cell_count=len(cells), width=self._width)
        if filled(cells) and len(cells) < self._named_width:
            self._short_rows.admit(line, cells)
        padded = cells + [""] * self._width
        return padded[: self._width]

    def notes(self) -> list[str]:
        """Name the lines that were skipped."""
        notes: list[str] = []
        if self._empty_lines:
            notes.append(NoDataNote(_skipped_text(self._empty_lines, reason="empty")))
        if self._header_lines:
            notes.append(_skipped_text(self._header_lines, reason="the header again"))
        return notes


def _skipped_text(lines: list[int], *, reason: str) -> str:
    if len(lines) == 1:
        return f"Skipped line {lines[0]} as {reason}."
    return f"Skipped line {lines[0]} and {len(lines) - 1:,} more as {reason}."


def _frame_of_objects(flat_cells: list[Any], index: pd.Index, names: list[str]) -> pd.DataFrame:
    cells = np.array(flat_cells, object).reshape(len(index), len(names))
    frame = pd.DataFrame(cells, index=index, columns=names, dtype=object)
    return frame.mask(frame == "")


def _frame_of_texts(flat_cells: list[str], index: pd.Index, names: list[str]) -> pd.DataFrame:
    texts = pyarrow.array(flat_cells, pyarrow.large_string())
    columns = {}  # by position, since the names may repeat
    for position in range(len(names)):
        cells_of_column = np.arange(position, len(texts), len(names))
        columns[position] = pd.array(texts.take(cells_of_column), dtype=TEXT)
    return pd.DataFrame(columns, index=index).set_axis(names, axis=1)
