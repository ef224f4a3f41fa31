"""Why a row got its answer: Shapley values of its columns, against a typical row.

From the typical row, the columns take the row's values one at a time. Each is credited with the
step that it causes, averaged over some orders and their reverses. So the contributions always sum
to the row's answer less the typical row's, and are exact where columns act alone or in pairs.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

_ORDERS = 3  # each is also walked backwards
_CELLS_AT_ONCE = 2_000_000
Answer = Callable[[pd.DataFrame], np.ndarray]


def _with_typical(features: pd.DataFrame, typical: dict[str, Any]) -> pd.DataFrame:
    """The typical row, as the last."""
    columns = {}
    for name, column in features.items():
        values = [*column.astype(object), typical[str(name)]]
        columns[name] = pd.Series(values, dtype=float if column.dtype.kind == "f" else object)
    return pd.DataFrame(columns).astype(
        dict.fromkeys(features.select_dtypes("category"), "category")
    )


def contributions(
    answer: Answer,
    features: pd.DataFrame,
    typical: dict[str, Any],
    groups: dict[str, list[str]],
    outputs: np.ndarray,
) -> tuple[pd.DataFrame, np.ndarray]:
    """(rows, columns), and each row's base value. ``outputs`` says which of its answers."""
    table, size, width = _with_typical(features, typical), len(features), len(groups)
    same = table.eq(table.iloc[-1]) | (table.isna() & table.iloc[-1].isna())
    differs = np.column_stack([~same[own].all(axis=1) for own in groups.values()])[:size]
    owner = {feature: place for place, own in enumerate(groups.values()) for feature in own}
    generator = np.random.RandomState(0)
    forward = [generator.permutation(width) for _ in range(_ORDERS)]
    turns = np.array([*forward, *(width - 1 - own for own in forward)])  # of each column
    taken = turns[:, None] < np.arange(width + 1)[:, None]  # (orders, steps, columns)
    found = np.zeros((size, width))
    batch = max(1, _CELLS_AT_ONCE // (taken.size // width * table.shape[1]))
    for rows in np.array_split(np.arange(size), -(-size // batch)):
        # Many steps give the same mixed row, since a typical value changes nothing.
        masks = (taken & differs[rows, None, None]).reshape(-1, width)
        whose = rows.repeat(len(masks) // len(rows))
        keys = np.column_stack([whose.astype("<u4")[:, None].view(np.uint8), np.packbits(masks, 1)])
        _, first, back = np.unique(keys.view(f"V{keys.shape[1]}")[:, 0], True, True)
        sources = np.where(masks[first], whose[first, None], size)
        mixed = {name: table[name].array.take(sources[:, owner[name]]) for name in table}
        values = answer(pd.DataFrame(mixed))[back, outputs[whose]].reshape(
            len(rows), len(turns), -1
        )
        found[rows] = np.take_along_axis(np.diff(values), turns[None], 2).mean(1)
    return pd.DataFrame(found, features.index, list(groups)), answer(table.iloc[-1:])[0, outputs]


def strongest(shares: pd.DataFrame, count: int) -> pd.DataFrame:
    """``reason_1``, ``contribution_1`` and so on, and the sum of all the others."""
    values = shares.to_numpy()
    order = np.argsort(-np.abs(values), kind="stable")[:, :count]
    top, columns = np.take_along_axis(values, order, 1), {}
    for place in range(order.shape[1]):
        names = pd.Series(shares.columns[order[:, place]], shares.index, "string")
        columns[f"reason_{place + 1}"] = names.where(top[:, place] != 0)
        columns[f"contribution_{place + 1}"] = pd.Series(top[:, place], shares.index)
    return pd.DataFrame(columns).assign(other_contributions=values.sum(1) - top.sum(1))
