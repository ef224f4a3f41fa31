"""Find all of a table's asides, and name them."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping

import numpy as np
import pandas as pd

from ..frames import fold
from ..reading import Reading
from .chunk import Chunk
from .headers import further_headers, repeated_headers
from .notes import NOTE, empty_rows, notes
from .totals import BARE_TOTAL, TOTAL, Totals

LEFT_OUT = "It is left out."
_FEW_ROWS = 3
_MOST_NAMED = 12


class Finder:
    """Finds the asides of one table, chunk by chunk.

    ``decimal`` is the table's likely decimal mark. ``known_values`` are a model's categories, which
    are no labels or headers, however rare they are in these rows.
    """

    def __init__(self, decimal: str | None = None, known_values: Collection[str] = ()) -> None:
        self._decimal = decimal
        self._known_values = known_values
        self._totals: Totals | None = None

    def find(self, rows: pd.DataFrame, rows_after: int = 0) -> dict[int, str]:
        """What each aside among the next rows is, by its position in them."""
        chunk = Chunk(rows, rows_after, self._known_values)
        asides = empty_rows(chunk) | repeated_headers(chunk)
        if self._totals is None:
            asides = further_headers(chunk) | asides
            self._totals = Totals(chunk, skipped=asides, decimal=self._decimal)
        asides = notes(chunk) | asides
        asides = self._totals.find(chunk, skipped=asides) | asides
        return dict(sorted(asides.items()))


def in_frame(
    frame: pd.DataFrame, known_values: Callable[[], Collection[str]] = tuple
) -> dict[int, str]:
    """The asides of a whole table, by position."""
    if len(frame) <= _FEW_ROWS and _is_plainly_data(frame):
        return {}
    return Finder(known_values=known_values()).find(frame)


def without_asides(
    frame: pd.DataFrame, reading: Reading, outcome: str, known_values: Callable[[], Collection[str]]
) -> pd.DataFrame:
    """The rows of a whole table that are data. ``reading`` gets their positions, and notices."""
    found = in_frame(frame, known_values)
    if not found:
        reading.kept_rows = None
        return frame
    reading.notices += row_sentences(found, outcome)
    reading.kept_rows = np.setdiff1d(np.arange(len(frame)), list(found))
    return frame.iloc[reading.kept_rows]


def _is_plainly_data(frame: pd.DataFrame) -> bool:
    """A quick look at a few rows, as in a served request: each has a number, and no label."""
    for cells in frame.to_numpy(object).tolist():
        if not any(type(cell) in (int, float) and cell == cell for cell in cells):
            return False
        for cell in cells:
            if isinstance(cell, str) and TOTAL.fullmatch(cell[:200].lower()):
                return False
    return True


def is_label_of_aside(text: str) -> bool:
    """Whether a note or a total would start with this cell."""
    label = fold(text[:200])
    return bool(NOTE.fullmatch(label) or BARE_TOTAL.fullmatch(label))


def row_sentences(found: Mapping[int, str], outcome: str) -> list[str]:
    """Name the asides that ``in_frame`` has found, with rows counted from 1."""
    numbered = {position + 1: what for position, what in found.items()}
    return sentences(numbered, "row", outcome)


def sentences(asides: Mapping[int, str], noun: str, outcome: str) -> list[str]:
    """Name the asides, such as "Line 9 is a 'Total' row." and then ``outcome``."""
    places = defaultdict(list)
    for place, what in asides.items():
        places[what].append(str(place))
    lines = []
    for what, numbers in list(places.items())[:_MOST_NAMED]:
        if len(numbers) == 1:
            lines.append(f"{noun.capitalize()} {numbers[0]} is {what}. {outcome}")
            continue
        named = ", ".join(numbers[:_MOST_NAMED])
        if len(numbers) > _MOST_NAMED:
            named += f" and {len(numbers) - _MOST_NAMED:,} more"
        lines.append(f"Each of {noun}s {named} is {what}. {outcome}")
    others = []
    for numbers in list(places.values())[_MOST_NAMED:]:
        others += numbers
    if others:
        lines.append(f"So are {len(others):,} more such {noun}s, from {noun} {others[0]} on.")
    return lines
