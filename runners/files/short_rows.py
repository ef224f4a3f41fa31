"""Rows with fewer cells than the header.

Some programs leave off a row's last cells when they are empty. But a row may also have lost a cell
in its middle, or be the end of a download that broke off. Padding those would misread them.
"""

from dataclasses import dataclass
from typing import Any

from ...errors import InputError
from ...table.asides import is_label_of_aside
from ...table.values import MISSING_WORDS
from .headers import NUMERIC, Row, filled

_HABIT = 3  # so many short rows are how the file was written, and no accident


def wrong_width(line: int, cells: int, width: int) -> InputError:
    return InputError(
        f"Line {line} has {cells} cells, but the table has {width} columns. "
        "Correct that line, or set --separator or --skip-rows."
    )


@dataclass(frozen=True)
class _Column:
    texts: set[str]
    numeric: bool

    def could_hold(self, text: str) -> bool:
        if not self.texts or text in self.texts:
            return True
        return self.numeric == bool(NUMERIC.fullmatch(text))


class ShortRows:
    """Pads them, and refuses those that may have lost a value."""

    def __init__(self, sample: list[Row], width: int) -> None:
        self._sample = [cells for _, cells in sample if len(cells) >= width]
        self._width = width
        self._columns: dict[int, _Column] = {}
        self._count = 0
        self._first_doubtful: Row | None = None
        self._latest: Row | None = None

    def _column(self, place: int) -> _Column:
        """What the full rows hold there."""
        if place not in self._columns:
            texts = {str(cells[place]).strip() for cells in self._sample}
            texts = {text for text in texts if text.lower() not in ("", "?", *MISSING_WORDS)}
            numbers = sum(bool(NUMERIC.fullmatch(text)) for text in texts)
            self._columns[place] = _Column(texts, numeric=2 * numbers > len(texts))
        return self._columns[place]

    def padded(self, line: int, cells: list[Any]) -> list[Any]:
        padded = cells + [""] * (self._width - len(cells))
        if is_label_of_aside(str(cells[0])) or (len(filled(cells)) <= 1 and self._width > 2):
            return padded  # a note or a total, or a row with nothing to shift
        self._count += 1
        self._latest = (line, cells)
        text = str(cells[-1]).strip()
        column = self._column(len(cells) - 1)
        last_column = self._column(self._width - 1)
        fits_here = column.could_hold(text) or text.lower() in ("", "?", *MISSING_WORDS)
        belongs_last = text in last_column.texts and text not in column.texts
        if belongs_last and not (fits_here and column.numeric):
            raise wrong_width(line, len(cells), self._width)
        seen_only_here = text in column.texts and text not in last_column.texts
        is_plainly_in_place = fits_here and (seen_only_here or not last_column.could_hold(text))
        if not is_plainly_in_place and self._first_doubtful is None:
            self._first_doubtful = (line, cells)
        return padded

    def check(self, last_line: int) -> None:
        """At the end of the file, refuse a short row that was the exception."""
        if self._count >= _HABIT:
            return
        doubtful = self._first_doubtful
        if self._latest and self._latest[0] == last_line:
            doubtful = doubtful or self._latest
        if doubtful:
            raise wrong_width(doubtful[0], len(doubtful[1]), self._width)
