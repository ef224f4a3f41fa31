"""Read the groups or the times that a user gives beside a table."""

from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from .cells import Cells
from .guessing import guess_kind
from .kinds import Category
from .reading import Reading
from .schema import Schema
from .text import Text


def as_column(values: Any) -> pd.Series:
    if np.ndim(values) != 1:
        raise InputError("Groups and times need one value for each row, not a name or a table.")
    if isinstance(values, pd.Series):
        return values
    return pd.Series(np.asarray(values))


def sortable_times(values: Any) -> pd.Series:
    """Dates or numbers. Text is read as the same column of a table would be."""
    column = as_column(values).infer_objects()
    if column.dtype.kind in "OU" and not _are_dates(column):
        column = _read_text(column)
    is_sortable = column.dtype.kind in "iufMm" or _are_dates(column)
    if column.isna().any() or not is_sortable:
        raise InputError("To validate forward in time, each row needs a date or a number.")
    return column


def _read_text(texts: pd.Series) -> pd.Series:
    """The dates or numbers that it holds. Any other text stays as it is."""
    name = "times" if texts.name is None else str(texts.name)
    texts = texts.astype(object).rename(name)
    kind = guess_kind(Cells(texts, Reading()))
    if kind in (Category, Text):
        return texts
    _, values = Schema.learn(texts.to_frame(), Reading({name: kind.name}))
    return values[name]


def _are_dates(column: pd.Series) -> bool:
    return pd.api.types.infer_dtype(column) in ("date", "datetime", "period")
