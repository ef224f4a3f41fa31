"""Headers among the rows: the names again, units, or a survey's questions."""

import re

import numpy as np

from ...errors import shown
from ..frames import fold
from ..values import GAPS
from .chunk import NUMBER, SAMPLE, Chunk, filled_texts, holds_text, shape, share_matching

_MOST_HEADERS = 3
_SURVEY_HEADER = re.compile(r'(?:open-ended )?response|\{"importid".*')
# A real row may be the only one to give such an answer, in every column.
_NO_ANSWER = re.compile(r"unknown|other|neutral|tb[acd]|refused|.*\b(?:not|no|don't)\b.*[^?]")
_NUMBER_OR_DATE = rf"{NUMBER}|\d[\d.,:/T -]*Z?"


def repeated_headers(chunk: Chunk) -> dict[int, str]:
    """As where files were joined. The second may have another case, or a byte-order mark."""
    names = [fold(str(name)) for name in chunk.rows.columns]
    if len(names) < 2 or not all(map(holds_text, chunk.columns)):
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


def further_headers(chunk: Chunk) -> dict[int, str]:
    """Those right under the names of the columns."""
    positions = np.flatnonzero(chunk.filled > 0)
    found = {}
    for turn, row in enumerate(positions[:_MOST_HEADERS].tolist()):
        below = positions[_MOST_HEADERS if len(positions) > 10 else turn + 1 :]
        what = _as_header(chunk, row, below) if len(below) else None
        if what is None:
            break
        found[row] = what
    return found


def _is_like_its_column(chunk: Chunk, row: int, position: int, below: np.ndarray) -> bool:
    column = chunk.columns[position]
    text = chunk.cell(row, position)
    if not isinstance(column.iloc[row], str) or re.fullmatch(r"\W*\d[\d\W]*", text):
        return True
    if text in chunk.known_values and not _SURVEY_HEADER.fullmatch(text.lower()):
        return True
    sample = filled_texts(column.iloc[below[:SAMPLE]])
    if "9" in shape(text) and shape(text) in map(shape, sample):
        return True
    return fold(text) in map(fold, sample) or column.iloc[below].isin([column.iloc[row]]).any()


def _as_header(chunk: Chunk, row: int, below: np.ndarray) -> str | None:
    """A header has no cell that is like its column, and some that are plainly unlike."""
    survey_words = []
    over_numbers = []
    over_categories = []
    for position in np.flatnonzero(~chunk.blank[row]).tolist():
        text = chunk.cell(row, position)
        if text.lower() in GAPS or _NO_ANSWER.fullmatch(text.lower()):
            continue
        if _is_like_its_column(chunk, row, position, below):
            return None
        sample = filled_texts(chunk.columns[position].iloc[below[:SAMPLE]])
        if _SURVEY_HEADER.fullmatch(text.lower()):
            survey_words.append(text)
        elif len(sample) > 1 and share_matching(sample, _NUMBER_OR_DATE) >= 0.9:
            over_numbers.append(text)
        elif len(sample) >= 20 and len(set(sample)) <= len(sample) / 5:
            over_categories.append(text)
    repeats_a_word = len(set(over_categories)) < len(over_categories)
    asks = any(text.endswith("?") for text in over_categories)
    if survey_words or repeats_a_word or asks or len(over_categories) >= 3:
        return f"a second header, with {shown((survey_words or over_categories)[0])}"
    if any(not re.match(r"\W?\d", text) for text in over_numbers):
        return f"a row of units or a second header, with {shown(over_numbers[0])}"
    return None
