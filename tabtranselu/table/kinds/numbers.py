"""Columns of numbers, which may be written with a decimal comma, a currency or a unit."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from ...errors import shown
from .. import magnitudes
from ..cells import Cells
from ..values import CURRENCY, TEXT, amounts, matches
from .base import Kind, mostly
from .booleans import TRUE_OR_FALSE, Boolean

_NETWORK_ADDRESS = r"\d{1,3}(\.\d{1,3}){3}"
_WITH_COMMA = ".*,.*"
_MOST_VERSIONS = 50
_FAR_SPREADS = 3  # a value is far if it lies this many times the training range outside of it
_NO_PERCENT_SIGN = "has no % sign, but the column holds percentages. Add it, or write 12% as 0.12."


@dataclass(frozen=True)
class Number(Kind):
    """A column of numbers.

    Attributes
    ----------
    decimal : "." or "," or None
        The decimal mark of training. It is None if nothing showed which.
    units : tuple of str
        The units and currencies of training. With several, the unit is a feature too.
    low, high : float
        The range of training's values.
    shortened : bool
        Whether 1.2K means 1,200 even without a currency.
    """

    name: ClassVar = "number"
    decimal: str | None = "."
    units: tuple[str, ...] = ()
    low: float = 0.0
    high: float = 0.0
    shortened: bool = False

    @classmethod
    def recognises(cls, cells: Cells) -> bool:
        # These are long codes. Nanoseconds since 1970 lose digits too, but do not repeat.
        if cells.loses_digits and cells.candidates.nunique() <= cells.raw.count() / 2:
            return False
        if cells.numeric:
            return True
        if not _reads_as_amounts(cells):
            return False
        if matches(cells.sample, _NETWORK_ADDRESS).all():
            return False
        return not _has_padded_codes(cells)

    @classmethod
    def clues(cls, cells: Cells) -> dict[str, set[str]]:
        marks: set[str] = set()
        if cells.numeric or cells.raw.dtype.kind in "mM":
            return {"decimal": marks}
        reads_with_point = ~np.isnan(cells.amounts["."].to_numpy())
        reads_with_comma = ~np.isnan(cells.amounts[","].to_numpy())
        if (reads_with_point & ~reads_with_comma).any():
            marks.add(".")
        if (reads_with_comma & ~reads_with_point).any():
            marks.add(",")
        return {"decimal": marks}

    @property
    def convention(self) -> str | None:
        return self.decimal

    @classmethod
    def learn(cls, cells: Cells) -> Self:
        if cells.numeric:
            return cls()
        decimal = _learn_decimal(cells, clues=cls.clues(cells)["decimal"])
        shortened = magnitudes.are_meant(cells.amounts, cells.candidates)
        in_full = magnitudes.expanded(cells.amounts, bare=shortened)
        return cls(decimal=decimal, units=_learn_units(in_full, decimal), shortened=shortened)

    def review(self, cells: Cells) -> None:
        fix = cells.reading.to_type(cells.name, "category")
        problem = (
            "has <text>, whose last 0 is lost when it is read as a number. If the values are "
            f"codes, use {fix}."
        )
        cells.doubt(problem, twins(cells))

    def having_read(self, values: pd.Series) -> Self:
        low, high = np.nan_to_num([values.min(), values.max()]).tolist()
        return replace(super().having_read(values), low=low, high=high)

    def plain(self, items: list[Any]) -> Any:
        if len(self.units) > 1:
            return None
        if all(type(item) in (int, float) and self.low <= item <= self.high for item in items):
            return np.array(items, float)
        return None

    def read(self, cells: Cells) -> dict[str, pd.Series]:
        values = self._as_floats(cells)
        self._doubt_booleans(cells, values)
        if cells.reading.missing:  # such as -999
            gap_codes = pd.to_numeric(cells.reading.missing, errors="coerce")
            values = values.mask(values.isin(gap_codes))
        values = _without_huge_values(cells, values)
        parts = {"": values}
        if len(self.units) > 1:
            parts["unit"] = self._read_units(cells)
        if cells.numeric and self.has_training_summary:
            self._require_shares(cells)
        self._compare_with_training(cells, values)
        return parts

    def _as_floats(self, cells: Cells) -> pd.Series:
        raw = cells.raw
        if raw.dtype.kind == "m":
            if self.has_training_summary:
                cells.refuse(cells.texts, "is a duration. Give a number, as in training.")
            return raw.dt.total_seconds().astype(float)
        if cells.numeric:
            return pd.Series(raw.to_numpy(float, na_value=np.nan), index=raw.index)
        if matches(cells.sample, TRUE_OR_FALSE).all():
            return Boolean().read(cells)[""]
        return cells.spread(self._parse(cells))

    def _amounts(self, cells: Cells) -> pd.DataFrame:
        return magnitudes.expanded(cells.amounts, bare=self.shortened, kept=self.units)

    def _parse(self, cells: Cells) -> pd.Series:
        """Return the number for each distinct text, and refuse those that cannot be read."""
        in_full = self._amounts(cells)
        values = in_full[self._decimal_mark(cells) or "."]
        units = in_full["unit"]
        values = self._without_other_units(cells, values, units)
        self._require_percentages_as_trained(cells, values, units)
        is_only_a_unit = cells.candidates.str.lower().isin(self.units).to_numpy(bool)
        cells.require(values.mask(is_only_a_unit, 0), "a number")  # " kg" is a gap, and no fault
        return values

    def _decimal_mark(self, cells: Cells) -> str | None:
        """Return the mark to read these rows with, and refuse values that it leaves ambiguous."""
        ambiguous = _ambiguous_texts(cells)
        default = self.decimal
        # Programs separate columns with semicolons where the comma is the decimal mark.
        suggests_comma = cells.reading.separator == ";" and matches(ambiguous, _WITH_COMMA).any()
        if default == "." and suggests_comma:
            default = None
        decimal = cells.settle("decimal", self.clues(cells)["decimal"], default)
        if decimal is None:
            fix = "Convert the column to numbers first."
            if cells.reading.from_file:
                fix = "Set --decimal . or --decimal ,"
            cells.refuse(ambiguous, f"can be read two ways. {fix}")
        elif self.decimal and decimal != self.decimal:
            needs_new_mark = cells.amounts[decimal].notna() & cells.amounts[self.decimal].isna()
            evidence = int(needs_new_mark.sum())
            cells.doubt_convention("decimal", self.decimal, ambiguous, evidence=evidence)
        return decimal

    def _without_other_units(self, cells: Cells, values: pd.Series, units: pd.Series) -> pd.Series:
        """Refuse the values in units that training lacked, or make them unreadable."""
        other_units = units[~units.isin([*self.units, ""])]
        if not self.units:  # a currency or a % sign does no harm
            other_units = _measures(other_units)
        has_other_unit = values.index.isin(other_units.index)
        if not self.units or cells.reading.unreadable_as_missing:
            return values.mask(has_other_unit)
        expected = ", ".join(shown(unit) for unit in self.units)
        problem = f"is not in the unit {expected}. Convert it."
        cells.refuse(cells.candidates[other_units.index], problem)
        return values.mask(has_other_unit, 0)  # a gap would be refused a second time

    def _require_percentages_as_trained(
        self, cells: Cells, values: pd.Series, units: pd.Series
    ) -> None:
        if "%" in self.units:
            is_bare_above_one = (units == "") & (values.abs() > 1)
            cells.refuse(cells.candidates[is_bare_above_one.to_numpy(bool)], _NO_PERCENT_SIGN)
        elif self.high > 2 and not self.units:
            problem = (
                "is a percentage, but training had bare numbers. Remove the % sign, and use the "
                "same scale."
            )
            cells.refuse(cells.candidates[units == "%"], problem)

    def _require_shares(self, cells: Cells) -> None:
        """Refuse a bare 12 where training had percentages. A workbook gives 12% as 0.12."""
        limit = max(1, 3 * self.high)
        if "%" in self.units and (cells.raw.abs() > limit).any():
            cells.refuse(cells.candidates[cells.amounts["."].abs() > limit], _NO_PERCENT_SIGN)

    def _read_units(self, cells: Cells) -> pd.Series:
        units = self._amounts(cells)["unit"]
        is_bare = units == ""
        if "" not in self.units:
            unclear = cells.candidates[is_bare & (cells.amounts["."] != 0)]
            cells.refuse(unclear, "has no unit, but the column has several. Add it.")
        return cells.spread(units.mask(is_bare).astype("category"))

    def _doubt_booleans(self, cells: Cells, values: pd.Series) -> None:
        had_other_numbers = self.low < 0 or self.high > 1
        if had_other_numbers and values.isin([0, 1]).any() and Boolean.recognises(cells):
            cells.doubt("is true or false, but had other numbers in training. Check it.")

    def _compare_with_training(self, cells: Cells, values: pd.Series) -> None:
        spread = self.high - self.low
        if spread == 0:
            return
        margin = _FAR_SPREADS * spread
        far_rows = int(((values < self.low - margin) | (values > self.high + margin)).sum())
        if far_rows > values.count() / 2:
            problem = f"is far outside its training range, {self.low:g} to {self.high:g}."
            cells.doubt(f"{problem} Check its unit.", rows=far_rows)
        if cells.raw.dtype == np.float32:
            precision = np.spacing(np.float32(abs(self.high)))
            if precision > spread / 1_000:
                cells.doubt("has lost digits as float32. Give it as float64, as in training.")

    def describe(self, values: pd.Series) -> str:
        text = super().describe(values)
        if self.units:
            units = " or ".join(unit or "no unit" for unit in self.units)
            text += f", in {units.replace('%', '% (as a share)')}"
        if len(self.units) > 1:
            text += "; the unit is a feature too"
        return text


def twins(cells: Cells) -> pd.Series:
    """Return texts such as 3.10 beside 3.1, if the values are few enough to be versions."""
    if cells.numeric or len(cells.candidates) > _MOST_VERSIONS:
        return pd.Series(dtype=TEXT)
    texts = cells.candidates
    ends_in_zero = matches(texts, r"\d+\.\d*[1-9]0")
    also_occurs_without = texts.str[:-1].isin(texts).to_numpy(bool)
    return texts[ends_in_zero & also_occurs_without]


def _reads_as_amounts(cells: Cells) -> bool:
    """Whether nearly all of a sample of the texts are numbers, in no more than three units."""
    sample = _amounts_of_sample(cells)
    sample = magnitudes.expanded(sample, bare=magnitudes.are_meant(sample, cells.sample))
    is_number = sample["."].notna() | sample[","].notna()
    rows = cells.counts[sample.index]
    numbers_fill_the_rows = rows[is_number.to_numpy()].sum() >= 0.9 * rows.sum()
    if not (mostly(is_number) or (is_number.sum() >= 20 and numbers_fill_the_rows)):
        return False
    measures = _measures(sample["unit"][is_number])
    # 1st, 2nd, 3rd and 12A, 12B are names, and not numbers with units.
    are_names = len(measures) > 0 and (len(sample) < 10 or measures.nunique() > 3)
    return not are_names


def _amounts_of_sample(cells: Cells) -> pd.DataFrame:
    if len(cells.sample) == len(cells.candidates):
        return cells.amounts  # which is cached for reading the column
    return amounts(cells.sample)


def _has_padded_codes(cells: Cells) -> bool:
    """Whether it has whole numbers with leading zeros. 007 is a code, but one 05 is a slip."""
    texts = cells.candidates
    if not matches(texts, r"\d+").all():
        return False
    is_padded = matches(texts, r"0\d+")
    padded_rows = cells.counts[texts.index[is_padded]].sum()
    if padded_rows == 0:
        return False
    widths = texts.str.len()
    has_one_width = widths.min() == widths.max()
    if padded_rows == 1:
        return bool(has_one_width and widths.min() > 3)
    return bool(has_one_width or is_padded.mean() > 0.2)


def _learn_decimal(cells: Cells, clues: set[str]) -> str | None:
    """Return the decimal mark: a point by default, or None if the table could have either."""
    separator = cells.reading.separator
    has_commas = separator != "," and matches(cells.candidates, _WITH_COMMA).any()
    if has_commas or separator == ";":
        return cells.settle("decimal", clues, default=None)
    decimal = cells.settle("decimal", clues, default=".")
    if decimal != "." and not clues:
        cells.doubt_convention("decimal", ".", _ambiguous_texts(cells))
    return decimal


def _learn_units(in_full: pd.DataFrame, decimal: str | None) -> tuple[str, ...]:
    is_nonzero = in_full[decimal or "."].fillna(0) != 0  # a zero needs no unit
    units = in_full["unit"][is_nonzero]
    measures = _measures(units)
    # A few stray measures, as 12x among 12, are not learned, so that reading refuses them.
    if len(measures) < len(units) / 2:
        units = units.drop(measures.index)
        units = units[units != ""]
    return tuple(sorted(units.unique()))


def _without_huge_values(cells: Cells, values: pd.Series) -> pd.Series:
    is_huge = values.abs() > np.finfo(np.float32).max
    if not is_huge.any():
        return values
    problem = "is an infinite or too large value. Replace it, or leave it empty."
    cells.refuse(cells.in_rows(is_huge.to_numpy()), problem)
    return values.mask(is_huge)


def _ambiguous_texts(cells: Cells) -> pd.Series:
    """Return the texts, such as 1,200, that are different numbers under the two decimal marks."""
    difference = cells.amounts["."] - cells.amounts[","]
    return cells.candidates[difference.abs() > 0]


def _measures(units: pd.Series) -> pd.Series:
    """Return the units, such as kg, that are neither a currency nor a % sign."""
    units = units[units != ""]
    return units[~matches(units, f"%|{CURRENCY}")]
