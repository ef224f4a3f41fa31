"""Decide which kind each column of a training table is, and learn how it is spelled."""

from dataclasses import dataclass

import pandas as pd

from .cells import Cells
from .kinds import Boolean, Category, Ignored, Kind, Number
from .personal import is_private_category, is_private_number
from .private import Private
from .reading import Fault
from .text import Text
from .times import Date, Duration, TimeOfDay
from .values import MONTH_OF_YEAR, matches

# In the order in which they are tried. A column that none of them recognises is a category.
RECOGNISED_KINDS: tuple[type[Kind], ...] = (Boolean, Date, TimeOfDay, Duration, Number, Text)
_PLAIN_NUMBER = r"-?(?:\d{1,7}|\d*[.,]\d+)"  # eight digits may be a date
_FEW_VALUES = 50  # up to so many numbers and words can be read as categories


@dataclass(frozen=True, kw_only=True)
class LearnedColumn:
    kind: Kind
    parts: dict[str, pd.Series]  # the training rows, as ``Kind.read`` gives them


def guess_kind(cells: Cells) -> type[Kind]:
    for kind in _possible_kinds(cells):
        if kind.recognises(cells):
            return kind
    return Category


def _possible_kinds(cells: Cells) -> tuple[type[Kind], ...]:
    """Rule kinds out with quick tests, since ``recognises`` is slow for times and numbers."""
    if cells.declared:
        return (Text,)
    if cells.numeric and cells.raw.count() == 0:
        return ()
    if cells.numeric or cells.raw.dtype.kind in "mM" or len(cells.sample) == 0:
        return RECOGNISED_KINDS
    sample = cells.sample
    if matches(sample, _PLAIN_NUMBER).all() and not matches(sample, MONTH_OF_YEAR).all():
        return (Number,)
    has_no_digits = matches(sample, r"\D*").all()
    if has_no_digits:
        return (Boolean, Text)
    return RECOGNISED_KINDS


def learn_as_declared(kind_class: type[Kind], cells: Cells) -> LearnedColumn:
    """Learn a column as the kind that the user has set."""
    kind = kind_class.learn(cells)
    return _summarised(kind, kind.read(cells))


def learn_as_guessed(guess: type[Kind], cells: Cells) -> LearnedColumn:
    """Learn a column as the guessed kind, unless it is better left out, hashed or a category."""
    kind = _left_out_or_learned(guess, cells)
    if isinstance(kind, Ignored):
        if not cells.reading.from_file:  # a command lists all of a file's columns anyway
            fix = cells.reading.to_type(cells.name, guess.name)
            cells.doubt(f"is left out as {kind.reason}. {fix} keeps it.")
        return LearnedColumn(kind=kind, parts={})
    parts = kind.read(cells)
    if guess is Number and _is_short_scale_with_words(cells):
        _withdraw_faults(cells)
        return learn_as_guessed(Category, cells)
    kind.review(cells)
    return _summarised(kind, parts)


def _summarised(kind: Kind, parts: dict[str, pd.Series]) -> LearnedColumn:
    if parts:
        kind = kind.having_read(parts[""])
    return LearnedColumn(kind=kind, parts=parts)


def _left_out_or_learned(guess: type[Kind], cells: Cells) -> Kind:
    ignored = Ignored.instead_of(guess, cells)
    if ignored is not None:
        return ignored
    if not _is_private(guess, cells):
        return guess.learn(cells)
    private = Private.learn(cells)
    if not private.known:  # no value has enough rows to learn from
        return Ignored(reason="an identifier")
    return private


def _is_private(guess: type[Kind], cells: Cells) -> bool:
    if guess is Category:
        return is_private_category(cells)
    return guess is Number and is_private_number(cells)


def _faults(cells: Cells) -> list[Fault]:
    return [fault for fault in cells.reading.faults.values() if fault.column == cells.name]


def _is_short_scale_with_words(cells: Cells) -> bool:
    """Whether a frame's column has a few numbers beside words, such as 1 to 20 and ">20"."""
    faults = _faults(cells)
    if not faults or cells.reading.from_file:
        return False
    return all(fault.unreadable for fault in faults) and len(cells.texts) <= _FEW_VALUES


def _withdraw_faults(cells: Cells) -> None:
    """Turn the column's faults into a warning that it is taken as a category."""
    faults = _faults(cells)
    for fault in faults:
        del cells.reading.faults[fault.column, fault.problem]
    cells.doubt(f"is taken as a category. {faults[0]}")
