"""A column as its distinct values, so that each value is read only once."""

from collections import Counter
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..errors import InputError, shown
from . import time_formats, values
from .reading import CELLS_NAMED, Fault, Reading

_FLOATS = (float, np.floating)
_SAMPLE_SIZE = 2_000
_LEAST_EVIDENCE = 5  # clear values that can change a convention without a warning
_CONVENTION_NAMES = {"decimal": "decimal mark", "date_order": "order of day and month"}


class _NestedError(InputError, TypeError):
    """A cell holds a list or a dict. scikit-learn expects a TypeError for that."""


class _Factors(NamedTuple):
    codes: np.ndarray  # each row's position in ``distinct``, or -1 for a gap
    distinct: Any


class Cells:
    """One column of a table, with the forms in which the kinds of column examine it.

    Each distinct value has a code. ``spelled``, ``texts``, ``candidates`` and the like have one
    entry for each distinct value, and are indexed by its code. ``spread`` turns such a series
    back into one entry for each row.

    Attributes
    ----------
    raw : Series
        The column as it was given.
    name : str
    reading : Reading
        It has the user's options, and collects this column's warnings and errors.
    declared : bool
        Whether the column's dtype says that it holds categories.
    numeric : bool
        Whether its dtype holds numbers or booleans.
    """

    def __init__(self, raw: pd.Series, reading: Reading) -> None:
        if raw.dtype == object:
            raw = _with_proper_dtype(raw)
        if raw.dtype.kind == "c":
            raise InputError(f"Complex data not supported: column {shown(raw.name)}.")
        self.raw = raw
        self.name = str(raw.name)
        self.reading = reading
        self.declared = isinstance(raw.dtype, pd.CategoricalDtype) or "dictionary" in str(raw.dtype)
        self.numeric = raw.dtype.kind in "biuf"
        self._problems_refused: set[str] = set()

    @cached_property
    def _factors(self) -> _Factors:
        try:
            codes, distinct = pd.factorize(self.raw)
        except (TypeError, NotImplementedError):
            raise _NestedError(
                f"Column {shown(self.name)} holds lists or dicts, but each argument must be a "
                f"string, a number or a date. Use {self.reading.to_type(self.name, 'ignore')}."
            ) from None
        if self.declared:
            distinct = pd.Index(np.asarray(distinct))
        return _Factors(codes, distinct)

    @cached_property
    def counts(self) -> np.ndarray:
        """The number of rows that have each value, by its code."""
        gaps_then_values = np.bincount(self._factors.codes + 1)
        return gaps_then_values[1:]

    @cached_property
    def spelled(self) -> pd.Series:
        """Each distinct value as text."""
        distinct = self._factors.distinct
        if isinstance(distinct.dtype, pd.StringDtype):
            return values.as_texts(pd.Series(distinct))
        if distinct.dtype.kind == "f":
            distinct = distinct.to_numpy()  # a float32 then prints with its own few digits
        return values.as_texts(pd.Series([_spell(value) for value in distinct], dtype=object))

    @cached_property
    def texts(self) -> pd.Series:
        """The trimmed texts, without those that mean a gap in any kind of column."""
        texts = self.spelled.str.strip()
        is_not_ascii = ~values.matches(texts, "[[:ascii:]]*")
        if is_not_ascii.any():
            texts[is_not_ascii] = texts[is_not_ascii].str.normalize("NFC")
        return texts[~texts.isin(["", "?", *self.reading.missing])]

    @cached_property
    def rows_by_text(self) -> Counter[str]:
        """The number of rows that have each of ``texts``."""
        rows = Counter[str]()
        counts = self.counts[self.texts.index].tolist()
        for text, count in zip(self.texts.tolist(), counts, strict=True):
            rows[text] += count
        return rows

    @cached_property
    def candidates(self) -> pd.Series:
        """The texts that may be numbers or dates: ``texts`` without words such as NA."""
        return self.texts[~self.texts.str.lower().isin(values.MISSING_WORDS)]

    @cached_property
    def sample(self) -> pd.Series:
        """At most 2,000 evenly spaced candidates, from which the column's kind is guessed."""
        step = len(self.candidates) // _SAMPLE_SIZE + 1
        return self.candidates.iloc[::step]

    @cached_property
    def amounts(self) -> pd.DataFrame:
        """The candidates as numbers, as ``values.amounts`` gives them."""
        amounts = values.amounts(self.candidates)
        distinct = self._factors.distinct
        if not isinstance(distinct.dtype, pd.StringDtype):
            # A value that came as a number is the same number under either decimal mark.
            came_as_number = np.array([not isinstance(value, str) for value in distinct], bool)
            came_as_number = came_as_number[amounts.index]
            amounts.loc[came_as_number, ","] = amounts.loc[came_as_number, "."]
        return amounts

    @cached_property
    def loses_digits(self) -> bool:
        """Whether two of its whole numbers would be the same float, as long codes may be."""
        if self.raw.dtype.kind in "bf":
            return False
        if self.numeric and not self.raw.abs().max() >= values.EXACT_INTEGER_LIMIT:
            return False
        is_long = values.matches(self.candidates, r"-?\d{16,300}")
        long_numbers = self.candidates[is_long].unique()
        return len(set(map(float, long_numbers))) < len(set(map(int, long_numbers)))

    @cached_property
    def dates(self) -> pd.DataFrame:
        """The candidates as dates, as ``time_formats.date_parts`` gives them."""
        return time_formats.date_parts(self.candidates)

    def spread(self, distinct: pd.Series) -> pd.Series:
        """Give each row the entry for its value's code, or a gap if ``distinct`` has none."""
        # The extra last place is for the code -1, a gap.
        position_of_code = np.full(len(self._factors.distinct) + 1, -1)
        position_of_code[distinct.index] = np.arange(len(distinct))
        rows = distinct.array.take(position_of_code[self._factors.codes], allow_fill=True)
        return pd.Series(rows, index=self.raw.index, copy=False)

    def in_rows(self, chosen: np.ndarray) -> pd.Series:
        """The distinct texts of the rows that this mask chooses."""
        return self.spelled[np.unique(self._factors.codes[chosen])]

    def settle(self, option: str, clues: set[str], default: str | None) -> str | None:
        """The decimal mark or the date order to read this column with: see ``Reading.settle``."""
        return self.reading.settle(self.name, option, clues=clues, default=default)

    def refuse(self, bad: pd.Series, problem: str, *, unreadable: bool = False) -> None:
        """Raise an error that names the cells with these texts, if there are any.

        While the reading collects faults, the error is put off until it has them all.
        """
        # Learning a column and then reading it would otherwise count the same cells twice.
        if not len(bad) or problem in self._problems_refused:
            return
        self._problems_refused.add(problem)
        codes = self._factors.codes
        positions = np.flatnonzero(np.isin(codes, bad.index))
        new_fault = Fault(column=self.name, problem=problem, unreadable=unreadable)
        fault = self.reading.faults.setdefault((self.name, problem), new_fault)
        for position in positions[: CELLS_NAMED - len(fault.cells)]:
            fault.cells.append((self._row_name(position), bad.loc[codes[position]]))
        fault.count += len(positions)
        if not self.reading.collects_faults:
            self.reading.raise_faults()

    def _row_name(self, position: int) -> str:
        index = self.raw.index
        if self.reading.from_file and index.name:
            return f"{str(index.name).capitalize()} {index[position]}"
        return f"Row {self.reading.row_number(position)}"

    def require(self, read: pd.Series, what: str) -> pd.Series:
        """Refuse each candidate for which ``read`` has a gap, and return ``read``.

        ``what`` is what it should have been, such as "a number". If the user has asked for
        unreadable values to be missing, they get a warning instead.
        """
        unreadable = self.candidates[read.isna()]
        if self.reading.unreadable_as_missing:
            self.doubt(
                f"has <text> or a similar value, which is not {what}. It is read as missing.",
                unreadable,
            )
        else:
            self.refuse(unreadable, f"is not {what}.", unreadable=True)
        return read

    def doubt_convention(
        self, option: str, usual: str, unclear: pd.Series, evidence: int = 0
    ) -> None:
        """Warn that ``unclear`` texts were read as other values suggest, and not as ``usual``.

        For example, one 1,5 makes 1.200 twelve hundred. ``evidence`` is the number of values that
        show the new convention. There is no warning if they are many, or if the option is set.
        """
        is_set_by_user = getattr(self.reading, option)
        if is_set_by_user or evidence >= max(_LEAST_EVIDENCE, len(unclear) / 4):
            return
        convention = _CONVENTION_NAMES[option]
        problem = (
            f"has <text> or a similar value, which is read with the {convention} of other values "
            "in this table."
        )
        fix = self.reading.to_set(option, usual)
        self.doubt(f"{problem} If it is {usual!r}, {fix} or correct those values.", unclear)

    def doubt(self, problem: str, texts: pd.Series | None = None, rows: int | None = None) -> None:
        """Record a warning about some ``texts``, a number of ``rows``, or else the whole column.

        ``problem`` continues a sentence that starts with the column's name, and ``<text>`` in it
        stands for the first text. With no texts in ``texts``, or 0 rows, nothing is recorded.
        """
        key = (self.name, problem)
        if texts is None and rows is None:
            self.reading.doubts.setdefault(key, 0)
            return
        if texts is not None and len(texts):
            rows = int(self.counts[texts.index].sum())
            self.reading.examples.setdefault(key, shown(texts.iloc[0]))
        if rows:
            self.reading.doubts[key] += rows

    def doubt_unknown_values(self, texts: pd.Series) -> None:
        """Record a warning about categories that training did not have."""
        problem = "has a value that the model does not know, such as <text>."
        self.doubt(f"{problem} If it is a renamed category, use its name from training.", texts)


def _with_proper_dtype(objects: pd.Series) -> pd.Series:
    """Convert a column of Python objects that are all durations, or all floats."""
    contents = pd.api.types.infer_dtype(objects)
    if contents.startswith("timedelta"):
        return pd.to_timedelta(objects)
    if contents == "floating" and not objects.hasnans:
        return objects.astype(float)
    return objects


def _spell(value: Any) -> str:
    """Return the value as text. 1.0 gives "1", since one gap turns pandas' integers into floats."""
    if isinstance(value, _FLOATS) and value.is_integer():
        return str(int(value))
    return str(value)
