"""Columns of ids, names and notes. A model file may go to people who must not see them.

The model has to recognise an id that it has learned, so it stores a hash of it. A value that few
rows have is not stored at all, since what is learned from it would give those rows' targets away.
"""

import hashlib
import re
from collections import Counter
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import pandas as pd

from .cells import Cells
from .encoding import MAX_CATEGORIES
from .frames import fold
from .kinds import Kind, digits_only_form

FEWEST_ROWS = 5  # A value is stored only if at least this many rows have it.
RARE = "(rare)"  # This stands for every value that is not stored.


def pseudonym(text: str) -> str:
    """The hash that a model stores in place of a private value."""
    digest = hashlib.sha256(text.encode(errors="replace"))
    return f"#{digest.hexdigest()[:16]}"


def is_pseudonym(text: str) -> bool:
    return bool(re.fullmatch("#[0-9a-f]{16}", text))


def with_pseudonyms(values: pd.Series, names: dict[str, str]) -> pd.Series:
    """Rename a column's categories. A value that ``names`` lacks becomes a gap."""
    return values.astype(object).map(names).astype(object).astype("category")


@dataclass(frozen=True)
class Private(Kind):
    """A category whose values are stored only as hashes.

    Attributes
    ----------
    known : tuple of str
        The pseudonyms of the values that enough training rows had.
    exact : bool
        Whether letter case and leading zeros tell values apart.
    had_rare : bool
        Whether training had other values too, which all count as ``RARE``.
    """

    name: ClassVar = "private"
    known: tuple[str, ...] = ()
    exact: bool = False
    had_rare: bool = False

    @classmethod
    def learn(cls, cells: Cells) -> Self:
        rows_by_text = cells.rows_by_text
        frequent = [text for text, count in rows_by_text.items() if count >= FEWEST_ROWS]
        loose_pseudonyms = {_pseudonym_of_value(text, exact=False) for text in frequent}
        would_merge = len(loose_pseudonyms) < len(frequent)
        exact = cells.reading.keep_case or would_merge

        rows = Counter[str]()
        for text, count in rows_by_text.items():
            rows[_pseudonym_of_value(text, exact=exact)] += count
        commonest_first = sorted(rows, key=lambda hashed: (-rows[hashed], hashed))
        commonest = commonest_first[: MAX_CATEGORIES - 1]  # RARE takes the last place
        known = sorted(hashed for hashed in commonest if rows[hashed] >= FEWEST_ROWS)
        return cls(known=tuple(known), exact=exact, had_rare=len(known) < len(rows))

    def read(self, cells: Cells) -> dict[str, pd.Series]:
        """Give each known value in its commonest spelling. Only ``features`` hashes them."""
        rows = cells.rows_by_text
        known = set(self.known)
        pseudonyms = {text: _pseudonym_of_value(text, exact=self.exact) for text in rows}
        commonest_last = sorted(rows, key=lambda text: (rows[text], text))
        spelling = {pseudonyms[text]: text for text in commonest_last if pseudonyms[text] in known}
        categories = cells.texts.astype(object).map(
            lambda text: spelling.get(pseudonyms[text], RARE)
        )
        if not self.had_rare:
            is_unknown = (categories == RARE).to_numpy(bool)
            cells.doubt_unknown_values(cells.texts[is_unknown])
        return {"": cells.spread(categories.astype(object).astype("category"))}

    def features(self, values: pd.Series) -> dict[str, Any]:
        texts = values.cat.categories
        pseudonyms = {text: _pseudonym_of_value(text, exact=self.exact) for text in texts}
        pseudonyms[RARE] = RARE
        return {"": with_pseudonyms(values, pseudonyms)}

    def describe(self, values: pd.Series) -> str:
        text = f"private category (ids or names), {len(self.known):,} values stored as hashes"
        if self.had_rare:
            text += f"; those in under {FEWEST_ROWS} rows count as one"
        return text


def _pseudonym_of_value(text: str, *, exact: bool) -> str:
    """Unless ``exact``, Ann and ANN get the same pseudonym, and so do 7 and 007."""
    if exact:
        return pseudonym(text)
    return pseudonym(digits_only_form(fold(text)))
