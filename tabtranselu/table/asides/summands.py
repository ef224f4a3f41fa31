"""Choose the columns in which to look for sums, and read their numbers quickly.

The numbers only have to be good enough to add up. Each column is read properly later.
"""

import functools
from collections.abc import Collection
from contextlib import suppress
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow

from ..cells import Cells
from ..reading import Reading
from ..values import as_texts
from .chunk import NUMBER, SAMPLE_ROWS, Chunk, filled_texts, holds_text, share_matching

_COLUMNS_AT_EACH_END = 6
_LARGEST = 1e100  # its square is still finite


def choose_columns(chunk: Chunk, skipped: Collection[int]) -> list[int]:
    """The first and the last few columns of numbers, since each one costs time."""
    top_rows = range(min(len(chunk.rows), SAMPLE_ROWS))
    sample_rows = np.array([row for row in top_rows if row not in skipped], int)

    @functools.cache
    def holds_numbers(position: int) -> bool:
        column = chunk.columns[position]
        if not holds_text(column):
            return column.dtype.kind in "iuf"
        return share_matching(filled_texts(column.iloc[sample_rows]), NUMBER) > 0.5

    positions = range(len(chunk.columns))
    first = list(islice(filter(holds_numbers, positions), _COLUMNS_AT_EACH_END))
    from_the_right = [position for position in reversed(positions) if position not in first]
    last = list(islice(filter(holds_numbers, from_the_right), _COLUMNS_AT_EACH_END))
    return sorted(first + last)


def read_numbers(chunk: Chunk, columns: list[int], decimal: str | None) -> np.ndarray:
    """These columns as an array (rows, columns), with 0 for all that is no number."""
    numbers = np.zeros((len(chunk.rows), len(columns)), order="F")  # sums run down the columns
    for place, position in enumerate(columns):
        column = chunk.columns[position]
        if column.dtype.kind in "iuf":
            floats = column.to_numpy(float, na_value=np.nan)
        else:
            texts = as_texts(column)
            if chunk.is_blank[:, position].any():
                texts = texts.mask(texts == "")
            floats = _parse(texts, decimal)
        numbers[:, place] = np.where(np.abs(floats) < _LARGEST, floats, 0)
    return numbers


def _parse(texts: pd.Series, decimal: str | None) -> np.ndarray:
    """Read texts with the decimal mark that suits more of them. In a tie, ``decimal`` decides."""
    marks = [",", "."]
    if decimal != ",":
        marks = [".", ","]
        with suppress(pyarrow.ArrowInvalid):  # plain numbers are usual, and Arrow's cast is quick
            return pyarrow.array(texts.array).cast(pyarrow.float64()).to_numpy(zero_copy_only=False)
    cells = Cells(texts, Reading())
    best_mark = max(marks, key=lambda mark: cells.amounts[mark].count())
    return cells.spread(cells.amounts[best_mark]).to_numpy(float)
