"""What a fitted model relies on in a table: permutation importance."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ..table.cells import Reading
from ..table.target import codes_among
from .plotting import BLUE, literal, new_axes

_MOST_SHOWN = 30


def permutation_importance(
    model: Any, X: Any, y: Any, repeats: int = 3, random_state: int = 0
) -> pd.DataFrame:
    """The rise in log loss or RMSE when a column is shuffled, largest first. Use unseen rows."""
    values = model.schema_.read(X, reading := Reading())
    reading.warn()
    return importance_on(model, values, y, repeats, random_state)


def importance_on(
    model: Any, frame: pd.DataFrame, y: Any, repeats: int = 3, random_state: int = 0
) -> pd.DataFrame:
    """The same, for rows that the model's schema has read."""
    schema, y = model.schema_, np.asarray(y)
    if hasattr(model, "classes_"):
        labels = codes_among(model.classes_, y)

    def loss(table: pd.DataFrame) -> float:
        answers = model.answer(table)
        if not hasattr(model, "classes_"):
            return float(np.sqrt(np.mean((answers[:, 0] - y) ** 2)))
        return float(-np.log(answers[np.arange(len(y)), labels].clip(1e-15)).mean())

    generator, unshuffled = (
        np.random.default_rng(random_state),
        loss(features := schema.features(frame)),
    )
    rises: dict[str, list[float]] = {name: [] for name in schema.used}
    for name in list(rises) * repeats:
        shuffled, order = features.copy(deep=False), generator.permutation(len(frame))
        for own in features:  # a date's or a text's features move together
            if own == name or (own not in schema.columns and own.rpartition(" (")[0] == name):
                shuffled[own] = features[own].array.take(order)
        rises[name].append(loss(shuffled) - unshuffled)
    table = pd.DataFrame(rises)
    result = pd.DataFrame({"importance": table.mean(), "std": table.std()})
    return result.sort_values("importance", ascending=False)


def plot_importance(importance: pd.DataFrame) -> Figure:
    shown = importance.head(_MOST_SHOWN)[::-1]
    axes = new_axes("Permutation importance", 1.4 + 0.24 * len(shown))
    axes.barh(range(len(shown)), shown["importance"], xerr=shown["std"].fillna(0), color=BLUE)
    axes.set_yticks(range(len(shown)), [literal(name, 32) for name in shown.index])
    axes.set_xlabel("rise in loss when the column is shuffled")
    return axes.figure
