"""Totals, means and counts among the rows.

No label makes a total by itself, since a customer may be called Total. Its numbers, or the gaps in
its row, must agree.
"""

import functools
import re
from collections.abc import Collection

import numpy as np
import pandas as pd
import pyarrow

from ...errors import shown
from .. import values
from ..cells import Cells
from ..frames import fold
from ..reading import Reading
from .chunk import NUMBER, SAMPLE, Chunk, filled_texts, holds_text, share_matching
from .sums import Match, RunningSums, terms_of

_TOTAL_WORDS = (
    r"(?:grand |sub[ -]?|sous[ -])?tota(?:ls?|le|ux)|totaal|sum|overall|(?:zwischen|gesamt)?summe"
    r"|(?:ins)?gesamt|gesamtergebnis|suma|somme|итого|合計|合计|小計|小计|总计"
)
_MEAN_WORDS = "mean|average|avg|mittelwert|durchschnitt"
_STATISTIC_WORDS = f"{_MEAN_WORDS}|count|median|min|minimum|max|maximum|std|sd"
BARE_TOTAL = re.compile(rf"(?:{_TOTAL_WORDS})[\W\d]*")
TOTAL = re.compile(rf"(?:.{{0,60}}\W)?(?:{_TOTAL_WORDS})(?:\W.{{0,60}})?")
_MEAN = re.compile(rf"(?:(?:grand|total|overall)\W+)?(?:{_MEAN_WORDS})[\W\d]*")
_STATISTIC = re.compile(rf"(?:(?:grand|total|overall)\W+)?(?:{_STATISTIC_WORDS}|n)[\W\d]*")
_OF_A_GROUP = re.compile(rf"(?i)(.+) (?:{_TOTAL_WORDS}|{_STATISTIC_WORDS})")  # as in "Bath Count"
_MOST_SUMMED = 12  # columns


class Totals:
    """Finds those of one table, chunk by chunk. ``decimal`` is its likely decimal mark."""

    def __init__(self, first: Chunk, skipped: Collection[int], decimal: str | None) -> None:
        self._decimal = decimal
        self._columns = _number_columns(first, skipped)
        self._sums = RunningSums(len(self._columns))
        self._is_first_chunk = True

    def find(self, chunk: Chunk, skipped: Collection[int]) -> dict[int, str]:
        """``skipped`` rows are known to be no data."""
        numbers = np.zeros((len(chunk.rows), len(self._columns)))
        for place, column in enumerate(self._columns):
            numbers[:, place] = _numbers(chunk.columns[column], self._decimal)
        numbers[list(skipped)] = 0
        known = np.zeros(len(numbers), bool)
        known[_totals_by_gaps(chunk, numbers)] = True
        known[self._totals_of_rows_below(chunk, numbers, skipped)] = True
        self._is_first_chunk = False

        def is_total(row: int, match: Match) -> bool:
            if match.confirms_a_label() and chunk.label(row, TOTAL) is not None:
                return True
            is_last = chunk.is_last and row == len(numbers) - 1
            return match.is_beyond_chance(stands_out=chunk.gaps[row] > 0 or is_last)

        found = {}
        for row in self._sums.totals(numbers, known, is_total):
            found[row] = _described(chunk, row)
        return _statistics(chunk, numbers, self._sums.means, found) | found

    def _totals_of_rows_below(
        self, chunk: Chunk, numbers: np.ndarray, skipped: Collection[int]
    ) -> list[int]:
        """A pivot table puts each total above its rows."""
        labels = [column for column in chunk.text_columns if column not in self._columns][:3]
        has_numbers = np.count_nonzero(numbers, axis=1) > 0
        candidates = chunk.rows_with(_TOTAL_WORDS, among=has_numbers, columns=labels)
        first = next((row for row in range(len(numbers)) if row not in skipped), None)
        if len(candidates) > len(numbers) / 2:
            return []
        if self._is_first_chunk and first is not None and first not in candidates:
            below = numbers[first + 1 :].copy()
            below[[row - first - 1 for row in candidates if row > first]] = 0
            sums_below = terms_of(below).sum(axis=0)
            match = Match(numbers[first], *sums_below)
            if match.is_beyond_chance(stands_out=True):
                return [first, *_confirmed_below(chunk, numbers, candidates)]
        return _confirmed_below(chunk, numbers, candidates)


def _confirmed_below(chunk: Chunk, numbers: np.ndarray, labelled: list[int]) -> list[int]:
    """The labelled rows that sum those below them, up to the next label or to the end."""
    if not labelled:
        return []
    data = numbers.copy()
    data[labelled] = 0
    through = terms_of(data).cumsum(axis=0)
    found = []
    for row, following in zip(labelled, [*labelled[1:], len(numbers)], strict=True):
        to_next = Match(numbers[row], *(through[following - 1] - through[row]))
        to_end = Match(numbers[row], *(through[-1] - through[row]))
        # The rest of its rows may be in later chunks.
        exceeds = (to_end.terms >= SAMPLE / 2) & (np.abs(numbers[row]) > to_end.absolute_sums)
        is_sum = any(match.is_beyond_chance(stands_out=True) for match in (to_next, to_end))
        if is_sum or (not chunk.is_last and exceeds.any()):
            found.append(row)
    return found


