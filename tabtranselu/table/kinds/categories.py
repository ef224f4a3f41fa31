"""Columns of categories."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import pandas as pd

from ...errors import shown
from .. import spellings
from ..cells import Cells
from ..encoding import MAX_CATEGORIES
from ..frames import fold
from .base import Kind

_GAPS_TO_PANDAS = frozenset(["NA", "N/A", "n/a", "None", "NULL", "null", "NaN", "nan", "#N/A"])
_NUMBER = re.compile(r"(?P<sign>-?)(?P<whole>\d+)(?:[.,](?P<fraction>\d*))?")


@dataclass(frozen=True)
class Category(Kind):
    """A column of names or codes.

    Attributes
    ----------
    known : tuple of str
        The categories of training, sorted. Of very many, only the commonest are kept.
    keep_case : bool
        Whether spellings that differ only in letter case are different categories.
    """

    name: ClassVar = "category"
    known: tuple[str, ...] = ()
    keep_case: bool = False

    @classmethod
    def learn(cls, cells: Cells) -> Self:
        """Spellings of one word become one category, under the commonest of them."""
        keep_case = cells.reading.keep_case
        rows = cells.rows_by_text
        commonest_first = sorted(rows, key=lambda text: (rows[text], text), reverse=True)
        if not (keep_case or cells.declared):
            merged = spellings.merged(rows)
            _doubt_merged_spellings(cells, merged)
            commonest_first = [text for text in commonest_first if text not in merged]
        return cls(known=tuple(sorted(commonest_first[:MAX_CATEGORIES])), keep_case=keep_case)

    def read(self, cells: Cells) -> dict[str, pd.Series]:
        """A value is read as the only known category that it can mean, or else as itself."""
        self._doubt_gaps_from_pandas(cells)
        if self._has_only_known_spellings(cells):  # the usual case
            return {"": _as_categories(cells, cells.spelled)}
        names = self._matched_to_known(cells)
        if cells.numeric and self.has_training_summary:
            self._doubt_ambiguous_numbers(cells, names)
        # In training, the only unknown values are those too rare to be kept.
        if self.has_training_summary or len(self.known) < MAX_CATEGORIES:
            cells.doubt_unknown_values(names[~names.isin(self.known)])
        return {"": _as_categories(cells, names)}

    def _doubt_gaps_from_pandas(self, cells: Cells) -> None:
        if self.missing != 0 or cells.reading.from_file or not cells.raw.hasnans:
            return
        for word in _GAPS_TO_PANDAS.intersection(self.known):
            problem = (
                f"is missing. Training had no gaps, but had the category {word!r}, which pandas "
                "reads as a gap. If so, read the file with keep_default_na=False."
            )
            cells.doubt(problem, rows=int(cells.raw.isna().sum()))

    def _has_only_known_spellings(self, cells: Cells) -> bool:
        if cells.numeric:
            return False
        known = set(self.known).difference(cells.reading.missing)
        return known.issuperset(cells.spelled.tolist())

    def _matched_to_known(self, cells: Cells) -> pd.Series:
        """Return the category of each distinct value, trying ever looser ways to compare texts."""
        spelled = cells.spelled
        exact = spelled[spelled.isin(self.known) & ~spelled.isin(cells.reading.missing)]
        names = cells.texts.copy()
        if len(names) < len(spelled):  # a known category may be spelled like a gap
            names = exact.combine_first(names)
        names[exact.index] = exact

        simplifications: list[Callable[[str], str]] = [spellings.cased, fold]
        if self.keep_case:
            simplifications = [str.strip]
        for simplify in [*simplifications, digits_only_form]:
            unknown = names[~names.isin(self.known)]
            if len(unknown) == 0:
                break
            known_by_form = self._known_by_form(simplify)
            names[unknown.index] = [known_by_form.get(simplify(text), text) for text in unknown]
        return names

    def _known_by_form(self, simplify: Callable[[str], str]) -> dict[str, str]:
        """Return the known categories by their simplified form, without those that share one."""
        forms = [simplify(name) for name in self.known]
        counts = Counter(forms)
        pairs = zip(forms, self.known, strict=True)
        return {form: name for form, name in pairs if counts[form] == 1}

    def _doubt_ambiguous_numbers(self, cells: Cells, names: pd.Series) -> None:
        """The number 2.1 may be the category "2.1" or "2.10"."""
        counts = Counter(digits_only_form(name) for name in self.known)
        ambiguous = names[[counts[digits_only_form(name)] > 1 for name in names]]
        cells.doubt(
            "has <text>, which matches several categories, as 2.1 matches '2.1' and "
            "'2.10'. Give the column as text.",
            ambiguous,
        )

    def plain(self, items: list[Any]) -> Any:
        if not all(type(item) is str and item in self.known for item in items):
            return None
        names = sorted(set(items))
        codes = [names.index(item) for item in items]
        dtype = pd.CategoricalDtype(pd.Index(names, dtype=object))
        return pd.Categorical.from_codes(codes, dtype=dtype, validate=False)

    def describe(self, values: pd.Series) -> str:
        commonest = values.value_counts().index[:3]
        examples = ", ".join(shown(value, most=24) for value in commonest)
        return f"category, {values.nunique():,} values, such as {examples}"


def digits_only_form(text: str) -> str:
    """Spell 01, 1 and 1.0 alike. It works on the digits, since long codes do not fit a float."""
    number = _NUMBER.fullmatch(text)
    if number is None:
        return text
    fraction = number["fraction"] or ""
    if len(fraction) == 3:  # 1,200 may be twelve hundred
        return text
    return f"{number['sign']}{number['whole'].lstrip('0')}.{fraction.rstrip('0')}"


def _doubt_merged_spellings(cells: Cells, merged: set[str]) -> None:
    option = "keep_case=True"
    if cells.reading.from_file:
        option = "--keep-case"
    problem = (
        "has <text> or a similar value, which is merged with a spelling that differs only in case."
    )
    cells.doubt(f"{problem} {option} keeps them apart.", cells.texts[cells.texts.isin(merged)])


def _as_categories(cells: Cells, names: pd.Series) -> pd.Series:
    return cells.spread(names.astype(object).astype("category"))
