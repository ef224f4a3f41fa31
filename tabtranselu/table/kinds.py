"""The kinds of column. Each knows its own values when it sees them, learns from the training
rows, and reads later rows to mean the same. Its fields are what a saved model stores."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from ..errors import shown
from . import magnitudes, spellings
from .cells import Cells
from .encoding import MAX_CATEGORIES
from .frames import fold
from .values import CURRENCY, TEXT, amounts, matches

_READ_AS_GAPS = frozenset(["NA", "N/A", "n/a", "None", "NULL", "null", "NaN", "nan", "#N/A"])
_MOST_VERSIONS = 50
_NO_PERCENT_SIGN = "has no % sign, but the column holds percentages. Add it, or give a share of 1."
_TRUTHS = {"false": 0.0, "true": 1.0, "no": 0.0, "yes": 1.0, "0": 0.0, "1": 1.0}
_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid|key|index|no|nr|number)\W*$|^unnamed"
    r"|^(column_1|#|row|rownum|rownumber|idx|instant|record|serial)$)|[a-z]I[dD]$"
)


def mostly(fit: Any) -> bool:
    """A few stray words among many numbers or dates are faults to report, not categories."""
    return len(fit) > 0 and bool(fit.all() or (fit.sum() >= 10 and fit.mean() >= 0.9))


@dataclass(frozen=True)
class Kind:
    name: ClassVar[str]
    missing: float | None = None  # the share of training rows; None in models from 0.2

    @classmethod
    def recognises(cls, cells: Cells) -> bool:
        return False

    @classmethod
    def clues(cls, cells: Cells) -> dict[str, set[str]]:
        """What the clear values say about the table's decimal mark or order of dates."""
        return {}

    def news(self, cells: Cells) -> dict[str, set[str]]:
        """Of later rows' clues, those that training did not give."""
        return {name: found - {self.convention} for name, found in self.clues(cells).items()}

    @property
    def convention(self) -> str | None:
        return None

    def review(self, cells: Cells) -> None:
        """Tell of training rows that may be of another kind than the one that was guessed."""

    @classmethod
    def learn(cls, cells: Cells) -> Self:
        """How the training rows are spelled."""
        return cls()

    def read(self, cells: Cells) -> dict[str, pd.Series]:
        """Floats, categories, UTC times or text. The part named "" is the column's value."""
        raise NotImplementedError

    def plain(self, items: list[Any]) -> Any:
        """A short cut for a few rows: what ``read`` would give, if they leave no doubt; or None."""

    def having_read(self, values: pd.Series) -> Self:
        return replace(self, missing=float(values.isna().mean()))

    def features(self, values: pd.Series) -> dict[str, Any]:
        """What models get: floats and categories."""
        return {"": values}

    def describe(self, values: pd.Series) -> str:
        return f"{self.name}, {values.min():.10g} to {values.max():.10g}"


@dataclass(frozen=True)
class Ignored(Kind):
    name: ClassVar = "ignore"
    reason: str = "as asked"

    def read(self, cells: Cells) -> dict[str, pd.Series]:
        return {}

    @classmethod
    def instead_of(cls, kind: type[Kind], cells: Cells) -> "Ignored | None":
        """An empty column or an identifier, which could only be learned by heart."""
        if not (cells.raw.count() if cells.numeric else len(cells.texts)):
            return cls(reason="empty")
        named = kind is Number and _ID_NAME.search(cells.name)
        if cells.declared or not (named or kind is Category):
            return None
        rows = cells.counts[cells.texts.index].sum()
        unique = len(cells.texts) == rows and matches(cells.texts, r"\d+").all()
        if rows >= 20 and (unique if named else len(cells.texts) > 0.95 * rows):
            return cls(reason="an identifier")
        return None


