"""A column as its distinct values."""

from collections import Counter
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError, shown
from . import values
from .reading import CELLS_NAMED, Fault, Reading


class _NestedError(InputError, TypeError):
    """scikit-learn expects a TypeError here."""


class Cells:
    """Each distinct value is read once. Series of texts are indexed by the value's code."""

    def __init__(self, raw: pd.Series, reading: Reading) -> None:
        if raw.dtype == object:
            found = pd.api.types.infer_dtype(raw)
            raw = pd.to_timedelta(raw) if found.startswith("timedelta") else raw
            raw = raw.astype(float) if found == "floating" and not raw.hasnans else raw
        if raw.dtype.kind == "c":
            raise InputError(f"Complex data not supported: column {shown(raw.name)}.")
        self.raw, self.name, self.reading = raw, str(raw.name), reading
        self.declared = isinstance(raw.dtype, pd.CategoricalDtype) or "dictionary" in str(raw.dtype)
        self.numeric = raw.dtype.kind in "biuf"
        self._refused: set[str] = set()

    @cached_property
    def _factors(self) -> tuple[np.ndarray, Any]:
        try:
            codes, distinct = pd.factorize(self.raw)
        except (TypeError, NotImplementedError):
            raise _NestedError(
                f"Column {shown(self.name)} holds lists or dicts, but each argument must be a "
                f"string, a number or a date. Use {self.reading.to_type(self.name, 'ignore')}."
            ) from None
        return codes, pd.Index(np.asarray(distinct)) if self.declared else distinct

    @cached_property
    def counts(self) -> np.ndarray:
        return np.bincount(self._factors[0] + 1)[1:]

    @cached_property
    def spelled(self) -> pd.Series:
        """As text. One gap turns pandas' integers into floats, so 1.0 is spelled 1."""
        distinct = self._factors[1]
        if not isinstance(distinct.dtype, pd.StringDtype):
            items = distinct.to_numpy() if distinct.dtype.kind == "f" else distinct
            floats = float | np.floating
            distinct = [
                str(int(v) if isinstance(v, floats) and v.is_integer() else v) for v in items
            ]
        return pd.Series(distinct, dtype=values.TEXT)

    @cached_property
    def texts(self) -> pd.Series:
        """Trimmed, without those that mean missing in any column."""
        texts = self.spelled.str.strip()
        if (foreign := ~values.matches(texts, "[[:ascii:]]*")).any():
            texts[foreign] = texts[foreign].str.normalize("NFC")
        return texts[~texts.isin(["", "?", *self.reading.missing])]

    @cached_property
    def rows_by_text(self) -> Counter[str]:
        rows = Counter[str]()
        counts = self.counts[self.texts.index].tolist()
        for text, count in zip(self.texts.tolist(), counts, strict=True):
            rows[text] += count
        return rows

    @cached_property
    def candidates(self) -> pd.Series:
        """The same, without the words that mean missing among numbers and dates."""
        return self.texts[~self.texts.str.lower().isin(values.MISSING_WORDS)]

    @cached_property
    def sample(self) -> pd.Series:
        return self.candidates.iloc[:: len(self.candidates) // 2_000 + 1]

    @cached_property
    def amounts(self) -> pd.DataFrame:
        """The candidates as numbers. One that came as a number has a point, whatever the table."""
        amounts = values.amounts(self.candidates)
        if not isinstance((distinct := self._factors[1]).dtype, pd.StringDtype):
            typed = np.array([not isinstance(v, str) for v in distinct], bool)[amounts.index]
            amounts.loc[typed, ","] = amounts.loc[typed, "."]
        return amounts

    @cached_property
    def loses_digits(self) -> bool:
        """Whether it has whole numbers that a float cannot tell apart, as long codes are."""
        if self.raw.dtype.kind in "bf" or (self.numeric and not self.raw.abs().max() >= 2**53):
            return False
        long = self.candidates[values.matches(self.candidates, r"-?\d{16,300}")].unique()
        return len(set(map(float, long))) < len(set(map(int, long)))

    @cached_property
    def dates(self) -> pd.DataFrame:
        return values.date_parts(self.candidates)

    def spread(self, distinct: pd.Series) -> pd.Series:
        """From a value for each code to a value for each row."""
        places = np.full(len(self._factors[1]) + 1, -1)  # the last is for a gap
        places[distinct.index] = np.arange(len(distinct))
        rows = distinct.array.take(places[self._factors[0]], allow_fill=True)
        return pd.Series(rows, self.raw.index, copy=False)

    def _row(self, position: int) -> str:
        index = self.raw.index
        if self.reading.from_file and index.name:
            return f"{str(index.name).capitalize()} {index[position]}"
        return f"Row {self.reading.row_number(position)}"

    def in_rows(self, chosen: np.ndarray) -> pd.Series:
        """The texts of the rows that this mask chooses."""
        return self.spelled[np.unique(self._factors[0][chosen])]

    def settle(self, option: str, clues: set[str], default: str | None) -> str | None:
        return self.reading.settle(self.name, option, clues, default)

    def refuse(self, bad: pd.Series, problem: str, unreadable: bool = False) -> None:
        """If there are such texts, raise an error that names their cells, now or at the end."""
        if not len(bad) or problem in self._refused:  # learning and reading both look
            return
        self._refused.add(problem)
        codes = self._factors[0]
        positions = np.flatnonzero(np.isin(codes, bad.index))
        fault = self.reading.faults.setdefault(
            (self.name, problem), Fault(self.name, problem, unreadable)
        )
        for position in positions[: CELLS_NAMED - len(fault.cells)]:
            fault.cells.append((self._row(position), bad.loc[codes[position]]))
        fault.count += len(positions)
        if not self.reading.collects_faults:
            self.reading.raise_faults()

    def require(self, read: pd.Series, what: str) -> pd.Series:
        """Return ``read``, which has a gap for each candidate that is not ``what``."""
        unreadable = self.candidates[read.isna()]
        if self.reading.unreadable_as_missing:
            self.doubt(f"has …? or the like, which is not {what}, read as missing.", unreadable)
        else:
            self.refuse(unreadable, f"is not {what}.", unreadable=True)
        return read

    def overruled(self, option: str, usual: str, unclear: pd.Series, evidence: int = 0) -> None:
        """Tell of texts that other values gave a new meaning, unless very many agree on it."""
        if not getattr(self.reading, option) and evidence < max(5, len(unclear) / 4):
            what = "decimal mark" if option == "decimal" else "order of day and month"
            problem = f"has …? or the like, read with the {what} of other values in this table."
            fix = self.reading.to_set(option, usual)
            self.doubt(f"{problem} If it is {usual!r}, {fix} or correct those values.", unclear)

    def doubt(self, problem: str, texts: pd.Series | None = None, rows: int | None = None) -> None:
        """Tell the user of the column, or of some texts or rows. ``…?`` is the first text."""
        if texts is not None and len(texts):
            rows = int(self.counts[texts.index].sum())
            self.reading.examples.setdefault((self.name, problem), shown(texts.iloc[0]))
        if rows or (texts is None and rows is None):
            self.reading.doubts[self.name, problem] += rows or 0
