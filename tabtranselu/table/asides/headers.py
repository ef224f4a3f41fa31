"""Headers among the rows: the columns' names again, their units, or a survey's questions."""

import re
from dataclasses import dataclass, field

import numpy as np

from ...errors import shown
from ..frames import fold
from ..values import GAPS
from .chunk import NUMBER, SAMPLE_ROWS, Chunk, filled_texts, holds_text, shape, share_matching

_MOST_HEADERS = 3
_SHORT_TABLE = 10  # rows
_SURVEY_HEADER = re.compile(r'(?:open-ended )?response|\{"importid".*')
# A real row may be the only one to give such an answer, in every column.
_NO_ANSWER = re.compile(r"unknown|other|neutral|tb[acd]|refused|.*\b(?:not|no|don't)\b.*[^?]")
_NUMBER_OR_DATE = rf"{NUMBER}|\d[\d.,:/T -]*Z?"
_DIGITS_WITHOUT_LETTERS = re.compile(r"\W*\d[\d\W]*")


def repeated_headers(chunk: Chunk) -> dict[int, str]:
    """Rows that repeat the names, as where files were joined.

    The second file may have had another letter case, or a byte-order mark.
    """
    if len(chunk.columns) < 2 or not all(map(holds_text, chunk.columns)):
        return {}
    names = [fold(str(name)) for name in chunk.rows.columns]
    last_name = str(chunk.rows.columns[-1])
    spellings = [last_name, last_name.lower(), last_name.upper(), last_name.title()]
    ends_with_last_name = chunk.columns[-1].isin(spellings).to_numpy(bool)

    headers = {}
    for row in np.flatnonzero(ends_with_last_name).tolist():
        cells = chunk.cells(row)
        is_name = [fold(text.lstrip("\ufeff")) == names[column] for column, text in cells.items()]
        if len(cells) > 1 and all(is_name):
            headers[row] = "the header again"
    return headers


def further_headers(chunk: Chunk) -> dict[int, str]:
    """The headers that stand right under the columns' names."""
    filled_rows = np.flatnonzero(chunk.filled_counts > 0)
    headers = {}
    for position, row in enumerate(filled_rows[:_MOST_HEADERS].tolist()):
        # A row is compared with those that cannot be headers, if the table has enough of them.
        if len(filled_rows) > _SHORT_TABLE:
            rows_below = filled_rows[_MOST_HEADERS:]
        else:
            rows_below = filled_rows[position + 1 :]
        description = _describe_header(chunk, row, rows_below)
        if description is None:
            break
        headers[row] = description
    return headers


@dataclass
class _UnlikeCells:
    """The cells of a row that are plainly unlike their columns, by the way in which they are."""

    survey_words: list[str] = field(default_factory=list)
    over_numbers: list[str] = field(default_factory=list)
    over_categories: list[str] = field(default_factory=list)

    def add(self, text: str, sample_below: list[str]) -> None:
        if _SURVEY_HEADER.fullmatch(text.lower()):
            self.survey_words.append(text)
        elif _are_numbers_or_dates(sample_below):
            self.over_numbers.append(text)
        elif _are_categories(sample_below):
            self.over_categories.append(text)

    def describe_header(self) -> str | None:
        if self.survey_words:
            return f"a second header, with {shown(self.survey_words[0])}"
        repeats_a_word = len(set(self.over_categories)) < len(self.over_categories)
        asks_a_question = any(text.endswith("?") for text in self.over_categories)
        if repeats_a_word or asks_a_question or len(self.over_categories) >= 3:
            return f"a second header, with {shown(self.over_categories[0])}"
        has_word_over_numbers = any(not re.match(r"\W?\d", text) for text in self.over_numbers)
        if has_word_over_numbers:
            return f"a row of units or a second header, with {shown(self.over_numbers[0])}"
        return None


def _are_numbers_or_dates(texts: list[str]) -> bool:
    return len(texts) > 1 and share_matching(texts, _NUMBER_OR_DATE) >= 0.9


def _are_categories(texts: list[str]) -> bool:
    return len(texts) >= 20 and len(set(texts)) <= len(texts) / 5


def _describe_header(chunk: Chunk, row: int, rows_below: np.ndarray) -> str | None:
    """What kind of header a row is, or None if it is data.

    A header has no cell that is like its column, and some that are plainly unlike.
    """
    if not len(rows_below):
        return None
    unlike = _UnlikeCells()
    for column in chunk.filled_columns(row):
        text = chunk.cell(row, column)
        if text.lower() in GAPS or _NO_ANSWER.fullmatch(text.lower()):
            continue
        if _is_like_its_column(chunk, row, column, rows_below):
            return None
        unlike.add(text, _sample(chunk, column, rows_below))
    return unlike.describe_header()


def _sample(chunk: Chunk, column: int, rows: np.ndarray) -> list[str]:
    return filled_texts(chunk.columns[column].iloc[rows[:SAMPLE_ROWS]])


def _is_like_its_column(chunk: Chunk, row: int, column: int, rows_below: np.ndarray) -> bool:
    cells = chunk.columns[column]
    value = cells.iloc[row]
    text = chunk.cell(row, column)
    if not isinstance(value, str) or _DIGITS_WITHOUT_LETTERS.fullmatch(text):
        return True
    if text in chunk.known_values and not _SURVEY_HEADER.fullmatch(text.lower()):
        return True
    sample = _sample(chunk, column, rows_below)
    is_code = "9" in shape(text)
    if is_code and shape(text) in map(shape, sample):
        return True
    return fold(text) in map(fold, sample) or cells.iloc[rows_below].isin([value]).any()
