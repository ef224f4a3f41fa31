"""Turn rows of cells into chunks of a table."""

from collections.abc import Collection, Iterator
from itertools import chain, islice

import numpy as np
import pandas as pd
import pyarrow

from ...errors import InputError
from ...table.values import TEXT
from .headers import Row, filled, find_top
from .options import ReadOptions
from .short_rows import ShortRows, wrong_width

SAMPLE = 200
CHUNK_CELLS = 400_000


def positional(width: int) -> list[str]:
    return [f"column_{i}" for i in range(1, width + 1)]


def chunk_rows(width: int) -> int:
    return max(CHUNK_CELLS // max(width, 1), SAMPLE)


def joined(chunks: list[pd.DataFrame]) -> pd.DataFrame:
    """Chunks with different categories join as plain text, but the column is still declared."""
    declared = chunks[0].select_dtypes("category")
    return pd.concat(chunks).astype(dict.fromkeys(declared, "category"))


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
    sample = []
    filled_rows = 0
    while filled_rows < SAMPLE and (row := next(rows, None)):
        sample.append(row)
        filled_rows += bool(filled(row[1]))
    (top, first), header = find_top(sample, options, expected, notes)
    sample = [row for row in sample if row[0] >= top + header]
    names = positional(width := len(first))
    if header:
        names = [" ".join(cell.split()) or name for cell, name in zip(first, names, strict=True)]
    least = max(i for i, cell in enumerate(first, 1) if cell.strip()) if header else width
    skipped: dict[str, list[int]] = {"empty": [], "the header again": []}

    def body() -> Iterator[Row]:
        short_rows = ShortRows(sample, least)
        last_line = 0
        for line, cells in chain(sample, rows):
            if header and cells == first:
                skipped["the header again"].append(line)
                continue
            if len(cells) != width:
                if not filled(cells) and len(cells) < 2 <= width:
                    skipped["empty"].append(line)
                    continue
                if filled(cells[width:]):
                    raise wrong_width(line, len(cells), width)
                if filled(cells) and len(cells) < least:
                    cells = short_rows.padded(line, cells)
                cells = (cells + [""] * width)[:width]
            last_line = line
            yield line, cells
        short_rows.check(last_line)

    remaining, found = body(), False
    while True:
        # One flat list: rows kept as lists would have the garbage collector walk them all.
        lines, flat = [], []
        for line, cells in islice(remaining, chunk_rows(width)):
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
