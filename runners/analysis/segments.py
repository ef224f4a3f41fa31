"""Divide rows into a few segments by one column, so that each segment can be scored apart."""

import numpy as np
import pandas as pd

from ...table.cells import Cells
from ...table.guessing import guess_kind
from ...table.kinds import Category
from ...table.reading import Reading
from ...table.schema import Schema

_MOST_VALUES = 20
_RANGES = 5
_ORDERED_KINDS = ("number", "date", "datetime")
OTHERS = "(others)"
FEWEST_ROWS = 5  # of a segment that is named for its errors
_MOST_WEAK_VALUES = 3
_CLEARLY_WEAK = 4.0  # standard errors; it is the worst of many
_MISSING = "(missing)"


def segments_of(
    column: pd.Series, reading: Reading, losses: np.ndarray, *, is_category: bool
) -> pd.Series:
    """Label each row with its segment. The categories are in the order in which to list them.

    Many numbers or dates make up to five ranges of about equal size, unless the model takes them
    for categories. Any other column makes a segment of each of its commonest values, and of the
    few rarer ones whose ``losses`` are most clearly high. A row that is not scored has a NaN loss.
    """
    kind = guess_kind(Cells(column, reading)).name
    if kind in _ORDERED_KINDS and column.nunique() > _MOST_VALUES and not is_category:
        labels, order = _ranges(_read_as(kind, column, reading))
    else:
        labels, order = _named_values(_read_as(Category.name, column, reading), losses)
    categories = list(dict.fromkeys([*order, OTHERS, _MISSING]))
    return labels.fillna(_MISSING).astype(pd.CategoricalDtype(categories))


def column_with_weakest_value(categories: pd.DataFrame, losses: np.ndarray) -> str | None:
    """Of these columns, the one with the value whose losses are most clearly high, if any are."""
    excesses = pd.Series(
        {name: _excess_losses(column, losses).max() for name, column in categories.items()},
        dtype=float,
    )
    if not excesses.max() >= _CLEARLY_WEAK:  # it is NaN if there is no column
        return None
    return str(excesses.idxmax())


def _excess_losses(values: pd.Series, losses: np.ndarray) -> pd.Series:
    """By how many standard errors each value's mean loss is above that of all rows."""
    row_losses = pd.Series(losses)
    by_value = row_losses.groupby(values.astype(object).to_numpy()).agg(["mean", "count"])
    by_value = by_value[by_value["count"] >= FEWEST_ROWS]
    return (by_value["mean"] - row_losses.mean()) * np.sqrt(by_value["count"]) / row_losses.std()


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
        column_reading.table_clues[option] |= clues
    _, values = Schema.learn(column.to_frame(), column_reading)
    return values.iloc[:, 0]


def _ranges(values: pd.Series) -> tuple[pd.Series, list[str]]:
    """Each row's label, such as "18 to 25", and the labels in order."""
    ranks = values.rank(method="min")
    range_numbers = pd.qcut(ranks, _RANGES, labels=False, duplicates="drop")
    if range_numbers.nunique() < _RANGES:
        # A very common value spans several quantiles, and qcut merges it with its neighbours.
        # Its mean rank sets it apart from them.
        share_below = (values.rank(method="average") - 0.5) / values.count()
        range_numbers = share_below * _RANGES // 1
    range_labels = values.groupby(range_numbers).agg(_range_label)
    return range_numbers.map(range_labels).astype(object), list(range_labels)


def _range_label(values: pd.Series) -> str:
    if values.dtype.kind == "M":
        return f"{values.min():%Y-%m-%d} to {values.max():%Y-%m-%d}"
    return f"{values.min():.6g} to {values.max():.6g}"


def _named_values(values: pd.Series, losses: np.ndarray) -> tuple[pd.Series, list[str]]:
    """Each row's value, or "(others)" for a rare one that is not weak; and the named in order."""
    commonest = list(values.value_counts().index[:_MOST_VALUES])
    excesses = _excess_losses(values, losses).drop(commonest, errors="ignore")
    weak = list(excesses[excesses > 0].nlargest(_MOST_WEAK_VALUES).index)
    named = sorted([*commonest, *weak], key=_words_then_numbers)
    keeps_its_value = values.isin(named) | values.isna()
    return values.astype(object).where(keeps_its_value, OTHERS), named


def _words_then_numbers(label: str) -> tuple[int, str]:
    if label.isdigit():
        return len(label), label  # so that 9 comes before 10
    return 0, label
