"""Why a row got its answer: the Shapley values of its columns, against a few baseline rows.

Starting from a baseline row, the columns take the row's values one at a time. Each is credited
with the step that it causes, averaged over one order and its reverse for each baseline row. So the
contributions always sum to the row's answer less the baseline rows' mean, and are exact where
columns act alone or in pairs. A row that is part of the way along is called a mixed row.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

_CELLS_AT_ONCE = 2_000_000
Answer = Callable[[pd.DataFrame], np.ndarray]


def contributions(
    answer: Answer,
    features: pd.DataFrame,
    *,
    baseline: dict[str, list[Any]],
    groups: dict[str, list[str]],
    outputs: np.ndarray,
) -> tuple[pd.DataFrame, np.ndarray]:
    """Return each column's contribution (rows, columns), and each row's base value.

    Parameters
    ----------
    answer : callable
        The model. It maps features to answers (rows, outputs).
    features : DataFrame
        The rows to explain.
    baseline : dict
        Each feature's values in the baseline rows.
    groups : dict
        Each column's features. A date or a text has several, which change together.
    outputs : ndarray
        For each row, which of the model's outputs to explain.
    """
    row_count = len(features)
    column_count = len(groups)
    table = _with_baseline_rows(features, baseline)
    generator = np.random.RandomState(0)
    baseline_rows = range(row_count, len(table))
    credits = np.zeros((row_count, column_count))
    for baseline_row in baseline_rows:
        credits += _credits(
            answer,
            table,
            groups,
            outputs=outputs,
            baseline_row=baseline_row,
            order=generator.permutation(column_count),
        )
    credits /= len(baseline_rows)
    base_values = answer(table.iloc[row_count:]).mean(axis=0)[outputs]
    return pd.DataFrame(credits, index=features.index, columns=list(groups)), base_values


def _credits(
    answer: Answer,
    table: pd.DataFrame,
    groups: dict[str, list[str]],
    *,
    outputs: np.ndarray,
    baseline_row: int,
    order: np.ndarray,
) -> np.ndarray:
    """Walk from one baseline row to each row that has an output, in this order and its reverse.

    ``order`` has the step at which each column takes the row's value.
    """
    row_count = len(outputs)
    column_count = len(groups)
    differs = _differs_from(table, groups, baseline_row)
    turns = np.array([order, column_count - 1 - order])  # (orders, columns)
    steps = np.arange(column_count + 1)
    has_moved = turns[:, None, :] < steps[:, None]  # (orders, steps, columns)

    mixed_per_row = len(turns) * len(steps)
    batch_size = max(1, _CELLS_AT_ONCE // (mixed_per_row * table.shape[1]))
    credits = np.zeros((row_count, column_count))
    for rows in np.array_split(np.arange(row_count), math.ceil(row_count / batch_size)):
        masks = (has_moved & differs[rows, None, None]).reshape(-1, column_count)
        origins = rows.repeat(mixed_per_row)
        # A step changes nothing if the row and the baseline row agree in that column. So many
        # mixed rows are equal, and only the distinct ones are predicted.
        distinct, copy_of = _distinct(origins, masks)
        source_rows = np.where(masks[distinct], origins[distinct, None], baseline_row)
        answers = answer(_mixed_rows(table, groups, source_rows))[copy_of, outputs[origins]]
        rises = np.diff(answers.reshape(len(rows), len(turns), len(steps)))
        rises_by_column = np.take_along_axis(rises, turns[None], axis=2)
        credits[rows] = rises_by_column.mean(axis=1)
    return credits


def _with_baseline_rows(features: pd.DataFrame, baseline: dict[str, list[Any]]) -> pd.DataFrame:
    """Append the baseline rows."""
    columns = {}
    for name, column in features.items():
        values = [*column.astype(object), *baseline[str(name)]]
        if column.dtype.kind == "f":
            columns[name] = pd.Series(values, dtype=float)
        else:
            columns[name] = pd.Series(values, dtype=object)
    categorical = dict.fromkeys(features.select_dtypes("category"), "category")
    return pd.DataFrame(columns).astype(categorical)


def _differs_from(table: pd.DataFrame, groups: dict[str, list[str]], position: int) -> np.ndarray:
    """For each row and column, whether any of its features differs from the row at ``position``."""
    other_row = table.iloc[position]
    is_same = table.eq(other_row) | (table.isna() & other_row.isna())
    return np.column_stack([~is_same[names].all(axis=1) for names in groups.values()])


def _distinct(origins: np.ndarray, masks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The positions of the distinct mixed rows, and for every mixed row, which of them it equals.

    Each is packed into one string of bytes, which sorts much faster than a row of numbers.
    """
    origin_bytes = origins.astype("<u4")[:, None].view(np.uint8)
    packed = np.column_stack([origin_bytes, np.packbits(masks, axis=1)])
    keys = packed.view(f"V{packed.shape[1]}")[:, 0]
    _, distinct, copy_of = np.unique(keys, return_index=True, return_inverse=True)
    return distinct, copy_of


def _mixed_rows(
    table: pd.DataFrame, groups: dict[str, list[str]], source_rows: np.ndarray
) -> pd.DataFrame:
    """``source_rows`` (mixed rows, columns) has the row of the table that each value comes from."""
    mixed = {}
    for column, names in enumerate(groups.values()):
        for name in names:
            mixed[name] = table[name].array.take(source_rows[:, column])
    return pd.DataFrame({name: mixed[name] for name in table})


def strongest(credits: pd.DataFrame, cells: pd.DataFrame, count: int) -> pd.DataFrame:
    """List each row's ``count`` largest contributions, and the sum of all the others.

    The columns are ``reason_1``, ``value_1``, ``contribution_1``, and so on, and
    ``other_contributions``. A value is the reason's cell in ``cells``, as text.
    """
    values = credits.to_numpy()
    order = np.argsort(-np.abs(values), kind="stable")[:, :count]
    largest = np.take_along_axis(values, order, axis=1)
    all_texts = cells[credits.columns].astype("string").to_numpy()
    texts = np.take_along_axis(all_texts, order, axis=1)
    columns = {}
    for place in range(order.shape[1]):
        has_effect = largest[:, place] != 0
        names = pd.Series(credits.columns[order[:, place]], index=credits.index, dtype="string")
        row_values = pd.Series(texts[:, place], index=credits.index, dtype="string")
        columns[f"reason_{place + 1}"] = names.where(has_effect)
        columns[f"value_{place + 1}"] = row_values.where(has_effect)
        columns[f"contribution_{place + 1}"] = pd.Series(largest[:, place], index=credits.index)
    others = values.sum(axis=1) - largest.sum(axis=1)
    return pd.DataFrame(columns).assign(other_contributions=others)