@dataclass(frozen=True)
class Number(Kind):
    name: ClassVar = "number"
    decimal: str | None = "."
    units: tuple[str, ...] = ()  # with several, the unit is a feature of its own
    low: float = 0.0
    high: float = 0.0
    shortened: bool = False  # 1.2K is 1,200, even without a currency

    @classmethod
    def recognises(cls, cells: Cells) -> bool:
        if cells.loses_digits and cells.candidates.nunique() <= cells.raw.count() / 2:
            return False  # long codes. Nanoseconds since 1970 would not repeat
        if cells.numeric:
            return True
        read = (
            cells.amounts if len(cells.sample) == len(cells.candidates) else amounts(cells.sample)
        )
        read = magnitudes.expanded(read, bare=magnitudes.are_meant(read, cells.sample))
        numeric = read["."].notna() | read[","].notna()
        units = _measures(read["unit"][numeric])
        rows = cells.counts[read.index]
        few_words = numeric.sum() >= 20 and rows[numeric.to_numpy()].sum() >= 0.9 * rows.sum()
        if not (mostly(numeric) or few_words):
            return False
        if len(units) and (len(read) < 10 or units.nunique() > 3):
            return False  # 1st, 2nd, 3rd and 12A, 12B are names
        if matches(cells.sample, r"\d{1,3}(\.\d{1,3}){3}").all():  # network addresses
            return False
        if not matches(texts := cells.candidates, r"\d+").all():
            return True
        # 007 is a code, but one 05 among numbers is a slip.
        padded, widths = matches(texts, r"0\d+"), texts.str.len()
        rows, even = cells.counts[texts.index[padded]].sum(), widths.min() == widths.max()
        return not (
            rows and even and widths.min() > 3 or rows > 1 and (even or padded.mean() > 0.2)
        )

    @classmethod
    def clues(cls, cells: Cells) -> dict[str, set[str]]:
        if cells.numeric or cells.raw.dtype.kind in "mM":
            return {"decimal": set()}
        point, comma = (~np.isnan(cells.amounts[mark].to_numpy()) for mark in ".,")
        only = {".": point > comma, ",": comma > point}
        return {"decimal": {mark for mark in only if only[mark].any()}}

    @classmethod
    def learn(cls, cells: Cells) -> Self:
        reading = cells.reading
        if cells.numeric:
            return cls()
        commas = reading.separator != "," and matches(cells.candidates, ".*,.*").any()
        usual = None if commas or reading.separator == ";" else "."
        decimal = cells.settle("decimal", cls.clues(cells)["decimal"], usual)
        if usual and decimal != usual and not cls.clues(cells)["decimal"]:
            cells.overruled("decimal", usual, _unclear(cells))
        shortened = magnitudes.are_meant(cells.amounts, cells.candidates)
        read = magnitudes.expanded(cells.amounts, bare=shortened)
        unit = read["unit"][read[decimal or "."].fillna(0) != 0]
        measures = _measures(unit)
        measures_are_stray = len(measures) < len(unit) / 2
        if measures_are_stray:  # as 12x among 12. They are not learned, so reading refuses them
            unit = unit.drop(measures.index)
            unit = unit[unit != ""]
        return cls(decimal=decimal, units=tuple(sorted(unit.unique())), shortened=shortened)

    def _amounts(self, cells: Cells) -> pd.DataFrame:
        return magnitudes.expanded(cells.amounts, bare=self.shortened, kept=self.units)

    def read(self, cells: Cells) -> dict[str, pd.Series]:
        raw, parts = cells.raw, {}
        if raw.dtype.kind == "m":
            values = raw.dt.total_seconds().astype(float)
            if self.missing is not None:
                cells.refuse(cells.texts, "is a duration. Give a number, as in training.")
        elif cells.numeric:
            values = pd.Series(raw.to_numpy(float, na_value=np.nan), raw.index)
        elif matches(cells.sample, "(?i)true|false").all():
            values = Boolean().read(cells)[""]
        else:
            values = cells.spread(self._parsed(cells))
        if (
            (self.low < 0 or self.high > 1)
            and values.isin([0, 1]).any()
            and Boolean.recognises(cells)
        ):
            cells.doubt("is true or false, but had other numbers in training. Check it.")
        if cells.reading.missing:
            values = values.mask(values.isin(pd.to_numeric(cells.reading.missing, "coerce")))
        huge = values.abs() > np.finfo(np.float32).max
        if huge.any():
            problem = "is an infinite or too large value. Replace it, or leave it empty."
            cells.refuse(cells.in_rows(huge.to_numpy()), problem)
            values = values.mask(huge)
        if len(self.units) > 1:
            unit = self._amounts(cells)["unit"]
            bare = cells.candidates[
                (unit == "") & (cells.amounts["."] != 0) & ("" not in self.units)
            ]
            cells.refuse(bare, "has no unit, but the column has several. Add it.")
            parts["unit"] = cells.spread(unit.mask(unit == "").astype("category"))
        if cells.numeric and self.missing is not None:
            self._require_share(cells, cells.raw)
        if spread := self.high - self.low:
            far = int(((values < self.low - 3 * spread) | (values > self.high + 3 * spread)).sum())
            problem = f"is far outside its training range, {self.low:g} to {self.high:g}."
            cells.doubt(f"{problem} Check its unit.", rows=far * (far > values.count() / 2))
            if raw.dtype == np.float32 and np.spacing(np.float32(abs(self.high))) > spread / 1_000:
                cells.doubt("has lost digits as float32. Give it as float64, as in training.")
        return {"": values} | parts

    @property
    def convention(self) -> str | None:
        return self.decimal

    def plain(self, items: list[Any]) -> Any:
        usual = all(type(v) in (int, float) and self.low <= v <= self.high for v in items)
        return np.array(items, float) if usual and len(self.units) < 2 else None

    def review(self, cells: Cells) -> None:
        fix = cells.reading.to_type(cells.name, "category")
        problem = f"has …?, read as the same number as without its last 0. For names, use {fix}."
        cells.doubt(problem, twins(cells))

    def _decimal(self, cells: Cells) -> str | None:
        """The mark to read these rows with. Values that it leaves unclear are refused."""
        read = cells.amounts
        unclear = _unclear(cells)
        default = self.decimal
        has_commas = matches(unclear, ".*,.*").any()
        if (cells.reading.separator, default) == (";", ".") and has_commas:
            default = None  # programs write semicolons where the comma is the decimal mark
        decimal = cells.settle("decimal", self.clues(cells)["decimal"], default)
        if decimal is None:
            fix = "Set --decimal . or --decimal ,"
            if not cells.reading.from_file:
                fix = "Convert the column to numbers first."
            cells.refuse(unclear, f"can be read two ways. {fix}")
        elif self.decimal and decimal != self.decimal:
            evidence = int((read[decimal].notna() & read[self.decimal].isna()).sum())
            cells.overruled("decimal", self.decimal, unclear, evidence)
        return decimal

    def _parsed(self, cells: Cells) -> pd.Series:
        read = self._amounts(cells)
        texts = cells.candidates
        values = read[self._decimal(cells) or "."]
        unit = read["unit"]
        other = unit[~unit.isin([*self.units, ""])]
        if not self.units:
            other = _measures(other)
        if self.units and not cells.reading.unreadable_as_missing:
            known = ", ".join(map(shown, self.units))
            cells.refuse(texts[other.index], f"is not in the unit {known}. Convert it.")
            values = values.mask(values.index.isin(other.index), 0)  # they have been named
        else:
            values = values.mask(values.index.isin(other.index))
        if "%" in self.units:
            bare = texts[((unit == "") & (values.abs() > 1)).to_numpy(bool)]
            cells.refuse(bare, _NO_PERCENT_SIGN)
        elif self.high > 2 and not self.units:
            problem = "is a percentage, but training had bare numbers. Write it as they were."
            cells.refuse(texts[unit == "%"], problem)
        only_unit = texts.str.lower().isin(self.units).to_numpy(bool)  # a gap, written " kg"
        cells.require(values.mask(only_unit, 0), "a number")
        return values

    def _require_share(self, cells: Cells, numbers: pd.Series) -> None:
        """Where training had 12%, a workbook gives 0.12. A bare 12 could be either."""
        limit = max(1, 3 * self.high)
        if "%" in self.units and (numbers.abs() > limit).any():
            cells.refuse(cells.candidates[cells.amounts["."].abs() > limit], _NO_PERCENT_SIGN)

    def having_read(self, values: pd.Series) -> Self:
        low, high = np.nan_to_num([values.min(), values.max()]).tolist()
        return replace(super().having_read(values), low=low, high=high)

    def describe(self, values: pd.Series) -> str:
        units = " or ".join(unit or "no unit" for unit in self.units).replace("%", "% (as a share)")
        apart = "; the unit is a feature too" * (len(self.units) > 1)
        return super().describe(values) + f", in {units}{apart}" * bool(units)


