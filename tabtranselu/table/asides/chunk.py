"""A chunk of a table's rows, with what is usual among them."""

import re
from collections import Counter
from collections.abc import Collection
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow
from pyarrow import compute

from .. import values
from ..frames import fold

# Anything that looks like a number, such as 12, $1,200.50 or CHF 45.
NUMBER = r"\W{0,2}(?:[^\W\d]{2,3} )?\d[\d.,' ]*+(?:[eE][-+]?\d+)?\W{0,3}"
SAMPLE_ROWS = 200
LONGEST_TEXT = 200  # a cell is judged by its first characters

_TAIL_ROWS = 12  # the table's last rows, where statistics and notes are expected
_LABEL_COLUMNS = 12
_MOST_USUAL_GAPS = 0.4  # as a share of a column that counts as usually filled
_SPACES_IN_PROSE = 3  # for each cell
_FEW_TEXTS = 300  # Python searches so many faster than Arrow compiles a pattern


def holds_text(column: pd.Series) -> bool:
    return column.dtype.kind in "OU"


def filled_texts(column: pd.Series) -> list[str]:
    """The cells of a short column as trimmed text, without the gaps."""
    cells = column.to_numpy(object)
    texts = [str(cell)[:LONGEST_TEXT].strip() for cell in cells[~pd.isna(cells)]]
    return [text for text in texts if text.lower() not in values.GAPS]


def share_matching(texts: list[str], pattern: str) -> float:
    """The share of a few texts that match. For many, ``values.matches`` is faster."""
    if not texts:
        return 0.0
    fullmatch = re.compile(pattern).fullmatch
    match_count = sum(count for text, count in Counter(texts).items() if fullmatch(text))
    return match_count / len(texts)


def shape(text: str) -> str:
    """The text with each run of digits as 9, and each run of letters as a.

    >>> shape("C-0199")
    'a-9'
    """
    without_words = re.sub(r"[^\W\d]+", "a", text)
    return re.sub(r"\d+", "9", without_words)


def _is_blank(column: pd.Series) -> np.ndarray:
    if isinstance(column.array, pd.arrays.ArrowStringArray):
        # Arrow makes two comparisons several times faster than one `isin`.
        texts = pyarrow.array(column.array)
        is_blank = compute.or_(compute.equal(texts, ""), compute.equal(texts, " "))
        return np.asarray(is_blank.fill_null(fill_value=True))
    is_gap = column.isna().to_numpy()
    if holds_text(column):
        return is_gap | column.isin(["", " "]).to_numpy(bool)
    return is_gap


class _Factors(NamedTuple):
    codes: np.ndarray  # each row's position in ``texts``, or -1 for a gap
    texts: np.ndarray


