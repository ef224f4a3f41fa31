"""A column as its distinct values, and one pass of the gate over a table."""

import warnings
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError, TableWarning, shown
from . import values


class _NestedError(InputError, TypeError):
    """scikit-learn expects a TypeError here."""


@dataclass
class Reading:
    """The user's options, and what a table has shown so far. It may span a file's chunks."""

    types: Mapping[str, str] = field(default_factory=dict)
    decimal: str | None = None
    date_order: str | None = None
    missing: tuple[str, ...] = ()
    keep_case: bool = False
    separator: str | None = None  # of a text file: a hint at its decimal mark
    from_file: bool = False
    clear: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    doubts: Counter[tuple[str, str]] = field(default_factory=Counter)  # rows, by column and problem
    examples: dict[tuple[str, str], str] = field(default_factory=dict)

    def settled(self, option: str, own: set[str], otherwise: str | None) -> str | None:
        """The option; or what the column's clear values say, or the table's; or ``otherwise``."""
        clear = next((found for found in (own, self.clear[option]) if len(found) == 1), None)
        return getattr(self, option) or (min(clear) if clear else otherwise)

    def to_set(self, option: str, value: str) -> str:
        flag = f"--{option.replace('_', '-')} {value}"
        return f"use {flag}" if self.from_file else "convert the column first"

    def to_type(self, column: str, kind: str) -> str:
        if self.from_file:
            return f"--type {shown(f'{column}={kind}', 80)}"
        return f"column_types={{{shown(column)}: {kind!r}}}"

    def warnings(self) -> list[str]:
        return [
            (f"In {rows:,} of the rows, " if rows else "Column ")
            + f"{shown(name)} {problem.replace('…?', self.examples.get((name, problem), ''))}"
            for (name, problem), rows in self.doubts.items()
        ]

    def warn(self) -> None:
        for message in self.warnings():
            warnings.warn(message, TableWarning, stacklevel=4)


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
    def dates(self) -> pd.DataFrame:
        return values.date_parts(self.candidates)

    def spread(self, distinct: pd.Series) -> pd.Series:
        """From a value for each code to a value for each row."""
        places = np.full(len(self._factors[1]) + 1, -1)  # the last is for a gap
        places[distinct.index] = np.arange(len(distinct))
        rows = distinct.array.take(places[self._factors[0]], allow_fill=True)
        return pd.Series(rows, self.raw.index, copy=False)

    def place(self, position: int) -> str:
        index = self.raw.index
        numbered = self.reading.from_file and index.name
        row = f"{str(index.name).capitalize()} {index[position]}" if numbered else None
        return f"{row or f'Row {position + 1}'}, column {shown(self.name)}"

    def refuse(self, bad: pd.Series, problem: str) -> None:
        """Raise if there are such texts, naming the first."""
        if len(bad):
            place = self.place(int(np.argmax(self._factors[0] == bad.index[0])))
            raise InputError(f"{place}: {shown(bad.iloc[0])} {problem}")

    def require(self, read: pd.Series, what: str) -> None:
        skip = "--missing" if self.reading.from_file else "an empty cell"
        fix = f"use {skip}, or train with {self.reading.to_type(self.name, 'category')}"
        self.refuse(self.candidates[read.isna()], f"is not {what}. Correct it, {fix}.")

    def overruled(self, option: str, usual: str, unclear: pd.Series, evidence: int = 0) -> None:
        """Tell of texts that other values gave a new meaning, unless very many agree on it."""
        if not getattr(self.reading, option) and evidence < max(5, len(unclear) / 4):
            what = "decimal mark" if option == "decimal" else "order of day and month"
            problem = f"has …? or the like, read with the {what} of other values in this table."
            fix = self.reading.to_set(option, usual)
            self.doubt(f"{problem} If it is {usual!r}, correct those values or {fix}.", unclear)

    def doubt(self, problem: str, texts: pd.Series | None = None, rows: int | None = None) -> None:
        """Tell the user of the column, or of some texts or rows. ``…?`` is the first text."""
        if texts is not None and len(texts):
            rows = int(self.counts[texts.index].sum())
            self.reading.examples.setdefault((self.name, problem), shown(texts.iloc[0]))
        if rows or (texts is None and rows is None):
            self.reading.doubts[self.name, problem] += rows or 0
