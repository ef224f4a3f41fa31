"""Read new rows that hold the target, with their weights and their groups, for ``evaluate``."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...deploy.predictor import Predictor
from ...deploy.quantiles import effective_rows
from ...errors import InputError, shown
from ...rows import Rows
from ...table import personal
from ...table.cells import Cells
from ...table.frames import matching
from ...table.guessing import guess_kind
from ...table.private import Private
from ...table.reading import Reading
from ...table.target import read_known
from ..data.own import find_column
from ..data.splits import groups_of
from ..data.weights import read_weights

_MOST_CLASSES_NAMED = 10
# A column of ids is taken for groups if it has so many of them, with so many rows on average.
_FEWEST_FOUND_GROUPS = 10
_LEAST_GROUP_SIZE = 1.5


@dataclass(frozen=True, kw_only=True)
class LabelledRows:
    """The rows that can be scored, and where in the raw table they are.

    Attributes
    ----------
    rows : Rows
    positions : ndarray
    values : DataFrame
        All of the raw table's rows, as the predictor's schema read them.
    without_target : int
        The number of rows that were left out, since their target is missing or unknown.
    weight_column : str or None
        As the raw table spells it.
    group_columns : tuple of str
        Those that make the groups, spelled likewise.
    """

    rows: Rows
    positions: np.ndarray
    values: pd.DataFrame
    without_target: int
    weight_column: str | None
    group_columns: tuple[str, ...]


def read_labelled_rows(
    predictor: Predictor,
    raw: pd.DataFrame,
    reading: Reading,
    *,
    target: str | None,
    weight_column: str | None,
    group_column: str | None,
) -> LabelledRows:
    """Read the rows whose target is known, and whose weight is above 0."""
    target = find_column(target or predictor.target, list(raw.columns), "target column")
    weight_column = _column(raw, weight_column, predictor.weight_column, role="weight column")
    group_columns = _group_columns(raw, group_column, predictor)

    # All rows are read, so that one without a target can still show the file's conventions.
    with reading.collecting_faults():
        values = predictor.schema.read(raw, reading)
        y = read_known(Cells(raw[target], reading), predictor.classes)
    positions = np.flatnonzero(~np.isnan(y))
    if len(positions) == 0:
        raise _no_known_target(target, predictor)
    without_target = len(raw) - len(positions)

    weights = None
    if weight_column is not None:
        weights = read_weights(raw[weight_column].iloc[positions], reading)
        positions = positions[weights > 0]
        weights = weights[weights > 0]
    y = y[positions]
    if predictor.classes is not None:
        y = y.astype(int)

    if not group_columns:
        others = raw.iloc[positions].drop(columns=[target, weight_column], errors="ignore")
        group_columns = _column_of_repeated_ids(predictor, others)
    groups = None
    if len(group_columns) == 1:
        groups = _groups_of(raw[group_columns[0]].iloc[positions])
    elif group_columns:
        groups = groups_of(raw[list(group_columns)].iloc[positions])
    features = predictor.schema.features(values.iloc[positions])
    return LabelledRows(
        rows=Rows(features=features, target=y, weights=weights, groups=groups),
        positions=positions,
        values=values,
        without_target=without_target,
        weight_column=weight_column,
        group_columns=group_columns,
    )


def _column(
    raw: pd.DataFrame, requested: str | None, in_training: str | None, *, role: str
) -> str | None:
    """The requested column, or else that of training if these rows have it."""
    if requested is not None:
        return find_column(requested, list(raw.columns), role)
    if in_training is None:
        return None
    return matching(in_training, list(raw.columns)) or None


def _group_columns(
    raw: pd.DataFrame, requested: str | None, predictor: Predictor
) -> tuple[str, ...]:
    """The requested column, or else those of training if these rows have them all."""
    if requested is not None:
        return (find_column(requested, list(raw.columns), "group column"),)
    names = [matching(name, list(raw.columns)) for name in predictor.group_columns]
    if not all(names):
        return ()
    return tuple(map(str, names))


def _no_known_target(column: str, predictor: Predictor) -> InputError:
    message = f"No row has a known value in {shown(column)}."
    if predictor.classes is not None:
        classes = ", ".join(map(shown, predictor.classes[:_MOST_CLASSES_NAMED]))
        message += f" The classes are {classes}."
    return InputError(message)


def _groups_of(column: pd.Series) -> np.ndarray:
    """Number the groups from 0 up. A row without a value is a group of its own."""
    groups, values = pd.factorize(column.mask(column.astype(object) == ""))
    is_missing = groups < 0
    groups[is_missing] = len(values) + np.arange(is_missing.sum())
    return groups


def _column_of_repeated_ids(predictor: Predictor, raw: pd.DataFrame) -> tuple[str, ...]:
    """Of the columns of ids that many rows share, the one with the largest groups, if any."""
    group_counts = {}
    for name, column in raw.items():
        kind = predictor.schema.used.get(matching(str(name), list(predictor.schema.used)) or "")
        if kind is not None and not isinstance(kind, Private):
            continue
        try:
            sizes = np.bincount(_groups_of(column))
        except TypeError:  # it holds lists or dicts
            continue
        if sizes.mean() < _LEAST_GROUP_SIZE or effective_rows(sizes) < _FEWEST_FOUND_GROUPS:
            continue
        if kind is not None or _holds_ids(column):
            group_counts[str(name)] = len(sizes)
    if not group_counts:
        return ()
    return (min(group_counts, key=group_counts.__getitem__),)


def _holds_ids(column: pd.Series) -> bool:
    cells = Cells(column, Reading())
    kind = guess_kind(cells).name
    if kind == "number":
        return personal.is_private_number(cells)
    return kind == "category" and personal.is_private_category(cells)
