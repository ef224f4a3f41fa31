"""What a fitted model relies on in a table: permutation importance."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from .. import metrics
from ..table.reading import Reading
from ..table.target import check_targets, codes_among
from .plotting import BLUE, literal, new_axes

_MOST_SHOWN = 30


def permutation_importance(
    model: Any, X: Any, y: Any, repeats: int = 3, random_state: int = 0
) -> pd.DataFrame:
    """The rise in log loss or RMSE when a column is shuffled, largest first. Use unseen rows."""
    classes = getattr(model, "classes_", getattr(model, "classes", None))
    model = getattr(model, "model", model)  # of a predictor
    values = model.schema_.read(X, reading := Reading())
    reading.warn()
    y = check_targets(y, len(values))
    y = y if classes is None else codes_among(classes, y)
    return importance_on(model, values, y, classes is not None, repeats, random_state)


def importance_on(
    model: Any,
    frame: pd.DataFrame,
    y: np.ndarray,
    classifier: bool,
    repeats: int = 3,
    random_state: int = 0,
) -> pd.DataFrame:
    """The same, for rows that the model's schema has read, and positions in place of classes."""

    def loss(table: pd.DataFrame) -> float:
        if classifier:
            return metrics.get("log_loss").error(y, model.answer(table))
        return metrics.get("rmse").error(y, model.answer(table))

    features, generator = model.schema_.features(frame), np.random.default_rng(random_state)
    unshuffled, groups = loss(features), model.schema_.groups(features)
    rises: dict[str, list[float]] = {name: [] for name in groups}
    for name in list(rises) * repeats:
        shuffled, order = features.copy(deep=False), generator.permutation(len(frame))
        for own in groups[name]:  # a date's or a text's features move together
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
