"""Find the table in rows of cells: below its titles, under its header."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import chain, islice
from typing import Any

import numpy as np
import pandas as pd
import pyarrow

from ...errors import InputError, shown
from ...table.frames import MAX_COLUMNS, fold
from ...table.values import TEXT
from .options import ReadOptions

Row = tuple[int, list[Any]]  # the line that it starts on, and its cells
SAMPLE = 200
CHUNK_CELLS = 400_000
_NUMERIC = re.compile(r"[-+(]?[$€£]?[\d.,][\d.,' :/-]*+([eE][-+]?\d+)?[%)]?")


def _filled(cells: list[Any]) -> list[Any]:
    return [cell for cell in cells if str(cell).strip()]


def _is_title(cells: list[str], width: int) -> bool:
    filled = _filled(cells)
    if cells[0].startswith("#") and len(cells) != width:
        return True
    if len(cells) < width:
        return len(filled) <= max(1, width // 2)
    return len(filled) <= min(2, (width - 1) // 2) and not _NUMERIC.fullmatch(filled[0].strip())


def _is_header(first: list[str], body: list[list[str]], expected: Collection[str]) -> bool:
    heads = [fold(cell) for cell in first]
    columns = [{fold(row[i]) for row in body if i < len(row)} for i in range(len(first))]
    new = [head for head, column in zip(heads, columns, strict=True) if head not in column]
    if {fold(name) for name in expected if not name.isdigit()} & set(new):
        return True
    if len(heads) > 2 and heads == list(map(str, range(len(heads)))):
        return True
    over_numbers = [
        head
        for head, column in zip(heads, columns, strict=True)
        if head not in ("", "?", "na", "nan")
        and 2 * sum(bool(_NUMERIC.fullmatch(cell)) for cell in column) > len(column)
    ]
    if over_numbers:
        return not all(_NUMERIC.fullmatch(head) for head in over_numbers)
    return 2 * len(new) >= len(heads)


def positional(width: int) -> list[str]:
    return [f"column_{i}" for i in range(1, width + 1)]


def check_width(columns: int) -> None:
    if columns > MAX_COLUMNS + 1:
        raise InputError(
            f"The file has {columns:,} columns; the limit is {MAX_COLUMNS:,} and the target. "
            "Select columns first."
        )


def _top(
    rows: list[Row], options: ReadOptions, expected: Collection[str], notes: list[str]
) -> tuple[Row, bool]:
    """The table's first row, and whether that is a header."""
    sample = [(line, [str(cell) for cell in cells]) for line, cells in rows if _filled(cells)]
    if not sample:
        raise InputError("The file is empty. Give a table with a header and rows.")
    widths = Counter(len(cells) for _, cells in sample)
    width = max(widths, key=lambda size: (widths[size], size))
    check_width(width)
    wanted = {fold(name) for name in expected if not name.isdigit()}
    while options.skip_rows is None and len(sample) > 2 and _is_title(sample[0][1], width):
        line, cells = sample[0]
        if len(cells) == width and len(wanted) > 1 and wanted <= set(map(fold, cells)):
            break
        notes.append(f"Skipped line {line} as a title: {shown(_filled(cells)[0])} (--skip-rows).")
        del sample[0]
    first, header = sample[0][1], options.header
    check_width(len(first))
    if header is None:
        header = _is_header(first, [cells for _, cells in sample[1:]], expected)
        if not header:
            last = f"column_{len(first)}"
            notes.append(f"No header found: the columns are column_1 to {last} (--header).")
    return sample[0], header


def frames(
    rows: Iterator[Row],
    options: ReadOptions,
    expected: Collection[str],
    notes: list[str],
    typed: bool = False,
) -> Iterator[pd.DataFrame]:
    """Chunks of cells, indexed by line. ``expected`` names help to recognise a header.

    A row whose cells are all empty is a row. A line with nothing on it is none, except in a table
    of one column. ``typed`` cells, from a workbook, stay the objects that they are.
    """
    sample, filled = [], 0
    while filled < SAMPLE and (row := next(rows, None)):
        sample.append(row)
        filled += bool(_filled(row[1]))
    (top, first), header = _top(sample, options, expected, notes)
    names = positional(width := len(first))
    if header:
        names = [" ".join(cell.split()) or name for cell, name in zip(first, names, strict=True)]
    least = max(i for i, cell in enumerate(first, 1) if cell.strip()) if header else width
    skipped: dict[str, list[int]] = {"empty": [], "the header again": []}

    def body() -> Iterator[Row]:
        for line, cells in chain((row for row in sample if row[0] >= top + header), rows):
            if header and cells == first:
                skipped["the header again"].append(line)
            elif len(cells) == width:
                yield line, cells
            elif not _filled(cells) and len(cells) < 2 <= width:
                skipped["empty"].append(line)
            elif _filled(cells) and (len(cells) < least or _filled(cells[width:])):
                raise InputError(
                    f"Line {line} has {len(cells)} cells, but the table has {width} columns. "
                    "Correct that line, or set --separator or --skip-rows."
                )
            else:
                yield line, (cells + [""] * width)[:width]

    remaining, found = body(), False
    while True:
        # One flat list: rows kept as lists would have the garbage collector walk them all.
        lines, flat = [], []
        for line, cells in islice(remaining, max(CHUNK_CELLS // width, SAMPLE)):
            lines.append(line)
            flat += cells
        if not lines:
            break
        index, found = pd.Index(lines, name="line"), True
        if typed:
            frame = pd.DataFrame(np.array(flat, object).reshape(-1, width), index, names, object)
            yield frame.mask(frame == "")
        else:
            texts = pyarrow.array(flat, pyarrow.large_string())
            positions = np.arange(len(flat)).reshape(-1, width).T
            columns = {i: pd.array(texts.take(own), TEXT) for i, own in enumerate(positions)}
            yield pd.DataFrame(columns, index).set_axis(names, axis=1)
    if not found:
        raise InputError("The file has a header but no rows, so it is empty.")
    for what, places in skipped.items():
        if places:
            more = f" and {len(places) - 1:,} more" * (len(places) > 1)
            notes.append(f"Skipped line {places[0]}{more} as {what}.")