def _described(chunk: Chunk, row: int) -> str:
    for pattern in (TOTAL, _OF_A_GROUP):
        column = chunk.label(row, pattern)
        if column is not None:
            return _named(chunk.cell(row, column))
    return "a row of sums"


def _named(label: str) -> str:
    return f"a {shown(label)} row"


def _totals_by_gaps(chunk: Chunk, numbers: np.ndarray) -> list[int]:
    """Those whose sums need no check. Some could not pass one: of filtered rows, say."""
    largest = np.abs(numbers[chunk.gaps == 0]).max(axis=0, initial=0)
    words = f"{_TOTAL_WORDS}|{_STATISTIC_WORDS}"
    found = []
    for row in chunk.rows_with(words, among=chunk.gaps > 0, columns=chunk.text_columns):
        column = int(chunk.blank[row].argmin())
        group = _OF_A_GROUP.fullmatch(chunk.cell(row, column))
        is_of_a_group = group is not None and chunk.complete_rows_with(group[1], column) > 1
        is_of_a_group = is_of_a_group and not chunk.is_ordinary(row, column)
        outsized = (np.abs(numbers[row]) > 2 * largest).any()
        if is_of_a_group or _has_a_totals_gaps(chunk, row, outsized):
            found.append(row)
    return found


def _has_a_totals_gaps(chunk: Chunk, row: int, outsized: bool) -> bool:
    column = chunk.label(row, TOTAL)
    if column is None or chunk.is_ordinary(row, column):
        return False
    leads_large_numbers = bool(outsized and chunk.blank[row, :column].all())
    if BARE_TOTAL.fullmatch(fold(chunk.cell(row, column))):
        return chunk.is_mostly_empty(row) or leads_large_numbers
    return chunk.is_mostly_empty(row) and leads_large_numbers


def _statistics(
    chunk: Chunk, numbers: np.ndarray, means: np.ndarray, totals: Collection[int]
) -> dict[int, str]:
    """Rows such as "Mean" or "Count": mostly empty, or at the end under a total or a mean."""
    with_gaps = chunk.rows_with(_STATISTIC_WORDS, among=chunk.gaps > 1, columns=chunk.text_columns)
    found: dict[int, str] = {}
    for row in sorted({*with_gaps, *chunk.tail}):
        column = int(chunk.blank[row].argmin())
        label = chunk.cell(row, column)
        if not _STATISTIC.fullmatch(fold(label)) or chunk.is_ordinary(row, column):
            continue
        given = numbers[row] != 0
        near_means = np.isclose(numbers[row][given], means[given], rtol=0.02)
        is_mean = _MEAN.fullmatch(fold(label)) and given.any() and near_means.mean() >= 0.5
        follows = row - 1 in totals or row - 1 in found
        at_end = row in chunk.tail and (follows or is_mean)
        if at_end or (chunk.is_mostly_empty(row) and len(label) > 3):  # not a Max or an N
            found[row] = _named(label)
    return found


def _number_columns(chunk: Chunk, skipped: Collection[int]) -> list[int]:
    """The first and the last few, since each one costs time."""
    rows = [row for row in range(min(len(chunk.rows), SAMPLE)) if row not in skipped]

    @functools.cache
    def holds_numbers(position: int) -> bool:
        column = chunk.columns[position]
        if not holds_text(column):
            return column.dtype.kind in "iuf"
        return share_matching(filled_texts(column.iloc[rows]), NUMBER) > 0.5

    positions = range(len(chunk.columns))
    found: set[int] = set()
    for order in (positions, positions[::-1]):
        wanted = len(found) + _MOST_SUMMED // 2
        for position in order:
            if len(found) < wanted and position not in found and holds_numbers(position):
                found.add(position)
    return sorted(found)


def _numbers(column: pd.Series, decimal: str | None) -> np.ndarray:
    """Good enough to add up, with 0 for all else. The gate reads them properly later."""
    if column.dtype.kind in "iuf":
        numbers = column.to_numpy(float, na_value=np.nan)
    else:
        numbers = _parsed(column.astype(values.TEXT), decimal)
    return np.where(np.abs(numbers) < 1e100, numbers, 0)


def _parsed(texts: pd.Series, decimal: str | None) -> np.ndarray:
    if decimal != ",":
        try:  # plain numbers are the usual case, and Arrow's cast is quick
            plain = pyarrow.array(texts.mask(texts == "").array).cast(pyarrow.float64())
            return plain.to_numpy(zero_copy_only=False)
        except pyarrow.ArrowInvalid:
            pass
    cells = Cells(texts, Reading())
    marks = (",", ".") if decimal == "," else (".", ",")
    mark = max(marks, key=lambda mark: cells.amounts[mark].count())
    return cells.spread(cells.amounts[mark]).to_numpy(float)
