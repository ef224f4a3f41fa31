"""Some rows of a table, and what is usual among them."""

import re
from collections.abc import Collection
from functools import cached_property

import numpy as np
import pandas as pd

from .. import values
from ..frames import fold

NUMBER = r"\W{0,2}(?:[^\W\d]{2,3} )?\d[\d.,' ]*+(?:[eE][-+]?\d+)?\W{0,3}"
SAMPLE = 200
_TAIL = 12  # the last rows, where statistics and notes are expected
_LABEL_COLUMNS = 12
_FEW_TEXTS = 300


def filled_texts(column: pd.Series) -> list[str]:
    """A few cells as trimmed text, without the gaps."""
    cells = column.to_numpy(object)
    texts = (str(cell)[:200].strip() for cell in cells[~pd.isna(cells)])
    return [text for text in texts if text.lower() not in values.GAPS]


def share_matching(texts: list[str], pattern: str) -> float:
    """For a few texts. Arrow's patterns are quick on many, but each call compiles its own."""
    fullmatch = re.compile(pattern).fullmatch
    return sum(bool(fullmatch(text)) for text in texts) / max(len(texts), 1)


def shape(text: str) -> str:
    """The text with each run of digits as 9 and of letters as a: C-0199 is a-9."""
    return re.sub(r"\d+", "9", re.sub(r"[^\W\d]+", "a", text))


def holds_text(column: pd.Series) -> bool:
    return column.dtype.kind in "OU"


def _blank_in(column: pd.Series) -> np.ndarray:
    blank = column.isna().to_numpy()
    return blank | column.isin(["", " "]).to_numpy(bool) if holds_text(column) else blank


class Chunk:
    """Rows and columns go by position. ``rows_after`` more rows are still to come."""

    def __init__(self, rows: pd.DataFrame, rows_after: int, known_values: Collection[str]) -> None:
        self.rows = rows
        self.columns = [column for _, column in rows.items()]
        self.known_values = known_values
        self.is_last = rows_after == 0
        self.tail = range(max(len(rows) + rows_after - _TAIL, 0), len(rows))
        self.blank = np.column_stack([_blank_in(column) for column in self.columns])
        self.filled = (~self.blank).sum(axis=1)
        self.is_sparse = self.filled <= max(1, len(self.columns) // 2)
        # Notes are left out of this count: a small table may have more of them than rows.
        fuller = self.blank[self.filled > 1]
        self.usually_filled = fuller.sum(axis=0) <= 0.4 * len(fuller)
        self.gaps = self.blank[:, self.usually_filled].sum(axis=1)
        self._rows_by_text: dict[int, pd.Series] = {}
        self._factors: dict[int, tuple[np.ndarray, np.ndarray]] = {}
        self._shapes: dict[int, set[str] | None] = {}

    def cell(self, row: int, column: int) -> str:
        return "" if self.blank[row, column] else str(self.columns[column].iloc[row])[:200].strip()

    def cells(self, row: int) -> dict[int, str]:
        """The filled ones, by their column."""
        return {i: self.cell(row, i) for i in np.flatnonzero(~self.blank[row]).tolist()}

    def complete_rows_with(self, text: str, column: int) -> int:
        if column not in self._rows_by_text:
            complete = self.columns[column][self.gaps == 0]
            self._rows_by_text[column] = complete.astype(str).str.strip().value_counts()
        return self._rows_by_text[column].get(text, 0)

    def is_ordinary(self, row: int, column: int) -> bool:
        """Whether a cell holds a category: one that the model knows, or that other rows have."""
        text = self.cell(row, column)
        itself = self.gaps[row] == 0
        return text in self.known_values or self.complete_rows_with(text, column) > itself

    def is_mostly_empty(self, row: int) -> bool:
        others = self.usually_filled.sum() - 1
        return bool(self.gaps[row] >= max(2, others / 2))

    def shapes(self, column: int) -> set[str] | None:
        """Those of a column's values. None for free text, which may have any."""
        if column not in self._shapes:
            texts = filled_texts(self.columns[column][~self.is_sparse].iloc[: 5 * SAMPLE])
            is_prose = sum(text.count(" ") for text in texts) >= 3 * len(texts)
            self._shapes[column] = None if is_prose else set(map(shape, texts))
        return self._shapes[column]

    @cached_property
    def text_columns(self) -> list[int]:
        """The first few, where a label may stand."""
        return [i for i, column in enumerate(self.columns) if holds_text(column)][:_LABEL_COLUMNS]

    def label(self, row: int, pattern: re.Pattern[str]) -> int | None:
        """The column in which this row has such a label."""
        labelled = (i for i in self.text_columns if pattern.fullmatch(fold(self.cell(row, i))))
        return next(labelled, None)

    def _distinct(self, column: int) -> tuple[np.ndarray, np.ndarray]:
        """Each row's code, which is -1 for a gap, and the text of each code."""
        if column not in self._factors:
            cells = self.columns[column]
            codes, distinct = pd.factorize(
                cells.astype(values.TEXT) if cells.dtype == object else cells
            )
            self._factors[column] = (codes, np.asarray(distinct, object))
        return self._factors[column]

    def rows_with(self, words: str, among: np.ndarray, columns: list[int]) -> list[int]:
        """Of the rows that a mask chooses, those with one of these words in one of the columns."""
        positions = np.flatnonzero(among)
        found = np.zeros(len(positions), bool)
        search = re.compile(rf"(?i)\b(?:{words})\b").search
        for column in columns if len(positions) else ():
            codes, distinct = self._distinct(column)
            places = np.unique(codes[positions])
            places = places[places >= 0]
            if len(places) > _FEW_TEXTS:
                texts = pd.Series(distinct[places], dtype=values.TEXT)
                places = places[values.matches(texts, rf"(?is).*(?:{words}).*")]
            wanted = [place for place in places if search(str(distinct[place])[:200])]
            found |= np.isin(codes[positions], wanted)
        return positions[found].tolist()