def _unclear(cells: Cells) -> pd.Series:
    return cells.candidates[(cells.amounts["."] - cells.amounts[","]).abs() > 0]


def twins(cells: Cells) -> pd.Series:
    """Texts such as 3.10 beside 3.1, among few enough values to be versions or codes."""
    texts = pd.Series(dtype=TEXT) if cells.numeric else cells.candidates
    if len(texts) > _MOST_VERSIONS:
        return texts[:0]
    return texts[matches(texts, r"\d+\.\d*[1-9]0") & texts.str[:-1].isin(texts).to_numpy(bool)]


def _measures(units: pd.Series) -> pd.Series:
    units = units[units != ""]
    return units[~matches(units, f"%|{CURRENCY}")]


@dataclass(frozen=True)
class Boolean(Kind):
    name: ClassVar = "boolean"

    @classmethod
    def recognises(cls, cells: Cells) -> bool:
        if cells.numeric:
            return cells.raw.dtype.kind == "b"
        words = matches(cells.sample, "(?i)true|false")
        return bool(words.any() and (words | cells.sample.isin(["0", "1"])).all())

    def read(self, cells: Cells) -> dict[str, pd.Series]:
        words = cells.candidates.str.lower().str.removesuffix(".0")
        truths = cells.require(words.map(_TRUTHS).astype(float), "true or false")
        return {"": cells.spread(truths)}

    def plain(self, items: list[Any]) -> Any:
        return np.array(items, float) if all(type(item) is bool for item in items) else None

    def describe(self, values: pd.Series) -> str:
        return f"boolean, {values.mean():.0%} true"


