"""Columns of ids, names and notes. A model file may go to people who must not see them.

The model has to recognise an id that it has learned, so it stores a hash of it. A value that few
rows have is not stored at all, since what is learned from it would give those rows' targets away.
"""

import hashlib
import re
from collections import Counter
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from .cells import Cells
from .encoding import MAX_CATEGORIES
from .frames import fold
from .kinds import Kind, digits_only_form
from .values import matches

FEWEST_ROWS = 5  # that must share a value for it to be stored
RARE = "(rare)"  # stands for each of the others

# Each of these is matched against a column's name, as lower-case words with one space between.
_PEOPLE = (
    "account|agent|applicant|author|borrower|buyer|client|contact|customer|doctor|driver|employee"
    "|guest|manager|member|owner|passenger|patient|person|player|rep|seller|staff|student|subject"
    "|teacher|user|worker"
)
_THINGS = (
    "airport|area|branch|brand|category|city|class|colou?r|country|county|currency|department"
    "|district|genre|industry|item|job|language|location|make|manufacturer|model|neighbou?rhood"
    "|occupation|plan|post|postal|product|province|region|shop|species|state|station|store|team"
    "|town|type|variety|zip"
)
_ID = re.compile(rf"(.* )?(id|uuid|guid|ssn|iban|({_PEOPLE}) ?(id|no|nr|num|number|key|code))")
_LONG_NUMBER = re.compile(rf"(.* )?({_PEOPLE}|phone|tel|mobile|card|passport|no|nr|number|key)")
_NAME = re.compile(rf"(.* )?(({_PEOPLE}|first|last|full|sur|nick|given|family) ?name|login)|name")
_PERSON = re.compile(rf"(.* )?({_PEOPLE}|name|e ?mail|phone|address|notes?|comments?|remarks?)")
_THING = re.compile(rf"(.* )?({_THINGS})( ?(name|code))?")

# These are matched against its values.
_EMAIL = r"\S+@\S+\.\pL+"
_CODE = r"[\pL#]\S*\d{3}\S*|\S*\d{3}\S*\pL|[+(]?(?:\d[ ()./-]*){7,}|(?i:[\da-f-]{16,})"
_FULL_NAME = r"\p{Lu}[\pL.'’-]*,?(?: \pL[\pL.'’-]*){0,2} \p{Lu}[\pL.'’-]*"
_SENTENCE = r"(?s)\S+(?:\s+\S+){3,}"


def pseudonym(text: str) -> str:
    digest = hashlib.sha256(text.encode(errors="replace"))
    return f"#{digest.hexdigest()[:16]}"


def is_pseudonym(text: str) -> bool:
    return bool(re.fullmatch("#[0-9a-f]{16}", text))


def with_pseudonyms(values: pd.Series, names: dict[str, str]) -> pd.Series:
    """A column of categories under other names. A value that has none becomes a gap."""
    return values.astype(object).map(names).astype(object).astype("category")


def _words(name: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return " ".join(re.findall(r"[^\W\d_]+", spaced)).lower()


def _holds(cells: Cells, pattern: str) -> bool:
    return len(cells.sample) > 0 and matches(cells.sample, pattern).mean() >= 0.8


def is_private_number(cells: Cells) -> bool:
    """Whether a column of numbers holds ids, such as `employee_id` or `phone`."""
    name = _words(cells.name)
    if _ID.fullmatch(name):
        return _holds(cells, r"\d{4,}") or (_holds(cells, r"\d+") and len(cells.texts) > 20)
    return bool(_LONG_NUMBER.fullmatch(name)) and _holds(cells, r"\+?\d{6,}")


def is_private_category(cells: Cells) -> bool:
    """Whether a column of categories holds ids, names or notes. In doubt, many values are."""
    name = _words(cells.name)
    distinct = len(cells.texts)
    if _holds(cells, _EMAIL):
        return True
    if _ID.fullmatch(name) or _NAME.fullmatch(name):
        return not _holds(cells, r"\d")  # a few digits tell nothing
    if _THING.fullmatch(name):
        return False
    looks_private = _holds(cells, f"{_CODE}|{_FULL_NAME}|{_SENTENCE}")
    if _PERSON.fullmatch(name):
        # "First Owner" in the column "owner" is no name.
        repeats_name = _holds(cells, f"(?i).* {name.split()[-1]}")
        return distinct > 10 or (looks_private and not repeats_name)
    if distinct > 20 and np.median(cells.counts[cells.texts.index]) < FEWEST_ROWS:
        return True
    return distinct > 100 or (distinct > 10 and looks_private)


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
