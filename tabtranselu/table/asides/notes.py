"""Rows with little in them: empty ones, rules, footers and headings."""

import re

import numpy as np

from ...errors import shown
from .. import values
from ..frames import fold
from ..values import GAPS
from .chunk import Chunk, holds_text, shape

_PAGE = r"page \d+(?: of \d+| ?/ ?\d+)?"
_ORIGIN = r"sources?:|quelle:|(?:generated|exported|printed|downloaded) (?:on|by|at|from)\b|©"
# No value of a table starts so, even in a column of free text.
_PLAIN_NOTE = re.compile(rf"(?:{_ORIGIN}).*|{_PAGE}")
NOTE = re.compile(
    r"(?:[*©†]|# |\(?\d[\d,.]* (?:rows?|records?)\b|(?:sources?|notes?|generated|exported|printed"
    r"|created|downloaded|prepared|report|(?:applied )?filters?|as of|last updated|page \d+"
    r"|(?:row|record) count|confidential|copyright|end of|quelle)\b).*|end|eof|[^:]{1,30}:"
)
_RULE = re.compile(r"[-=_*~`]{3,}|\x1a")  # the last ends a file from DOS
_NOTHING = (*GAPS, "0", "0.0", "0.00")
_MOST_BELOW_THE_TABLE = 30


def empty_rows(chunk: Chunk) -> dict[int, str]:
    """Also those with only what a formula gives when it is filled down past the data."""
    found = dict.fromkeys(np.flatnonzero(chunk.filled == 0).tolist(), "an empty row")
    if len(chunk.columns) < 3:
        return found
    first = chunk.columns[0]
    starts_with_gap = chunk.blank[:, 0]
    if holds_text(first):
        starts_with_gap = starts_with_gap | first.isin(["NA", "N/A", "#N/A"]).to_numpy(bool)
    for row in np.flatnonzero(starts_with_gap & (chunk.filled > 0)).tolist():
        filled = np.flatnonzero(~chunk.blank[row]).tolist()
        nothing = _NOTHING if chunk.is_sparse[row] and chunk.gaps[row] >= 3 else GAPS
        if all(chunk.cell(row, column).lower() in nothing for column in filled):
            found[row] = "an empty row"
    return found


def notes(chunk: Chunk) -> dict[int, str]:
    left = int(chunk.usually_filled.argmax())
    candidates = chunk.is_sparse & (chunk.filled > 0)
    if len(chunk.columns) > 1:
        candidates &= chunk.gaps > 0
    else:
        candidates[: chunk.tail.start] = False
    found = _below_the_table(chunk)
    for row in np.flatnonzero(candidates).tolist():
        if _is_note(chunk, row, left):
            found[row] = f"a note, {shown(next(iter(chunk.cells(row).values())), 40)}"
    if holds_text(chunk.columns[left]):
        starts = chunk.columns[left].astype(values.TEXT).str[:3]
        rules = [character * 3 for character in "-=_*~`"] + ["\x1a"]
        for row in np.flatnonzero(starts.isin(rules).to_numpy(bool)).tolist():
            if all(map(_RULE.fullmatch, chunk.cells(row).values())):
                found[row] = "a line of dashes"
    return found


def _is_note(chunk: Chunk, row: int, left: int) -> bool:
    """A little text at the left that is unlike its column, or words that only a note has."""
    if chunk.filled[row] <= 3:
        for column, text in chunk.cells(row).items():
            if _PLAIN_NOTE.fullmatch(fold(text)) and not chunk.is_ordinary(row, column):
                return True
    is_at_the_left = not chunk.blank[row, left : left + chunk.filled[row]].any()
    if len(chunk.columns) == 1 or not is_at_the_left or not holds_text(chunk.columns[left]):
        return False
    text = chunk.cell(row, left)
    label = fold(text)
    alone = chunk.filled[row] == 1 and len(chunk.columns) >= 3
    has_note_words = bool(NOTE.fullmatch(label))
    if not (alone or has_note_words) or not re.search(r"[^\W\d]", text) or label in GAPS:
        return False
    shapes = chunk.shapes(left)
    if shapes is None or chunk.is_ordinary(row, left):
        return False
    return shape(text) not in shapes or has_note_words


def _below_the_table(chunk: Chunk) -> dict[int, str]:
    """A few sparse rows at the very end, which an empty row sets apart from full ones."""
    fuller = np.flatnonzero(~chunk.is_sparse)
    if not chunk.is_last or len(fuller) < 0.8 * np.count_nonzero(chunk.filled):
        return {}
    below = range(fuller[-1] + 1, len(chunk.rows)) if len(fuller) else range(0)
    if not 0 < len(below) <= _MOST_BELOW_THE_TABLE or chunk.filled[below[0]]:
        return {}
    return {row: "a remark below the table" for row in below if chunk.filled[row]}
