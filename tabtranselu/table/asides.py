"""Asides: rows that stand in a table but are no data.

They are empty rows, further headers, notes such as "Source: CRM", and totals. No label makes a
total by itself, since a customer may be called Total: its numbers or its gaps must agree.
"""

import re
from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow

from ..errors import shown
from . import values
from .cells import Cells
from .frames import fold
from .reading import Reading
from .sums import Match, RunningSums

EMPTY = "an empty row"
_TOTAL_WORDS = (
    r"(?:grand |sub[ -]?|sous[ -])?tota(?:ls?|le|al|ux)|sum|(?:zwischen|gesamt)?summe"
    r"|(?:ins)?gesamt|gesamtergebnis|suma|somme|итого|合計|合计|小計|小计|总计"
)
_BARE_TOTAL = re.compile(rf"(?:{_TOTAL_WORDS})[\W\d]*")
_TOTAL = re.compile(rf"(?:.{{0,60}}\W)?(?:{_TOTAL_WORDS})(?:\W.{{0,60}})?")
_MEAN = re.compile(r"(?:mean|average|avg|mittelwert|durchschnitt)[\W\d]*")
_STATISTIC = re.compile(rf"{_MEAN.pattern}|(?:count|n|median|min(imum)?|max(imum)?|std|sd)[\W\d]*")
_NOTE = re.compile(
    r"(?:[*©†]|# |\(?\d[\d,.]* (?:rows?|records?)\b|(?:sources?|notes?|generated|exported|printed"
    r"|created|downloaded|prepared|report|(?:applied )?filters?|as of|last updated|page \d+"
    r"|confidential|copyright|end of|quelle)\b).*"
)
_RULE = re.compile(r"[-=_*~`]{3,}|\x1a")  # the last ends a file from DOS
_SURVEY_HEADER = re.compile(r'(?:open-ended )?response|\{"importid".*')
_NUMBER = r"[^\d\pL]{0,2}(?:\pL{2,3} )?\d[\d.,' ]*(?:[eE][-+]?\d+)?[^\d\pL]{0,3}"
_NUMBER_OR_DATE = rf"{_NUMBER}|\d[\d.,:/T -]*Z?"
_GAPS = ("", "?", *values.MISSING_WORDS)

_SAMPLE = 200
_MOST_HEADERS = 3
_MOST_SUMMED = 12  # columns
_TAIL = 12  # the last rows, where statistics and notes are expected
_FEW_ROWS = 16
_MOST_NAMED = 12


def _texts(column: pd.Series) -> pd.Series:
    """A few cells as trimmed text, with "" for a gap."""
    cells = column.astype(object).where(column.notna(), "")
    return pd.Series([str(cell)[:200].strip() for cell in cells], dtype=values.TEXT)


def _filled(texts: pd.Series) -> pd.Series:
    return texts[~texts.str.lower().isin(_GAPS)]


def _shape(text: str) -> str:
    """The text with each run of digits as 9 and of letters as a: C-0199 is a-9."""
    return re.sub(r"\d+", "9", re.sub(r"[^\W\d]+", "a", text))


def _holds_text(column: pd.Series) -> bool:
    return column.dtype.kind in "OU"


