"""Totals, means and counts among the rows.

No label makes a total by itself, since a customer may be called Total. Its numbers, or the gaps in
its row, must agree.
"""

import re
from collections.abc import Collection

import numpy as np

from ...errors import shown
from ..frames import fold
from . import summands
from .chunk import Chunk
from .sums import Comparison, RunningSums, Sums

_TOTAL_WORDS = (
    r"(?:grand |sub[ -]?|sous[ -])?tota(?:ls?|le|ux)|totaal|sum|overall|(?:zwischen|gesamt)?summe"
    r"|(?:ins)?gesamt|gesamtergebnis|suma|somme|итого|合計|合计|小計|小计|总计"
)
_MEAN_WORDS = "mean|average|avg|mittelwert|durchschnitt"
_STATISTIC_WORDS = f"{_MEAN_WORDS}|count|median|min|minimum|max|maximum|std|sd"
_SUMMARY_WORDS = f"{_TOTAL_WORDS}|{_STATISTIC_WORDS}"
_OF_ALL_ROWS = r"(?:(?:grand|total|overall)\W+)?"

# These are matched against a folded cell.
BARE_TOTAL = re.compile(rf"(?:{_TOTAL_WORDS})[\W\d]*")  # "Total:" or "Total 2024"
TOTAL = re.compile(rf"(?:.{{0,60}}\W)?(?:{_TOTAL_WORDS})(?:\W.{{0,60}})?")  # also "North Total"
_MEAN = re.compile(rf"{_OF_ALL_ROWS}(?:{_MEAN_WORDS})[\W\d]*")
_STATISTIC = re.compile(rf"{_OF_ALL_ROWS}(?:{_STATISTIC_WORDS}|n)[\W\d]*")
_GROUP_SUMMARY = re.compile(rf"(?i)(?P<group>.+) (?:{_SUMMARY_WORDS})")  # "Bath Count"

_PIVOT_LABEL_COLUMNS = 3
_MANY_TERMS = 100  # no row of data is larger than so many others together


class Totals:
    """Finds the totals of one table, chunk by chunk.

    Parameters
    ----------
    first : Chunk
        The top of the table, which decides the columns that are added up.
    skipped : collection of int
        Its rows that are known to be no data.
    decimal : "." or "," or None
        The table's likely decimal mark.
    """

    def __init__(self, first: Chunk, skipped: Collection[int], decimal: str | None) -> None:
        self._decimal = decimal
        self._number_columns = summands.choose_columns(first, skipped)
        self._sums = RunningSums(len(self._number_columns))
        self._is_first_chunk = True

    def find(self, chunk: Chunk, skipped: Collection[int]) -> dict[int, str]:
        """Describe each total or statistic in the next chunk, apart from the ``skipped`` rows."""
        numbers = summands.read_numbers(chunk, self._number_columns, self._decimal)
        numbers[list(skipped)] = 0
        is_known = np.zeros(len(numbers), bool)
        is_known[_totals_by_gaps(chunk, numbers)] = True
        is_known[self._totals_of_rows_below(chunk, numbers, skipped)] = True
        self._is_first_chunk = False

        def is_total(row: int, comparison: Comparison) -> bool:
            if comparison.confirms_a_label() and chunk.column_with_label(row, TOTAL) is not None:
                return True
            is_last_row = chunk.is_last and row == len(numbers) - 1
            return comparison.is_beyond_chance(stands_out=is_last_row or chunk.gap_counts[row] > 0)

        rows = self._sums.find_totals(numbers, is_known=is_known, judge=is_total)
        totals = {row: _describe_total(chunk, row) for row in rows}
        return _statistics(chunk, numbers, means=self._sums.means, totals=totals) | totals

    def _totals_of_rows_below(
        self, chunk: Chunk, numbers: np.ndarray, skipped: Collection[int]
    ) -> list[int]:
        """The totals that stand above their rows, as in a pivot table."""
        columns = [column for column in chunk.label_columns if column not in self._number_columns]
        has_numbers = (numbers != 0).any(axis=1)
        labelled = chunk.rows_with(
            _TOTAL_WORDS, among=has_numbers, columns=columns[:_PIVOT_LABEL_COLUMNS]
        )
        if len(labelled) > len(numbers) / 2:
            return []  # the word is an ordinary value here
        data = numbers.copy(order="F")
        data[labelled] = 0
        totals = _labelled_totals_of_rows_below(chunk, numbers, labelled=labelled, data=data)

        # The table's very first row may be a total without a label.
        top_row = next((row for row in range(len(numbers)) if row not in skipped), None)
        if self._is_first_chunk and top_row is not None and top_row not in labelled:
            comparison = Comparison(numbers[top_row], Sums.of(data[top_row + 1 :]))
            if comparison.is_beyond_chance(stands_out=True):
                totals.append(top_row)
        return totals


def _labelled_totals_of_rows_below(
    chunk: Chunk, numbers: np.ndarray, *, labelled: list[int], data: np.ndarray
) -> list[int]:
    """The labelled rows that sum the ``data`` below them, up to the next label or to the end."""
    totals = []
    sums_to_end = Sums.of(data[:0])
    next_label = len(numbers)
    for row in reversed(labelled):
        sums_to_next = Sums.of(data[row:next_label])
        sums_to_end += sums_to_next
        next_label = row
        is_sum = any(
            Comparison(numbers[row], sums).is_beyond_chance(stands_out=True)
            for sums in (sums_to_next, sums_to_end)
        )
        # The rest of its rows may be in later chunks.
        exceeds = (sums_to_end.count >= _MANY_TERMS) & (np.abs(numbers[row]) > sums_to_end.absolute)
        if is_sum or (not chunk.is_last and exceeds.any()):
            totals.append(row)
    return totals


def _totals_by_gaps(chunk: Chunk, numbers: np.ndarray) -> list[int]:
    """The totals that their label and their gaps give away.

    Their sums are not checked. Some would fail that check, as a total of filtered rows would.
    """
    labelled = chunk.rows_with(
        _SUMMARY_WORDS, among=chunk.gap_counts > 0, columns=chunk.label_columns
    )
    if not labelled:
        return []
    largest_in_data = np.abs(numbers[chunk.gap_counts == 0]).max(axis=0, initial=0)
    totals = []
    for row in labelled:
        is_outsized = bool((np.abs(numbers[row]) > 2 * largest_in_data).any())
        if _summarises_group(chunk, row) or _has_gaps_of_total(chunk, row, is_outsized=is_outsized):
            totals.append(row)
    return totals


def _summarises_group(chunk: Chunk, row: int) -> bool:
    """Whether a row starts with a label such as "Bath Count", where other rows have "Bath"."""
    column = chunk.first_filled_column(row)
    label = _GROUP_SUMMARY.fullmatch(chunk.cell(row, column))
    if label is None:
        return False
    group_exists = chunk.complete_rows_with(label["group"], column) > 1
    return group_exists and not chunk.is_ordinary(row, column)


def _has_gaps_of_total(chunk: Chunk, row: int, *, is_outsized: bool) -> bool:
    """Whether a labelled row is mostly empty, or has far larger numbers than the data.

    A bare "Total" needs one of these two signs. A label such as "Colgate Total" needs both.
    """
    column = chunk.column_with_label(row, TOTAL)
    if column is None or chunk.is_ordinary(row, column):
        return False
    leads_large_numbers = is_outsized and column == chunk.first_filled_column(row)
    if BARE_TOTAL.fullmatch(fold(chunk.cell(row, column))):
        return chunk.is_mostly_empty(row) or leads_large_numbers
    return chunk.is_mostly_empty(row) and leads_large_numbers


def _statistics(
    chunk: Chunk, numbers: np.ndarray, *, means: np.ndarray, totals: Collection[int]
) -> dict[int, str]:
    """Rows such as "Mean" or "Count" that are mostly empty, or that sum the table up at its end."""
    labelled_with_gaps = chunk.rows_with(
        _STATISTIC_WORDS, among=chunk.gap_counts > 1, columns=chunk.label_columns
    )
    statistics: dict[int, str] = {}
    for row in sorted({*labelled_with_gaps, *chunk.tail}):
        column = chunk.first_filled_column(row)
        label = chunk.cell(row, column)
        if not _STATISTIC.fullmatch(fold(label)) or chunk.is_ordinary(row, column):
            continue
        follows_summary = row - 1 in totals or row - 1 in statistics
        is_true_mean = _MEAN.fullmatch(fold(label)) and _are_mostly_near(numbers[row], means)
        ends_the_table = row in chunk.tail and (follows_summary or is_true_mean)
        may_be_a_name = len(label) <= 3  # Max, or N
        if ends_the_table or (chunk.is_mostly_empty(row) and not may_be_a_name):
            statistics[row] = _describe_label(label)
    return statistics


def _are_mostly_near(row_numbers: np.ndarray, means: np.ndarray) -> bool:
    is_given = row_numbers != 0
    if not is_given.any():
        return False
    is_near = np.isclose(row_numbers[is_given], means[is_given], rtol=0.02)
    return bool(is_near.mean() >= 0.5)


def _describe_total(chunk: Chunk, row: int) -> str:
    for label in (TOTAL, _GROUP_SUMMARY):
        column = chunk.column_with_label(row, label)
        if column is not None:
            return _describe_label(chunk.cell(row, column))
    return "a row of sums"


def _describe_label(label: str) -> str:
    return f"a {shown(label)} row"
