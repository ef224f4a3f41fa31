"""Decide what a column holds, and convert it. ``fit`` decides; ``predict`` only converts."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ...errors import InputError
from ..files.options import ColumnType
from . import values
from .options import ReadOptions
from .text import fold

_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid|key|index|no|nr|number)\W*$|^unnamed|^column_1$)|[a-z]I[dD]$"
)
# One gap makes pandas write a column of codes as 1.0, 2.0.
_WHOLE = re.compile(r"(-?\d+)(?:[.,]0)?")
# A model fitted in Python takes a boolean column as numbers.
_TRUTHS = {"false": 0, "true": 1}


@dataclass(frozen=True)
class Column:
    raw: pd.Series
    options: ReadOptions

    @property
    def is_text(self) -> bool:
        return self.raw.dtype.kind not in "iufM"

    @cached_property
    def _factors(self) -> tuple[np.ndarray, pd.Series]:
        try:
            codes, distinct = pd.factorize(self.raw)
        except TypeError:
            raise InputError(
                f"Column {self.raw.name!r} holds lists. Use --type '{self.raw.name}=ignore'."
            ) from None
        if self.raw.dtype.kind == "f":
            distinct = [int(v) if v.is_integer() else v for v in distinct.tolist()]
        texts = (
            pd.Series(list(distinct), dtype=object).astype("str").str.strip().str.normalize("NFC")
        )
        blank = texts.isin([*values.ALWAYS_MISSING, *self.options.missing])
        return codes, texts[~blank]

    @property
    def texts(self) -> pd.Series:
        """The distinct values that are not missing, as trimmed text."""
        return self._factors[1]

    @cached_property
    def candidates(self) -> pd.Series:
        """The same, without the words that mean missing among numbers and dates."""
        return self.texts[~self.texts.str.lower().isin(values.MISSING_WORDS)]

    def _spread(self, distinct: pd.Series) -> pd.Series:
        return distinct.reindex(self._factors[0]).set_axis(self.raw.index).rename(self.raw.name)

    def _refuse(self, bad: pd.Series, problem: str) -> InputError:
        place = self.raw.index[int(np.argmax(self._factors[0] == bad.index[0]))]
        return InputError(f"{self._where(place)}: {bad.iloc[0]!r} {problem}")

    def _where(self, place: object) -> str:
        return f"{str(self.raw.index.name).capitalize()} {place}, column {self.raw.name!r}"

    def guess(self) -> ColumnType:
        if not self.is_text:
            return "date" if self.raw.dtype.kind == "M" else "number"
        sample = self.candidates.iloc[:: len(self.candidates) // 2_000 + 1]
        if sample.empty or isinstance(self.raw.dtype, pd.CategoricalDtype):
            return "category"
        dated = values.looks_like_date(sample)
        if dated.mean() >= 0.9 and any(
            values.dates(sample[:200], order).notna().mean() >= 0.9 for order in ("dmy", "mdy")
        ):
            return "date"
        if self.candidates.str.fullmatch(r"0\d+").any():  # 007 is a code
            return "category"
        numeric = values.numbers(sample, ".").notna() | values.numbers(sample, ",").notna()
        # A few stray words among many numbers are faults to report, not categories.
        many = numeric.sum() >= 10 and numeric.mean() >= 0.9
        return "number" if numeric.all() or many else "category"

    def reason_to_ignore(self, kind: ColumnType) -> str | None:
        if self.texts.empty:
            return "empty"
        present = int(np.isin(self._factors[0], self.texts.index).sum())
        distinct = len(self.texts) / present if present >= 20 else 0
        if kind == "category" and distinct > 0.5 and self.texts.str.count(" ").mean() >= 3:
            return "free text"
        if kind == "category" and distinct > 0.95:
            return "an identifier"
        if kind == "number" and distinct == 1 and self.texts.str.fullmatch(r"\d+").all():
            counts_up = (np.diff(self.texts.astype(float)) == 1).all()
            if counts_up or _ID_NAME.search(str(self.raw.name)):
                return "an identifier"
        return None

    def numbers(self, decimal: str | None) -> pd.Series:
        """Without a decimal mark, any value that depends on it is refused."""
        if self.raw.dtype.kind in "biuf" and not self.options.missing:
            result = self.raw.astype("float64")
        elif (words := self.candidates.str.lower()).isin(list(_TRUTHS)).all():
            result = self._spread(words.map(_TRUTHS).astype("float64"))
        else:
            texts = self.candidates
            read = values.numbers(texts, decimal or "." if self.is_text else ".")
            if decimal is None and self.is_text:
                other = values.numbers(texts, ",")
                if len(unclear := texts[read.notna() & other.notna() & (read != other)]):
                    raise self._refuse(
                        unclear, "can be read two ways. Set --decimal . or --decimal ,"
                    )
            if len(bad := texts[read.isna()]):
                raise self._refuse(
                    bad,
                    f"is not a number. Correct it, or use --missing {bad.iloc[0]!r}, --decimal, "
                    f"or --type '{self.raw.name}=category' in training.",
                )
            result = self._spread(read)
        if (infinite := result.abs() > np.finfo(np.float32).max).any():
            raise InputError(
                f"{self._where(infinite.idxmax())}: the value is infinite or too large. "
                "Replace it, or leave it empty."
            )
        return result

    def dates(self, order: str | None) -> pd.Series:
        if self.raw.dtype.kind == "M":
            return pd.to_datetime(self.raw, utc=True).dt.tz_localize(None)
        texts = self.candidates
        own, either = values.date_orders(texts)
        order = order or _only(own, None)
        if order is None and either:
            problem = "can be read two ways. Set --date-order dmy or --date-order mdy."
            raise self._refuse(texts[texts == either], problem)
        read = values.dates(texts, order)
        if len(bad := texts[read.isna()]):
            problem = f"is not a date{f' in {order} order' * bool(order)}. Correct it, or use "
            raise self._refuse(bad, f"{problem}--date-order or --missing {bad.iloc[0]!r}.")
        return self._spread(read)

    def categories(self, known: Iterable[str] = ()) -> pd.Series:
        """Spellings that differ only in case are one category: the known or the commonest one."""
        counts = pd.Series(self._factors[0]).value_counts()
        by_count = sorted(zip(counts[self.texts.index], self.texts, strict=True))
        commonest = {fold(text): text for _, text in by_count}
        known_spelling = {fold(text): text for text in known}
        codes = {m[1]: text for text in known_spelling.values() if (m := _WHOLE.fullmatch(text))}

        def spelling(text: str) -> str:
            folded = fold(text)
            if folded in known_spelling:
                return known_spelling[folded]
            if (whole := _WHOLE.fullmatch(folded)) and whole[1] in codes:
                return codes[whole[1]]
            return commonest[folded]

        return self._spread(self.texts.map(spelling).astype("str").astype("category"))

    def convert(self, kind: ColumnType, style: "Style", known: Iterable[str] = ()) -> pd.Series:
        if kind == "number":
            own = values.decimal_marks(self.candidates) if self.is_text else set()
            settled = len(own) == 1 and not self.options.decimal
            return self.numbers(own.pop() if settled else style.decimal)
        return self.dates(style.date_order) if kind == "date" else self.categories(known)


@dataclass(frozen=True)
class Style:
    """How a file spells numbers and dates. One clear value settles it for the unclear ones."""

    decimal: str | None
    date_order: str | None

    @classmethod
    def of(
        cls, columns: Iterable[tuple[Column, ColumnType]], options: ReadOptions, otherwise: "Style"
    ) -> "Style":
        marks, orders = set(), set()
        for column, kind in columns:
            if column.is_text and kind == "number":
                marks |= values.decimal_marks(column.candidates)
            elif column.is_text and kind == "date":
                orders |= values.date_orders(column.candidates)[0]
        return cls(
            options.decimal or _only(marks, otherwise.decimal),
            options.date_order or _only(orders, otherwise.date_order),
        )


def _only(found: set[str], otherwise: str | None) -> str | None:
    return otherwise if not found else min(found) if len(found) == 1 else None


def usual_decimal(separator: str | None, columns: Iterable[Column]) -> str | None:
    """With no clear value, 1.234 is a plain number unless the file has semicolons or 1,234."""
    if separator == ",":
        return "."
    commas = any(c.is_text and c.candidates.str.contains(",").any() for c in columns)
    return None if separator == ";" or commas else "."