class Chunk:
    """Some rows of a table. Rows and columns are given by their position.

    Parameters
    ----------
    rows : DataFrame
    rows_after : int
        How many rows the next chunk has, or 0 if this one ends the table.
    known_values : collection of str
        A model's categories. They are ordinary values, however rare they are here.

    Attributes
    ----------
    tail : range
        Those of these rows that are among the table's last few.
    is_blank : ndarray (rows, columns)
    filled_counts : ndarray (rows,)
        How many cells of each row are filled.
    is_sparse : ndarray (rows,)
        Whether at most half of them are.
    is_usually_filled : ndarray (columns,)
    gap_counts : ndarray (rows,)
        How many of the usually filled cells each row lacks. A row with 0 is complete.
    """

    def __init__(self, rows: pd.DataFrame, rows_after: int, known_values: Collection[str]) -> None:
        self.rows = rows
        self.columns = [column for _, column in rows.items()]
        self.known_values = known_values
        self.is_last = rows_after == 0
        self.tail = range(max(len(rows) + rows_after - _TAIL_ROWS, 0), len(rows))

        # Each column lies together in memory, which makes the sums below several times faster.
        self.is_blank = np.array([_is_blank(column) for column in self.columns]).T
        self.filled_counts = len(self.columns) - self.is_blank.sum(axis=1)
        self.is_sparse = self.filled_counts <= max(1, len(self.columns) // 2)
        # Rows with one cell do not count: a small table may have more notes than data.
        counts_as_usual = self.filled_counts > 1
        gaps_by_column = (self.is_blank & counts_as_usual[:, None]).sum(axis=0)
        self.is_usually_filled = gaps_by_column <= _MOST_USUAL_GAPS * counts_as_usual.sum()
        self.gap_counts = (self.is_blank & self.is_usually_filled).sum(axis=1)

        # Few columns are ever asked about, so these are filled on demand.
        self._complete_rows_by_text: dict[int, pd.Series] = {}
        self._factors: dict[int, _Factors] = {}
        self._shapes: dict[int, set[str] | None] = {}

    def cell(self, row: int, column: int) -> str:
        """A cell as trimmed text, which is empty for a gap."""
        if self.is_blank[row, column]:
            return ""
        return str(self.columns[column].iloc[row])[:LONGEST_TEXT].strip()

    def filled_columns(self, row: int) -> list[int]:
        return np.flatnonzero(~self.is_blank[row]).tolist()

    def first_filled_column(self, row: int) -> int:
        return int(self.is_blank[row].argmin())

    def cells(self, row: int) -> dict[int, str]:
        """The row's filled cells, by their column."""
        return {column: self.cell(row, column) for column in self.filled_columns(row)}

    def complete_rows_with(self, text: str, column: int) -> int:
        """How many complete rows have this text in this column."""
        if column not in self._complete_rows_by_text:
            cells = self.columns[column][self.gap_counts == 0]
            self._complete_rows_by_text[column] = values.as_texts(cells).str.strip().value_counts()
        return self._complete_rows_by_text[column].get(text, 0)

    def is_ordinary(self, row: int, column: int) -> bool:
        """Whether a cell holds a category: one that the model knows, or that other rows have."""
        text = self.cell(row, column)
        if text in self.known_values:
            return True
        other_rows = self.complete_rows_with(text, column)
        if self.gap_counts[row] == 0:
            other_rows -= 1
        return other_rows > 0

    def is_mostly_empty(self, row: int) -> bool:
        """Whether a row lacks half of its usual cells, apart from its label, and at least two."""
        cells_beside_label = self.is_usually_filled.sum() - 1
        return bool(self.gap_counts[row] >= max(2, cells_beside_label / 2))

    def shapes(self, column: int) -> set[str] | None:
        """The ``shape`` of each of a column's values. None for free text, which may have any."""
        if column not in self._shapes:
            texts = filled_texts(self.columns[column][~self.is_sparse].iloc[: 5 * SAMPLE_ROWS])
            space_count = sum(text.count(" ") for text in texts)
            if space_count >= _SPACES_IN_PROSE * len(texts):
                self._shapes[column] = None
            else:
                self._shapes[column] = {shape(text) for text in texts}
        return self._shapes[column]

    @cached_property
    def label_columns(self) -> list[int]:
        """The first few columns of text, which is where a label such as Total may stand."""
        positions = [position for position, column in enumerate(self.columns) if holds_text(column)]
        return positions[:_LABEL_COLUMNS]

    def column_with_label(self, row: int, label: re.Pattern[str]) -> int | None:
        """The first column in which this row has such a label, if there is one."""
        for column in self.label_columns:
            if label.fullmatch(fold(self.cell(row, column))):
                return column
        return None

    def rows_with(self, words: str, *, among: np.ndarray, columns: list[int]) -> list[int]:
        """The rows that have one of these words in one of the columns.

        ``words`` is a pattern such as "sum|total". ``among`` is a mask of the rows to search.
        """
        rows = np.flatnonzero(among)
        if not len(rows):
            return []
        has_word = np.zeros(len(rows), bool)
        for column in columns:
            factors = self._factorized(column)
            has_word |= _have_word(words, factors.codes[rows], factors.texts)
        return rows[has_word].tolist()

    def _factorized(self, column: int) -> _Factors:
        if column not in self._factors:
            cells = self.columns[column]
            if cells.dtype == object:
                cells = values.as_texts(cells)
            codes, texts = pd.factorize(cells)
            self._factors[column] = _Factors(codes, np.asarray(texts, object))
        return self._factors[column]


def _have_word(words: str, codes: np.ndarray, texts: np.ndarray) -> np.ndarray:
    """For each code, whether its text has one of the words. Each text is searched only once."""
    rows_by_code = np.bincount(codes + 1)[1:]  # without the gaps
    codes_to_search = np.flatnonzero(rows_by_code)
    if len(codes_to_search) > _FEW_TEXTS:
        many_texts = values.as_texts(pd.Series(texts[codes_to_search], dtype=object))
        codes_to_search = codes_to_search[values.matches(many_texts, rf"(?is).*(?:{words}).*")]

    whole_word = re.compile(rf"(?i)\b(?:{words})\b")
    code_has_word = np.zeros(len(texts) + 1, bool)  # the extra last place is for the code -1
    for code in codes_to_search:
        code_has_word[code] = bool(whole_word.search(str(texts[code])[:LONGEST_TEXT]))
    return code_has_word[codes]
