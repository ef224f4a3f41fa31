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

_DELIBERATE_ROWS = 3  # so many short rows are how the file was written, and no accident
_JUDGED_CELLS = 4  # at a row's end
_ENOUGH_ROWS = 10  # to tell what a column holds

# How badly a value fits a column.
_SEEN = 0
_POSSIBLE = 1
_UNLIKE = 3


def wrong_width(line: int, *, cell_count: int, width: int) -> InputError:
    return InputError(
        f"Line {line} has {cell_count} cells, but the table has {width} columns. "
        "Correct that line, or set --separator or --skip-rows."
    )


class ShortRows:
    """Refuses the short rows that may have lost a value. The others can be padded.

    ``sample`` is the table's first rows, and a row is short if it has fewer than ``width`` cells.
    """

    def __init__(self, sample: list[Row], width: int) -> None:
        self._full_rows = [cells for _, cells in sample if len(cells) >= width]
        self._width = width
        self._columns: dict[int, _Column] = {}
        self._count = 0
        self._first_doubtful: Row | None = None
        self._latest: Row | None = None

    def admit(self, line: int, cells: list[Any]) -> None:
        """Count a short row. Refuse it now if its last cells plainly belong further right."""
        has_nothing_to_shift = len(filled(cells)) <= 1 and self._width > 2
        if has_nothing_to_shift or is_label_of_aside(str(cells[0])):
            return
        self._count += 1
        self._latest = (line, cells)
        gain = self._gain_from_shifting(cells)
        if gain >= _UNLIKE - _POSSIBLE and len(self._full_rows) >= _ENOUGH_ROWS:
            raise wrong_width(line, cell_count=len(cells), width=self._width)
        if gain >= 0 and self._first_doubtful is None:
            self._first_doubtful = (line, cells)

    def check(self, last_line: int) -> None:
        """At the end of the file, refuse a rare short row that is doubtful, or is the last row."""
        if self._count >= _DELIBERATE_ROWS or self._latest is None:
            return
        line, cells = self._first_doubtful or self._latest
        if self._first_doubtful or line == last_line:
            raise wrong_width(line, cell_count=len(cells), width=self._width)

    def _gain_from_shifting(self, cells: list[Any]) -> int:
        """How much better a row's last few cells would fit at its end than where they stand."""
        shift = self._width - len(cells)
        last_positions = range(len(cells))[-_JUDGED_CELLS:]
        gains = []  # from shifting the last cell, the last two, and so on
        gain = 0
        for position in reversed(last_positions):
            text = str(cells[position]).strip()
            gain += self._column(position).misfit(text)
            gain -= self._column(position + shift).misfit(text)
            gains.append(gain)
        return max(gains)

    def _column(self, position: int) -> "_Column":
        if position not in self._columns:
            self._columns[position] = _Column(cells[position] for cells in self._full_rows)
        return self._columns[position]


class _Column:
    """What the full rows hold in one column."""

    def __init__(self, cells: Iterable[Any]) -> None:
        texts = [str(cell).strip() for cell in cells]
        texts = [text for text in texts if text.lower() not in GAPS]
        self._texts = set(texts)
        self._is_numeric = sum(bool(NUMERIC.fullmatch(text)) for text in texts) > len(texts) / 2

        # A column of plain numbers may later go beyond its range, by as much again.
        self._low = -math.inf
        self._high = math.inf
        self._is_whole = False
        numbers = [_number_or_nan(text) for text in texts]
        if len(numbers) >= _ENOUGH_ROWS and all(map(math.isfinite, numbers)):
            spread = max(numbers) - min(numbers)
            self._low = min(numbers) - spread
            self._high = max(numbers) + spread
            self._is_whole = all(number.is_integer() for number in numbers)

    def misfit(self, text: str) -> int:
        """How badly a value fits this column."""
        if text in self._texts or text.lower() in GAPS:
            return _SEEN
        if not self._texts:
            return _POSSIBLE
        if self._is_numeric != bool(NUMERIC.fullmatch(text)):
            return _UNLIKE
        number = _number_or_nan(text)
        is_out_of_range = number < self._low or number > self._high
        if is_out_of_range or (self._is_whole and number % 1 > 0):
            return _UNLIKE
        return _POSSIBLE


def _number_or_nan(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan
