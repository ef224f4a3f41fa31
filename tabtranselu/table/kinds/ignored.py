"""Columns that no model gets: empty ones, identifiers, and those that the user leaves out."""

import re
from dataclasses import dataclass
from typing import ClassVar

import pandas as pd

from ..cells import Cells
from ..values import matches
from .base import Kind
from .categories import Category
from .numbers import Number

_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid|key|index|no|nr|number)\W*$|^unnamed"
    r"|^(column_1|#|row|rownum|rownumber|idx|instant|record|serial)$)|[a-z]I[dD]$"
)
_FEWEST_ROWS_OF_IDS = 20
_DISTINCT_SHARE_OF_IDS = 0.95


@dataclass(frozen=True)
class Ignored(Kind):
    """A column that is left out, with the reason that the user is given."""

    name: ClassVar = "ignore"
    reason: str = "as asked"

    def read(self, cells: Cells) -> dict[str, pd.Series]:
        return {}

    @classmethod
    def instead_of(cls, guess: type[Kind], cells: Cells) -> "Ignored | None":
        """Leave out an empty column, or an identifier, which a model could only memorise."""
        if _is_empty(cells):
            return cls(reason="empty")
        if _is_identifier(guess, cells):
            return cls(reason="an identifier")
        return None


def _is_empty(cells: Cells) -> bool:
    if cells.numeric:
        return cells.raw.count() == 0
    return len(cells.texts) == 0


def _is_identifier(guess: type[Kind], cells: Cells) -> bool:
    """Whether it has distinct whole numbers under a name such as "id", or text that rarely repeats.

    A column whose dtype declares categories is never one.
    """
    is_number_named_as_id = guess is Number and _ID_NAME.search(cells.name)
    if cells.declared or not (is_number_named_as_id or guess is Category):
        return False
    rows = cells.counts[cells.texts.index].sum()
    if rows < _FEWEST_ROWS_OF_IDS:
        return False
    if is_number_named_as_id:
        return bool(len(cells.texts) == rows and matches(cells.texts, r"\d+").all())
    return bool(len(cells.texts) > _DISTINCT_SHARE_OF_IDS * rows)
