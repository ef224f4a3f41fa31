"""Find all of a table's asides, and describe them to the user."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd

from ..frames import fold
from ..reading import Reading
from .chunk import LONGEST_TEXT, Chunk
from .headers import further_headers, repeated_headers
from .notes import NOTE, empty_rows, notes
from .totals import BARE_TOTAL, TOTAL, Totals

LEFT_OUT = "It is left out."
_FEW_ROWS = 3  # as in a served request
_MOST_NAMED = 12  # rows in one sentence, and sentences in all


class Finder:
    """Finds the asides of one table, chunk by chunk.

    Parameters
    ----------
    decimal : "." or ",", optional
        The table's likely decimal mark.
    known_values : collection of str
        A model's categories. They are no labels or headers, however rare they are in these rows.
    """

    def __init__(self, decimal: str | None = None, known_values: Collection[str] = ()) -> None:
        self._decimal = decimal
        self._known_values = known_values
        self._totals: Totals | None = None

    def find(self, rows: pd.DataFrame, rows_after: int = 0) -> dict[int, str]:
        """Describe each aside among the next rows, by its position in them.

        ``rows_after`` is the length of the chunk that follows, or 0 at the end of the table.
        """
        chunk = Chunk(rows, rows_after, self._known_values)
        # A row that several searches find keeps its first description.
        asides = empty_rows(chunk) | repeated_headers(chunk)
        if self._totals is None:  # this is the top of the table
            asides = further_headers(chunk) | asides
            self._totals = Totals(chunk, skipped=asides, decimal=self._decimal)
        asides = notes(chunk) | asides
        asides = self._totals.find(chunk, skipped=asides) | asides
        return dict(sorted(asides.items()))


def in_frame(
    frame: pd.DataFrame, known_values: Callable[[], Collection[str]] = tuple
) -> dict[int, str]:
    """Describe each aside of a whole table, by its position.

    ``known_values`` is a function, so that a request of a few plain rows never pays for it.
    """
    if len(frame) <= _FEW_ROWS and all(map(_is_plainly_data, frame.to_numpy(object).tolist())):
        return {}
    return Finder(known_values=known_values()).find(frame)


def _is_plainly_data(cells: list[Any]) -> bool:
    """Whether a row has a number, and no label such as Total."""
    has_number = False
    for cell in cells:
        if type(cell) is int or (type(cell) is float and not math.isnan(cell)):
            has_number = True
        elif isinstance(cell, str) and TOTAL.fullmatch(cell[:LONGEST_TEXT].lower()):
            return False
    return has_number


def without_asides(
    frame: pd.DataFrame, reading: Reading, outcome: str, known_values: Callable[[], Collection[str]]
) -> pd.DataFrame:
    """The rows of a whole table that are data.

    ``reading`` gets their positions, and a notice about the others that ends with ``outcome``.
    """
    asides = in_frame(frame, known_values)
    if not asides:
        reading.kept_rows = None
        return frame
    reading.notices += row_sentences(asides, outcome)
    reading.kept_rows = np.setdiff1d(np.arange(len(frame)), list(asides))
    return frame.iloc[reading.kept_rows]


def is_label_of_aside(text: str) -> bool:
    """Whether a note or a total would start with this cell."""
    label = fold(text[:LONGEST_TEXT])
    return bool(NOTE.fullmatch(label) or BARE_TOTAL.fullmatch(label))


def row_sentences(asides: Mapping[int, str], outcome: str) -> list[str]:
    """The ``sentences`` for what ``in_frame`` gives, with rows counted from 1."""
    numbered = {position + 1: description for position, description in asides.items()}
    return sentences(numbered, "row", outcome)


def sentences(asides: Mapping[int, str], noun: str, outcome: str) -> list[str]:
    """Tell the user of asides, which are given by their line or row number.

    >>> sentences({9: "a 'Total' row"}, "line", LEFT_OUT)
    ["Line 9 is a 'Total' row. It is left out."]
    """
    numbers_by_description = defaultdict(list)
    for number, description in asides.items():
        numbers_by_description[description].append(number)

    lines: list[str] = []
    unnamed = []
    for description, numbers in numbers_by_description.items():
        if len(lines) < _MOST_NAMED:
            lines.append(f"{_subject(noun, numbers)} is {description}. {outcome}")
        else:
            unnamed += numbers
    if unnamed:
        lines.append(f"So are {len(unnamed):,} more such {noun}s, from {noun} {unnamed[0]} on.")
    return lines


def _subject(noun: str, numbers: list[int]) -> str:
    """Such as "Line 9", or "Each of lines 9, 12"."""
    if len(numbers) == 1:
        return f"{noun.capitalize()} {numbers[0]}"
    listed = ", ".join(map(str, numbers[:_MOST_NAMED]))
    if len(numbers) > _MOST_NAMED:
        listed += f" and {len(numbers) - _MOST_NAMED:,} more"
    return f"Each of {noun}s {listed}"