class _Chunk:
    """Some rows of a table, and what they are like. ``rows_after`` more are still to come."""

    def __init__(self, rows: pd.DataFrame, rows_after: int) -> None:
        self.rows = rows
        self.columns = [column for _, column in rows.items()]
        self.tail_start = len(rows) + rows_after - _TAIL
        self.last = len(rows) + rows_after - 1
        self.blank = np.column_stack([self._blank_in(column) for column in self.columns])
        self.filled = (~self.blank).sum(axis=1)
        # Notes are left out of this count: a small table may have more of them than rows.
        fuller = self.blank[self.filled > 1]
        self.usually_filled = fuller.sum(axis=0) <= 0.4 * len(fuller)
        self.gaps = self.blank[:, self.usually_filled].sum(axis=1)
        self._rows_by_text: dict[int, pd.Series] = {}
        self._shapes: dict[int, set[str] | None] = {}

    @staticmethod
    def _blank_in(column: pd.Series) -> np.ndarray:
        blank = column.isna().to_numpy()
        return blank | column.isin(["", " "]).to_numpy(bool) if _holds_text(column) else blank

    def cell(self, row: int, column: int) -> str:
        return "" if self.blank[row, column] else str(self.columns[column].iloc[row])[:200].strip()

    def cells(self, row: int) -> dict[int, str]:
        """The filled ones, by their column's position."""
        return {i: self.cell(row, i) for i in np.flatnonzero(~self.blank[row]).tolist()}

    def is_ordinary(self, row: int, column: int) -> bool:
        """Whether rows without gaps have this cell's value too, as they would a category."""
        if column not in self._rows_by_text:
            complete = self.columns[column][self.gaps == 0]
            self._rows_by_text[column] = complete.astype(str).str.strip().value_counts()
        itself = self.gaps[row] == 0
        return self._rows_by_text[column].get(self.cell(row, column), 0) > itself

    def shapes(self, column: int) -> set[str] | None:
        """Those of a column's values. None for free text, which may have any."""
        if column not in self._shapes:
            fuller = self.filled > max(1, len(self.columns) // 2)
            texts = _filled(_texts(self.columns[column][fuller].iloc[: 5 * _SAMPLE]))
            shapes = set(map(_shape, texts))
            is_prose = len(texts) > 0 and texts.str.count(" ").mean() >= 3
            self._shapes[column] = None if is_prose or not len(texts) else shapes
        return self._shapes[column]

    @cached_property
    def label_columns(self) -> list[int]:
        """Where a total's label may stand."""
        return [i for i, column in enumerate(self.columns) if _holds_text(column)][:_MOST_SUMMED]

    def label(self, row: int, pattern: re.Pattern[str]) -> int | None:
        """The column in which this row has such a label."""
        return next(
            (i for i in self.label_columns if pattern.fullmatch(fold(self.cell(row, i)))), None
        )

    def rows_with(self, words: str, among: np.ndarray) -> np.ndarray:
        """The positions of those rows that have one of these words in a cell of text."""
        positions = np.flatnonzero(among)
        found = np.zeros(len(positions), bool)
        for column in self.label_columns if len(positions) else ():
            texts = self.columns[column].iloc[positions].astype(values.TEXT)
            found |= values.matches(texts, rf"(?is)(?:.*\PL)?(?:{words})(?:\PL.*)?")
        return positions[found]


class Finder:
    """Finds the asides of one table, chunk by chunk."""

    def __init__(self, decimal: str | None = None) -> None:
        self._decimal = decimal  # the likely one
        self._summed: list[int] = []  # the positions of some columns of numbers
        self._sums: RunningSums | None = None

    def find(self, rows: pd.DataFrame, rows_after: int = 0) -> dict[int, str]:
        """What each aside among the next rows is, by its position in them."""
        chunk = _Chunk(rows, rows_after)
        asides = dict.fromkeys(np.flatnonzero(chunk.filled == 0).tolist(), EMPTY)
        asides |= _repeated_headers(chunk)
        if self._sums is None:
            asides |= _further_headers(chunk)
            self._summed = _number_columns(chunk, without=asides)
            self._sums = RunningSums(len(self._summed))
        asides = _notes(chunk) | asides
        numbers = np.zeros((len(rows), len(self._summed)))
        for place, column in enumerate(self._summed):
            numbers[:, place] = _numbers(chunk.columns[column], self._decimal)
        numbers[list(asides)] = 0
        totals = _totals(chunk, numbers, self._sums)
        numbers[list(totals)] = 0
        asides = totals | asides
        asides = _statistics(chunk, numbers, self._sums.means, totals) | asides
        return dict(sorted(asides.items()))


def in_frame(frame: pd.DataFrame) -> dict[int, str]:
    """The asides of a whole table, by position."""
    if len(frame) <= _FEW_ROWS and _is_plainly_data(frame):
        return {}
    return Finder().find(frame)


def without_asides(frame: pd.DataFrame, reading: Reading, outcome: str) -> pd.DataFrame:
    """The rows of a whole table that are data. ``reading`` gets their positions, and notices."""
    found = in_frame(frame)
    if not found:
        reading.kept_rows = None
        return frame
    numbered = {position + 1: what for position, what in found.items()}
    reading.notices += sentences(numbered, "row", outcome)
    reading.kept_rows = np.setdiff1d(np.arange(len(frame)), list(found))
    return frame.iloc[reading.kept_rows]


def _is_plainly_data(frame: pd.DataFrame) -> bool:
    """A quick look at a few rows, as in a served request: each has a number, and no label."""
    for cells in frame.to_numpy(object).tolist():
        if not any(type(cell) in (int, float) and cell == cell for cell in cells):
            return False
        for cell in cells:
            if isinstance(cell, str) and _TOTAL.fullmatch(cell[:200].lower()):
                return False
    return len(frame) < 4 or not frame.isna().any(axis=None)


def is_label_of_aside(text: str) -> bool:
    """Whether a note or a total would start with this cell."""
    label = fold(text[:200])
    return bool(_NOTE.fullmatch(label) or _BARE_TOTAL.fullmatch(label))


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
    if others := [number for numbers in list(places.values())[_MOST_NAMED:] for number in numbers]:
        lines.append(f"So are {len(others):,} more such {noun}s, from {noun} {others[0]} on.")
    return lines


def _repeated_headers(chunk: _Chunk) -> dict[int, str]:
    """As where files were joined. The second may have another case, or a byte-order mark."""
    names = [fold(str(name)) for name in chunk.rows.columns]
    if len(names) < 2 or not all(map(_holds_text, chunk.columns)):
        return {}
    last = str(chunk.rows.columns[-1])
    spellings = [last, last.lower(), last.upper(), last.title()]
    found = {}
    for row in np.flatnonzero(chunk.columns[-1].isin(spellings).to_numpy(bool)).tolist():
        cells = chunk.cells(row)
        same = [fold(text.lstrip("\ufeff")) == names[column] for column, text in cells.items()]
        if len(same) > 1 and all(same):
            found[row] = "the header again"
    return found


def _further_headers(chunk: _Chunk) -> dict[int, str]:
    """Units, or a survey's questions, under the names of the columns."""
    positions = np.flatnonzero(chunk.filled > 0)
    found = {}
    for turn, row in enumerate(positions[:_MOST_HEADERS].tolist()):
        below = positions[_MOST_HEADERS if len(positions) > 10 else turn + 1 :]
        what = _as_header(chunk, row, below) if len(below) else None
        if what is None:
            break
        found[row] = what
    return found


def _as_header(chunk: _Chunk, row: int, below: np.ndarray) -> str | None:
    """A header has no cell that is like its column, and some that are plainly unlike."""
    over_numbers = []
    over_categories = []
    cells = []
    for position in np.flatnonzero(~chunk.blank[row]).tolist():
        column = chunk.columns[position]
        text = chunk.cell(row, position)
        if text.lower() in _GAPS:
            continue
        if not isinstance(column.iloc[row], str) or re.fullmatch(r"\W*\d[\d\W]*", text):
            return None
        sample = _filled(_texts(column.iloc[below[:_SAMPLE]]))
        has_their_shape = "9" in _shape(text) and _shape(text) in map(_shape, sample)
        if has_their_shape or fold(text) in map(fold, sample):
            return None
        if column.iloc[below].isin([column.iloc[row]]).any():
            return None
        cells.append(text)
        if len(sample) > 1 and values.matches(sample, _NUMBER_OR_DATE).mean() >= 0.9:
            over_numbers.append(text)
        elif len(sample) >= 20 and sample.nunique() <= len(sample) / 5:
            over_categories.append(text)
    survey_words = [text for text in cells if _SURVEY_HEADER.fullmatch(text.lower())]
    repeats_a_word = len(set(over_categories)) < len(over_categories)
    asks = any(text.endswith("?") for text in over_categories)
    if survey_words or repeats_a_word or asks or len(over_categories) >= 3:
        return f"a second header, with {shown((survey_words or over_categories)[0])}"
    if any(not re.match(r"\W?\d", text) for text in over_numbers):
        return f"a row of units or a second header, with {shown(over_numbers[0])}"
    return None


def _notes(chunk: _Chunk) -> dict[int, str]:
    """Footers, and headings between the rows: a little text at the left, unlike its column."""
    width = len(chunk.columns)
    left = int(chunk.usually_filled.argmax())
    if not _holds_text(chunk.columns[left]):
        return {}
    sparse = ~chunk.blank[:, left] & (chunk.filled <= max(1, width // 2))
    if width > 1:
        sparse &= chunk.gaps > 0
    else:
        sparse[: max(chunk.tail_start, 0)] = False
    ruled = values.matches(chunk.columns[left].astype(values.TEXT), _RULE.pattern)
    found = {}
    for row in np.flatnonzero(ruled).tolist():
        if all(map(_RULE.fullmatch, chunk.cells(row).values())):
            found[row] = "a line of dashes"
    for row in np.flatnonzero(sparse).tolist():
        text = chunk.cell(row, left)
        label = fold(text)
        if not re.search(r"[^\W\d]", text) or label in _GAPS:
            continue
        alone = chunk.filled[row] == 1 and width >= 3
        if not (alone or _NOTE.fullmatch(label)) or chunk.is_ordinary(row, left):
            continue
        shapes = chunk.shapes(left) if width > 1 else {"a"}
        if shapes is None:
            is_note = alone and row >= chunk.tail_start and bool(_NOTE.fullmatch(label))
        elif width == 1:
            is_note = ":" in text[:20]
        else:
            is_note = _shape(text) not in shapes or (alone and bool(_NOTE.fullmatch(label)))
        if is_note:
            found[row] = f"a note, {shown(text, 40)}"
    return found


def _number_columns(chunk: _Chunk, without: Mapping[int, str]) -> list[int]:
    """The first and the last few, since each one costs time."""
    rows = [row for row in range(min(len(chunk.rows), _SAMPLE)) if row not in without]

    def holds_numbers(position: int) -> bool:
        column = chunk.columns[position]
        if not _holds_text(column):
            return column.dtype.kind in "iuf"
        sample = _filled(_texts(column.iloc[rows]))
        return len(sample) > 0 and values.matches(sample, _NUMBER).mean() > 0.5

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


def _is_mostly_empty(chunk: _Chunk, row: int) -> bool:
    others = chunk.usually_filled.sum() - 1
    return bool(chunk.gaps[row] >= max(2, others / 2))


def _totals(chunk: _Chunk, numbers: np.ndarray, sums: RunningSums) -> dict[int, str]:
    # The sums of some totals cannot be checked: of rows that were filtered out, say.
    by_gaps = np.zeros(len(numbers), bool)
    largest = np.abs(numbers[chunk.gaps == 0]).max(axis=0, initial=0)
    for row in chunk.rows_with(_TOTAL_WORDS, among=chunk.gaps > 0):
        column = chunk.label(row, _TOTAL)
        if column is None or chunk.is_ordinary(row, column):
            continue
        is_bare = bool(_BARE_TOTAL.fullmatch(fold(chunk.cell(row, column))))
        is_first_cell = chunk.blank[row, :column].all()
        outsized = (np.abs(numbers[row]) > largest).any()
        if is_bare:
            by_gaps[row] = _is_mostly_empty(chunk, row) or (outsized and is_first_cell)
        else:
            by_gaps[row] = _is_mostly_empty(chunk, row) and outsized and is_first_cell

    def is_total(row: int, match: Match) -> bool:
        if match.confirms_a_label() and chunk.label(row, _TOTAL) is not None:
            return True
        return match.is_beyond_chance(stands_out=chunk.gaps[row] > 0 or row == chunk.last)

    found = {}
    for row in sums.totals(numbers, by_gaps, is_total):
        column = chunk.label(row, _TOTAL)
        if column is None:
            found[row] = "a row of sums"
        else:
            found[row] = f"a {shown(chunk.cell(row, column))} row"
    return found


def _statistics(
    chunk: _Chunk, numbers: np.ndarray, means: np.ndarray, totals: Mapping[int, str]
) -> dict[int, str]:
    """Rows such as "Mean" or "Count": mostly empty, or at the end under a total or a mean."""
    words = "mean|average|avg|mittelwert|durchschnitt|median"
    with_gaps = chunk.rows_with(words, among=chunk.gaps > 1).tolist()
    tail = range(max(chunk.tail_start, 0), len(chunk.rows))
    found: dict[int, str] = {}
    for row in sorted({*with_gaps, *tail}):
        column = int(chunk.blank[row].argmin())
        label = chunk.cell(row, column)
        if not _STATISTIC.fullmatch(fold(label)) or chunk.is_ordinary(row, column):
            continue
        given = numbers[row] != 0
        is_mean = (
            _MEAN.fullmatch(fold(label))
            and given.any()
            and np.allclose(numbers[row][given], means[given], rtol=0.02)
        )
        follows = row - 1 in totals or row - 1 in found
        at_end = row in tail and (follows or is_mean)
        if at_end or (_is_mostly_empty(chunk, row) and len(label) > 3):  # not a Max or an N
            found[row] = f"a {shown(label)} row"
    return found
