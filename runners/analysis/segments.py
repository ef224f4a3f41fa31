"""Divide rows into a few segments by one column, so that each segment can be scored apart."""

import pandas as pd

from ...table.cells import Cells
from ...table.guessing import guess_kind
from ...table.kinds import Category
from ...table.reading import Reading
from ...table.schema import Schema

_MOST_VALUES = 20
_RANGES = 5
_ORDERED_KINDS = ("number", "date", "datetime")
_OTHERS = "(others)"
_MISSING = "(missing)"


def segments_of(column: pd.Series, reading: Reading) -> pd.Series:
    """Label each row with its segment. The categories are in the order in which to list them.

    Many numbers or dates make five ranges with as many rows each. Any other column makes a
    segment of each of its commonest values.
    """
    kind = guess_kind(Cells(column, reading)).name
    if kind in _ORDERED_KINDS and column.nunique() > _MOST_VALUES:
        labels, order = _ranges(_read_as(kind, column, reading))
    else:
        labels, order = _commonest_values(_read_as(Category.name, column, reading))
    categories = list(dict.fromkeys([*order, _OTHERS, _MISSING]))
    return labels.fillna(_MISSING).astype(pd.CategoricalDtype(categories))


def _read_as(kind: str, column: pd.Series, reading: Reading) -> pd.Series:
    """Read the column with the table's options and conventions, but add nothing to its warnings."""
    column_reading = Reading(
        types={str(column.name): kind},
        decimal=reading.decimal,
        date_order=reading.date_order,
        missing=reading.missing,
        keep_case=reading.keep_case,
        separator=reading.separator,
        from_file=reading.from_file,
        unreadable_as_missing=reading.unreadable_as_missing,
    )
    for (_, option), clues in reading.column_clues.items():
        column_reading.clear[option] |= clues
    _, values = Schema.learn(column.to_frame(), column_reading)
    return values.iloc[:, 0]


def _ranges(values: pd.Series) -> tuple[pd.Series, list[str]]:
    """Each row's label, such as "18 to 25", and the labels in order."""
    ranks = values.rank(method="min")
    range_numbers = pd.qcut(ranks, _RANGES, labels=False, duplicates="drop")
    range_labels = values.groupby(range_numbers).agg(_range_label)
    return range_numbers.map(range_labels).astype(object), list(range_labels)


def _range_label(values: pd.Series) -> str:
    if values.dtype.kind == "M":
        return f"{values.min():%Y-%m-%d} to {values.max():%Y-%m-%d}"
    return f"{values.min():.6g} to {values.max():.6g}"


def _commonest_values(values: pd.Series) -> tuple[pd.Series, list[str]]:
    """Each row's value, or "(others)" for a rare one; and the common values in order."""
    commonest = sorted(values.value_counts().index[:_MOST_VALUES], key=_words_then_numbers)
    keeps_its_value = values.isin(commonest) | values.isna()
    return values.astype(object).where(keeps_its_value, _OTHERS), commonest


def _words_then_numbers(label: str) -> tuple[int, str]:
    if label.isdigit():
        return len(label), label  # so that 9 comes before 10
    return 0, label
