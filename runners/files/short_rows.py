"""Rows with fewer cells than the header.

Some programs leave off a row's last cells when they are empty. But a row may also have lost a cell
in its middle, or be the end of a download that broke off. Padding those would misread them.
"""

import math
from collections.abc import Iterable
from typing import Any

from ...errors import InputError
from ...table.asides import is_label_of_aside
from ...table.values import GAPS
from .headers import NUMERIC, Row, filled

_HABIT = 3  # so many short rows are how the file was written, and no accident
_JUDGED_CELLS = 4  # at a row's end
_ENOUGH_ROWS = 10  # to tell what a column holds


def wrong_width(line: int, cells: int, width: int) -> InputError:
    return InputError(
        f"Line {line} has {cells} cells, but the table has {width} columns. "
        "Correct that line, or set --separator or --skip-rows."
    )


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


class _Column:
    """What the full rows hold at one place."""

    def __init__(self, cells: Iterable[Any]) -> None:
        texts = [str(cell).strip() for cell in cells]
        texts = [text for text in texts if text.lower() not in GAPS]
        self.texts = set(texts)
        self.numeric = 2 * sum(bool(NUMERIC.fullmatch(text)) for text in texts) > len(texts)
        numbers = [number for number in map(_number, texts) if math.isfinite(number)]
        self.low = -math.inf
        self.high = math.inf
        self.whole = False
        if len(numbers) == len(texts) >= _ENOUGH_ROWS:
            spread = max(numbers) - min(numbers)
            self.low = min(numbers) - spread
            self.high = max(numbers) + spread
            self.whole = all(number.is_integer() for number in numbers)

    def surprise(self, text: str) -> int:
        """0 for a value that it has, 1 for one that it could have, and 3 for one that is unlike."""
        if text in self.texts or text.lower() in GAPS:
            return 0
        if not self.texts:
            return 1
        if self.numeric != bool(NUMERIC.fullmatch(text)):
            return 3
        number = _number(text)
        if number < self.low or number > self.high or (self.whole and number % 1 > 0):
            return 3
        return 1


class ShortRows:
    """Pads them, and refuses those that may have lost a value."""

    def __init__(self, sample: list[Row], width: int) -> None:
        self._full_rows = [cells for _, cells in sample if len(cells) >= width]
        self._width = width
        self._columns: dict[int, _Column] = {}
        self._count = 0
        self._first_doubtful: Row | None = None
        self._latest: Row | None = None

    def _surprise(self, cell: Any, place: int) -> int:
        if place not in self._columns:
            self._columns[place] = _Column(cells[place] for cells in self._full_rows)
        return self._columns[place].surprise(str(cell).strip())

    def _gain_from_shifting(self, cells: list[Any]) -> int:
        """How much better its last cells would fit at the row's end than where they stand."""
        shift = self._width - len(cells)
        gains = []
        gain = 0
        for place in range(len(cells))[::-1][:_JUDGED_CELLS]:
            gain += self._surprise(cells[place], place)
            gain -= self._surprise(cells[place], place + shift)
            gains.append(gain)
        return max(gains)

    def padded(self, line: int, cells: list[Any]) -> list[Any]:
        padded = cells + [""] * (self._width - len(cells))
        if is_label_of_aside(str(cells[0])) or (len(filled(cells)) <= 1 and self._width > 2):
            return padded  # a note or a total, or a row with nothing to shift
        self._count += 1
        self._latest = (line, cells)
        gain = self._gain_from_shifting(cells)
        if gain >= 2 and len(self._full_rows) >= _ENOUGH_ROWS:
            raise wrong_width(line, len(cells), self._width)
        if gain >= 0 and self._first_doubtful is None:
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