@dataclass(frozen=True)
class Category(Kind):
    name: ClassVar = "category"
    known: tuple[str, ...] = ()
    keep_case: bool = False

    @classmethod
    def learn(cls, cells: Cells) -> Self:
        """Spellings of one word are one category, under the commonest of them."""
        reading = cells.reading
        rows = cells.rows_by_text
        ranked = sorted(rows, key=lambda text: (rows[text], text), reverse=True)
        if not (reading.keep_case or cells.declared):
            merged = spellings.merged(rows)
            fix = "--keep-case" if reading.from_file else "keep_case=True"
            problem = "has …? or the like, merged with a spelling that differs only in case."
            cells.doubt(f"{problem} {fix} keeps them apart.", cells.texts[cells.texts.isin(merged)])
            ranked = [text for text in ranked if text not in merged]
        return cls(known=tuple(sorted(ranked[:MAX_CATEGORIES])), keep_case=reading.keep_case)

    def read(self, cells: Cells) -> dict[str, pd.Series]:
        """A known spelling; or else the only category that it can mean; or else itself."""
        if self.missing == 0 and not cells.reading.from_file and cells.raw.hasnans:
            for word in _READ_AS_GAPS.intersection(self.known):
                problem = f"is missing. Training had no gaps, but had the category {word!r}, which"
                fix = "pandas reads as a gap. If so, read the file with keep_default_na=False."
                cells.doubt(f"{problem} {fix}", rows=int(cells.raw.isna().sum()))
        spelled = cells.spelled
        if not cells.numeric and set(self.known).difference(cells.reading.missing).issuperset(
            spelled.tolist()
        ):
            return {"": cells.spread(spelled.astype(object).astype("category"))}  # the usual case
        texts = cells.texts
        exact = spelled[spelled.isin(self.known) & ~spelled.isin(cells.reading.missing)]
        read = exact.combine_first(texts) if len(texts) < len(spelled) else texts.copy()
        read[exact.index] = exact
        forms_of_text = [str.strip] if self.keep_case else [spellings.cased, fold]
        for form in [*forms_of_text, digits_only_form]:
            if not (len(rest := read[~read.isin(self.known)]) or cells.numeric):
                break
            shared = Counter(forms := [form(text) for text in self.known])
            only = {f: text for f, text in zip(forms, self.known, strict=True) if shared[f] == 1}
            read[rest.index] = [only.get(form(text), text) for text in rest]
        if cells.numeric and self.missing is not None:  # 2.1 may have been 2.10
            unsure = read[[shared[digits_only_form(text)] > 1 for text in read]]
            cells.doubt("has …?, which several categories spell. Give the column as text.", unsure)
        if (
            self.missing is not None or len(self.known) < MAX_CATEGORIES
        ):  # not rare ones in training
            problem = "has a value that the model does not know, such as …?."
            unknown = read[~read.isin(self.known)]
            cells.doubt(f"{problem} If it is an old value renamed, change it back.", unknown)
        return {"": cells.spread(read.astype(object).astype("category"))}

    def plain(self, items: list[Any]) -> Any:
        if not all(type(item) is str and item in self.known for item in items):
            return None
        kept = pd.CategoricalDtype(pd.Index(names := sorted(set(items)), dtype=object))
        return pd.Categorical.from_codes(list(map(names.index, items)), dtype=kept, validate=False)

    def describe(self, values: pd.Series) -> str:
        examples = ", ".join(shown(value, 24) for value in values.value_counts().index[:3])
        return f"category, {values.nunique():,} values, such as {examples}"


def digits_only_form(text: str) -> str:
    """01, 1 and 1.0 alike. By their digits, since long codes do not fit a float."""
    if not (found := re.fullmatch(r"(-?)(\d+)(?:[.,](\d*))?", text)):
        return text
    fraction = "" if found[3] is None else found[3].rstrip("0")
    return (
        text if found[3] and len(found[3]) == 3 else f"{found[1]}{found[2].lstrip('0')}.{fraction}"
    )
