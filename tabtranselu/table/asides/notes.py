"""Rows with little in them: empty rows, lines of dashes, footers and headings."""

import re

import numpy as np

from ...errors import shown
from ..frames import fold
from ..values import GAPS, as_texts
from .chunk import Chunk, holds_text, shape

# These are matched against folded text. No value starts as the first does, even in free text.
_UNMISTAKABLE_NOTE = re.compile(
    r"(?:sources?:|quelle:|©|(?:generated|exported|printed|downloaded) (?:on|by|at|from)\b).*"
    r"|page \d+(?: of \d+| ?/ ?\d+)?"
)
_OPENING_WORDS = (
    r"sources?|notes?|generated|exported|printed|created|downloaded|prepared|report"
    r"|(?:applied )?filters?|as of|last updated|page \d+|(?:row|record) count|confidential"
    r"|copyright|end of|quelle"
)
NOTE = re.compile(
    rf"(?:{_OPENING_WORDS})\b.*"
    r"|(?:[*©†]|# ).*"  # a footnote or a comment
    r"|\(?\d[\d,.]* (?:rows?|records?)\b.*"  # (40 rows affected)
    r"|[^:]{1,30}:"  # Run date:
    r"|end|eof"
)

_END_OF_DOS_FILE = "\x1a"
_DASHES = re.compile(rf"[-=_*~`]{{3,}}|{_END_OF_DOS_FILE}")
_STARTS_OF_DASHES = ["---", "===", "___", "***", "~~~", "```", _END_OF_DOS_FILE]
_GAPS_AND_ZEROS = (*GAPS, "0", "0.0", "0.00")
_MOST_REMARKS = 30  # rows below the table


def empty_rows(chunk: Chunk) -> dict[int, str]:
    """Rows with nothing in them, or only what a formula gives when it is filled down too far."""
    rows = np.flatnonzero(chunk.filled_counts == 0).tolist()
    if len(chunk.columns) >= 3:
        first_column = chunk.columns[0]
        starts_with_gap = chunk.is_blank[:, 0].copy()
        if holds_text(first_column):
            starts_with_gap |= first_column.isin(["NA", "N/A", "#N/A"]).to_numpy(bool)
        candidates = np.flatnonzero(starts_with_gap & (chunk.filled_counts > 0)).tolist()
        rows += [row for row in candidates if _has_only_gaps_or_zeros(chunk, row)]
    return dict.fromkeys(rows, "an empty row")


def _has_only_gaps_or_zeros(chunk: Chunk, row: int) -> bool:
    """A zero counts as nothing only in a row that lacks most of its cells."""
    nothing: tuple[str, ...] = GAPS
    if chunk.is_sparse[row] and chunk.gap_counts[row] >= 3:
        nothing = _GAPS_AND_ZEROS
    return all(chunk.cell(row, column).lower() in nothing for column in chunk.filled_columns(row))


def notes(chunk: Chunk) -> dict[int, str]:
    """Footers, headings and lines of dashes."""
    left_column = int(chunk.is_usually_filled.argmax())
    may_be_note = chunk.is_sparse & (chunk.filled_counts > 0)
    if len(chunk.columns) > 1:
        may_be_note &= chunk.gap_counts > 0
    else:  # every row is sparse, so only the last few are looked at
        may_be_note[: chunk.tail.start] = False

    descriptions = dict.fromkeys(_remarks_below_the_table(chunk), "a remark below the table")
    for row in np.flatnonzero(may_be_note).tolist():
        if _has_unmistakable_note(chunk, row) or _starts_with_note(chunk, row, left_column):
            text = chunk.cell(row, chunk.first_filled_column(row))
            descriptions[row] = f"a note, {shown(text, most=40)}"
    for row in _lines_of_dashes(chunk, left_column):
        descriptions[row] = "a line of dashes"
    return descriptions


def _has_unmistakable_note(chunk: Chunk, row: int) -> bool:
    """Whether one of a row's few cells has words that only a note has."""
    if chunk.filled_counts[row] > 3:
        return False
    return any(
        _UNMISTAKABLE_NOTE.fullmatch(fold(text)) and not chunk.is_ordinary(row, column)
        for column, text in chunk.cells(row).items()
    )


def _starts_with_note(chunk: Chunk, row: int, left_column: int) -> bool:
    """Whether a row is a little text at the left, which is unlike the column that it stands in."""
    if len(chunk.columns) == 1 or not holds_text(chunk.columns[left_column]):
        return False
    filled_count = chunk.filled_counts[row]
    is_at_the_left = not chunk.is_blank[row, left_column : left_column + filled_count].any()
    if not is_at_the_left:
        return False

    text = chunk.cell(row, left_column)
    has_letter = re.search(r"[^\W\d]", text)
    if not has_letter or fold(text) in GAPS:
        return False
    stands_alone = filled_count == 1 and len(chunk.columns) >= 3
    has_words_of_note = bool(NOTE.fullmatch(fold(text)))
    if not (stands_alone or has_words_of_note):
        return False

    usual_shapes = chunk.shapes(left_column)
    if usual_shapes is None or chunk.is_ordinary(row, left_column):
        return False
    return has_words_of_note or shape(text) not in usual_shapes


def _lines_of_dashes(chunk: Chunk, left_column: int) -> list[int]:
    cells = chunk.columns[left_column]
    if not holds_text(cells):
        return []
    starts = as_texts(cells).str[:3]
    candidates = np.flatnonzero(starts.isin(_STARTS_OF_DASHES).to_numpy(bool)).tolist()
    return [row for row in candidates if all(map(_DASHES.fullmatch, chunk.cells(row).values()))]


def _remarks_below_the_table(chunk: Chunk) -> list[int]:
    """A few sparse rows at the very end, which an empty row sets apart from the full ones."""
    full_rows = np.flatnonzero(~chunk.is_sparse)
    if not chunk.is_last or not len(full_rows):
        return []
    if len(full_rows) < 0.8 * np.count_nonzero(chunk.filled_counts):
        return []  # sparse rows are usual in this table
    rows_below = range(full_rows[-1] + 1, len(chunk.rows))
    if not 0 < len(rows_below) <= _MOST_REMARKS:
        return []
    is_set_apart = chunk.filled_counts[rows_below[0]] == 0
    if not is_set_apart:
        return []
    return [row for row in rows_below if chunk.filled_counts[row] > 0]
