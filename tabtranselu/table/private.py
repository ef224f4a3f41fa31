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

FEWEST_ROWS = 5  # that must share a value for it to be stored
RARE = "(rare)"  # stands for each of the others


def pseudonym(text: str) -> str:
    digest = hashlib.sha256(text.encode(errors="replace"))
    return f"#{digest.hexdigest()[:16]}"


def is_pseudonym(text: str) -> bool:
    return bool(re.fullmatch("#[0-9a-f]{16}", text))


def with_pseudonyms(values: pd.Series, names: dict[str, str]) -> pd.Series:
    """A column of categories under other names. A value that has none becomes a gap."""
    return values.astype(object).map(names).astype(object).astype("category")


@dataclass(frozen=True)
class Private(Kind):
    """A category whose values are stored only as hashes."""

    name: ClassVar = "private"
    known: tuple[str, ...] = ()  # pseudonyms
    exact: bool = False  # letter case and leading zeros tell values apart
    had_rare: bool = False

    def _pseudonym(self, text: str) -> str:
        return pseudonym(text if self.exact else digits_only_form(fold(text)))

    @classmethod
    def learn(cls, cells: Cells) -> Self:
        rows = cells.rows_by_text
        frequent = [text for text in rows if rows[text] >= FEWEST_ROWS]
        would_merge = len(set(map(cls()._pseudonym, frequent))) < len(frequent)
        hashing = cls(exact=cells.reading.keep_case or would_merge)
        hashed = Counter[str]()
        for text, count in rows.items():
            hashed[hashing._pseudonym(text)] += count
        ranked = sorted(hashed, key=lambda name: (-hashed[name], name))
        known = [name for name in ranked[: MAX_CATEGORIES - 1] if hashed[name] >= FEWEST_ROWS]
        return cls(
            known=tuple(sorted(known)), exact=hashing.exact, had_rare=len(known) < len(hashed)
        )

    def read(self, cells: Cells) -> dict[str, pd.Series]:
        """Known values stay readable until ``features``, each in its commonest spelling."""
        rows = cells.rows_by_text
        known = set(self.known)
        pseudonyms = {text: self._pseudonym(text) for text in rows}
        commonest_last = sorted(rows, key=lambda text: (rows[text], text))
        spelling = {pseudonyms[text]: text for text in commonest_last if pseudonyms[text] in known}
        read = cells.texts.astype(object).map(lambda text: spelling.get(pseudonyms[text], RARE))
        if not self.had_rare:
            problem = "has a value that the model does not know, such as …?."
            unknown = cells.texts[(read == RARE).to_numpy(bool)]
            cells.doubt(f"{problem} If it is an old value renamed, change it back.", unknown)
        return {"": cells.spread(read.astype(object).astype("category"))}

    def features(self, values: pd.Series) -> dict[str, Any]:
        names = {text: self._pseudonym(text) for text in values.cat.categories}
        return {"": with_pseudonyms(values, names | {RARE: RARE})}

    def describe(self, values: pd.Series) -> str:
        text = f"private category (ids or names), {len(self.known):,} values stored as hashes"
        if self.had_rare:
            text += f"; those in under {FEWEST_ROWS} rows count as one"
        return text
